//! Asynchronous copies, and the barriers in shared memory that track them.
//!
//! A copy is made as soon as it is issued, so its groups and waits matter only to tools.

use super::atomic::take_operator;
use super::memory::{take_access, take_space};
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{Add, And, Mul, Shl, Xor};
use crate::ir::Type::{U32, U64};
use crate::ir::{
    Access, AtomicOp, Class, Condition, CopyGroup, Op, Operand, Order, Scope, Space, mbarrier,
};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

const ONE: Operand = Operand::Imm(1);

pub fn copy(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("async", ())])?;
    if instr.has("tensor") {
        return Err(Failure::Unsupported);
    }
    if instr.has("prefetch") {
        return instr.ignore_modifiers();
    }
    if ["commit_group", "wait_group", "wait_all"].iter().any(|name| instr.has(name)) {
        return group(b, instr);
    }
    if instr.take("mbarrier") && instr.take("arrive") {
        // Without `.noinc` the arrival is first added to the count, and so changes nothing.
        let count = if instr.take("noinc") { ONE } else { Operand::ZERO };
        let barrier = take_barrier(b, instr, 0, Order::Release)?;
        update(b, barrier, &[(count, mbarrier::PENDING.wrapping_neg())]);
        return Ok(());
    }
    let has_policy = instr.has("L2::cache_hint");
    instr.ignore_cache_hints();
    let [to, from] = [0, 1].map(|index| {
        let space = take_space(b, instr);
        let (space, base, offset) = b.address(instr.operand(index)?, space)?;
        Ok(Access { is_async: true, ..Access::weak(space, base, offset, 4) })
    });
    let ends @ [Access { space: Space::Shared | Space::Global, .. }, _] = [to?, from?] else {
        return Err(Failure::Unsupported);
    };
    if instr.take("bulk") {
        return copy_in_bulk(b, instr, ends);
    }
    let &Syntax::Integer(size @ (4 | 8 | 16)) = instr.operand(2)? else {
        return invalid("the size must be 4, 8 or 16");
    };
    match instr.all_operands().len() - usize::from(has_policy) {
        4 => copy_and_pad(b, ends, size as usize / 4, instr.operand(3)?),
        _ => transfer(b, ends, size as usize / 4),
    }
}

fn group(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (bulk, waits_for_all) = (instr.take("bulk"), instr.take("wait_all"));
    if waits_for_all || instr.take("commit_group") {
        b.emit(Op::CopyGroup(CopyGroup::Commit { bulk }));
    }
    let pending = match instr.all_operands() {
        [] if waits_for_all => 0,
        [] if !instr.has("wait_group") => return Ok(()),
        &[Syntax::Integer(pending @ 0..=0xffff_ffff)] if instr.take("wait_group") => pending as u32,
        _ => return invalid("only a wait for groups takes an operand, which is a constant"),
    };
    let only_reads = bulk && instr.take("read");
    b.emit(Op::CopyGroup(CopyGroup::Wait { bulk, pending, only_reads }));
    Ok(())
}

/// Copies `count` elements.
fn transfer(b: &mut Builder, [to, from]: [Access; 2], count: usize) -> Lowered {
    let values = b.load(from, count);
    b.emit(Op::Store { values, access: to });
    Ok(())
}

/// Copies as many bytes as `limit` allows, and fills the rest of the words with zeros.
fn copy_and_pad(b: &mut Builder, ends: [Access; 2], words: usize, limit: &Syntax) -> Lowered {
    let size = Operand::Imm(4 * words as u64);
    let length = match b.read(limit, Scalar::U32) {
        Ok(length) => length,
        Err(_) => {
            let is_ignored = b.read(limit, Scalar::PRED)?;
            b.select(U32, is_ignored, Operand::ZERO, size)
        }
    };
    if length == size {
        return transfer(b, ends, words);
    }
    let [is_whole, is_short] =
        [Condition::GE, Condition::LT].map(|condition| b.compare(condition, U32, length, size));
    b.only_if(is_whole, |b| transfer(b, ends, words))?;
    b.only_if(is_short, |b| {
        b.emit(Op::Store { values: vec![Operand::ZERO; words], access: ends[0] });
        b.repeat(length, 1, |b, offset| {
            let bytes = ends.map(|end| b.displaced(Access { width: 1, ..end }, offset));
            transfer(b, bytes, 1)
        })
    })
}

