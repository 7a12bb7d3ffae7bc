//! Routines on vectors. Each is cut into parts of a fixed size, so no result depends on the cores.

use std::ops::Range;

use super::arguments::{Array, Context, ExtraType, Integer, Typed, check_types};
use super::handle::NOT_SUPPORTED;
use crate::algebra::{Coefficient, DataType, Matrix, Number, Scalar, View, Wide, in_wide_type};
use crate::call::{Result, require};
use crate::device::{Step, Turn, Use};

pub const PART: usize = 1 << 13;

/// What reads one vector takes it for empty unless its increment is positive.
fn forwards(x: &Array, n: Integer) -> Matrix {
    x.vector(c"x", if x.step > 0 { n.length() } else { 0 })
}

/// The sum of the magnitudes of each element's parts.
fn magnitudes(x: &View, rows: Range<usize>) -> Vec<f64> {
    fn of<T: Number>(x: &View, rows: Range<usize>) -> Vec<f64> {
        x.part::<T>(rows, 0).into_iter().map(|value| value.wide().l1_norm()).collect()
    }
    in_wide_type!(x.kind, of(x, rows))
}

/// Runs `reduce` on `x`, and stores the number that it gives.
fn reduce_to(
    context: Context,
    x: Matrix,
    result: Matrix,
    reduce: impl Fn(&Turn, &View) -> Step<Wide> + Send + Sync + 'static,
) -> Result {
    context.run_for_results(move |turn| {
        let value = reduce(turn, &x.locate(turn, Use::Read)?)?;
        result.locate(turn, Use::Write).map(|result| result.write(0, 0, &[value]))
    })
}

/// The first of the largest or of the smallest, counted from 1.
pub fn extreme<const IS_LARGEST: bool>(
    context: Context,
    n: Integer,
    x: Array,
    result: u64,
) -> Result {
    check_types(&[x.kind()], ExtraType(None))?;
    let words = 1 + usize::from(context.form.is_wide);
    let (x, result) =
        (forwards(&x, n), context.place(c"result", result, Scalar::I32.real(), words)?);
    let better = |best: (usize, f64), other: (usize, f64)| {
        if (IS_LARGEST && other.1 > best.1) || (!IS_LARGEST && other.1 < best.1) {
            other
        } else {
            best
        }
    };
    context.run_for_results(move |turn| {
        let x = x.locate(turn, Use::Read)?;
        let bests = turn
            .map_ranges(x.rows, PART, |rows| rows.clone().zip(magnitudes(&x, rows)).reduce(better));
        let index = bests.into_iter().flatten().reduce(better).map_or(0, |(index, _)| index + 1);
        let halves = [index as i32, (index >> 32) as i32].map(f64::from);
        result.locate(turn, Use::Write).map(|result| result.write(0, 0, &halves[..words]))
    })
}

fn real_result(context: Context, x: &Array, result: Typed, execution: ExtraType) -> Result<Matrix> {
    check_types(&[x.kind().real(), result.kind.real()], execution)?;
    context.place(c"result", result.address, result.kind.real(), 1)
}

pub fn sum_of_magnitudes(
    context: Context,
    n: Integer,
    x: Array,
    result: Typed,
    execution: ExtraType,
) -> Result {
    reduce_to(context, forwards(&x, n), real_result(context, &x, result, execution)?, |turn, x| {
        let sums = turn.map_ranges(x.rows, PART, |rows| magnitudes(x, rows).iter().sum::<f64>());
        Ok(sums.iter().fold(0.0, |sum, part| sum + part).into())
    })
}

pub fn norm(context: Context, n: Integer, x: Array, result: Typed, execution: ExtraType) -> Result {
    /// Scaled, so that no square overflows or vanishes.
    fn of<T: Number>(x: &View, rows: Range<usize>) -> f64 {
        let values = x.part::<T>(rows, 0);
        let parts = || values.iter().flat_map(|value| [value.wide().re, value.wide().im]);
        let largest = parts().fold(0.0, |most: f64, part| most.max(part.abs()));
        let scale = if largest > 0.0 && largest.is_finite() { largest } else { 1.0 };
        scale * parts().map(|part| (part / scale).powi(2)).sum::<f64>().sqrt()
    }
    reduce_to(context, forwards(&x, n), real_result(context, &x, result, execution)?, |turn, x| {
        let norms = turn.map_ranges(x.rows, PART, |rows| in_wide_type!(x.kind, of(x, rows)));
        Ok(norms.into_iter().fold(0.0, f64::hypot).into())
    })
}

