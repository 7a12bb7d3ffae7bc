//! Spreads the A of a sparse product out, with its zeros, so that a dense product can take it.
//!
//! Of each four units in a row two are stored, and four bits of metadata say where they belong. A unit
//! has two bytes where an element has at least as many, and else one.

use super::special::row_and_place;
use super::{Builder, Lowered, invalid};
use crate::ir::Operator::{Add, And, Mul, Or, Shl, Shr, Sub};
use crate::ir::Type::U32;
use crate::ir::{Element, Operand};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

/// Takes two or four registers, and the operands for the metadata and the selector. Gives twice as many.
pub fn spread(
    b: &mut Builder,
    element: Element,
    stored: &[Operand],
    [metadata, selector]: [&Syntax; 2],
) -> Lowered<Vec<Operand>> {
    let (is_wide, across) = (element.bits() >= 16, stored.len() as u64 / 2);
    let givers = if is_wide { across } else { 2 * across };
    let first_giver = match *selector {
        Syntax::Integer(selector @ 0..4) if (selector as u64 + 1) * givers <= 4 => {
            selector as u64 * givers
        }
        _ => return invalid("there is no such sparsity selector"),
    };
    let (metadata, (row, place)) = (b.read(metadata, Scalar::U32)?, row_and_place(b));
    let quad = b.op_imm(Mul, U32, row, 4);
    let (pair, parity) = (b.op_imm(Shr, U32, place, 1), b.op_imm(And, U32, place, 1));
    let (holder, chunk) =
        (b.op(Add, U32, &[quad, pair]), b.op_imm(Mul, U32, if is_wide { pair } else { place }, 4));
    let skipped = b.op_imm(Mul, U32, parity, if is_wide { 32 } else { 16 });
    let unit = if is_wide { 16 } else { 8 };
    let mut dense = Vec::new();
    for tile in 0..4 * across {
        let (down, half, column) = (tile % 2, tile / 2 % 2, tile / 4);
        let (giver, position) =
            if is_wide { (column, 16 * down + 8 * half) } else { (2 * column + down, 16 * half) };
        let lanes =
            [b.op_imm(Add, U32, holder, 2 * half), b.op_imm(Add, U32, quad, first_giver + giver)];
        let (mut units, indices) = (
            b.read_lane(stored[(2 * column + down) as usize], lanes[0]),
            b.read_lane(metadata, lanes[1]),
        );
        let position = b.op_imm(Add, U32, chunk, position);
        let indices = b.op(Shr, U32, &[indices, position]);
        if !is_wide {
            units = b.op(Shr, U32, &[units, skipped]);
        }
        let placed = [0, 1].map(|which| {
            let (value, index) =
                (b.field(units, unit * which, unit, false), b.field(indices, 2 * which, 2, false));
            let shift = b.op_imm(Mul, U32, index, unit.into());
            // A unit that belongs in the neighbour's word is shifted out.
            let shift = if is_wide { b.op(Sub, U32, &[shift, skipped]) } else { shift };
            b.op(Shl, U32, &[value, shift])
        });
        dense.push(b.op(Or, U32, &placed));
    }
    Ok(dense)
}
