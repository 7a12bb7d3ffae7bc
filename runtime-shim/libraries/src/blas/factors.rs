//! LU and QR factors of many small matrices, in the forms in which LAPACK stores them.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use std::ffi::CStr;

use super::arguments::{Array, Context, Count, Integer, Transposition, Typed};
use super::handle::{INVALID_VALUE, NOT_SUPPORTED};
use crate::algebra::{Batch, Matrix, Number, Operand, Scalar, Scratch, Triangle, View, Wide};
use crate::call::{Pointer, Result, require};
use crate::device::{Step, Turn, Use};

const LARGEST_INVERSE: usize = 32;

/// A matrix as its columns.
type Columns = Vec<Vec<Wide>>;

fn load(view: &View) -> Columns {
    (0..view.columns).map(|index| view.column(index)).collect()
}

fn store(view: &View, columns: &Columns) {
    columns.iter().zip(0..).for_each(|(column, index)| view.write(0, index, column));
}

/// `length` integers on the device for each problem, unless the address is null.
fn integers(name: &'static CStr, address: u64, length: usize) -> Option<Operand> {
    let matrix = Matrix::vector(name, address, Scalar::I32.real(), length, 1);
    (address != 0).then_some(Operand { matrix, batch: Batch::Stride(length as i64) })
}

fn tell(turn: &Turn, place: Option<Operand>, index: usize, numbers: &[usize]) -> Step {
    let numbers = Vec::from_iter(numbers.iter().map(|&number| number as f64));
    place.map_or(Ok(()), |place| {
        place.locate(turn, index, Use::Write).map(|it| it.write(0, 0, &numbers))
    })
}

/// The row, counted from 1, that was exchanged with each.
fn exchanges(turn: &Turn, pivots: Option<Operand>, index: usize) -> Step<Vec<usize>> {
    let Some(pivots) = pivots else { return Ok(Vec::new()) };
    Ok(pivots
        .locate(turn, index, Use::Read)?
        .column::<f64>(0)
        .iter()
        .map(|&row| row as usize)
        .collect())
}

/// The first zero on the diagonal, counted from 1, or else 0.
fn first_zero(a: &Columns) -> usize {
    (0..a.len()).position(|index| a[index][index] == Wide::ZERO).map_or(0, |index| index + 1)
}

/// Returns the exchanges.
fn eliminate(a: &mut Columns, pivots: bool) -> Vec<usize> {
    let size = a.len();
    let step = |index: usize| {
        let larger = |best: usize, row: usize| {
            if a[index][row].l1_norm() > a[index][best].l1_norm() { row } else { best }
        };
        let row = if pivots { (index..size).fold(index, larger) } else { index };
        a.iter_mut().for_each(|column| column.swap(index, row));
        let (done, rest) = a.split_at_mut(index + 1);
        let (pivot, factors) = (done[index][index], &mut done[index][index + 1..]);
        if pivot != Wide::ZERO {
            factors.iter_mut().for_each(|factor| *factor = factor.fdiv(pivot));
            for column in rest {
                let top = column[index];
                column[index + 1..]
                    .iter_mut()
                    .zip(&*factors)
                    .for_each(|(it, factor)| *it -= factor * top);
            }
        }
        row + 1
    };
    (0..size).map(step).collect()
}

fn halves(a: View) -> [Triangle; 2] {
    [false, true].map(|is_upper| Triangle {
        view: a.triangle(is_upper, is_upper),
        is_upper,
        is_unit: !is_upper,
    })
}

fn solve_factored(a: View, exchanges: &[usize], how: Transposition, x: &mut [Wide]) {
    let [lower, upper] = halves(a.conjugated_if(how == Transposition::Conjugate));
    let pairs =
        Vec::from_iter((0..).zip(exchanges).filter(|&(_, row)| (1..=x.len()).contains(row)));
    if how == Transposition::None {
        pairs.iter().for_each(|&(index, row)| x.swap(index, row - 1));
        [lower, upper].iter().for_each(|half| half.substitute(x, false));
    } else {
        [upper, lower].iter().for_each(|half| half.substitute(x, true));
        pairs.iter().rev().for_each(|&(index, row)| x.swap(index, row - 1));
    }
}

fn write_inverse(a: View, exchanges: &[usize], result: &View) {
    for index in 0..a.columns {
        let mut x =
            Vec::from_iter((0..a.rows).map(|row| Wide::of_real(u8::from(row == index).into())));
        solve_factored(a, exchanges, Transposition::None, &mut x);
        result.write(0, index, &x);
    }
}

fn square(a: Array, name: &'static CStr, n: Integer) -> Result<Operand> {
    a.operand(name, Transposition::None, [n.size("n")?; 2])
}

pub fn factor(
    context: Context,
    n: Integer,
    a: Array,
    pivots: u64,
    info: u64,
    Count(count): Count,
) -> Result {
    let (a, pivots, info) =
        (square(a, c"A", n)?, integers(c"P", pivots, n.length()), integers(c"info", info, 1));
    context.run(move |turn| {
        turn.each(count, |index| {
            let a = a.locate(turn, index, Use::Update)?;
            let mut columns = load(&a);
            tell(turn, pivots, index, &eliminate(&mut columns, pivots.is_some()))?;
            store(&a, &columns);
            tell(turn, info, index, &[first_zero(&columns)])
        })
    })
}

/// Tells the host whether the arguments were valid.
fn checked<T>(info: Pointer<i32>, operands: Result<T>) -> Result<T> {
    info.set(if operands.is_ok() { 0 } else { -1 }).and(operands)
}

