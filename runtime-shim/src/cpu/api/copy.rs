//! The many spellings of `cudaMemcpy` and `cudaMemset`.

use super::device;
use crate::abi::*;
use crate::cpu::transfer::{Copy, Extent, Fill, Region, Timing};
use crate::cpu::{Context, ensure, require};

/// For a function that builds a transfer, defines the call that issues it and its `Async` twin.
macro_rules! transfers {
    ($($build:ident($($argument:ident: $type:ty),*) => $plain:ident $(, $in_stream:ident)?;)*) => {$(
        pub fn $plain(context: &mut Context, $($argument: $type),*) -> Result {
            $build(context, $($argument),*)?.issue(context, Timing::Synchronous)
        }

        transfers!(@in_stream $build($($argument: $type),*) $($in_stream)?);
    )*};
    (@in_stream $build:ident $arguments:tt) => {};
    (@in_stream $build:ident($($argument:ident: $type:ty),*) $in_stream:ident) => {
        pub fn $in_stream(context: &mut Context, $($argument: $type,)* stream: Handle) -> Result {
            $build(context, $($argument),*)?.issue(context, Timing::InStream(stream))
        }
    };
}

transfers! {
    linear(to: Address, from: Address, length: u64, direction: u32) => memcpy, memcpy_async;
    peer(to: Address, to_device: i32, from: Address, from_device: i32, length: u64) => memcpy_peer, memcpy_peer_async;
    to_symbol(symbol: Address, from: Address, length: u64, offset: u64, direction: u32)
        => memcpy_to_symbol, memcpy_to_symbol_async;
    from_symbol(to: Address, symbol: Address, length: u64, offset: u64, direction: u32)
        => memcpy_from_symbol, memcpy_from_symbol_async;
    rows(to: Address, to_pitch: u64, from: Address, from_pitch: u64, width: u64, height: u64, direction: u32)
        => memcpy_2d, memcpy_2d_async;
    rows_to_array(array: Handle, x: u64, y: u64, from: Address, pitch: u64, width: u64, height: u64, direction: u32)
        => memcpy_2d_to_array, memcpy_2d_to_array_async;
    rows_from_array(to: Address, pitch: u64, array: Handle, x: u64, y: u64, width: u64, height: u64, direction: u32)
        => memcpy_2d_from_array, memcpy_2d_from_array_async;
    rows_between_arrays(
        to: Handle, to_x: u64, to_y: u64, from: Handle, from_x: u64, from_y: u64, width: u64, height: u64, direction: u32
    ) => memcpy_2d_array_to_array;
    linear_to_array(array: Handle, x: u64, y: u64, from: Address, length: u64, direction: u32)
        => memcpy_to_array, memcpy_to_array_async;
    linear_from_array(to: Address, array: Handle, x: u64, y: u64, length: u64, direction: u32)
        => memcpy_from_array, memcpy_from_array_async;
    linear_between_arrays(
        to: Handle, to_x: u64, to_y: u64, from: Handle, from_x: u64, from_y: u64, length: u64, direction: u32
    ) => memcpy_array_to_array;
    volume(parameters: In<cudaMemcpy3DParms>) => memcpy_3d, memcpy_3d_async;
    peer_volume(parameters: In<cudaMemcpy3DPeerParms>) => memcpy_3d_peer, memcpy_3d_peer_async;
    fill(to: Address, value: u32, length: u64) => memset, memset_async;
    fill_rows(to: Address, pitch: u64, value: u32, width: u64, height: u64) => memset_2d, memset_2d_async;
    fill_volume(to: cudaPitchedPtr, value: u32, extent: cudaExtent) => memset_3d, memset_3d_async;
}

/// The attributes only allow a GPU to reorder the copies, which stream order satisfies.
pub fn memcpy_batch_async(
    context: &mut Context,
    to: In<Address>,
    from: In<Address>,
    lengths: In<u64>,
    count: usize,
    _: Address,
    _: Address,
    _: usize,
    stream: Handle,
) -> Result {
    ensure(context.uncaptured(stream)? != cudaStreamLegacy)?;
    let mut copies = to.slice(count)?.iter().zip(from.slice(count)?).zip(lengths.slice(count)?);
    copies.try_for_each(|((&to, &from), &length)| {
        memcpy_async(context, to, from, length, cudaMemcpyDefault, stream)
    })
}

