//! The many spellings of `cuMemcpy` and `cuMemset`.

use cleave_core::{ArrayId, Copy, Region, Side, Timing};

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::copy::{Issue, transfers};
use crate::cpu::api::transfer::{linear, prepare};
use crate::cpu::call::ApiCall;

transfers! {
    |call|
    fn any, any_async(to: Address, from: Address, length: u64) {
        linear(call, to, from, length, cudaMemcpyDefault)
    }
    fn to_device, to_device_async(to: Address, from: Address, length: u64) {
        linear(call, to, from, length, cudaMemcpyHostToDevice)
    }
    fn to_host, to_host_async(to: Address, from: Address, length: u64) {
        linear(call, to, from, length, cudaMemcpyDeviceToHost)
    }
    fn within, within_async(to: Address, from: Address, length: u64) {
        linear(call, to, from, length, cudaMemcpyDeviceToDevice)
    }
    fn peer, peer_async(to: Address, _target: Handle, from: Address, _source: Handle, length: u64) {
        linear(call, to, from, length, cudaMemcpyDeviceToDevice)
    }
    fn to_array, to_array_async(array: ArrayId, offset: u64, from: Address, length: u64) {
        linear(call, in_array(call, array, offset)?, from, length, cudaMemcpyDefault)
    }
    fn from_array, from_array_async(to: Address, array: ArrayId, offset: u64, length: u64) {
        linear(call, to, in_array(call, array, offset)?, length, cudaMemcpyDefault)
    }
    fn between_arrays(to: ArrayId, to_offset: u64, from: ArrayId, from_offset: u64, length: u64) {
        let (to, from) = (in_array(call, to, to_offset)?, in_array(call, from, from_offset)?);
        linear(call, to, from, length, cudaMemcpyDefault)
    }
    fn copy_2d, copy_2d_async(parameters: In<CUDA_MEMCPY2D>) {
        described(call, one_plane(parameters.get()?))
    }
    fn copy_3d, copy_3d_async(parameters: In<CUDA_MEMCPY3D>) {
        described(call, parameters.get()?)
    }
    fn fill_8, fill_8_async(to: Address, value: u8, count: u64) {
        fill(call, to, 0, value, count, 1)
    }
    fn fill_16, fill_16_async(to: Address, value: u16, count: u64) {
        fill(call, to, 0, value, count, 1)
    }
    fn fill_32, fill_32_async(to: Address, value: u32, count: u64) {
        fill(call, to, 0, value, count, 1)
    }
    fn fill_2d_8, fill_2d_8_async(to: Address, pitch: u64, value: u8, width: u64, height: u64) {
        fill(call, to, pitch, value, width, height)
    }
    fn fill_2d_16, fill_2d_16_async(to: Address, pitch: u64, value: u16, width: u64, height: u64) {
        fill(call, to, pitch, value, width, height)
    }
    fn fill_2d_32, fill_2d_32_async(to: Address, pitch: u64, value: u32, width: u64, height: u64) {
        fill(call, to, pitch, value, width, height)
    }
}

/// A stream's work is always fenced here, which is all that the flags could waive.
pub fn write_32(call: &mut ApiCall, stream: Handle, to: Address, value: u32, flags: u32) -> Result {
    ensure(flags <= 1)?;
    fill_32_async(call, to, value, 1, stream)
}

fn in_array(call: &ApiCall, array: ArrayId, offset: u64) -> Result<Address> {
    call.address_in_array(array, [offset, 0, 0])
}

fn fill<Element: Into<u32>>(
    call: &ApiCall,
    address: Address,
    pitch: u64,
    value: Element,
    width: u64,
    height: u64,
) -> Result<cleave_core::Fill> {
    let size = size_of::<Element>() as u64;
    ensure(height <= 1 || pitch.is_multiple_of(size))?;
    let extent = [width.saturating_mul(size), height, 1];
    call.prepare_fill(Region { address, pitch, height }, extent, value.into(), size as u32)
}

fn one_plane(flat: CUDA_MEMCPY2D) -> CUDA_MEMCPY3D {
    macro_rules! same {
        ($($field:ident)*) => {
            CUDA_MEMCPY3D { $($field: flat.$field,)* Depth: 1, ..Default::default() }
        };
    }
    same!(
        srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch WidthInBytes
        dstXInBytes dstY dstMemoryType dstHost dstDevice dstArray dstPitch Height
    )
}

/// `CUDA_MEMCPY3D_PEER` is the same, with contexts in the reserved fields.
pub fn described(call: &ApiCall, it: CUDA_MEMCPY3D) -> Result<Copy> {
    ensure(it.srcLOD == 0 && it.dstLOD == 0)?;
    let side = |kind, [host, device, array]: [u64; 3], pitch: u64, height: u64, position| {
        let pitch = if pitch == 0 { it.WidthInBytes } else { pitch };
        let height = if height == 0 { it.Height } else { height };
        let address = match kind {
            CU_MEMORYTYPE_HOST => host,
            CU_MEMORYTYPE_DEVICE | CU_MEMORYTYPE_UNIFIED => device,
            CU_MEMORYTYPE_ARRAY => return Ok(Side::Array { array: ArrayId(array), position }),
            _ => return Err(Error::InvalidValue),
        };
        Ok(Side::Memory { region: Region { address, pitch, height }, width: pitch, position })
    };
    let (to, at) = ([it.dstHost, it.dstDevice, it.dstArray], [it.dstXInBytes, it.dstY, it.dstZ]);
    let to = side(it.dstMemoryType, to, it.dstPitch, it.dstHeight, at)?;
    let (from, at) = ([it.srcHost, it.srcDevice, it.srcArray], [it.srcXInBytes, it.srcY, it.srcZ]);
    let from = side(it.srcMemoryType, from, it.srcPitch, it.srcHeight, at)?;
    let direction = match [it.srcMemoryType, it.dstMemoryType].map(|it| it == CU_MEMORYTYPE_DEVICE)
    {
        [true, true] => cudaMemcpyDeviceToDevice,
        [true, false] => cudaMemcpyDeviceToHost,
        [false, true] => cudaMemcpyHostToDevice,
        [false, false] => cudaMemcpyDefault,
    };
    prepare(call, to, from, [it.WidthInBytes, it.Height, it.Depth], direction)
}

pub fn describe(call: &ApiCall, copy: &Copy) -> CUDA_MEMCPY3D {
    let [to, from] = copy.sides.map(|side| match side {
        Side::Array { array, position } => (CU_MEMORYTYPE_ARRAY, [0, 0, array.0, 0, 0], position),
        Side::Memory { region: Region { address, pitch, height }, position, .. } => {
            match call.allocation(address).is_some_and(|found| !found.kind.is_host_visible()) {
                true => (CU_MEMORYTYPE_DEVICE, [0, address, 0, pitch, height], position),
                false => (CU_MEMORYTYPE_HOST, [address, 0, 0, pitch, height], position),
            }
        }
    });
    let mut it = CUDA_MEMCPY3D { dstMemoryType: to.0, srcMemoryType: from.0, ..Default::default() };
    [it.dstHost, it.dstDevice, it.dstArray, it.dstPitch, it.dstHeight] = to.1;
    [it.srcHost, it.srcDevice, it.srcArray, it.srcPitch, it.srcHeight] = from.1;
    ([it.dstXInBytes, it.dstY, it.dstZ], [it.srcXInBytes, it.srcY, it.srcZ]) = (to.2, from.2);
    [it.WidthInBytes, it.Height, it.Depth] = copy.extent();
    it
}
