//! Reuses results that lowering, which sees one instruction at a time, computes again.
//!
//! Each access to shared memory narrows its address, and under `.ftz` many an instruction flushes
//! operands that the last one flushed already. What this leaves unused is removed as dead code.

use std::collections::HashMap;

use crate::ir::{Block, Op, Operand, Operator, Program, Reg, Type};

pub fn reuse_results(program: &mut Program) {
    let (registers, blocks) = (program.registers.len(), &mut program.blocks);
    let flushed = always_flushed(blocks, registers);
    // A fact about a register holds for as long as it keeps the generation that the fact names.
    let mut generations = vec![0u32; registers];
    for block in blocks {
        let mut results: HashMap<(Operator, Type, Reg, u32), (Reg, u32)> = HashMap::new();
        let mut copies: HashMap<(Reg, u32), (Reg, u32)> = HashMap::new();
        for instruction in &mut block.instructions {
            let op = &mut instruction.op;
            for operand in op.fields_mut().1 {
                if let Operand::Reg(reg) = operand
                    && let Some(&(source, generation)) = copies.get(&(*reg, generations[*reg]))
                    && generations[source] == generation
                {
                    *reg = source;
                }
            }
            let unary = match *op {
                Op::Compute { operator, ty, dst, args: [Operand::Reg(arg), ..] }
                    if operator.arity() == 1 =>
                {
                    Some((dst, (operator, ty, arg, generations[arg])))
                }
                _ => None,
            };
            op.defs().for_each(|reg| generations[reg] += 1);
            let Some((dst, key @ (operator, ty, arg, generation))) = unary else { continue };
            let own = (dst, generations[dst]);
            let is_copy = operator == Operator::Move
                || (operator == Operator::FlushSubnormal && flushed[arg] == Some(ty));
            match results.get(&key).filter(|(reg, generation)| generations[*reg] == *generation) {
                _ if is_copy => copies.insert(own, (arg, generation)),
                Some(&earlier) => copies.insert(own, earlier),
                None => results.insert(key, own),
            };
        }
    }
}

/// For each register, the type that it is flushed as, if all that write it flush.
fn always_flushed(blocks: &[Block], registers: usize) -> Vec<Option<Type>> {
    let mut flushed: Vec<Option<Option<Type>>> = vec![None; registers];
    for instruction in blocks.iter().flat_map(|block| &block.instructions) {
        let ty = match instruction.op {
            Op::Compute {
                operator: Operator::FlushSubnormal | Operator::Flushing(_) | Operator::Exp2,
                ty,
                ..
            } => Some(ty),
            _ => None,
        };
        for reg in instruction.op.defs() {
            let known = &mut flushed[reg];
            *known = Some(known.map_or(ty, |earlier| earlier.filter(|_| earlier == ty)));
        }
    }
    flushed.into_iter().map(Option::flatten).collect()
}
