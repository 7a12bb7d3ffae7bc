//! Between the API's descriptions of copies and fills and the core's.

use cleave_core::{ArrayId, Copy, Direction, Extent, Fill, Region, Side};

use super::device;
use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::registry::registry;

const DIRECTIONS: [(u32, Direction); 5] = [
    (cudaMemcpyHostToHost, Direction::HostToHost),
    (cudaMemcpyHostToDevice, Direction::HostToDevice),
    (cudaMemcpyDeviceToHost, Direction::DeviceToHost),
    (cudaMemcpyDeviceToDevice, Direction::DeviceToDevice),
    (cudaMemcpyDefault, Direction::Unstated),
];

/// The sides must be as the program gave them.
pub fn prepare(
    call: &ApiCall,
    to: Side,
    from: Side,
    extent: Extent,
    direction: u32,
) -> Result<Copy> {
    let (_, direction) = DIRECTIONS
        .iter()
        .find(|(number, _)| *number == direction)
        .ok_or(Error::InvalidMemcpyDirection)?;
    // SAFETY: the API's contract keeps the program's memory valid for as long as the core asks.
    unsafe { call.prepare_copy(to, from, extent, *direction) }
}

pub fn linear(
    call: &ApiCall,
    to: Address,
    from: Address,
    length: u64,
    direction: u32,
) -> Result<Copy> {
    let extent = [length, 1, 1];
    prepare(
        call,
        Side::pitched(to, length, extent),
        Side::pitched(from, length, extent),
        extent,
        direction,
    )
}

/// A symbol or an array is on the device, so the direction may not call it the host.
pub(super) fn check_direction(direction: u32, across: u32) -> Result {
    require(
        [across, cudaMemcpyDeviceToDevice, cudaMemcpyDefault].contains(&direction),
        Error::InvalidMemcpyDirection,
    )
}

fn in_symbol(call: &mut ApiCall, symbol: Address, offset: u64, length: u64) -> Result<Address> {
    let variable = registry().variable(call, symbol)?;
    call.in_variable(variable, offset, length)
}

pub(super) fn to_symbol(
    call: &mut ApiCall,
    symbol: Address,
    from: Address,
    length: u64,
    offset: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyHostToDevice)?;
    let to = in_symbol(call, symbol, offset, length)?;
    linear(call, to, from, length, direction)
}

pub(super) fn from_symbol(
    call: &mut ApiCall,
    to: Address,
    symbol: Address,
    length: u64,
    offset: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyDeviceToHost)?;
    let from = in_symbol(call, symbol, offset, length)?;
    linear(call, to, from, length, direction)
}

pub(super) fn region(pointer: cudaPitchedPtr) -> Region {
    Region { address: pointer.ptr, pitch: pointer.pitch, height: pointer.ysize }
}

/// The runtime counts in elements, so the arrays that are not null must agree on their size.
pub(super) fn shared_element(call: &ApiCall, arrays: [Handle; 2]) -> Result<u64> {
    let arrays = arrays.into_iter().filter(|&array| array != 0).map(ArrayId);
    let size = call.element_size(arrays.clone())?;
    ensure(call.element_size(arrays.rev())? == size).map(|()| size)
}

/// Where an array takes part, the width counts its elements, and so does its own position.
pub(super) fn described(call: &ApiCall, parameters: cudaMemcpy3DParms) -> Result<Copy> {
    let cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind } =
        parameters;
    let element = shared_element(call, [srcArray, dstArray])?;
    let extent = [extent.width.saturating_mul(element), extent.height, extent.depth];
    let side = |array, cudaPos { x, y, z }, pointer: cudaPitchedPtr| match (array, pointer.ptr) {
        (0, 1..) => {
            Ok(Side::Memory { region: region(pointer), width: pointer.xsize, position: [x, y, z] })
        }
        (1.., 0) => {
            Ok(Side::Array { array: ArrayId(array), position: [x.saturating_mul(element), y, z] })
        }
        _ => Err(Error::InvalidValue),
    };
    prepare(call, side(dstArray, dstPos, dstPtr)?, side(srcArray, srcPos, srcPtr)?, extent, kind)
}

pub(super) fn describe(copy: &Copy) -> cudaMemcpy3DParms {
    let [(dstArray, dstPos, dstPtr), (srcArray, srcPos, srcPtr)] =
        copy.sides.map(|side| match side {
            Side::Array { array, position: [x, y, z] } => {
                (array.0, cudaPos { x: x / copy.element, y, z }, cudaPitchedPtr::default())
            }
            Side::Memory {
                region: Region { address, pitch, height },
                width,
                position: [x, y, z],
            } => (
                0,
                cudaPos { x, y, z },
                cudaPitchedPtr { ptr: address, pitch, xsize: width, ysize: height },
            ),
        });
    let [width, height, depth] = copy.extent();
    let extent = cudaExtent { width: width / copy.element, height, depth };
    let kind = DIRECTIONS
        .iter()
        .find(|(_, known)| *known == copy.direction)
        .map_or(cudaMemcpyDefault, |found| found.0);
    cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind }
}

pub(super) fn described_peer(call: &ApiCall, peer: cudaMemcpy3DPeerParms) -> Result<Copy> {
    device::check(peer.srcDevice).and(device::check(peer.dstDevice))?;
    let cudaMemcpy3DPeerParms {
        srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, ..
    } = peer;
    let kind = cudaMemcpyDeviceToDevice;
    described(
        call,
        cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind },
    )
}

pub(super) fn described_fill(call: &ApiCall, parameters: cudaMemsetParams) -> Result<Fill> {
    let cudaMemsetParams { dst, pitch, value, elementSize, width, height } = parameters;
    let extent = [width.saturating_mul(elementSize.into()), height, 1];
    call.prepare_fill(Region { address: dst, pitch, height }, extent, value, elementSize)
}

pub(super) fn describe_fill(fill: &Fill) -> cudaMemsetParams {
    let (Region { address, pitch, .. }, [width, height, _], size) = fill.shape();
    cudaMemsetParams {
        dst: address,
        pitch,
        value: fill.value,
        elementSize: size,
        width: width / u64::from(size),
        height,
    }
}
