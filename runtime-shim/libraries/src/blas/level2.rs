//! Routines on a matrix and vectors. Each walks the stored part of the matrix by columns, so one
//! serves full, banded and packed storage.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use super::arguments::{
    Array, Context, Diagonals, Integer, IsUnit, IsUpper, Square, Transposition,
};
use crate::algebra::{Coefficient, Matrix, Number, Triangle, View, in_wide_type};
use crate::call::Result;
use crate::device::{Step, Turn, Use};

const COLUMNS_PER_PART: usize = 64;

/// How the stored elements enter a product.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Straight,
    Transposed,
    /// Each off the diagonal also stands for its mirror image.
    Symmetric,
    Hermitian,
}

fn reading_of(how: Transposition, a: Matrix) -> (Reading, Matrix) {
    let reading = if how == Transposition::None { Reading::Straight } else { Reading::Transposed };
    (reading, a.conjugated_if(how == Transposition::Conjugate))
}

/// Adds the product of `a` and `x` to `y`.
fn accumulate<T: Number>(a: &View, reading: Reading, x: &[T], y: &mut [T]) {
    let (is_mirrored, conjugates) =
        (matches!(reading, Reading::Symmetric | Reading::Hermitian), reading == Reading::Hermitian);
    for index in 0..a.columns {
        let (rows, mut column) = (a.rows_of(index), a.column::<T>(index));
        if is_mirrored {
            let diagonal = std::mem::take(&mut column[index - rows.start]);
            y[index] +=
                if conjugates { T::of_real(diagonal.wide().re) } else { diagonal } * x[index];
        }
        if reading != Reading::Transposed {
            y[rows.clone()].iter_mut().zip(&column).for_each(|(y, &a)| *y += a * x[index]);
        }
        if reading != Reading::Straight {
            let pairs = column.iter().zip(&x[rows]);
            y[index] += pairs.fold(T::zero(), |sum, (a, &x)| sum + a.conjugated_if(conjugates) * x);
        }
    }
}

fn product<T: Number>(
    turn: &Turn,
    [alpha, beta]: [Coefficient; 2],
    reading: Reading,
    [a, x, y]: [Matrix; 3],
) -> Step {
    let (alpha, beta): (T, T) = (alpha.get(turn)?, beta.get(turn)?);
    let y = y.locate(turn, if beta.is_zero() { Use::Write } else { Use::Update })?;
    let mut sums = vec![T::zero(); y.rows];
    if !alpha.is_zero() {
        accumulate(
            &a.locate(turn, Use::Read)?,
            reading,
            &x.locate(turn, Use::Read)?.column(0),
            &mut sums,
        );
        sums.iter_mut().for_each(|sum| *sum *= alpha);
    }
    if !beta.is_zero() {
        sums.iter_mut().zip(y.column::<T>(0)).for_each(|(sum, old)| *sum += beta * old);
    }
    y.write(0, 0, &sums);
    Ok(())
}

fn submit_product(
    context: Context,
    scalars: [u64; 2],
    reading: Reading,
    a: Matrix,
    x: Array,
    y: Array,
) -> Result {
    let [rows, columns] =
        if reading == Reading::Transposed { [a.columns, a.rows] } else { [a.rows, a.columns] };
    let (scalars, arrays) = (
        context.scalars(scalars, a.kind)?,
        [a, x.moving_vector(c"x", columns)?, y.moving_vector(c"y", rows)?],
    );
    if a.is_empty() {
        return Ok(());
    }
    context.run(move |turn| in_wide_type!(a.kind, product(turn, scalars, reading, arrays)))
}

pub fn banded(
    context: Context,
    how: Transposition,
    m: Integer,
    n: Integer,
    below: Integer,
    above: Integer,
    alpha: u64,
    a: Array,
    x: Array,
    beta: u64,
    y: Array,
) -> Result {
    let a = a.banded([m.size("m")?, n.size("n")?], [below.size("kl")?, above.size("ku")?])?;
    let (reading, a) = reading_of(how, a);
    submit_product(context, [alpha, beta], reading, a, x, y)
}

pub fn symmetric(
    context: Context,
    half: IsUpper,
    n: Integer,
    band: Diagonals,
    alpha: u64,
    a: Square,
    x: Array,
    beta: u64,
    y: Array,
) -> Result {
    let reading = if context.form.conjugates { Reading::Hermitian } else { Reading::Symmetric };
    submit_product(
        context,
        [alpha, beta],
        reading,
        context.half(a, n.size("n")?, half, band)?,
        x,
        y,
    )
}

