//! How a value varies across a warp, as a linear function of the bits of the lane's number.

use std::array;

use cleave_ptx::ir::WARP_SIZE;
use serde::{Deserialize, Serialize};

use crate::lanes::{Lanes, Mask, has, members};

pub const LANE_BITS: usize = WARP_SIZE.ilog2() as usize;
/// Larger steps are not tracked, so that a warp's span always fits in 31 bits.
const MAX_STEP: i64 = 1 << 27;

/// A lane's value is its group's base, plus the step of each bit that is set in its number.
///
/// `lane / 4` has the steps 0, 0, 1, 2, 4. In a block 16 wide, `y * n + x` has the steps 1, 2, 4, 8,
/// and the last bit splits the warp into two groups, because `n` is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    /// Zero for a bit that splits.
    pub steps: [i32; LANE_BITS],
    /// The bits that choose a lane's group.
    pub split: u8,
}

impl Pattern {
    pub const UNIFORM: Self = Self { steps: [0; LANE_BITS], split: 0 };
    pub const SCATTERED: Self = Self { steps: [0; LANE_BITS], split: WARP_SIZE as u8 - 1 };

    pub fn strided(stride: i32) -> Self {
        Self { steps: array::from_fn(|bit| stride << bit), split: 0 }
    }

    /// A bit whose step is too large splits too.
    pub fn new(split: u8, step: impl Fn(usize) -> i64) -> Self {
        let is_large = |bit| step(bit).unsigned_abs() > MAX_STEP as u64;
        Self { steps: array::from_fn(|bit| step(bit) as i32), split: 0 }
            .splitting(split | bits_where(is_large))
    }

    /// The pattern of the values in `lanes`, whose bits are those of `ones`. Also returns the bits
    /// of which that says anything.
    pub fn fit(values: &Lanes<u64>, lanes: Mask, ones: u64) -> (Self, u8) {
        let unused = ones.leading_zeros();
        let changes = |bit: usize| {
            let pairs = members(lanes)
                .filter(move |lane| lane >> bit & 1 == 1 && has(lanes, lane ^ 1 << bit));
            pairs.map(move |lane| {
                (values[lane].wrapping_sub(values[lane ^ 1 << bit]) as i64) << unused >> unused
            })
        };
        let steps: [_; LANE_BITS] = array::from_fn(|bit| changes(bit).next());
        let split = bits_where(|bit| changes(bit).any(|change| Some(change) != steps[bit]));
        (Self::new(split, |bit| steps[bit].unwrap_or(0)), bits_where(|bit| steps[bit].is_some()))
    }

    pub fn step(self, bit: usize) -> i64 {
        self.steps[bit].into()
    }

    pub fn map(self, change: impl Fn(i64) -> i64) -> Self {
        Self::new(self.split, |bit| change(self.step(bit)))
    }

    /// The same values, with a base of their own for each setting of these bits too.
    pub fn splitting(self, bits: u8) -> Self {
        let split = self.split | bits;
        Self {
            steps: array::from_fn(|bit| if split >> bit & 1 == 1 { 0 } else { self.steps[bit] }),
            split,
        }
    }

    /// The most exact pattern that both have.
    pub fn join(self, other: Self) -> Self {
        self.splitting(other.split | bits_where(|bit| self.steps[bit] != other.steps[bit]))
    }

    /// The bits on which the value depends.
    pub fn varying_bits(self) -> u8 {
        self.split | bits_where(|bit| self.steps[bit] != 0)
    }

    pub fn groups(self) -> usize {
        1 << self.split.count_ones()
    }

    pub fn group_of(self, lane: usize) -> usize {
        members(self.split.into()).enumerate().map(|(place, bit)| (lane >> bit & 1) << place).sum()
    }

    /// The first lane of each group, whose value is its base.
    pub fn leaders(self) -> impl Iterator<Item = usize> {
        (0..WARP_SIZE).filter(move |lane| lane & !usize::from(self.split) == 0)
    }

    /// From the lane's base to its value.
    pub fn distance(self, lane: usize) -> i64 {
        members(lane as Mask).map(|bit| self.step(bit)).sum()
    }

    /// The least and the greatest distance.
    pub fn span(self) -> (i64, i64) {
        let sum =
            |side: fn(i64, i64) -> i64| (0..LANE_BITS).map(|bit| side(self.step(bit), 0)).sum();
        (sum(i64::min), sum(i64::max))
    }

    /// The bits that the steps occupy, if no two share one. Where a base has none of them, adding a
    /// step sets bits, so bitwise operators act on each step alone.
    pub fn field(self) -> Option<u64> {
        let field = self.steps.iter().fold(0, |field, &step| field | i64::from(step));
        (field >= 0 && field == self.span().1).then_some(field as u64)
    }
}

pub fn bits_where(holds: impl Fn(usize) -> bool) -> u8 {
    (0..LANE_BITS).map(|bit| u8::from(holds(bit)) << bit).sum()
}
