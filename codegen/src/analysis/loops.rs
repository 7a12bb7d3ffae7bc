//! A function's loops, as far as tuning needs them.

use std::collections::{HashMap, HashSet};

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::{Add, ICmp, Phi};

use crate::llvm::Value;

pub struct Loop<'ctx> {
    pub head: BasicBlock<'ctx>,
    /// The branch that goes back to the head.
    pub latch: Value<'ctx>,
}

/// A variable that takes constant steps until it meets a bound that the loop does not change.
pub struct Counter<'ctx> {
    pub phi: Value<'ctx>,
    next: Value<'ctx>,
    bound: Value<'ctx>,
}

/// One for each back edge of a depth-first walk.
pub fn loops(function: Value) -> Vec<Loop> {
    let Some(entry) = function.function().get_first_basic_block() else { return Vec::new() };
    let mut is_on_path = HashMap::from([(entry, true)]);
    let mut path = vec![(entry, successors(entry))];
    let mut loops = Vec::new();
    while let Some((block, unvisited)) = path.last_mut() {
        let (block, next) = (*block, unvisited.pop());
        match next.map(|next| (next, is_on_path.get(&next).copied())) {
            Some((head, Some(true))) => {
                loops.extend(
                    block.get_terminator().map(|latch| Loop { head, latch: Value::of(latch) }),
                );
            }
            Some((_, Some(false))) => {}
            Some((next, None)) => {
                is_on_path.insert(next, true);
                path.push((next, successors(next)));
            }
            None => {
                is_on_path.insert(block, false);
                path.pop();
            }
        }
    }
    loops
}

impl<'ctx> Loop<'ctx> {
    /// The blocks from which the latch can be reached without passing the head, or `None` if there
    /// are more than `most`.
    pub fn blocks(&self, most: usize) -> Option<HashSet<BasicBlock<'ctx>>> {
        let (mut blocks, mut pending) = (HashSet::from([self.head]), vec![self.latch.block()]);
        while let Some(block) = pending.pop().filter(|_| blocks.len() <= most) {
            if blocks.insert(block) {
                let branches =
                    Value::of_block(block).users().into_iter().filter(|user| user.is_instruction());
                pending.extend(branches.map(Value::block));
            }
        }
        (blocks.len() <= most).then_some(blocks)
    }

    /// The counter that the loop's only exit tests.
    pub fn counter(&self, blocks: &HashSet<BasicBlock<'ctx>>) -> Option<Counter<'ctx>> {
        let leaves =
            |&&block: &&BasicBlock<'ctx>| successors(block).iter().any(|to| !blocks.contains(to));
        if !blocks.iter().filter(leaves).eq([&self.latch.block()]) {
            return None;
        }
        let steps = |next: Value<'ctx>| {
            let phi = next.operand(0).filter(|phi| next.is(Add) && phi.is(Phi))?;
            (next.operand(1)?.is_constant() && phi.operands().any(|value| value == next))
                .then_some((phi, next))
        };
        let counts = |value: Value<'ctx>| match value.is(Phi) {
            true => value.operands().find_map(steps),
            false => steps(value),
        };
        let is_fixed =
            |value: &Value<'ctx>| !value.is_instruction() || !blocks.contains(&value.block());
        let comparison = self.latch.operand(0).filter(|condition| condition.is(ICmp))?;
        let (phi, next) = comparison.operands().find_map(counts)?;
        Some(Counter { phi, next, bound: comparison.operands().find(is_fixed)? })
    }

    /// Whether the source asks for it to be unrolled completely.
    pub fn will_be_unrolled(&self) -> bool {
        let asks = |hint: &String| hint.ends_with("unroll.enable") || hint.ends_with("unroll.full");
        self.latch.loop_hints().iter().any(asks)
    }

    pub fn has_unroll_hint(&self) -> bool {
        self.latch.loop_hints().iter().any(|hint| hint.contains("unroll"))
    }
}

impl Counter<'_> {
    /// To within one, if the start and the bound are constants.
    pub fn iterations(&self) -> Option<u64> {
        let signed = |value: Value| {
            value.as_integer()?;
            value.basic().into_int_value().get_sign_extended_constant()
        };
        let start = signed(self.phi.operands().find(|&value| value != self.next)?)?;
        let step = signed(self.next.operand(1)?)?;
        signed(self.bound)?.abs_diff(start).checked_div(step.unsigned_abs()).map(|n| n.max(1))
    }
}

pub fn successors(block: BasicBlock) -> Vec<BasicBlock> {
    block.get_terminator().map(|last| Value::of(last).live_successors()).unwrap_or_default()
}

/// The blocks that run at most once.
pub fn blocks_outside_loops(function: Value) -> HashSet<BasicBlock> {
    let mut outside = HashSet::from_iter(function.function().get_basic_block_iter());
    for blocks in loops(function).iter().filter_map(|each| each.blocks(usize::MAX)) {
        blocks.iter().for_each(|block| _ = outside.remove(block));
    }
    outside
}
