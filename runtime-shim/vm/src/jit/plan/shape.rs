//! What is known of a register's value across the lanes.

use cleave_ptx::ir::{Class, WARP_SIZE};
use serde::{Deserialize, Serialize};

use crate::jit::pattern::Pattern;
use crate::lanes::{FULL, Lanes, each};

/// More scalars than this are slower than a vector.
pub const MOST_BASES: usize = 4;

/// It holds in the lanes where the register is live. In a block 32 wide, `blockIdx.x` and
/// `&floats[threadIdx.x]` are linear, and `floats[threadIdx.x]` is varying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    Const(u64),
    /// Only the bases are kept. The sums wrap.
    Linear(Pattern),
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Linear(Pattern::UNIFORM);

    pub fn linear(pattern: Pattern) -> Self {
        if pattern.groups() <= MOST_BASES { Self::Linear(pattern) } else { Self::Varying }
    }

    /// Unless the shape is varying.
    pub fn pattern(self) -> Option<Pattern> {
        match self {
            Self::Const(_) => Some(Pattern::UNIFORM),
            Self::Linear(pattern) => Some(pattern),
            Self::Varying => None,
        }
    }

    pub fn is_uniform(self) -> bool {
        self.pattern() == Some(Pattern::UNIFORM)
    }

    /// How many scalars describe such a value.
    pub fn bases(self) -> usize {
        if let Self::Linear(pattern) = self { pattern.groups() } else { 0 }
    }

    /// The most exact shape that both have.
    pub fn join(self, other: Self) -> Self {
        match (self.pattern(), other.pattern()) {
            _ if self == other => self,
            (Some(ours), Some(theirs)) => Self::linear(ours.join(theirs)),
            _ => Self::Varying,
        }
    }
}

/// A block's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout(pub [u32; 3]);

impl Layout {
    pub fn threads(self) -> u32 {
        self.0.iter().product()
    }

    /// What a thread's number is divided by, and then wrapped at, for its index along an axis. Lanes
    /// past the last thread are never active, so the last axis does not wrap.
    pub fn axis(self, axis: usize) -> (u32, Option<u32>) {
        let (inner, size): (u32, _) = (self.0[..axis].iter().product(), self.0[axis]);
        (inner, (inner * size < self.threads()).then_some(size))
    }

    /// The shape of `threadIdx` along an axis.
    pub fn thread_index(self, axis: usize) -> Shape {
        if self.0[axis] == 1 {
            return Shape::Const(0);
        }
        let of_warp = |warp| {
            Shape::linear(Pattern::fit(&self.thread_indices(axis, warp), FULL, Class::B32.ones()).0)
        };
        (1..(self.threads() as usize).div_ceil(WARP_SIZE))
            .map(of_warp)
            .fold(of_warp(0), Shape::join)
    }

    pub fn thread_indices(self, axis: usize, warp: usize) -> Lanes<u64> {
        let (inner, size) = if self.0[axis] == 1 { (1, Some(1)) } else { self.axis(axis) };
        each(|lane| ((warp * WARP_SIZE + lane) as u32 / inner % size.unwrap_or(u32::MAX)).into())
    }

    /// The bits of a lane's number that choose among a narrow block's rows.
    pub fn row_bits(self) -> u8 {
        let is_narrow = matches!(self.0[0], 8 | 16) && self.threads() > self.0[0];
        if is_narrow { (WARP_SIZE as u32 - self.0[0]) as u8 } else { 0 }
    }
}
