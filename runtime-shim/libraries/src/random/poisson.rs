//! Poisson's distribution, for the host API and for `curand_discrete` in kernels.

use super::distribution::{Distribution, NOT_INITIALIZED, OUT_OF_RANGE};
use crate::call::{Pointer, Result, require};
use crate::device;

const LARGEST_MEAN: f64 = 400_000.0;

pub fn checked(mean: f64) -> Result<f64> {
    require(mean > 0.0 && mean <= LARGEST_MEAN, OUT_OF_RANGE).map(|()| mean)
}

/// The least value that is likely at all, and the probability of each from there on.
fn probabilities(mean: f64) -> (u32, Vec<f64>) {
    let reach = 9.0 * mean.sqrt() + 20.0;
    let (least, most) = ((mean - reach).max(0.0) as u32, (mean + reach) as u32);
    let next = |weight: &mut f64, value: u32| {
        Some(std::mem::replace(weight, *weight * mean / f64::from(value + 1)))
    };
    let weights = Vec::from_iter((least..=most).scan(1.0, next));
    let total: f64 = weights.iter().sum();
    (least, weights.iter().map(|weight| weight / total).collect())
}

#[derive(Default)]
pub struct Table {
    least: u32,
    cumulative: Vec<f64>,
}

impl Table {
    /// Empty for any other distribution.
    pub fn of(distribution: Distribution) -> Self {
        let Distribution::Poisson { mean } = distribution else { return Self::default() };
        let (least, mut cumulative) = probabilities(mean);
        (1..cumulative.len()).for_each(|index| cumulative[index] += cumulative[index - 1]);
        Self { least, cumulative }
    }

    pub fn quantile(&self, share: f64) -> u32 {
        self.least + self.cumulative.partition_point(|&below| below < share.min(1.0 - 1e-12)) as u32
    }
}

/// Walker's table: each slot's threshold for its own value, and the value that fills the rest of it.
fn aliases(probabilities: &[f64]) -> (Vec<f64>, Vec<u32>) {
    let count = probabilities.len();
    let mut shares = Vec::from_iter(probabilities.iter().map(|it| it * count as f64));
    let mut others = Vec::from_iter(0..count as u32);
    let (mut short, mut long): (Vec<_>, Vec<_>) =
        (0..count).partition(|&index| shares[index] < 1.0);
    while let (Some(filled), Some(&donor)) = (short.pop(), long.last()) {
        others[filled] = donor as u32;
        shares[donor] -= 1.0 - shares[filled];
        short.extend(long.pop_if(|donor| shares[*donor] < 1.0));
    }
    // A uniform number may be exactly one, which lands past the last slot.
    others.push(others[count - 1]);
    let thresholds =
        shares.iter().zip(0..).map(|(share, index)| (f64::from(index) + share) / count as f64);
    (thresholds.chain([0.0]).collect(), others)
}

/// One allocation holds the three structs of `curand_globals.h` that lead to the table, then that.
pub fn create(mean: f64, result: Pointer<u64>) -> Result {
    const BY_ALIASES: u64 = 5;
    const HEAD_WORDS: u64 = 15;
    let (least, probabilities) = probabilities(checked(mean)?);
    let (thresholds, others) = aliases(&probabilities);
    let size = 8 * HEAD_WORDS + 12 * others.len() as u64;
    let start = result.require().and_then(|_| device::allocate(size))?;
    let at = |word: u64| start + 8 * word;
    let distribution = [0, at(6), 0, mean.sqrt().to_bits(), mean.to_bits(), BY_ALIASES];
    let shifted = [at(10), 0, u64::from(least) | (probabilities.len() as u64) << 32, 0];
    let histogram = [at(HEAD_WORDS), 0, at(HEAD_WORDS + others.len() as u64), 0, 0];
    let words = distribution
        .into_iter()
        .chain(shifted)
        .chain(histogram)
        .chain(thresholds.into_iter().map(f64::to_bits));
    let bytes = Vec::from_iter(
        words.flat_map(u64::to_le_bytes).chain(others.into_iter().flat_map(u32::to_le_bytes)),
    );
    // SAFETY: there are that many bytes.
    unsafe { device::copy([start, size], [bytes.as_ptr() as u64, size], [size, 1], true, None) }?;
    result.set(start)
}

pub fn destroy(distribution: u64) -> Result {
    require(distribution != 0, NOT_INITIALIZED).and_then(|()| device::free(distribution))
}
