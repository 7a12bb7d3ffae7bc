//! Sobol's sequence, with the direction numbers of Joe and Kuo.

use std::sync::LazyLock;

use sobol::params::JoeKuoD6;

use super::borrowed;
use super::distribution::{Distribution, STEP_32, normal_below, uniform, uniform_of_53};
use super::poisson::Table;
use super::sequence::Sequence;
use crate::call::{Name, Pointer, Result};

pub const MOST_DIMENSIONS: usize = 20000;
/// Enough for most programs, and much quicker to read than all.
const FEW_DIMENSIONS: usize = 100;

fn directions(dimensions: usize) -> Vec<Vec<u64>> {
    let numbers =
        if dimensions <= FEW_DIMENSIONS { JoeKuoD6::minimal() } else { JoeKuoD6::extended() };
    sobol::Sobol::<u64>::init_direction_vals(dimensions, 64, &numbers)
}

/// Serves `curandGetDirectionVectors…`. The scrambled ones are NVIDIA's own.
pub fn vectors<const BITS: usize>(name: Name, result: Pointer<*const u8>, set: u32) -> Result {
    static LONG: LazyLock<Vec<u64>> = LazyLock::new(|| directions(MOST_DIMENSIONS).concat());
    static SHORT: LazyLock<Vec<u32>> = LazyLock::new(|| {
        LONG.chunks(64).flat_map(|all| &all[..32]).map(|it| (it >> 32) as u32).collect()
    });
    match (BITS, set) {
        (32, 101) => result.set(SHORT.as_ptr().cast()),
        (64, 103) => result.set(LONG.as_ptr().cast()),
        _ => borrowed::call(name, [result.require()?.address(), set.into()]),
    }
}

/// An array gets all its numbers of the first dimension, then those of the second, and so on.
pub struct Sobol {
    directions: Vec<Vec<u64>>,
    is_long: bool,
    position: u64,
}

impl Sobol {
    pub fn new(dimensions: usize, is_long: bool, position: u64) -> Self {
        Self { directions: directions(dimensions), is_long, position }
    }

    fn value(&self, point: u64, distribution: Distribution, table: &Table) -> u64 {
        let short = (point >> 32) as u32;
        let double = if self.is_long {
            uniform_of_53(point >> 11)
        } else {
            (f64::from(short) + 1.0) * STEP_32
        };
        distribution.encode(match distribution {
            Distribution::LongBits => return point,
            Distribution::Bits => short.into(),
            Distribution::Uniform { is_double: false } => uniform(short).into(),
            Distribution::Uniform { .. } => double,
            Distribution::Poisson { .. } => table.quantile(double).into(),
            // The upper half mirrors the lower, where a float has more digits.
            Distribution::Normal { is_double, .. } => {
                let (sign, point) = if point >> 63 == 1 { (-1.0, !point) } else { (1.0, point) };
                sign * normal_below(match (is_double, self.is_long) {
                    (false, _) => uniform((point >> 32) as u32).into(),
                    (true, false) => ((point >> 32) as f64 + 0.5) * STEP_32,
                    (true, true) => uniform_of_53(point >> 11),
                })
            }
        })
    }
}

impl Sequence for Sobol {
    fn generate(
        &mut self,
        distribution: Distribution,
        count: usize,
        put: &mut dyn FnMut(usize, u64),
    ) {
        let (table, points) = (Table::of(distribution), count / self.directions.len());
        let last_bit = if self.is_long { 63 } else { 31 };
        for (dimension, directions) in self.directions.iter().enumerate() {
            let position = self.position & (u64::MAX >> (63 - last_bit));
            let bits = (0..=last_bit).filter(|bit| (position ^ position >> 1) >> bit & 1 == 1);
            let mut point = bits.fold(0, |point, bit| point ^ directions[bit]);
            for index in 0..points {
                put(dimension * points + index, self.value(point, distribution, &table));
                point ^= directions
                    [(position.wrapping_add(index as u64).trailing_ones() as usize).min(last_bit)];
            }
        }
        self.position = self.position.wrapping_add(points as u64);
    }
}