pub fn linear(
    context: &mut Context,
    to: Address,
    from: Address,
    length: u64,
    direction: u32,
) -> Result<Copy> {
    Copy::linear(context.memory(), to, from, length, direction)
}

fn peer(
    context: &mut Context,
    to: Address,
    to_device: i32,
    from: Address,
    from_device: i32,
    length: u64,
) -> Result<Copy> {
    device::check(to_device).and(device::check(from_device))?;
    linear(context, to, from, length, cudaMemcpyDeviceToDevice)
}

/// A symbol or an array is on the device, so the direction may not call it the host.
fn check_direction(direction: u32, across: u32) -> Result {
    require(
        [across, cudaMemcpyDeviceToDevice, cudaMemcpyDefault].contains(&direction),
        Error::InvalidMemcpyDirection,
    )
}

fn in_symbol(context: &mut Context, symbol: Address, offset: u64, length: u64) -> Result<Address> {
    let variable = context.variable(symbol)?;
    ensure(offset.checked_add(length).is_some_and(|end| end <= variable.size))?;
    Ok(variable.address + offset)
}

pub fn to_symbol(
    context: &mut Context,
    symbol: Address,
    from: Address,
    length: u64,
    offset: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyHostToDevice)?;
    let to = in_symbol(context, symbol, offset, length)?;
    linear(context, to, from, length, direction)
}

pub fn from_symbol(
    context: &mut Context,
    to: Address,
    symbol: Address,
    length: u64,
    offset: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyDeviceToHost)?;
    let from = in_symbol(context, symbol, offset, length)?;
    linear(context, to, from, length, direction)
}

fn pitched(address: Address, pitch: u64, height: u64) -> Region {
    Region { address, pitch, height }
}

fn rows(
    context: &mut Context,
    to: Address,
    to_pitch: u64,
    from: Address,
    from_pitch: u64,
    width: u64,
    height: u64,
    direction: u32,
) -> Result<Copy> {
    let (to, from) = (pitched(to, to_pitch, height), pitched(from, from_pitch, height));
    Copy::new(context.memory(), to, from, [width, height, 1], direction)
}

/// The part of an array at `position`, whose x is in bytes.
fn in_array(
    context: &Context,
    array: Handle,
    position: [u64; 3],
    extent: Extent,
) -> Result<Region> {
    let image = context.arrays.find(array)?.image;
    let size = [image.row_bytes(), image.extent[1].into(), image.extent[2].into()];
    ensure((0..3).all(|axis| {
        position[axis].checked_add(extent[axis]).is_some_and(|end| end <= size[axis])
    }))?;
    pitched(image.address, image.pitch, size[1]).offset(position)
}

fn rows_to_array(
    context: &mut Context,
    array: Handle,
    x: u64,
    y: u64,
    from: Address,
    pitch: u64,
    width: u64,
    height: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyHostToDevice)?;
    let to = in_array(context, array, [x, y, 0], [width, height, 1])?;
    rows(context, to.address, to.pitch, from, pitch, width, height, direction)
}

fn rows_from_array(
    context: &mut Context,
    to: Address,
    pitch: u64,
    array: Handle,
    x: u64,
    y: u64,
    width: u64,
    height: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyDeviceToHost)?;
    let from = in_array(context, array, [x, y, 0], [width, height, 1])?;
    rows(context, to, pitch, from.address, from.pitch, width, height, direction)
}

fn rows_between_arrays(
    context: &mut Context,
    to: Handle,
    to_x: u64,
    to_y: u64,
    from: Handle,
    from_x: u64,
    from_y: u64,
    width: u64,
    height: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyDeviceToDevice)?;
    let from = in_array(context, from, [from_x, from_y, 0], [width, height, 1])?;
    rows_to_array(context, to, to_x, to_y, from.address, from.pitch, width, height, direction)
}

/// These copies run on from one row into the next, which an array's dense rows allow.
fn array_address(context: &Context, array: Handle, x: u64, y: u64) -> Result<Address> {
    Ok(in_array(context, array, [x, y, 0], [1; 3])?.address)
}

