//! Making tensor maps, with the checks that `cuda.h` lists.

use std::ops::RangeInclusive;

use cleave_core::{TensorElement, TensorMap};

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::call::ApiCall;

/// In the order of `CUtensorMapDataType`.
const ELEMENTS: [TensorElement; 13] = {
    use TensorElement::*;
    [U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16, F32Flushed, TF32, TF32Flushed]
};
const GRAIN: u64 = 16;
const LONGEST_SIDE: u32 = 256;
const MOST_PIXELS: u32 = 1024;

/// The arguments that both kinds of map take.
struct Tensor {
    element: u32,
    rank: u32,
    address: Address,
    sizes: In<u64>,
    strides: In<u64>,
    steps: In<u32>,
    /// The interleave, the swizzle, the promotion and the fill.
    modes: [u32; 4],
}

pub fn encode_tiled(
    _: &mut ApiCall,
    result: Out<TensorMap>,
    element: u32,
    rank: u32,
    address: Address,
    sizes: In<u64>,
    strides: In<u64>,
    extents: In<u32>,
    steps: In<u32>,
    interleave: u32,
    swizzle: u32,
    promotion: u32,
    fill: u32,
) -> Result {
    let mut map = Tensor {
        element,
        rank,
        address,
        sizes,
        strides,
        steps,
        modes: [interleave, swizzle, promotion, fill],
    }
    .check()?;
    // SAFETY: it has one for each dimension.
    map.extents = unsafe { within(extents, rank, 1..=LONGEST_SIDE) }?;
    store(result, TensorMap { kind: TensorMap::TILED, ..map })
}

pub fn encode_im2col(
    _: &mut ApiCall,
    result: Out<TensorMap>,
    element: u32,
    rank: u32,
    address: Address,
    sizes: In<u64>,
    strides: In<u64>,
    lower: In<i32>,
    upper: In<i32>,
    channels: u32,
    pixels: u32,
    steps: In<u32>,
    interleave: u32,
    swizzle: u32,
    promotion: u32,
    fill: u32,
) -> Result {
    let mut map = Tensor {
        element,
        rank,
        address,
        sizes,
        strides,
        steps,
        modes: [interleave, swizzle, promotion, fill],
    }
    .check()?;
    ensure(
        rank >= 3 && (1..=LONGEST_SIDE).contains(&channels) && (1..=MOST_PIXELS).contains(&pixels),
    )?;
    // The corners of all axes share 16 bits.
    let reach = 1 << (16 / (rank - 2) - 1);
    // SAFETY: each has one for every dimension but the first and the last.
    let [lower, upper] = [lower, upper]
        .map(|corner| unsafe { within::<_, 3>(corner, rank - 2, -reach..=reach - 1) });
    let (lower, upper) = (lower?, upper?);
    let size = |axis: usize| i64::from(map.sizes[axis + 1].wrapping_sub(1)) + 1;
    ensure(
        (0..rank as usize - 2).all(|axis| size(axis) + i64::from(upper[axis] - lower[axis]) > 0),
    )?;
    (map.extents[0], map.extents[1], map.corners) =
        (channels, pixels, [lower, upper].map(|corner| corner.map(|it| it as i16)));
    store(result, TensorMap { kind: TensorMap::IM2COL, ..map })
}

pub fn replace_address(_: &mut ApiCall, map: Out<TensorMap>, address: Address) -> Result {
    let old = map.get()?;
    ensure(
        matches!(old.kind, TensorMap::TILED | TensorMap::IM2COL)
            && address != 0
            && address.is_multiple_of(GRAIN),
    )?;
    map.set(TensorMap { address, ..old })
}

fn store(result: Out<TensorMap>, map: TensorMap) -> Result {
    let row = u64::from(map.extents[0] * map.element().map_or(0, TensorElement::bytes));
    let fits = u32::from(map.swizzle) == CU_TENSOR_MAP_SWIZZLE_NONE || row <= GRAIN << map.swizzle;
    ensure(
        row.is_multiple_of(GRAIN) && fits && result.address().is_multiple_of(TensorMap::ALIGNMENT),
    )?;
    result.set(map)
}

/// # Safety
/// The array has `count` numbers, and that is at most `N`.
unsafe fn within<T: Copy + Default + PartialOrd, const N: usize>(
    array: In<T>,
    count: u32,
    range: RangeInclusive<T>,
) -> Result<[T; N]> {
    // SAFETY: the caller's promise.
    let given = unsafe { array.slice(count as usize) }?;
    ensure(given.iter().all(|number| range.contains(number)))?;
    Ok(std::array::from_fn(|index| given.get(index).copied().unwrap_or_default()))
}

impl Tensor {
    fn check(self) -> Result<TensorMap> {
        let Self { rank, address, modes: [interleave, swizzle, promotion, fill], .. } = self;
        let element = *ELEMENTS.get(self.element as usize).ok_or(Error::InvalidValue)?;
        ensure((1..=5).contains(&rank) && address.is_multiple_of(GRAIN))?;
        ensure(
            swizzle <= CU_TENSOR_MAP_SWIZZLE_128B
                && promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
        )?;
        ensure(
            fill == 0
                || (fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                    && element.is_float()),
        )?;
        if interleave != CU_TENSOR_MAP_INTERLEAVE_NONE {
            ensure(interleave <= CU_TENSOR_MAP_INTERLEAVE_32B && rank >= 3)?;
            return Err(Error::Lacks("an interleaved tensor"));
        }
        // SAFETY: there is a size and a step for each dimension, and a stride for all but the first.
        let (sizes, strides, steps) = unsafe {
            (
                within(self.sizes, rank, 1..=1 << 32)?,
                within(self.strides, rank - 1, 0..=(1 << 40) - 1)?,
                within(self.steps, rank, 1..=8)?,
            )
        };
        ensure(strides.iter().all(|stride| stride.is_multiple_of(GRAIN)))?;
        Ok(TensorMap {
            address,
            last_axis: rank as u8 - 1,
            element: element as u8,
            swizzle: swizzle as u8,
            fills_with_nan: fill as u8,
            strides,
            sizes: sizes.map(|size| size as u32),
            steps,
            ..TensorMap::default()
        })
    }
}
