//! Packs registers into a small register file by linear scan, to keep a warp in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ir::{Block, BlockId, Program, Reg};

/// Two registers that share a slot are never live together, even in different lanes of a warp that
/// runs its lowest block first. An op's results never share one with its operands.
pub fn assign_slots(Program { blocks, registers, slots, .. }: &mut Program) {
    let mut intervals: Vec<(usize, usize, Reg)> = Reg::all(registers.len())
        .zip(live_intervals(blocks, registers.len()))
        .filter_map(|(reg, interval)| interval.map(|(start, end)| (start, end, reg)))
        .collect();
    intervals.sort_unstable();

    // Each class has slots of its own, so that a lane always owns the same bytes of a slot.
    let mut free: [Vec<u32>; 3] = Default::default();
    let mut active: BinaryHeap<Reverse<(usize, Reg)>> = BinaryHeap::new();
    for (start, end, reg) in intervals {
        while let Some(&Reverse((ended, old))) = active.peek()
            && ended < start
        {
            free[registers[old].class as usize].push(registers[old].slot);
            active.pop();
        }
        let class = registers[reg].class;
        registers[reg].slot = free[class as usize].pop().unwrap_or_else(|| {
            let first = *slots;
            *slots += class.bits().div_ceil(32);
            first
        });
        active.push(Reverse((end, reg)));
    }
}

/// The first and last position at which each register is live, counting ops in block order.
fn live_intervals(blocks: &[Block], registers: usize) -> Vec<Option<(usize, usize)>> {
    let mut intervals = vec![None; registers];
    let mut touch = |reg: Reg, at: usize| {
        let (start, end) = intervals[reg].get_or_insert((at, at));
        (*start, *end) = (at.min(*start), at.max(*end));
    };
    let mut position = 0;
    // The latch and the first position of each loop around the current block, outermost first.
    let mut loops: Vec<(BlockId, usize)> = Vec::new();
    for (id, block) in (0..).map(BlockId).zip(blocks) {
        loops.retain(|&(latch, _)| latch >= id);
        loops.extend(block.header.map(|header| (header.latch, position)));
        block.live_in.iter().for_each(|&reg| touch(reg, position));
        for instruction in &block.instructions {
            instruction.op.uses().chain(instruction.op.defs()).for_each(|reg| touch(reg, position));
            position += 1;
        }
        block.terminator.uses().for_each(|reg| touch(reg, position));
        for next in block.terminator.successors() {
            // Lanes that leave a loop keep their values while the others run all of it again.
            let left = loops.iter().find(|&&(latch, _)| latch < next);
            for &reg in &blocks[next].live_in {
                touch(reg, position);
                left.inspect(|&&(_, start)| touch(reg, start));
            }
        }
        position += 1;
    }
    intervals
}