pub fn dot(
    context: Context,
    n: Integer,
    x: Array,
    y: Array,
    result: Typed,
    execution: ExtraType,
) -> Result {
    fn of<T: Number>(x: &View, y: &View, rows: Range<usize>) -> Wide {
        let pairs = x.part::<T>(rows.clone(), 0).into_iter().zip(y.part::<T>(rows, 0));
        pairs.fold(T::zero(), |sum, (x, y)| sum + x * y).wide()
    }
    check_types(&[x.kind(), y.kind(), result.kind], execution)?;
    let x = x.vector(c"x", n.length()).conjugated_if(context.form.conjugates);
    let y = y.vector(c"y", n.length());
    reduce_to(
        context,
        x,
        context.place(c"result", result.address, result.kind, 1)?,
        move |turn, x| {
            let y = y.locate(turn, Use::Read)?;
            Ok(turn
                .map_ranges(x.rows, PART, |rows| in_wide_type!(x.kind, of(x, &y, rows)))
                .iter()
                .sum())
        },
    )
}

fn factor(context: Context, alpha: Typed, vector: DataType) -> Result<Coefficient> {
    require(
        alpha.kind.scalar.is_float() && (vector.is_complex || !alpha.kind.is_complex),
        NOT_SUPPORTED,
    )?;
    let kind = if context.form.has_real_scalars { alpha.kind.real() } else { alpha.kind };
    context.scalar(c"alpha", alpha.address, kind)
}

pub fn add_scaled(
    context: Context,
    n: Integer,
    alpha: Typed,
    x: Array,
    y: Array,
    execution: ExtraType,
) -> Result {
    fn add<T: Number>(alpha: Wide, x: &View, y: &View, rows: Range<usize>) {
        let mut sums = y.part::<T>(rows.clone(), 0);
        sums.iter_mut().zip(x.part::<T>(rows.clone(), 0)).for_each(|(y, x)| *y += T::of(alpha) * x);
        y.write(rows.start, 0, &sums);
    }
    check_types(&[x.kind(), y.kind()], execution)?;
    let (alpha, x, y) =
        (factor(context, alpha, x.kind())?, x.vector(c"x", n.length()), y.vector(c"y", n.length()));
    context.run(move |turn| {
        let alpha: Wide = alpha.get(turn)?;
        if alpha != Wide::ZERO {
            let (x, y) = (x.locate(turn, Use::Read)?, y.locate(turn, Use::Update)?);
            turn.map_ranges(x.rows, PART, |rows| in_wide_type!(x.kind, add(alpha, &x, &y, rows)));
        }
        Ok(())
    })
}

pub fn scale(context: Context, n: Integer, alpha: Typed, x: Array, execution: ExtraType) -> Result {
    fn scale<T: Number>(alpha: Wide, x: &View, rows: Range<usize>) {
        let mut values = x.part::<T>(rows.clone(), 0);
        values.iter_mut().for_each(|value| *value *= T::of(alpha));
        x.write(rows.start, 0, &values);
    }
    check_types(&[x.kind()], execution)?;
    let (alpha, x) = (factor(context, alpha, x.kind())?, forwards(&x, n));
    context.run(move |turn| {
        let (alpha, x) = (alpha.get(turn)?, x.locate(turn, Use::Update)?);
        turn.map_ranges(x.rows, PART, |rows| in_wide_type!(x.kind, scale(alpha, &x, rows)));
        Ok(())
    })
}

pub fn copy<const EXCHANGES: bool>(context: Context, n: Integer, x: Array, y: Array) -> Result {
    require(x.kind() == y.kind(), NOT_SUPPORTED)?;
    let (x, y) = (x.vector(c"x", n.length()), y.vector(c"y", n.length()));
    let uses = if EXCHANGES { [Use::Update; 2] } else { [Use::Read, Use::Write] };
    context.run(move |turn| {
        let (x, y) = (x.locate(turn, uses[0])?, y.locate(turn, uses[1])?);
        turn.map_ranges(x.rows, PART, |rows| y.take_from(&x, rows, EXCHANGES));
        Ok(())
    })
}
