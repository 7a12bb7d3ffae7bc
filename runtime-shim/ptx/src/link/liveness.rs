//! Which registers are live on entry to each block.

use super::predecessors;
use crate::ir::{Block, BlockId, Instruction, Op, Operand, Operator, Program, Reg};

/// Fills in every `live_in`, by walking back from each use. The time is in step with the result.
pub fn compute(blocks: &mut [Block], registers: usize) {
    let mut writers = vec![Vec::new(); registers];
    let mut readers = vec![Vec::new(); registers];
    for (id, block) in BlockId::all(blocks.len()).zip(&mut *blocks) {
        block.live_in.clear();
        let mut read = |reg: Reg, writers: &[Vec<BlockId>]| {
            if writers[reg].last() != Some(&id) {
                readers[reg].push(id);
            }
        };
        for instruction in &block.instructions {
            instruction.op.uses().for_each(|reg| read(reg, &writers));
            instruction.op.defs().for_each(|reg| writers[reg].push(id));
        }
        block.terminator.uses().for_each(|reg| read(reg, &writers));
    }

    let predecessors = predecessors(blocks);
    for ((reg, mut pending), writers) in (0..).map(Reg).zip(readers).zip(writers) {
        while let Some(id) = pending.pop() {
            if blocks[id].live_in.last() != Some(&reg) {
                blocks[id].live_in.push(reg);
                let earlier = predecessors[id].iter();
                pending.extend(earlier.filter(|block| writers.binary_search(block).is_err()));
            }
        }
    }
}

/// Zeroes the registers that some path reads before writing, so that no result depends on what an
/// earlier block left behind.
pub fn define_undefined(Program { blocks, registers, .. }: &mut Program) {
    let zeroes = std::mem::take(&mut blocks[BlockId::ENTRY].live_in).into_iter().map(|reg| {
        let ty = registers[reg].class.unsigned();
        Instruction::new(Op::compute(Operator::Move, ty, reg, &[Operand::ZERO]), None)
    });
    blocks[BlockId::ENTRY].instructions.splice(..0, zeroes);
}
