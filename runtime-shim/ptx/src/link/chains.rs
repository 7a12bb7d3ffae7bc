//! Brings the multiply-adds that feed one sum together.
//!
//! A register-tiled product adds one term to each of 64 sums, and then the next to each. A CPU has no
//! registers for that, and would load and store a sum for every term. The order of each sum's terms,
//! and so its rounding, stays as it is.

use std::collections::HashMap;
use std::mem;

use crate::ir::{Arithmetic, Instruction, Op, Operand, Operator, Program, Reg};

/// Fewer sums in turn than this fit in registers.
const LEAST_DISTANCE: usize = 24;
/// Each term's factors stay live until its chain is reached.
const LONGEST_CHAIN: usize = 8;
/// A factor with fewer uses costs more to keep than the sum does.
const LEAST_USES: usize = 4;

pub fn gather_chains(program: &mut Program) {
    for block in &mut program.blocks {
        let ends = chain_ends(&block.instructions);
        let mut placed = Vec::from_iter(ends.into_iter().zip(mem::take(&mut block.instructions)));
        placed.sort_by_key(|(end, _)| *end);
        block.instructions = placed.into_iter().map(|(_, instruction)| instruction).collect();
    }
}

fn multiply_add(op: &Op) -> Option<(Reg, [Operand; 3])> {
    match *op {
        Op::Compute {
            operator: Operator::Fma | Operator::Flushing(Arithmetic::Fma),
            dst,
            args,
            ..
        } => Some((dst, args)),
        _ => None,
    }
}

/// For each op, the index of the one that it is to come just before, or else its own.
fn chain_ends(instructions: &[Instruction]) -> Vec<usize> {
    let mut uses: HashMap<Operand, usize> = HashMap::new();
    for (_, args) in instructions.iter().filter_map(|it| multiply_add(&it.op)) {
        args[..2].iter().for_each(|&factor| *uses.entry(factor).or_default() += 1);
    }
    let mut ends = Vec::from_iter(0..instructions.len());
    if uses.len() < LEAST_DISTANCE / 2 {
        return ends;
    }
    let mut lengths = vec![1; ends.len()];
    // The next op that names each register, and the next that writes it.
    let (mut touched, mut written) = <(HashMap<Reg, usize>, HashMap<Reg, usize>)>::default();
    for (index, Instruction { op, .. }) in instructions.iter().enumerate().rev() {
        if let Some((dst, args)) = multiply_add(op)
            && let Some(&next) = touched.get(&dst)
            && multiply_add(&instructions[next].op)
                .is_some_and(|(_, args)| args[2] == Operand::Reg(dst))
            && next - index >= LEAST_DISTANCE
            && args[..2].iter().all(|factor| uses[factor] >= LEAST_USES)
        {
            let end = ends[next];
            let is_kept = |reg| written.get(&reg).is_none_or(|&at| at >= end || ends[at] == end);
            let is_unseen = |at: usize| {
                at >= end || ends[at] == end || !instructions[at].op.uses().any(|it| it == dst)
            };
            if lengths[end] < LONGEST_CHAIN
                && op.uses().chain([dst]).all(is_kept)
                && (written.get(&dst) == Some(&next) || (next..end).all(is_unseen))
            {
                (ends[index], lengths[end]) = (end, lengths[end] + 1);
            }
        }
        touched.extend(op.defs().chain(op.uses()).map(|reg| (reg, index)));
        written.extend(op.defs().map(|reg| (reg, index)));
    }
    ends
}