fn linear_to_array(
    context: &mut Context,
    array: Handle,
    x: u64,
    y: u64,
    from: Address,
    length: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyHostToDevice)?;
    linear(context, array_address(context, array, x, y)?, from, length, direction)
}

fn linear_from_array(
    context: &mut Context,
    to: Address,
    array: Handle,
    x: u64,
    y: u64,
    length: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyDeviceToHost)?;
    linear(context, to, array_address(context, array, x, y)?, length, direction)
}

fn linear_between_arrays(
    context: &mut Context,
    to: Handle,
    to_x: u64,
    to_y: u64,
    from: Handle,
    from_x: u64,
    from_y: u64,
    length: u64,
    direction: u32,
) -> Result<Copy> {
    check_direction(direction, cudaMemcpyDeviceToDevice)?;
    linear_to_array(
        context,
        to,
        to_x,
        to_y,
        array_address(context, from, from_x, from_y)?,
        length,
        direction,
    )
}

fn volume(context: &mut Context, parameters: In<cudaMemcpy3DParms>) -> Result<Copy> {
    described(context, parameters.get()?)
}

/// Where an array takes part, the width counts its elements, and so does its own position.
pub fn described(context: &mut Context, parameters: cudaMemcpy3DParms) -> Result<Copy> {
    let cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind } =
        parameters;
    let element = |array| {
        (array != 0).then(|| Ok(context.arrays.find(array)?.image.format.texel_bytes())).transpose()
    };
    let (from_element, to_element) = (element(srcArray)?, element(dstArray)?);
    ensure(from_element.zip(to_element).is_none_or(|(from, to)| from == to))?;
    let element = from_element.or(to_element).unwrap_or(1);
    let extent = [extent.width.saturating_mul(element), extent.height, extent.depth];
    let side = |array, cudaPos { x, y, z }, pointer: cudaPitchedPtr| match (array, pointer.ptr) {
        (0, 1..) => pitched(pointer.ptr, pointer.pitch, pointer.ysize).offset([x, y, z]),
        (1.., 0) => in_array(context, array, [x.saturating_mul(element), y, z], extent),
        _ => Err(Error::InvalidValue),
    };
    let mut copy = Copy::new(
        context.memory(),
        side(dstArray, dstPos, dstPtr)?,
        side(srcArray, srcPos, srcPtr)?,
        extent,
        kind,
    )?;
    copy.parameters = Some(Box::new(parameters));
    Ok(copy)
}

fn peer_volume(context: &mut Context, parameters: In<cudaMemcpy3DPeerParms>) -> Result<Copy> {
    let cudaMemcpy3DPeerParms {
        srcArray,
        srcPos,
        srcPtr,
        srcDevice,
        dstArray,
        dstPos,
        dstPtr,
        dstDevice,
        extent,
    } = parameters.get()?;
    device::check(srcDevice).and(device::check(dstDevice))?;
    let kind = cudaMemcpyDeviceToDevice;
    described(
        context,
        cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind },
    )
}

fn fill(context: &mut Context, to: Address, value: u32, length: u64) -> Result<Fill> {
    fill_rows(context, to, length, value, length, 1)
}

fn fill_rows(
    context: &mut Context,
    to: Address,
    pitch: u64,
    value: u32,
    width: u64,
    height: u64,
) -> Result<Fill> {
    Fill::new(context.memory(), pitched(to, pitch, height), [width, height, 1], value, 1)
}

fn fill_volume(
    context: &mut Context,
    to: cudaPitchedPtr,
    value: u32,
    extent: cudaExtent,
) -> Result<Fill> {
    let extent = [extent.width, extent.height, extent.depth];
    Fill::new(context.memory(), pitched(to.ptr, to.pitch, to.ysize), extent, value, 1)
}

pub fn described_fill(context: &mut Context, parameters: cudaMemsetParams) -> Result<Fill> {
    let cudaMemsetParams { dst, pitch, value, elementSize, width, height } = parameters;
    let extent = [width.saturating_mul(elementSize.into()), height, 1];
    Fill::new(context.memory(), pitched(dst, pitch, height), extent, value, elementSize)
}
