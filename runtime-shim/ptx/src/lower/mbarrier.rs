//! The barriers in shared memory that count arrivals and bytes.

use super::memory::take_access;
use super::{Builder, Instr, Lowered};
use crate::ir::Operator::{Add, And, Mul, Shl, Xor};
use crate::ir::Type::{U32, U64};
use crate::ir::{
    Access, AtomicOp, Class, Condition, CopyGroup, Intrinsic, Op, Operand, Order, Queue, Scope,
    Type, mbarrier,
};
use crate::scalar::Scalar;

const ONE: Operand = Operand::Imm(1);

/// `cp.async.mbarrier.arrive`. Without `.noinc` the arrival is first added to the count, and so
/// changes nothing.
pub fn arrive_after_copies(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in ["async", "mbarrier", "arrive"] {
        instr.require(&[(modifier, ())])?;
    }
    let count = if instr.take("noinc") { ONE } else { Operand::ZERO };
    let barrier = take_barrier(b, instr, 0, Order::Release)?;
    let queue = Queue::Copies;
    b.emit(Op::CopyGroup(CopyGroup::Commit { queue }));
    b.emit(Op::CopyGroup(CopyGroup::Wait { queue, pending: 0, only_reads: false }));
    update(b, barrier, &[(count, mbarrier::PENDING.wrapping_neg())]);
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
    let look = |b: &mut Builder| {
        let state = b.load(barrier, 1)[0];
        let changes = b.op(Xor, U64, &[state, awaited]);
        let change = b.op_imm(And, U64, changes, mbarrier::PHASE);
        b.compare(Condition::NE, U64, change, Operand::ZERO)
    };
    let at_first = look(b);
    let (is_complete, must_wait) = (b.variable(Type::Pred, at_first), b.not(Type::Pred, at_first));
    b.only_if(must_wait, |b| {
        let args = vec![b.shared_address(barrier), awaited];
        b.intrinsic(Intrinsic::AwaitPhase { stalls: false }, &[], args);
        let at_last = look(b);
        b.set(is_complete, at_last);
        Ok(())
    })?;
    b.write(instr.operand(0)?, Scalar::PRED, Operand::Reg(is_complete))
}
