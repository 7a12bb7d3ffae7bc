//! The copies that a thread starts and the device finishes later, and the maps that describe tensors.

use serde::{Deserialize, Serialize};

use super::{AtomicOp, Narrow, Type};

/// Its arguments are the places `to` and `from`, the size in bytes, the `mbarrier`, the blocks of a
/// multicast, and then a tensor's coordinates and offsets or else the values to store.
///
/// A copy to shared memory tells that barrier when it ends, and any other joins a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BulkCopy {
    pub to: End,
    pub from: End,
    pub is_multicast: bool,
    pub reduction: Option<Reduction>,
}

impl BulkCopy {
    pub const FIXED_ARGUMENTS: usize = 5;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum End {
    Shared,
    Global,
    /// The place is the generic address of a [`TensorMap`].
    Tensor {
        rank: u8,
        is_im2col: bool,
    },
    /// Values of this many bytes each.
    Registers {
        width: u8,
    },
}

/// With a tensor, the map gives the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reduction {
    pub operator: AtomicOp,
    pub ty: Type,
    pub width: u8,
}

/// A `CUtensorMap`. Programs copy one as bytes and change it with `tensormap.replace`, whose numbers
/// the fields hold. Each array starts with the innermost axis.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TensorMap {
    pub address: u64,
    pub last_axis: u8,
    pub element: u8,
    /// CUTLASS clears a bit here, to work around NVIDIA's driver.
    pub unused: u8,
    pub interleave: u8,
    /// The rows in shared memory are swizzled within 16 bytes times two to this power.
    pub swizzle: u8,
    pub fills_with_nan: u8,
    /// [`TensorMap::TILED`] or [`TensorMap::IM2COL`].
    pub kind: u16,
    /// In bytes, from the second axis on.
    pub strides: [u64; 4],
    /// Zero stands for 2^32.
    pub sizes: [u32; 5],
    /// For im2col, the channels and the pixels.
    pub extents: [u32; 5],
    pub steps: [u32; 5],
    /// How far the box of an im2col map lies inside each end of W, H and D.
    pub corners: [[i16; 3]; 2],
    pub spare: u64,
}

/// The elements of a tensor, in the order of `tensormap.replace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorElement {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F32Flushed,
    F64,
    BF16,
    TF32,
    TF32Flushed,
}

impl TensorMap {
    pub const SIZE: usize = 128;
    pub const ALIGNMENT: u64 = 64;
    pub const TILED: u16 = 0x7e50;
    pub const IM2COL: u16 = 0x7e51;

    pub fn element(&self) -> Option<TensorElement> {
        use TensorElement::*;
        [U8, U16, U32, S32, U64, S64, F16, F32, F32Flushed, F64, BF16, TF32, TF32Flushed]
            .get(usize::from(self.element))
            .copied()
    }
}

impl TensorElement {
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::U64 | Self::S64 | Self::F64 => 8,
            _ => 4,
        }
    }

    pub fn is_float(self) -> bool {
        self as u8 >= Self::F16 as u8
    }

    /// `None` if PTX has no such reduction.
    pub fn reduction(self, operator: AtomicOp) -> Option<Reduction> {
        use AtomicOp::*;
        let half = if self == Self::F16 { Narrow::Half } else { Narrow::BFloat };
        let (operator, ty) = match (self, operator) {
            (Self::F16 | Self::BF16, Add) => (AddHalves(half), Type::U32),
            (Self::F16 | Self::BF16, Min) => (MinHalves(half), Type::U32),
            (Self::F16 | Self::BF16, Max) => (MaxHalves(half), Type::U32),
            (Self::F64, Add) => (Add, Type::F64),
            (_, Add) if self.is_float() => (Add, Type::F32),
            (Self::U32, _) => (operator, Type::U32),
            (_, Increment | Decrement) => return None,
            (Self::S32, _) => (operator, Type::S32),
            (Self::U64, _) => (operator, Type::U64),
            (Self::S64, _) => (operator, Type::S64),
            _ => return None,
        };
        Some(Reduction { operator, ty, width: self.bytes() as u8 })
    }
}
