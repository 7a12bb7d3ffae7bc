//! Matrices that are spread over a warp's registers.

use super::{Rounding, WARP_SIZE};

/// `D = A × B + C`, where A is `m` by `k` and B is `k` by `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub m: u8,
    pub n: u8,
    pub k: u8,
    /// How many neighbouring elements of A or B a lane holds.
    pub run: u8,
    pub term: Term,
}

/// What a pair of elements adds to a sum, and in which type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
