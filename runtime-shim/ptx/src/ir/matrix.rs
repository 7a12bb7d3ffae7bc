//! Matrices that are spread over a warp's registers.

use serde::{Deserialize, Serialize};

use super::{Class, Narrow, Rounding, Tiny, Type, WARP_SIZE};

/// `D = A × B + C`. Each matrix lies packed in registers, as PTX has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Product {
    pub dimensions: Dimensions,
    /// Of A, B, C and D.
    pub elements: [Element; 4],
    pub term: Term,
    /// Whether integer sums are clamped, or else wrap.
    pub saturates: bool,
    /// Whether the program must wait for D, as after `wgmma`.
    pub is_async: bool,
}

/// A is `m` by `k`, and B is `k` by `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dimensions {
    pub m: u8,
    pub n: u8,
    pub k: u8,
    /// How many neighbouring elements of A or B a lane holds.
    pub run: u8,
}

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    Integer {
        bits: u8,
        signed: bool,
    },
    /// 32 single bits, which are handled as one element.
    Bits,
    Tiny(Tiny),
    Narrow(Narrow),
    /// An `f32` whose lowest [`Element::TF32_DROPPED_BITS`] are ignored.
    Tensor,
    Single,
    Double,
}

impl Element {
    pub const TF32_DROPPED_BITS: u32 = 13;

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits.into(),
            Self::Tiny(_) => 8,
            Self::Narrow(_) => 16,
            Self::Bits | Self::Tensor | Self::Single => 32,
            Self::Double => 64,
        }
    }

    pub fn in_register(self) -> u32 {
        32u32.div_ceil(self.bits())
    }

    /// Whether it is a float that fills its register, and counts in full.
    pub fn is_whole_float(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    pub fn class(self) -> Class {
        if self == Self::Double { Class::B64 } else { Class::B32 }
    }

    /// The type that products of these are summed in.
    pub fn sum_type(self) -> Type {
        match self {
            Self::Integer { .. } | Self::Bits => Type::S32,
            Self::Double => Type::F64,
            _ => Type::F32,
        }
    }
}

/// What a pair of elements adds to a sum, and in which type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term {
    Single,
    Double(Rounding),
    Integer,
    /// The number of bits in which two words differ.
    DifferingBits,
    /// The number of bits that are set in both words.
    CommonBits,
}

/// Where the elements that each lane holds lie in a matrix.
///
/// The matrix is cut into tiles of eight rows. Four lanes share each row of a tile, with `run`
/// elements each, and a lane holds its part of one tile after another.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub rows: usize,
    pub columns: usize,
    pub run: usize,
    /// Whether the tiles are counted along the rows first, or else down the columns.
    tiles_across: bool,
}

impl Product {
    /// How many registers A, B, C and D each take.
    pub fn registers(self) -> [usize; 4] {
        let [left, right, sums] = self.dimensions.fragments();
        let fragments = [left, right, sums, sums];
        std::array::from_fn(|at| {
            fragments[at].elements() / self.elements[at].in_register() as usize
        })
    }
}

impl Dimensions {
    /// The fragments of A, of B transposed, and of C and D.
    pub fn fragments(self) -> [Fragment; 3] {
        let [m, n, k, run] = [self.m, self.n, self.k, self.run].map(usize::from);
        [(m, k, run, false), (n, k, run, true), (m, n, 2, false)]
            .map(|(rows, columns, run, tiles_across)| Fragment { rows, columns, run, tiles_across })
    }
}

impl Fragment {
    pub const LANES_IN_ROW: usize = 4;
    const TILE_ROWS: usize = WARP_SIZE / Self::LANES_IN_ROW;

    /// How many elements each lane holds.
    pub fn elements(self) -> usize {
        self.rows * self.columns / WARP_SIZE
    }

    pub fn has_whole_tiles(self) -> bool {
        let whole = |size: usize, tile| size != 0 && size.is_multiple_of(tile);
        whole(self.rows, Self::TILE_ROWS) && whole(self.columns, Self::LANES_IN_ROW * self.run)
    }

    /// The row and column of lane 0's element with this index.
    pub fn origin(self, element: usize) -> (usize, usize) {
        let (tile, tile_columns) = (element / self.run, Self::LANES_IN_ROW * self.run);
        let (tiles_down, tiles_across) = (self.rows / Self::TILE_ROWS, self.columns / tile_columns);
        let (down, across) = match self.tiles_across {
            true => (tile / tiles_across, tile % tiles_across),
            false => (tile % tiles_down, tile / tiles_down),
        };
        (down * Self::TILE_ROWS, across * tile_columns + element % self.run)
    }

    /// How many rows and columns a lane's elements lie from lane 0's.
    #[inline(always)]
    pub fn displacement(self, lane: usize) -> (usize, usize) {
        (lane / Self::LANES_IN_ROW, lane % Self::LANES_IN_ROW * self.run)
    }
}

/// The 8×8 tiles of 16-bit elements that `ldmatrix` and `stmatrix` move, one for each register.
///
/// Each eight lanes give the addresses of one tile's rows, and so make accesses of
/// [`Tiles::ROW_BYTES`]. The elements are then dealt out over the whole warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiles {
    pub count: usize,
    pub transposed: bool,
}

/// Where one element of a tile is held.
#[derive(Clone, Copy)]
pub struct Holder {
    pub register: usize,
    pub lane: usize,
    /// 0 for the lower 16 bits, and 1 for the upper.
    pub half: usize,
}

impl Tiles {
    pub const SIDE: usize = 8;
    pub const ROW_BYTES: usize = 2 * Self::SIDE;

    /// The lanes that give addresses, a bit each.
    pub fn givers(self) -> u32 {
        u32::MAX >> (WARP_SIZE - Self::SIDE * self.count)
    }

    /// The holder of an element of the row whose address `giver` gave.
    #[inline]
    pub fn holder(self, giver: usize, column: usize) -> Holder {
        let row = giver % Self::SIDE;
        let (row, column) = if self.transposed { (column, row) } else { (row, column) };
        let lane = Fragment::LANES_IN_ROW * row + column / 2;
        Holder { register: giver / Self::SIDE, lane, half: column % 2 }
    }
}
