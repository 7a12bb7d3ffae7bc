//! `cp.async`, and the groups of all asynchronous work.
//!
//! Such a copy is a load, and a store that may be held back until its group is waited for.

use super::memory::take_space;
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Type::U32;
use crate::ir::{Access, Condition, CopyGroup, Op, Operand, Queue, Space};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

pub fn copy(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("async", ())])?;
    let has_policy = instr.has("L2::cache_hint");
    instr.ignore_cache_hints();
    let [to, from] = [0, 1].map(|index| {
        let space = take_space(b, instr);
        let (space, base, offset) = b.address(instr.operand(index)?, space)?;
        Ok(Access { is_async: true, ..Access::weak(space, base, offset, 4) })
    });
    let ends @ [Access { space: Space::Shared, .. }, _] = [to?, from?] else {
        return Err(Failure::Unsupported);
    };
    let &Syntax::Integer(size @ (4 | 8 | 16)) = instr.operand(2)? else {
        return invalid("the size must be 4, 8 or 16");
    };
    match instr.all_operands().len() - usize::from(has_policy) {
        4 => copy_and_pad(b, ends, size as usize / 4, instr.operand(3)?),
        _ => transfer(b, ends, size as usize / 4),
    }
}

pub fn group(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("async", ())])?;
    let queue = if instr.take("bulk") { Queue::BulkCopies } else { Queue::Copies };
    commit_or_wait(b, instr, queue)
}

pub fn commit_or_wait(b: &mut Builder, instr: &mut Instr, queue: Queue) -> Lowered {
    let waits_for_all = instr.take("wait_all");
    if waits_for_all || instr.take("commit_group") {
        b.emit(Op::CopyGroup(CopyGroup::Commit { queue }));
    }
    let pending = match instr.all_operands() {
        [] if waits_for_all => 0,
        [] if !instr.has("wait_group") => return Ok(()),
        &[Syntax::Integer(pending @ 0..=0xffff_ffff)] if instr.take("wait_group") => pending as u32,
        _ => return invalid("only a wait for groups takes an operand, which is a constant"),
    };
    let only_reads = queue == Queue::BulkCopies && instr.take("read");
    b.emit(Op::CopyGroup(CopyGroup::Wait { queue, pending, only_reads }));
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