pub fn solve(
    context: Context,
    how: Transposition,
    n: Integer,
    sides: Integer,
    a: Array,
    pivots: u64,
    b: Array,
    info: Pointer<i32>,
    Count(count): Count,
) -> Result {
    let operands = || {
        Ok((
            square(a, c"A", n)?,
            b.operand(c"B", Transposition::None, [n.length(), sides.size("nrhs")?])?,
        ))
    };
    let ((a, b), pivots) = (checked(info, operands())?, integers(c"devIpiv", pivots, n.length()));
    context.run(move |turn| {
        turn.each(count, |index| {
            let (a, b) = (a.locate(turn, index, Use::Read)?, b.locate(turn, index, Use::Update)?);
            let (exchanges, mut columns) = (exchanges(turn, pivots, index)?, load(&b));
            columns.iter_mut().for_each(|x| solve_factored(a, &exchanges, how, x));
            store(&b, &columns);
            Ok(())
        })
    })
}

pub fn invert_factored(
    context: Context,
    n: Integer,
    a: Array,
    pivots: u64,
    c: Array,
    info: u64,
    Count(count): Count,
) -> Result {
    let (a, c) = (square(a, c"A", n)?, square(c, c"C", n)?);
    let (pivots, info) = (integers(c"P", pivots, n.length()), integers(c"info", info, 1));
    context.run(move |turn| {
        turn.each(count, |index| {
            let a = a.locate(turn, index, Use::Read)?;
            write_inverse(a, &exchanges(turn, pivots, index)?, &c.locate(turn, index, Use::Write)?);
            tell(turn, info, index, &[first_zero(&load(&a))])
        })
    })
}

pub fn invert(
    context: Context,
    n: Integer,
    a: Array,
    inverse: Array,
    info: u64,
    Count(count): Count,
) -> Result {
    let (a, inverse, info) =
        (square(a, c"A", n)?, square(inverse, c"Ainv", n)?, integers(c"info", info, 1));
    require(n.length() <= LARGEST_INVERSE, INVALID_VALUE)?;
    context.run(move |turn| {
        turn.each(count, |index| {
            let factors = Scratch::<Wide>::new(n.length(), n.length());
            let mut columns = load(&a.locate(turn, index, Use::Read)?);
            let exchanges = eliminate(&mut columns, true);
            store(&factors.view(), &columns);
            write_inverse(factors.view(), &exchanges, &inverse.locate(turn, index, Use::Write)?);
            tell(turn, info, index, &[first_zero(&columns)])
        })
    })
}

/// Reflects the first `count` columns onto a triangle, and the others along. Returns each
/// reflection's factor, and leaves its vector below the diagonal.
fn triangulate(a: &mut Columns, count: usize) -> Vec<Wide> {
    let step = |index: usize| {
        let (done, rest) = a.split_at_mut(index + 1);
        let (top, below) = done[index][index..].split_first_mut().expect("there is such a row");
        let tail = below.iter().fold(0.0, |norm, it| it.norm().hypot(norm));
        if tail == 0.0 && top.im == 0.0 {
            return Wide::ZERO;
        }
        let length = -top.norm().hypot(tail).copysign(top.re);
        let (factor, divisor) = ((length - *top) / length, *top - length);
        below.iter_mut().for_each(|it| *it = it.fdiv(divisor));
        *top = length.into();
        for column in rest {
            let along: Wide =
                below.iter().zip(&column[index + 1..]).map(|(v, it)| v.conj() * it).sum();
            let shift = factor.conj() * (along + column[index]);
            column[index] -= shift;
            column[index + 1..].iter_mut().zip(&*below).for_each(|(it, v)| *it -= v * shift);
        }
        factor
    };
    (0..count).map(step).collect()
}

pub fn reflect(
    context: Context,
    m: Integer,
    n: Integer,
    a: Array,
    factors: Typed,
    info: Pointer<i32>,
    Count(count): Count,
) -> Result {
    let operand = || a.operand(c"A", Transposition::None, [m.size("m")?, n.size("n")?]);
    let a = checked(info, operand())?;
    let least = m.length().min(n.length());
    let factors = Operand {
        matrix: Matrix::vector(c"Tau", factors.address, factors.kind, least, 1),
        batch: Batch::Pointers,
    };
    context.run(move |turn| {
        turn.each(count, |index| {
            let a = a.locate(turn, index, Use::Update)?;
            let mut columns = load(&a);
            factors.locate(turn, index, Use::Write)?.write(0, 0, &triangulate(&mut columns, least));
            store(&a, &columns);
            Ok(())
        })
    })
}

pub fn least_squares(
    context: Context,
    how: Transposition,
    m: Integer,
    n: Integer,
    sides: Integer,
    a: Array,
    c: Array,
    info: Pointer<i32>,
    ranks: u64,
    Count(count): Count,
) -> Result {
    let plain =
        |it: Array, name, columns| it.operand(name, Transposition::None, [m.size("m")?, columns]);
    let operands = || Ok((plain(a, c"A", n.size("n")?)?, plain(c, c"C", sides.size("nrhs")?)?));
    let ((a, c), ranks, n) =
        (checked(info, operands())?, integers(c"devInfoArray", ranks, 1), n.length());
    require(how == Transposition::None && m.length() >= n, NOT_SUPPORTED)?;
    context.run(move |turn| {
        turn.each(count, |index| {
            let (a, c) = (a.locate(turn, index, Use::Update)?, c.locate(turn, index, Use::Update)?);
            let mut columns = [load(&a), load(&c)].concat();
            triangulate(&mut columns, n);
            let mut solutions = columns.split_off(n);
            store(&a, &columns);
            let [_, upper] = halves(a.block(0..n, 0..n));
            solutions.iter_mut().for_each(|x| upper.substitute(&mut x[..n], false));
            store(&c, &solutions);
            tell(turn, ranks, index, &[first_zero(&columns)])
        })
    })
}
