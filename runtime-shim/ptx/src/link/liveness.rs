//! Which registers are live on entry to each block.

use super::predecessors;
use crate::ir::{Block, Class, Instruction, Op, Operand, Operator, Reg};

/// Fills in every `live_in`, by walking back from each use. The time is in step with the result.
pub fn compute(blocks: &mut [Block], registers: usize) {
    let mut writers = vec![Vec::new(); registers];
    let mut readers = vec![Vec::new(); registers];
    for (index, block) in blocks.iter_mut().enumerate() {
        block.live_in.clear();
        let mut read = |reg: Reg, writers: &[Vec<usize>]| {
            if writers[reg.index()].last() != Some(&index) {
                readers[reg.index()].push(index);
            }
        };
        for instruction in &block.instructions {
            instruction.op.uses().for_each(|reg| read(reg, &writers));
            instruction.op.defs().for_each(|reg| writers[reg.index()].push(index));
        }
        block.terminator.uses().for_each(|reg| read(reg, &writers));
    }

    let predecessors = predecessors(blocks);
    for ((reg, mut pending), writers) in (0..).map(Reg).zip(readers).zip(writers) {
        while let Some(index) = pending.pop() {
            if blocks[index].live_in.last() != Some(&reg) {
                blocks[index].live_in.push(reg);
                let earlier = predecessors[index].iter();
                pending.extend(earlier.filter(|block| writers.binary_search(block).is_err()));
            }
        }
    }
}

/// Zeroes the registers that some path reads before writing, so that no result depends on what an
/// earlier block left behind.
pub fn define_undefined(blocks: &mut [Block], classes: &[Class]) {
    let zeroes = std::mem::take(&mut blocks[0].live_in).into_iter().map(|reg| Instruction {
        op: Op::compute(Operator::Move, classes[reg.index()].unsigned(), reg, &[Operand::ZERO]),
        location: None,
    });
    blocks[0].instructions.splice(..0, zeroes);
}