pub fn triangular<const SOLVES: bool>(
    context: Context,
    half: IsUpper,
    how: Transposition,
    IsUnit(is_unit): IsUnit,
    n: Integer,
    band: Diagonals,
    a: Square,
    x: Array,
) -> Result {
    fn run<T: Number>(a: Triangle, reading: Reading, x: &View, solves: bool) {
        let given = x.column::<T>(0);
        let mut result =
            if solves || a.is_unit { given.clone() } else { vec![T::zero(); given.len()] };
        match solves {
            true => a.substitute(&mut result, reading == Reading::Transposed),
            false => accumulate(&a.view, reading, &given, &mut result),
        }
        x.write(0, 0, &result);
    }
    let (reading, a) =
        reading_of(how, context.half(a, n.size("n")?, half, band)?.triangle(half.0, !is_unit));
    let x = x.moving_vector(c"x", a.rows)?;
    context.run(move |turn| {
        let a = Triangle { view: a.locate(turn, Use::Read)?, is_upper: half.0, is_unit };
        x.locate(turn, Use::Update).map(|x| in_wide_type!(x.kind, run(a, reading, &x, SOLVES)))
    })
}

/// `a += alpha * x * y'`, and if `is_twofold` also the mirror image of that.
#[derive(Clone, Copy)]
struct Update {
    alpha: Coefficient,
    arrays: [Matrix; 3],
    conjugates: bool,
    is_twofold: bool,
    has_real_diagonal: bool,
}

fn apply<T: Number>(turn: &Turn, it: &Update) -> Step {
    let (alpha, [x, y, a]): (T, _) = (it.alpha.get(turn)?, it.arrays);
    if alpha.is_zero() || a.is_empty() {
        return Ok(());
    }
    let a = a.locate(turn, Use::Update)?;
    let (x, y) =
        (x.locate(turn, Use::Read)?.column::<T>(0), y.locate(turn, Use::Read)?.column::<T>(0));
    let terms = [(alpha, &x, &y), (alpha.conjugated_if(it.conjugates), &y, &x)];
    turn.map_ranges(a.columns, COLUMNS_PER_PART, |columns| {
        for index in columns {
            let (rows, mut column) = (a.rows_of(index), a.column::<T>(index));
            for &(alpha, left, right) in &terms[..=usize::from(it.is_twofold)] {
                let factor = alpha * right[index].conjugated_if(it.conjugates);
                column
                    .iter_mut()
                    .zip(&left[rows.clone()])
                    .for_each(|(a, &left)| *a += left * factor);
            }
            if it.has_real_diagonal {
                column[index - rows.start] = T::of_real(column[index - rows.start].wide().re);
            }
            a.write(rows.start, index, &column);
        }
    });
    Ok(())
}

fn submit_update(
    context: Context,
    alpha: Coefficient,
    [x, y]: [Array; 2],
    a: Matrix,
    ranks: Option<usize>,
) -> Result {
    let y_name = if ranks == Some(1) { c"x" } else { c"y" };
    let arrays = [x.moving_vector(c"x", a.rows)?, y.moving_vector(y_name, a.columns)?, a];
    let conjugates = context.form.conjugates;
    let update = Update {
        alpha,
        arrays,
        conjugates,
        is_twofold: ranks == Some(2),
        has_real_diagonal: conjugates && ranks.is_some(),
    };
    context.run(move |turn| in_wide_type!(a.kind, apply(turn, &update)))
}

pub fn outer(
    context: Context,
    m: Integer,
    n: Integer,
    alpha: u64,
    x: Array,
    y: Array,
    a: Array,
) -> Result {
    let a = a.matrix(c"A", [m.size("m")?, n.size("n")?])?;
    submit_update(context, context.scalar(c"alpha", alpha, a.kind)?, [x, y], a, None)
}

pub fn rank_1(
    context: Context,
    half: IsUpper,
    n: Integer,
    alpha: u64,
    x: Array,
    a: Square,
) -> Result {
    let a = context.half(a, n.size("n")?, half, Diagonals::ALL)?;
    let kind = if context.form.conjugates { a.kind.real() } else { a.kind };
    submit_update(context, context.scalar(c"alpha", alpha, kind)?, [x, x], a, Some(1))
}

pub fn rank_2(
    context: Context,
    half: IsUpper,
    n: Integer,
    alpha: u64,
    x: Array,
    y: Array,
    a: Square,
) -> Result {
    let a = context.half(a, n.size("n")?, half, Diagonals::ALL)?;
    submit_update(context, context.scalar(c"alpha", alpha, a.kind)?, [x, y], a, Some(2))
}
