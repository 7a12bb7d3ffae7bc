//! Which bytes of a tensor a copy takes, by the chapter "Tensors" of the PTX ISA document.

use cleave_ptx::ir::{TensorElement, TensorMap};

use super::{CHUNK, Run};

/// More than any block's shared memory.
const LARGEST_BOX: u64 = 1 << 20;

/// A map that has been checked.
pub struct Tensor {
    map: TensorMap,
    rank: usize,
    pub element: TensorElement,
    /// The bytes in a row of the box, and the number of rows.
    pub width: u32,
    pub rows: u32,
}

impl Tensor {
    /// Takes what the instruction says of the map. The error says what is wrong.
    pub fn new(map: TensorMap, rank: usize, is_im2col: bool) -> Result<Self, &'static str> {
        let require = |holds: bool, flaw| if holds { Ok(()) } else { Err(flaw) };
        require(
            matches!(map.kind, TensorMap::TILED | TensorMap::IM2COL),
            "these bytes are no tensor map",
        )?;
        require(
            (map.kind == TensorMap::IM2COL) == is_im2col,
            "only one of the map and the instruction is for im2col",
        )?;
        require(
            usize::from(map.last_axis) + 1 == rank,
            "the map and the instruction differ in their dimensions",
        )?;
        require(map.interleave == 0, "the CPU device has no interleaved tensors")?;
        let element = map
            .element()
            .filter(|_| map.swizzle <= 3)
            .ok_or("the map has a type or a swizzle that came after sm_90")?;
        require(
            map.steps[1..rank].iter().all(|step| (1..=8).contains(step)),
            "the map's element strides are not from 1 to 8",
        )?;
        let counts = (1..rank).map(|axis| u64::from(map.extents[axis].div_ceil(map.steps[axis])));
        let rows =
            if is_im2col { map.extents[1].into() } else { counts.fold(1, u64::saturating_mul) };
        let width = u64::from(map.extents[0]) * u64::from(element.bytes());
        require(
            (1..=LARGEST_BOX).contains(&width.saturating_mul(rows)),
            "the map's box is empty or too large",
        )?;
        let is_aligned = |bytes: &u64| bytes.is_multiple_of(CHUNK.into());
        require(
            [map.address, width].iter().chain(&map.strides[..rank - 1]).all(is_aligned),
            "the map's address, strides and rows are not multiples of 16 bytes",
        )?;
        let tensor = Self { map, rank, element, width: width as u32, rows: rows as u32 };
        require(
            map.swizzle == 0 || tensor.width <= tensor.swizzle(),
            "the map's rows are wider than its swizzle",
        )?;
        Ok(tensor)
    }

    pub fn swizzle(&self) -> u32 {
        CHUNK << self.map.swizzle
    }

    /// The bytes of an element outside the tensor. That NaN is one in every format.
    pub fn fill(&self) -> [u8; 2] {
        if self.map.fills_with_nan == 0 { [0; 2] } else { 0x7ff7u16.to_le_bytes() }
    }

    fn size(&self, axis: usize) -> i64 {
        i64::from(self.map.sizes[axis].wrapping_sub(1)) + 1
    }

    /// The parts of the box that lie inside the tensor. `numbers` are the coordinates, and then any
    /// offsets of im2col.
    pub fn runs(&self, numbers: &[i64], is_store: bool) -> Result<Vec<Run>, &'static str> {
        let ((start, offsets), bytes) =
            (numbers.split_at(self.rank), i64::from(self.element.bytes()));
        if start[0] * bytes % i64::from(CHUNK) != 0 {
            return Err("the box does not start at a multiple of 16 bytes");
        }
        if is_store && start.iter().any(|&coordinate| coordinate < 0) {
            return Err("the box of a store starts at a negative coordinate");
        }
        let (first, end) =
            (start[0].max(0), (start[0] + i64::from(self.map.extents[0])).min(self.size(0)));
        let (mut runs, mut at) = (Vec::with_capacity(self.rows as usize), start.to_vec());
        for row in (0..self.rows).take_while(|_| first < end) {
            let address = (1..self.rank).try_fold(
                self.map.address.wrapping_add((first * bytes) as u64),
                |address, axis| {
                    let index = at[axis] + offsets.get(axis - 1).unwrap_or(&0);
                    let distance = (index as u64).wrapping_mul(self.map.strides[axis - 1]);
                    (0..self.size(axis)).contains(&index).then(|| address.wrapping_add(distance))
                },
            );
            let (position, length) = (
                row * self.width + ((first - start[0]) * bytes) as u32,
                ((end - first) * bytes) as u32,
            );
            runs.extend(address.map(|address| Run { position, length, address, host: 0 }));
            self.advance(&mut at, start);
        }
        Ok(runs)
    }

    /// Goes on to the next row of a tiled box, or the next pixel of im2col.
    fn advance(&self, at: &mut [i64], start: &[i64]) {
        for axis in 1..self.rank {
            at[axis] += i64::from(self.map.steps[axis]);
            let (first, end) = match self.map.kind {
                _ if axis == self.rank - 1 => return,
                TensorMap::TILED => (start[axis], start[axis] + i64::from(self.map.extents[axis])),
                _ => {
                    let [lower, upper] = self.map.corners.map(|corner| i64::from(corner[axis - 1]));
                    (lower, self.size(axis) + upper)
                }
            };
            if at[axis] < end {
                return;
            }
            at[axis] = first;
        }
    }
}
