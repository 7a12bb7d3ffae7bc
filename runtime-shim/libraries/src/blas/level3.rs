//! Products and solutions with symmetric, Hermitian and triangular matrices, by general products.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use super::arguments::{Array, Context, Count, Integer, IsRight, IsUnit, IsUpper, Transposition};
use super::handle::NOT_SUPPORTED;
use super::products::Computation;
use crate::algebra::{
    Coefficient, Matrix, Number, Operand, Scratch, Triangle, View, in_own_type, update,
};
use crate::call::{Failure, Result, require};
use crate::device::{Step, Turn, Use};

/// `c = beta * c`, where a zero leaves nothing of what was there.
fn scale<T: Number>(c: &View, beta: T) {
    for index in (0..c.columns).filter(|_| !beta.is_one()) {
        let rows = c.rows_of(index);
        let old = if beta.is_zero() { vec![beta; rows.len()] } else { c.column(index) };
        c.write(rows.start, index, &Vec::from_iter(old.into_iter().map(|old| beta * old)));
    }
}

fn locate_result<T: Number>(turn: &Turn, c: Matrix, beta: T) -> Step<View> {
    c.locate(turn, if beta.is_zero() { Use::Write } else { Use::Update })
}

fn drop_imaginary_diagonal(c: &View) {
    (0..c.columns).for_each(|index| c.write(index, index, &c.part::<f64>(index..index + 1, index)));
}

/// The order of the square matrix, and the shape of the others.
fn shapes(IsRight(is_right): IsRight, m: Integer, n: Integer) -> Result<([usize; 2], [usize; 2])> {
    let shape = [m.size("m")?, n.size("n")?];
    Ok(([shape[usize::from(is_right)]; 2], shape))
}

pub fn symmetric(
    context: Context,
    side: IsRight,
    IsUpper(is_upper): IsUpper,
    m: Integer,
    n: Integer,
    alpha: u64,
    a: Array,
    b: Array,
    beta: u64,
    c: Array,
) -> Result {
    fn run<T: Number>(
        turn: &Turn,
        scalars: [Coefficient; 2],
        [a, b, c]: [Matrix; 3],
        is_right: bool,
        is_hermitian: bool,
    ) -> Step {
        let (alpha, beta): (T, T) = (scalars[0].get(turn)?, scalars[1].get(turn)?);
        let c = locate_result(turn, c, beta)?;
        if alpha.is_zero() || c.is_empty() {
            scale(&c, beta);
            return Ok(());
        }
        let (half, b) = (a.locate(turn, Use::Read)?, b.locate(turn, Use::Read)?);
        let whole = Scratch::<T>::copy_of(&half.transposed().conjugated_if(is_hermitian));
        let a = whole.view();
        (0..a.columns)
            .for_each(|index| a.write(half.rows_of(index).start, index, &half.column::<T>(index)));
        if is_hermitian {
            drop_imaginary_diagonal(&a);
        }
        let (left, right) = if is_right { (b, a) } else { (a, b) };
        update(turn, alpha, left, right, beta, c);
        Ok(())
    }
    let (square, shape) = shapes(side, m, n)?;
    let arrays = [
        a.matrix(c"A", square)?.triangle(is_upper, true),
        b.matrix(c"B", shape)?,
        c.matrix(c"C", shape)?,
    ];
    let (scalars, is_hermitian) =
        (context.scalars([alpha, beta], c.kind())?, context.form.conjugates);
    context
        .run(move |turn| in_own_type!(c.kind(), run(turn, scalars, arrays, side.0, is_hermitian)))
}

/// `c = alpha * a * b' + beta * c` in one triangle, and if `is_twofold` plus the mirror image.
#[derive(Clone, Copy)]
struct RankUpdate {
    scalars: [Coefficient; 2],
    arrays: [Matrix; 3],
    is_hermitian: bool,
    is_twofold: bool,
}

fn update_triangle<T: Number>(turn: &Turn, it: &RankUpdate) -> Step {
    let ((alpha, beta), [a, b, c]): ((T, T), _) =
        ((it.scalars[0].get(turn)?, it.scalars[1].get(turn)?), it.arrays);
    let (c, is_void) = (locate_result(turn, c, beta)?, alpha.is_zero() || a.is_empty());
    if is_void {
        scale(&c, beta);
    } else {
        let (a, b) = (a.locate(turn, Use::Read)?, b.locate(turn, Use::Read)?);
        let mirrored = |view: View| view.transposed().conjugated_if(it.is_hermitian);
        update(turn, alpha, a, mirrored(b), beta, c);
        if it.is_twofold {
            update(turn, alpha.conjugated_if(it.is_hermitian), b, mirrored(a), T::one(), c);
        }
    }
    if it.is_hermitian && !(is_void && beta.is_one()) {
        drop_imaginary_diagonal(&c);
    }
    Ok(())
}

