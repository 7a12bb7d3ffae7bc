//! The sum of two scaled matrices, which is also how one is transposed or converted.

use super::matrix::Matrix;
use super::number::{Number, in_wide_type};
use super::view::Coefficient;
use crate::device::{Step, Turn, Use};

/// Squares of this side keep a transposed operand in the cache.
const SIDE: usize = 128;

/// A term whose factor is zero need not exist.
pub fn add(turn: &Turn, factors: [Coefficient; 2], terms: [Matrix; 2], result: Matrix) -> Step {
    in_wide_type!(result.kind, add_in(turn, factors, terms, result))
}

fn add_in<T: Number>(
    turn: &Turn,
    factors: [Coefficient; 2],
    terms: [Matrix; 2],
    result: Matrix,
) -> Step {
    let mut present = Vec::new();
    for (factor, term) in factors.iter().zip(terms) {
        match factor.get::<T>(turn)? {
            factor if factor.is_zero() => {}
            factor => present.push((factor, term.locate(turn, Use::Read)?)),
        }
    }
    let result = result.locate(turn, Use::Write)?;
    turn.map_ranges(result.columns, SIDE, |columns| {
        for start in (0..result.rows).step_by(SIDE) {
            let rows = start..result.rows.min(start + SIDE);
            for column in columns.clone() {
                let mut sums = vec![T::zero(); rows.len()];
                for (factor, term) in &present {
                    sums.iter_mut()
                        .zip(term.part::<T>(rows.clone(), column))
                        .for_each(|(sum, it)| *sum += *factor * it);
                }
                result.write(start, column, &sums);
            }
        }
    });
    Ok(())
}
