//! Solving with a triangular matrix.

use super::number::Number;
use super::product::update;
use super::view::{Scratch, View};
use crate::device::Turn;

/// Up to this size a system is solved by substitution. A larger one is mostly matrix products.
const SMALL: usize = 32;
const COLUMNS_PER_PART: usize = 64;

/// The view uses only the triangle, and with a unit diagonal not even that.
#[derive(Clone, Copy)]
pub struct Triangle {
    pub view: View,
    pub is_upper: bool,
    pub is_unit: bool,
}

impl Triangle {
    pub fn transposed(self) -> Self {
        Self { view: self.view.transposed(), is_upper: !self.is_upper, ..self }
    }

    /// Replaces `x` by the solution for it, with the matrix or with its transpose.
    pub fn substitute<T: Number>(&self, x: &mut [T], is_transposed: bool) {
        let (count, mut buffer) = (x.len(), vec![T::zero(); x.len()]);
        for step in 0..count {
            let index = if self.is_upper == is_transposed { step } else { count - 1 - step };
            let mut rows = self.view.rows_of(index);
            self.view.read(rows.start, index, &mut buffer[rows.clone()]);
            let diagonal = if self.is_unit { T::one() } else { buffer[index] };
            rows = if self.is_upper {
                rows.start.min(index)..index
            } else {
                index + 1..rows.end.max(index + 1)
            };
            let column = &buffer[rows.clone()];
            if is_transposed {
                let known =
                    column.iter().zip(&x[rows]).fold(T::zero(), |sum, (&a, &x)| sum + a * x);
                x[index] = (x[index] - known) / diagonal;
            } else {
                x[index] /= diagonal;
                let solved = x[index];
                x[rows].iter_mut().zip(column).for_each(|(x, &a)| *x -= a * solved);
            }
        }
    }

    /// Replaces each column of `b` by the solution for it.
    pub fn solve<T: Number>(&self, turn: &Turn, b: View) {
        let (size, all) = (b.rows, 0..b.columns);
        if size <= SMALL {
            turn.map_ranges(b.columns, COLUMNS_PER_PART, |columns| {
                for column in columns {
                    let mut x = b.column::<T>(column);
                    self.substitute(&mut x, false);
                    b.write(0, column, &x);
                }
            });
            return;
        }
        let halves = [0..size / 2, size / 2..size];
        let [first, second] =
            [self.is_upper, !self.is_upper].map(|it| halves[usize::from(it)].clone());
        let (solved, rest) = (b.block(first.clone(), all.clone()), b.block(second.clone(), all));
        Self { view: self.view.block(first.clone(), first.clone()), ..*self }
            .solve::<T>(turn, solved);
        update(turn, -T::one(), self.view.block(second.clone(), first), solved, T::one(), rest);
        Self { view: self.view.block(second.clone(), second), ..*self }.solve::<T>(turn, rest);
    }

    /// With its zeros, and its ones.
    pub fn expanded<T: Number>(&self) -> Scratch<T> {
        let copy = Scratch::copy_of(&self.view);
        for index in (0..self.view.rows).filter(|_| self.is_unit) {
            copy.view().write(index, index, &[T::one()]);
        }
        copy
    }
}
