//! Removes the blocks and ops that lowering leaves over.

use std::mem;

use super::{liveness, order};
use crate::ir::{Block, BlockId, Op, Program, Terminator};

/// Skips empty blocks, and appends each block that only one jump reaches to the block before it.
pub fn straighten(Program { blocks, .. }: &mut Program) {
    for id in BlockId::all(blocks.len()) {
        let mut terminator = blocks[id].terminator;
        for next in terminator.successors_mut().into_iter().flatten() {
            *next = past_empty_blocks(blocks, *next);
        }
        blocks[id].terminator = match terminator {
            Terminator::Branch { then, otherwise, .. } if then == otherwise => {
                Terminator::Jump(then)
            }
            Terminator::Jump(next) if blocks[next].only_exits() => Terminator::Exit,
            other => other,
        };
    }

    let reachable = order::reverse_postorder(blocks);
    let mut entries = vec![0u32; blocks.len()];
    for next in reachable.iter().flat_map(|&id| blocks[id].terminator.successors()) {
        entries[next] += 1;
    }
    for id in reachable {
        while let Terminator::Jump(next) = blocks[id].terminator
            && entries[next] == 1
        {
            let next = mem::replace(&mut blocks[next], Block::ending_in(Terminator::Exit));
            let block = &mut blocks[id];
            block.instructions.extend(next.instructions);
            (block.terminator, block.location) = (next.terminator, next.location);
        }
    }
}

fn past_empty_blocks(blocks: &[Block], mut id: BlockId) -> BlockId {
    // Empty blocks can form a loop, so the walk is bounded.
    for _ in 0..16 {
        match &blocks[id] {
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
pub fn remove_dead_code(program: &mut Program) {
    let (registers, blocks) = (program.registers.len(), &mut program.blocks);
    liveness::compute(blocks, registers);
    // A register is live if its mark is the block being swept.
    let mut marks = vec![None; registers];
    for id in BlockId::all(blocks.len()) {
        let terminator = blocks[id].terminator;
        let live_out = terminator.successors().flat_map(|next| &blocks[next].live_in);
        live_out.copied().chain(terminator.uses()).for_each(|reg| marks[reg] = Some(id));

        let instructions = &mut blocks[id].instructions;
        instructions.reverse();
        instructions.retain_mut(|instruction| {
            let op = &mut instruction.op;
            if let Op::Atomic { dst: result, .. } | Op::Collective { flag: result, .. } = op {
                *result = result.filter(|&reg| marks[reg] == Some(id));
            }
            if op.is_pure() && op.defs().all(|reg| marks[reg] != Some(id)) {
                return false;
            }
            op.defs().for_each(|reg| marks[reg] = None);
            op.uses().for_each(|reg| marks[reg] = Some(id));
            true
        });
        instructions.reverse();
    }
    liveness::compute(blocks, registers);
}

/// The JIT compiles a large kernel in regions of whole blocks, so no block may be larger than one.
pub fn cut_long_blocks(Program { blocks, .. }: &mut Program) {
    const LONGEST: usize = 2500;
    for id in BlockId::all(blocks.len()) {
        let length = blocks[id].instructions.len();
        let pieces = length.div_ceil(LONGEST);
        for piece in (1..pieces).rev() {
            let jump = Terminator::Jump(BlockId::after(blocks));
            let block = &mut blocks[id];
            let instructions = block.instructions.split_off(piece * length / pieces);
            let (terminator, location) =
                (mem::replace(&mut block.terminator, jump), block.location);
            blocks.push(Block { instructions, location, ..Block::ending_in(terminator) });
        }
    }
}
