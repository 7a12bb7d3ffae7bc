//! A function's loops, as far as tuning needs them.

use std::collections::{HashMap, HashSet};

use inkwell::basic_block::BasicBlock;

use crate::llvm::Value;

pub struct Loop<'ctx> {
    pub head: BasicBlock<'ctx>,
    /// The branch that goes back to the head.
    pub latch: Value<'ctx>,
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
}

pub fn successors(block: BasicBlock) -> Vec<BasicBlock> {
    block.get_terminator().map(|last| Value::of(last).live_successors()).unwrap_or_default()
}
