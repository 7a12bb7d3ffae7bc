//! Givens rotations, plain and modified.

use super::arguments::{Array, Context, ExtraType, Integer, Typed, check_types};
use super::level1::PART;
use crate::algebra::{DataType, Matrix, View, Wide};
use crate::call::Result;
use crate::device::{Step, Turn, Use};

/// Multiplies each pair of elements by a matrix of two rows.
fn transform(turn: &Turn, [x, y]: [Matrix; 2], [[a, b], [c, d]]: [[Wide; 2]; 2]) -> Step {
    let (x, y) = (x.locate(turn, Use::Update)?, y.locate(turn, Use::Update)?);
    turn.map_ranges(x.rows, PART, |rows| {
        let pairs =
            x.part::<Wide>(rows.clone(), 0).into_iter().zip(y.part::<Wide>(rows.clone(), 0));
        let (new_x, new_y): (Vec<_>, Vec<_>) =
            pairs.map(|(x, y)| (a * x + b * y, c * x + d * y)).unzip();
        x.write(rows.start, 0, &new_x);
        y.write(rows.start, 0, &new_y);
    });
    Ok(())
}

fn vectors(n: Integer, x: Array, y: Array, execution: ExtraType) -> Result<[Matrix; 2]> {
    check_types(&[x.kind(), y.kind()], execution)?;
    Ok([x.vector(c"x", n.length()), y.vector(c"y", n.length())])
}

pub fn apply(
    context: Context,
    n: Integer,
    x: Array,
    y: Array,
    c: u64,
    s: Typed,
    execution: ExtraType,
) -> Result {
    let sine_type = if context.form.has_real_scalars { s.kind.real() } else { s.kind };
    let (c, s) =
        (context.scalar(c"c", c, s.kind.real())?, context.scalar(c"s", s.address, sine_type)?);
    let vectors = vectors(n, x, y, execution)?;
    context.run(move |turn| {
        let (c, s): (Wide, Wide) = (c.get(turn)?, s.get(turn)?);
        transform(turn, vectors, [[c, s], [-s.conj(), c]])
    })
}

pub fn make(context: Context, a: u64, b: Typed, c: u64, s: Typed, execution: ExtraType) -> Result {
    check_types(&[b.kind], execution)?;
    let one = |name, address, kind| context.place(name, address, kind, 1);
    let [a, b, c, s] = [
        one(c"a", a, b.kind)?,
        one(c"b", b.address, b.kind)?,
        one(c"c", c, s.kind.real())?,
        one(c"s", s.address, s.kind)?,
    ];
    context.run_for_results(move |turn| {
        let (a, b) = (a.locate(turn, Use::Update)?, b.locate(turn, Use::Update)?);
        let (f, g): (Wide, Wide) = (a.column(0)[0], b.column(0)[0]);
        let length = f.norm().hypot(g.norm());
        // For real numbers the larger one gives the result its sign.
        let leader = if b.kind.is_complex || f.norm() > g.norm() { f } else { g };
        let r = if leader == Wide::ZERO { g } else { leader / leader.norm() * length };
        let (cosine, sine) =
            if length == 0.0 { (1.0, Wide::ZERO) } else { ((f / r).re, (g / r).conj()) };
        a.write(0, 0, &[r]);
        if !b.kind.is_complex {
            let compact = if f.norm() > g.norm() || length == 0.0 { sine.re } else { 1.0 / cosine };
            b.write(0, 0, &[if compact.is_finite() { compact } else { 1.0 }]);
        }
        c.locate(turn, Use::Write)?.write(0, 0, &[cosine]);
        s.locate(turn, Use::Write).map(|s| s.write(0, 0, &[sine]))
    })
}

/// Which of the four entries after a flag are stored, and the values that the others stand for.
fn entries_of(flag: f64) -> [Option<f64>; 4] {
    match flag {
        -2.0 => [Some(1.0), Some(0.0), Some(0.0), Some(1.0)],
        ..0.0 => [None; 4],
        0.0 => [Some(1.0), None, None, Some(1.0)],
        _ => [None, Some(-1.0), Some(1.0), None],
    }
}

fn parameters(context: Context, given: Typed) -> Result<Matrix> {
    context.place(c"param", given.address, given.kind, 5)
}