fn copy_in_bulk(b: &mut Builder, instr: &mut Instr, ends: [Access; 2]) -> Lowered {
    let size = b.read(instr.operand(2)?, Scalar::U32)?;
    if instr.take("reduce") {
        let scalar = instr.scalar(|scalar| scalar != Scalar::PRED)?;
        let (operator, width) = (take_operator(instr, scalar)?, scalar.bytes());
        b.repeat(size, width, |b, offset| {
            let [to, from] =
                ends.map(|end| b.displaced(Access { width: width as u8, ..end }, offset));
            let args = [b.load(from, 1)[0], Operand::ZERO];
            let access = Access { order: Order::Relaxed, ..to };
            b.emit(Op::Atomic { operator, ty: scalar.ty(), dst: None, access, args });
            Ok(())
        })?;
    } else {
        b.repeat(size, 16, |b, offset| {
            let pieces = ends.map(|end| b.displaced(end, offset));
            transfer(b, pieces, 4)
        })?;
    }
    if instr.require(&[("mbarrier::complete_tx::bytes", true), ("bulk_group", false)])? {
        let (space, base, offset) = b.address(instr.operand(3)?, Space::Shared)?;
        let barrier = Access { order: Order::Release, ..Access::weak(space, base, offset, 8) };
        update(b, barrier, &[(size, mbarrier::TRANSACTIONS.wrapping_neg())]);
    }
    Ok(())
}

fn take_barrier(b: &mut Builder, instr: &mut Instr, index: usize, usual: Order) -> Lowered<Access> {
    instr.require(&[("b64", ())])?;
    let access = take_access(b, instr, instr.operand(index)?, Scalar::U64)?;
    let order = if access.order == Order::Weak { usual } else { access.order };
    Ok(Access { order, scope: Scope::Block, ..access })
}

/// The sum of each `U32` count times its unit.
fn in_units(b: &mut Builder, counts: &[(Operand, u64)]) -> Operand {
    counts.iter().fold(Operand::ZERO, |sum, &(count, unit)| {
        let count = b.resize(U32, U64, count);
        let term = b.op_imm(Mul, U64, count, unit);
        b.op(Add, U64, &[sum, term])
    })
}

/// Adds to a barrier's counts, which may complete its phase. Gives its state before that.
fn update(b: &mut Builder, access: Access, counts: &[(Operand, u64)]) -> Operand {
    let (args, old) = ([in_units(b, counts), Operand::ZERO], b.temporary(Class::B64));
    b.emit(Op::Atomic { operator: AtomicOp::Arrive, ty: U64, dst: Some(old), access, args });
    Operand::Reg(old)
}

pub fn barrier(b: &mut Builder, instr: &mut Instr) -> Lowered {
    use mbarrier::{EXPECTED, PENDING, TRANSACTIONS};
    let arrivals = [("arrive", PENDING), ("arrive_drop", PENDING + EXPECTED)];
    let transactions = [("expect_tx", TRANSACTIONS), ("complete_tx", TRANSACTIONS.wrapping_neg())];
    if let Some(unit) = instr.take_from(&arrivals) {
        instr.take("noComplete");
        let barrier = take_barrier(b, instr, 1, Order::Release)?;
        let count = instr.all_operands().get(2).map_or(Ok(ONE), |n| b.read(n, Scalar::U32))?;
        let state = match instr.take("expect_tx") {
            true => update(b, barrier, &[(count, TRANSACTIONS), (ONE, unit.wrapping_neg())]),
            false => update(b, barrier, &[(count, unit.wrapping_neg())]),
        };
        b.write(instr.operand(0)?, Scalar::U64, state)
    } else if let Some(unit) = instr.take_from(&transactions) {
        let barrier = take_barrier(b, instr, 0, Order::Relaxed)?;
        let count = b.read(instr.operand(1)?, Scalar::U32)?;
        update(b, barrier, &[(count, unit)]);
        Ok(())
    } else if instr.take("test_wait") || instr.take("try_wait") {
        test_phase(b, instr)
    } else if instr.take("init") {
        let access = take_barrier(b, instr, 0, Order::Relaxed)?;
        let count = b.read(instr.operand(1)?, Scalar::U32)?;
        let values = vec![in_units(b, &[(count, PENDING + EXPECTED)])];
        b.emit(Op::Store { values, access });
        Ok(())
    } else if instr.take("pending_count") && instr.take("b64") {
        let state = b.read(instr.operand(1)?, Scalar::U64)?;
        let low = b.resize(U64, U32, state);
        let pending = b.op_imm(And, U32, low, EXPECTED - 1);
        b.write(instr.operand(0)?, Scalar::U32, pending)
    } else {
        instr.require(&[("inval", ())])?;
        take_barrier(b, instr, 0, Order::Weak).map(drop)
    }
}

/// A phase is complete if the barrier is now in one of the other parity.
fn test_phase(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let barrier = take_barrier(b, instr, 1, Order::Acquire)?;
    let awaited = if instr.take("parity") {
        let parity = b.read(instr.operand(2)?, Scalar::U32)?;
        let parity = b.resize(U32, U64, parity);
        b.op_imm(Shl, U64, parity, mbarrier::PHASE.ilog2().into())
    } else {
        b.read(instr.operand(2)?, Scalar::U64)?
    };
    let state = b.load(barrier, 1)[0];
    let changes = b.op(Xor, U64, &[state, awaited]);
    let change = b.op_imm(And, U64, changes, mbarrier::PHASE);
    let is_complete = b.compare(Condition::NE, U64, change, Operand::ZERO);
    b.write(instr.operand(0)?, Scalar::PRED, is_complete)
}
