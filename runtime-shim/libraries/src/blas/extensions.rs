//! What cuBLAS adds to BLAS element by element: sums, scaling by a diagonal, and packing.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use super::arguments::{Array, Context, Integer, IsRight, IsUpper, Transposition, Typed};
use crate::algebra::{Matrix, Number, View, add, in_wide_type};
use crate::call::{Failure, Result};
use crate::device::Use;

pub fn sum(
    context: Context,
    how_a: Transposition,
    how_b: Transposition,
    m: Integer,
    n: Integer,
    alpha: u64,
    a: Array,
    beta: u64,
    b: Array,
    c: Array,
) -> Result {
    let shape = [m.size("m")?, n.size("n")?];
    let terms = [a.operand(c"A", how_a, shape)?.matrix, b.operand(c"B", how_b, shape)?.matrix];
    let (c, scalars) = (c.matrix(c"C", shape)?, context.scalars([alpha, beta], c.kind())?);
    if !c.is_empty() && terms.iter().any(|term| term.address == c.address && term.steps != c.steps)
    {
        return Err(Failure::Invalid(
            "an operand that is also C must not be transposed, nor have another leading dimension"
                .into(),
        ));
    }
    context.run(move |turn| add(turn, scalars, terms, c))
}

pub fn scale_by_diagonal(
    context: Context,
    IsRight(is_right): IsRight,
    m: Integer,
    n: Integer,
    a: Array,
    x: Array,
    c: Array,
) -> Result {
    fn run<T: Number>([a, x, c]: [View; 3], is_right: bool) {
        let x = x.column::<T>(0);
        for index in 0..a.columns {
            let mut column = a.column::<T>(index);
            column
                .iter_mut()
                .zip(0..)
                .for_each(|(a, row)| *a *= x[if is_right { index } else { row }]);
            c.write(0, index, &column);
        }
    }
    let shape = [m.size("m")?, n.size("n")?];
    let (a, x, c) = (
        a.matrix(c"A", shape)?,
        x.vector(c"x", shape[usize::from(is_right)]),
        c.matrix(c"C", shape)?,
    );
    context.run(move |turn| {
        let views =
            [a.locate(turn, Use::Read)?, x.locate(turn, Use::Read)?, c.locate(turn, Use::Write)?];
        in_wide_type!(c.kind, run(views, is_right));
        Ok(())
    })
}

fn copy(context: Context, from: Matrix, to: Matrix) -> Result {
    fn run<T: Number>(from: View, to: View) {
        (0..to.columns)
            .for_each(|index| to.write(to.rows_of(index).start, index, &from.column::<T>(index)));
    }
    context.run(move |turn| {
        let from = from.locate(turn, Use::Read)?;
        to.locate(turn, Use::Write).map(|to| in_wide_type!(to.kind, run(from, to)))
    })
}

fn both_ways(half: IsUpper, n: Integer, packed: Typed, full: Array) -> Result<(Matrix, Matrix)> {
    let n = n.size("n")?;
    Ok((packed.without_step().packed(n, half), full.matrix(c"A", [n; 2])?.triangle(half.0, true)))
}

pub fn unpack(context: Context, half: IsUpper, n: Integer, packed: Typed, full: Array) -> Result {
    both_ways(half, n, packed, full).and_then(|(packed, full)| copy(context, packed, full))
}

pub fn pack(context: Context, half: IsUpper, n: Integer, full: Array, packed: Typed) -> Result {
    both_ways(half, n, packed, full).and_then(|(packed, full)| copy(context, full, packed))
}