/// `b` is `None` where it is `a`. A Hermitian update then has a real `alpha`.
fn submit_update(
    context: Context,
    (IsUpper(is_upper), how): (IsUpper, Transposition),
    [n, k]: [Integer; 2],
    [alpha, beta]: [u64; 2],
    (a, b, c): (Array, Option<Array>, Array),
    is_twofold: bool,
) -> Result {
    let (shape, kind, is_hermitian) =
        ([n.size("n")?, k.size("k")?], c.kind(), context.form.conjugates);
    let forbidden = if is_hermitian { Transposition::Plain } else { Transposition::Conjugate };
    if kind.is_complex && how == forbidden {
        return Err(Failure::Invalid("this transposition would not keep the symmetry".into()));
    }
    require(Computation(kind.scalar).takes([a.kind(), a.kind(), kind]), NOT_SUPPORTED)?;
    let left = a.operand(c"A", how, shape)?.matrix;
    let right = b.map_or(Ok(left), |b| b.operand(c"B", how, shape).map(|b| b.matrix))?;
    let real_if = |is_real: bool| if is_real { kind.real() } else { kind };
    let scalars = [
        context.scalar(c"alpha", alpha, real_if(is_hermitian && b.is_none()))?,
        context.scalar(c"beta", beta, real_if(is_hermitian))?,
    ];
    let arrays = [left, right, c.matrix(c"C", [shape[0]; 2])?.triangle(is_upper, true)];
    let update = RankUpdate { scalars, arrays, is_hermitian, is_twofold };
    context.run(move |turn| in_own_type!(kind, update_triangle(turn, &update)))
}

pub fn rank_k(
    context: Context,
    half: IsUpper,
    how: Transposition,
    n: Integer,
    k: Integer,
    alpha: u64,
    a: Array,
    beta: u64,
    c: Array,
) -> Result {
    submit_update(context, (half, how), [n, k], [alpha, beta], (a, None, c), false)
}

pub fn rank_2k<const IS_TWOFOLD: bool>(
    context: Context,
    half: IsUpper,
    how: Transposition,
    n: Integer,
    k: Integer,
    alpha: u64,
    a: Array,
    b: Array,
    beta: u64,
    c: Array,
) -> Result {
    submit_update(context, (half, how), [n, k], [alpha, beta], (a, Some(b), c), IS_TWOFOLD)
}

/// A triangle that acts from the left. One on the right acts so on the transposes.
#[derive(Clone, Copy)]
pub struct LeftFactor {
    operand: Operand,
    is_upper: bool,
    is_unit: bool,
    is_flipped: bool,
}

type Description = (IsRight, IsUpper, Transposition, IsUnit);

impl LeftFactor {
    fn new((side, half, how, diagonal): Description, a: Array, square: [usize; 2]) -> Result<Self> {
        let stored = a.matrix(c"A", square)?.triangle(half.0, !diagonal.0);
        let (operand, is_upper) =
            (a.batch_of(how.apply(stored)), half.0 == (how == Transposition::None));
        Ok(Self { operand, is_upper, is_unit: diagonal.0, is_flipped: side.0 })
    }

    fn locate(&self, turn: &Turn, index: usize) -> Step<Triangle> {
        let Self { is_upper, is_unit, .. } = *self;
        let triangle =
            Triangle { view: self.operand.locate(turn, index, Use::Read)?, is_upper, is_unit };
        Ok(if self.is_flipped { triangle.transposed() } else { triangle })
    }

    fn facing(&self, other: View) -> View {
        if self.is_flipped { other.transposed() } else { other }
    }
}

pub fn triangular(
    context: Context,
    side: IsRight,
    half: IsUpper,
    how: Transposition,
    diagonal: IsUnit,
    m: Integer,
    n: Integer,
    alpha: u64,
    a: Array,
    b: Array,
    c: Array,
) -> Result {
    fn run<T: Number>(turn: &Turn, alpha: Coefficient, a: LeftFactor, [b, c]: [Matrix; 2]) -> Step {
        let alpha: T = alpha.get(turn)?;
        if alpha.is_zero() || c.is_empty() {
            return c.locate(turn, Use::Write).map(|c| scale(&c, alpha));
        }
        // The result may take the place of `b`.
        let (whole, b) = (
            a.locate(turn, 0)?.expanded::<T>(),
            Scratch::<T>::copy_of(&b.locate(turn, Use::Read)?),
        );
        update(
            turn,
            alpha,
            whole.view(),
            a.facing(b.view()),
            T::zero(),
            a.facing(c.locate(turn, Use::Write)?),
        );
        Ok(())
    }
    let (square, shape) = shapes(side, m, n)?;
    let (a, others) = (
        LeftFactor::new((side, half, how, diagonal), a, square)?,
        [b.matrix(c"B", shape)?, c.matrix(c"C", shape)?],
    );
    let alpha = context.scalar(c"alpha", alpha, c.kind())?;
    context.run(move |turn| in_own_type!(c.kind(), run(turn, alpha, a, others)))
}

pub fn solve(
    context: Context,
    side: IsRight,
    half: IsUpper,
    how: Transposition,
    diagonal: IsUnit,
    m: Integer,
    n: Integer,
    alpha: u64,
    a: Array,
    b: Array,
    Count(count): Count,
) -> Result {
    fn run<T: Number>(
        turn: &Turn,
        alpha: Coefficient,
        a: LeftFactor,
        b: Operand,
        index: usize,
    ) -> Step {
        let alpha: T = alpha.get(turn)?;
        let b = locate_result(turn, b.at(turn, index)?, alpha)?;
        scale(&b, alpha);
        if !alpha.is_zero() && !b.is_empty() {
            a.locate(turn, index)?.solve::<T>(turn, a.facing(b));
        }
        Ok(())
    }
    let ((square, shape), kind) = (shapes(side, m, n)?, b.kind());
    let (a, b) = (
        LeftFactor::new((side, half, how, diagonal), a, square)?,
        b.batch_of(b.matrix(c"B", shape)?),
    );
    let alpha = context.scalar(c"alpha", alpha, kind)?;
    context.run(move |turn| {
        turn.each(count, |index| in_own_type!(kind, run(turn, alpha, a, b, index)))
    })
}
