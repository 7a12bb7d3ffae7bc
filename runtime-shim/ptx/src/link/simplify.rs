//! Removes the blocks and ops that lowering leaves over.

use std::mem;

use super::{liveness, order};
use crate::ir::{Block, BlockId, Op, Terminator};

/// Skips empty blocks, and appends each block that only one jump reaches to the block before it.
pub fn straighten(blocks: &mut [Block]) {
    for index in 0..blocks.len() {
        let mut terminator = blocks[index].terminator;
        for next in terminator.successors_mut().into_iter().flatten() {
            *next = past_empty_blocks(blocks, *next);
        }
        blocks[index].terminator = match terminator {
            Terminator::Branch { then, otherwise, .. } if then == otherwise => {
                Terminator::Jump(then)
            }
            Terminator::Jump(next) if blocks[next.index()].only_exits() => Terminator::Exit,
            other => other,
        };
    }

    let reachable = order::reverse_postorder(blocks);
    let mut entries = vec![0u32; blocks.len()];
    for next in reachable.iter().flat_map(|&index| blocks[index].terminator.successors()) {
        entries[next.index()] += 1;
    }
    for index in reachable {
        while let Terminator::Jump(next) = blocks[index].terminator
            && entries[next.index()] == 1
        {
            let next = mem::replace(&mut blocks[next.index()], Block::ending_in(Terminator::Exit));
            let block = &mut blocks[index];
            block.instructions.extend(next.instructions);
            (block.terminator, block.location) = (next.terminator, next.location);
        }
    }
}

fn past_empty_blocks(blocks: &[Block], mut id: BlockId) -> BlockId {
    // Empty blocks can form a loop, so the walk is bounded.
    for _ in 0..16 {
        match &blocks[id.index()] {
            Block { instructions, terminator: Terminator::Jump(next), .. }
                if instructions.is_empty() =>
            {
                id = *next;
            }
            _ => break,
        }
    }
    id
}

/// Drops pure ops and optional results that nothing uses, and leaves `live_in` up to date.
pub fn remove_dead_code(blocks: &mut [Block], registers: usize) {
    liveness::compute(blocks, registers);
    // A register is live if its mark is the index of the block being swept.
    let mut marks = vec![usize::MAX; registers];
    for index in 0..blocks.len() {
        let terminator = blocks[index].terminator;
        let live_out = terminator.successors().flat_map(|next| &blocks[next.index()].live_in);
        live_out.copied().chain(terminator.uses()).for_each(|reg| marks[reg.index()] = index);

        let instructions = &mut blocks[index].instructions;
        instructions.reverse();
        instructions.retain_mut(|instruction| {
            let op = &mut instruction.op;
            if let Op::Atomic { dst: result, .. } | Op::Collective { flag: result, .. } = op {
                *result = result.filter(|reg| marks[reg.index()] == index);
            }
            if op.is_pure() && op.defs().all(|reg| marks[reg.index()] != index) {
                return false;
            }
            op.defs().for_each(|reg| marks[reg.index()] = usize::MAX);
            op.uses().for_each(|reg| marks[reg.index()] = index);
            true
        });
        instructions.reverse();
    }
    liveness::compute(blocks, registers);
}
