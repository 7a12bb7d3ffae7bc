//! What is known of a register's value across the lanes.

use cleave_ptx::ir::{Class, WARP_SIZE};

/// Larger strides are not tracked, so that a warp's span always fits in 31 bits.
const MAX_STRIDE: i64 = 1 << 24;

/// How a block's threads fall into a warp. A warp of a 16×16 block holds two rows of 16 lanes, and
/// values are regular within a row more often than across the warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub block: [u32; 3],
    pub row_length: usize,
}

impl Layout {
    pub fn new(block @ [width, height, depth]: [u32; 3]) -> Self {
        let has_rows = matches!(width, 8 | 16) && height * depth > 1;
        Self { block, row_length: if has_rows { width as usize } else { WARP_SIZE } }
    }

    pub fn rows(&self) -> usize {
        WARP_SIZE / self.row_length
    }

    pub fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    /// The shape of a value that grows by `stride` from each lane of the warp to the next.
    pub fn linear(&self, stride: i64) -> Shape {
        let row_step = if self.rows() == 1 { 0 } else { stride * self.row_length as i64 };
        Shape::Affine { stride, row_step: Some(row_step) }
    }

    /// Which base a lane counts from, and how far it is from it.
    pub fn position(&self, shape: Shape, lane: usize) -> (usize, u64) {
        let (row, column) = (lane / self.row_length, lane % self.row_length);
        let (stride, row_step) = shape.strides().unwrap_or_default();
        let distance = stride * column as i64 + row_step.unwrap_or(0) * row as i64;
        (if row_step.is_some() { 0 } else { row }, distance as u64)
    }

    /// The least and the greatest distance of a lane's value from the base that it counts from.
    pub fn span(&self, stride: i64, row_step: Option<i64>) -> (i64, i64) {
        let along = stride * (self.row_length as i64 - 1);
        let across = row_step.unwrap_or(0) * (self.rows() as i64 - 1);
        (along.min(0) + across.min(0), along.max(0) + across.max(0))
    }
}

/// It holds in the lanes where the register is live. In a block 32 wide, `blockIdx.x` is affine with
/// stride 0, `&floats[threadIdx.x]` is affine with stride 4, and `floats[threadIdx.x]` is varying.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Const(u64),
    /// A lane's value is its row's base plus `stride` times its place in the row, wrapping. With a
    /// `row_step` the bases are that far apart, and only the first is kept.
    Affine {
        stride: i64,
        row_step: Option<i64>,
    },
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Affine { stride: 0, row_step: Some(0) };
    pub const ROW_UNIFORM: Self = Self::Affine { stride: 0, row_step: None };

    /// An affine shape for a register of `class`, if its steps are small enough.
    pub fn affine(class: Class, stride: i64, row_step: Option<i64>) -> Self {
        let wrap = |step: i64| if class == Class::B64 { step } else { (step as i32).into() };
        let is_small = |step: &i64| (-MAX_STRIDE..=MAX_STRIDE).contains(step);
        let (stride, row_step) = (wrap(stride), row_step.map(wrap));
        match is_small(&stride) && row_step.iter().all(is_small) {
            true => Self::Affine { stride, row_step },
            false => Self::Varying,
        }
    }

    /// The stride and the row step, unless the shape is varying.
    pub fn strides(self) -> Option<(i64, Option<i64>)> {
        match self {
            Self::Const(_) => Some((0, Some(0))),
            Self::Affine { stride, row_step } => Some((stride, row_step)),
            Self::Varying => None,
        }
    }

    pub fn is_uniform(self) -> bool {
        self.strides() == Some((0, Some(0)))
    }

    /// Whether the lanes of each row agree.
    pub fn is_row_uniform(self) -> bool {
        matches!(self.strides(), Some((0, _)))
    }

    /// How many scalars describe such a value.
    pub fn bases(self, layout: &Layout) -> usize {
        match self {
            Self::Const(_) | Self::Varying => 0,
            Self::Affine { row_step: Some(_), .. } => 1,
            Self::Affine { row_step: None, .. } => layout.rows(),
        }
    }

    /// The most exact shape that both have.
    pub fn join(self, other: Self) -> Self {
        match (self.strides(), other.strides()) {
            _ if self == other => self,
            (Some((stride, ours)), Some((same, theirs))) if stride == same => {
                Self::Affine { stride, row_step: ours.filter(|_| ours == theirs) }
            }
            _ => Self::Varying,
        }
    }
}