fn entry(turn: &Turn, parameters: Matrix, index: usize, usage: Use) -> Step<View> {
    parameters.block(index..index + 1, 0..1).locate(turn, usage)
}

pub fn apply_modified(
    context: Context,
    n: Integer,
    x: Array,
    y: Array,
    given: Typed,
    execution: ExtraType,
) -> Result {
    let (vectors, size) = (vectors(n, x, y, execution)?, given.kind.size() as u64);
    let scalar =
        |index, kind: DataType| context.scalar(c"param", given.address + index * size, kind);
    parameters(context, given)?;
    let given: Vec<_> = (0..5).map(|index| scalar(index, given.kind)).collect::<Result<_>>()?;
    context.run(move |turn| {
        let implied = entries_of(given[0].get(turn)?);
        let h = |index: usize| {
            implied[index].map_or_else(|| given[index + 1].get(turn), |it| Ok(Wide::from(it)))
        };
        transform(turn, vectors, [[h(0)?, h(2)?], [h(1)?, h(3)?]])
    })
}

pub fn make_modified(
    context: Context,
    d1: Typed,
    d2: Typed,
    x1: Typed,
    y1: Typed,
    result: Typed,
    execution: ExtraType,
) -> Result {
    check_types(&[d1.kind, d2.kind, x1.kind, y1.kind, result.kind], execution)?;
    let one = |name, given: Typed| context.place(name, given.address, given.kind, 1);
    let (changed, y1) = ([one(c"d1", d1)?, one(c"d2", d2)?, one(c"x1", x1)?], one(c"y1", y1)?);
    let result = parameters(context, result)?;
    context.run_for_results(move |turn| {
        let changed: Vec<_> =
            changed.iter().map(|it| it.locate(turn, Use::Update)).collect::<Step<_>>()?;
        let mut values = [0, 1, 2].map(|index| changed[index].column::<f64>(0)[0]);
        let (flag, h) = modified_rotation(&mut values, y1.locate(turn, Use::Read)?.column(0)[0]);
        changed.iter().zip(values).for_each(|(place, value)| place.write(0, 0, &[value]));
        entry(turn, result, 0, Use::Write)?.write(0, 0, &[flag]);
        for index in (0..4).filter(|&index| entries_of(flag)[index].is_none()) {
            entry(turn, result, index + 1, Use::Write)?.write(0, 0, &[h[index]]);
        }
        Ok(())
    })
}

/// The flag and the matrix, by columns, that zero the second element of `(√d1 x, √d2 y)`.
fn modified_rotation([d1, d2, x]: &mut [f64; 3], y: f64) -> (f64, [f64; 4]) {
    /// The weights are kept between the square of this and that one's inverse.
    const SCALE: f64 = 4096.0;
    let (p1, p2) = (*d1 * *x, *d2 * y);
    let is_first_larger = (p1 * *x).abs() > (p2 * y).abs();
    if *d1 >= 0.0 && p2 == 0.0 {
        return (-2.0, [0.0; 4]);
    }
    if *d1 < 0.0 || (!is_first_larger && p2 * y < 0.0) {
        (*d1, *d2, *x) = (0.0, 0.0, 0.0);
        return (-1.0, [0.0; 4]);
    }
    let (mut flag, mut h) = if is_first_larger {
        (0.0, [1.0, -y / *x, p2 / p1, 1.0])
    } else {
        (1.0, [p1 / p2, -1.0, 1.0, *x / y])
    };
    let determinant = h[0] * h[3] - h[1] * h[2];
    let (first, second, leader) = if is_first_larger { (*d1, *d2, *x) } else { (*d2, *d1, y) };
    (*d1, *d2, *x) = (first / determinant, second / determinant, leader * determinant);
    for (row, weight) in [d1, d2].into_iter().enumerate() {
        while weight.is_normal()
            && (weight.abs() <= SCALE.powi(-2) || weight.abs() >= SCALE.powi(2))
        {
            let factor = if weight.abs() < 1.0 { 1.0 / SCALE } else { SCALE };
            (flag, *weight) = (-1.0, *weight / (factor * factor));
            (h[row], h[row + 2]) = (h[row] * factor, h[row + 2] * factor);
            *x *= if row == 0 { factor } else { 1.0 };
        }
    }
    (flag, h)
}
