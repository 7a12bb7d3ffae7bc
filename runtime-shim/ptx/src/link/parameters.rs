//! Keeps the scalar arguments and results of calls in registers.
//!
//! PTX passes them in variables, which lowering puts in the frame. A pointer that went through memory
//! would lose its shape, and every access through it would be a gather.

use std::collections::BTreeMap;

use crate::ir::{Class, FunctionId, Op, Operand, Operator, Reg, Type};
use crate::lower::{Body, Transfer, Unit};

/// Fills in each body's `promoted`.
pub fn promote_parameters(unit: &mut Unit) {
    let mut sizes: BTreeMap<FunctionId, BTreeMap<u32, u32>> = BTreeMap::new();
    for (&caller, body) in &unit.bodies {
        for transfer in body.transfers.values() {
            let Transfer::Call { callee, arguments, results } = transfer else { continue };
            for passed in arguments.iter().chain(results).filter(|it| matches!(it.size, 4 | 8)) {
                sizes.entry(caller).or_default().insert(passed.caller_offset, passed.size);
                sizes.entry(*callee).or_default().insert(passed.callee_offset, passed.size);
            }
        }
    }
    for (function, body) in &mut unit.bodies {
        promote(body, sizes.remove(function).unwrap_or_default());
    }
}

/// The bytes of the frame that the op names, and whether it only moves one value to or from them.
fn in_frame(op: &Op) -> Option<(i64, i64, bool)> {
    const FRAME: Operand = Operand::Reg(Body::FRAME);
    match *op {
        Op::Compute { operator: Operator::Add, args: [FRAME, Operand::Imm(offset), _], .. } => {
            Some((offset as i64, 1, false))
        }
        Op::Load { access, .. } | Op::Store { access, .. } if access.base == FRAME => {
            Some((access.offset, op.access_size() as i64, op.access_size() == access.width.into()))
        }
        _ if op.operands().any(|operand| operand == FRAME) => {
            Some((0, op.access().map_or(1, |_| i64::from(u32::MAX)), false))
        }
        _ => None,
    }
}

fn promote(body: &mut Body, mut sizes: BTreeMap<u32, u32>) {
    let ops = body.blocks.iter().flat_map(|block| &block.instructions);
    for (start, length, is_move) in ops.filter_map(|it| in_frame(&it.op)) {
        let end = start.saturating_add(length).clamp(0, u32::MAX.into()) as u32;
        let overlapping =
            sizes.range(..end).rev().take_while(|&(&at, &size)| i64::from(at + size) > start);
        let misused = overlapping.filter(|&(&at, &size)| {
            !is_move || (i64::from(at), i64::from(size)) != (start, length)
        });
        Vec::from_iter(misused.map(|(&at, _)| at)).iter().for_each(|at| _ = sizes.remove(at));
    }
    for (offset, size) in sizes {
        body.promoted.insert(offset, Reg::after(&body.classes));
        body.classes.push(if size == 8 { Class::B64 } else { Class::B32 });
    }
    for op in body.blocks.iter_mut().flat_map(|block| &mut block.instructions).map(|it| &mut it.op)
    {
        let offset =
            in_frame(op).filter(|found| found.2).and_then(|found| u32::try_from(found.0).ok());
        let Some(&reg) = offset.and_then(|offset| body.promoted.get(&offset)) else { continue };
        let ty: Type = body.classes[reg].unsigned();
        let value = match op.stored().first() {
            Some(&Operand::Imm(bits)) => Operand::Imm(bits & ty.class().ones()),
            other => other.copied().unwrap_or(Operand::Reg(reg)),
        };
        let dst = op.defs().next().unwrap_or(reg);
        *op = Op::compute(Operator::Move, ty, dst, &[value]);
    }
}
