//! The many spellings of `cudaMemcpy` and `cudaMemset`.

use super::device;
use crate::abi::*;
use crate::cpu::transfer::{Copy, Extent, Fill, Region, Timing};
use crate::cpu::{Context, ensure, require};

/// Defines a call that issues the transfer which its body builds, and the call's `Async` twin.
macro_rules! transfers {
    (
        |$context:ident|
        $(fn $plain:ident $(, $in_stream:ident)? ($($parameters:tt)*) $body:block)*
    ) => {$(
        transfers!(@one $context $plain [$($in_stream)?] ($($parameters)*) $body);
    )*};
    (@one $context:ident $plain:ident [$($in_stream:ident)?] $parameters:tt $body:block) => {
        transfers!(@define $context $plain $parameters () Timing::Synchronous, $body);
        $(transfers!(
            @define $context $in_stream $parameters (stream) Timing::InStream(stream), $body
        );)?
    };
    (
        @define $context:ident $name:ident ($($argument:ident: $type:ty),*) ($($stream:ident)?)
        $timing:expr, $body:block
    ) => {
        pub fn $name($context: &mut Context, $($argument: $type,)* $($stream: Handle)?) -> Result {
            let transfer = $body;
            transfer?.issue($context, $timing)
        }
    };
}

transfers! {
    |context|

    fn memcpy, memcpy_async(to: Address, from: Address, length: u64, direction: u32) {
        linear(context, to, from, length, direction)
    }

    fn memcpy_peer, memcpy_peer_async(
        to: Address, to_device: i32, from: Address, from_device: i32, length: u64
    ) {
        device::check(to_device).and(device::check(from_device))?;
        linear(context, to, from, length, cudaMemcpyDeviceToDevice)
    }

    fn memcpy_to_symbol, memcpy_to_symbol_async(
        symbol: Address, from: Address, length: u64, offset: u64, direction: u32
    ) {
        to_symbol(context, symbol, from, length, offset, direction)
    }

    fn memcpy_from_symbol, memcpy_from_symbol_async(
        to: Address, symbol: Address, length: u64, offset: u64, direction: u32
    ) {
        from_symbol(context, to, symbol, length, offset, direction)
    }

    fn memcpy_2d, memcpy_2d_async(
        to: Address, to_pitch: u64, from: Address, from_pitch: u64, width: u64, height: u64,
        direction: u32
    ) {
        let (to, from) = (pitched(to, to_pitch, height), pitched(from, from_pitch, height));
        Copy::new(context.memory(), to, from, [width, height, 1], direction)
    }

    fn memcpy_2d_to_array, memcpy_2d_to_array_async(
        array: Handle, x: u64, y: u64, from: Address, pitch: u64, width: u64, height: u64,
        direction: u32
    ) {
        check_direction(direction, cudaMemcpyHostToDevice)?;
        let extent = [width, height, 1];
        let to = in_array(context, array, [x, y, 0], extent)?;
        Copy::new(context.memory(), to, pitched(from, pitch, height), extent, direction)
    }

    fn memcpy_2d_from_array, memcpy_2d_from_array_async(
        to: Address, pitch: u64, array: Handle, x: u64, y: u64, width: u64, height: u64,
        direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToHost)?;
        let extent = [width, height, 1];
        let from = in_array(context, array, [x, y, 0], extent)?;
        Copy::new(context.memory(), pitched(to, pitch, height), from, extent, direction)
    }

    fn memcpy_2d_array_to_array(
        to: Handle, to_x: u64, to_y: u64, from: Handle, from_x: u64, from_y: u64, width: u64,
        height: u64, direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToDevice)?;
        let extent = [width, height, 1];
        let to = in_array(context, to, [to_x, to_y, 0], extent)?;
        let from = in_array(context, from, [from_x, from_y, 0], extent)?;
        Copy::new(context.memory(), to, from, extent, direction)
    }

    fn memcpy_to_array, memcpy_to_array_async(
        array: Handle, x: u64, y: u64, from: Address, length: u64, direction: u32
    ) {
        check_direction(direction, cudaMemcpyHostToDevice)?;
        linear(context, array_address(context, array, x, y)?, from, length, direction)
    }

    fn memcpy_from_array, memcpy_from_array_async(
        to: Address, array: Handle, x: u64, y: u64, length: u64, direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToHost)?;
        linear(context, to, array_address(context, array, x, y)?, length, direction)
    }

    fn memcpy_array_to_array(
        to: Handle, to_x: u64, to_y: u64, from: Handle, from_x: u64, from_y: u64, length: u64,
        direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToDevice)?;
        let to = array_address(context, to, to_x, to_y)?;
        linear(context, to, array_address(context, from, from_x, from_y)?, length, direction)
    }

    fn memcpy_3d, memcpy_3d_async(parameters: In<cudaMemcpy3DParms>) {
        described(context, parameters.get()?)
    }

    fn memcpy_3d_peer, memcpy_3d_peer_async(parameters: In<cudaMemcpy3DPeerParms>) {
        described_peer(context, parameters.get()?)
    }

    fn memset, memset_async(to: Address, value: u32, length: u64) {
        Fill::new(context.memory(), pitched(to, length, 1), [length, 1, 1], value, 1)
    }

    fn memset_2d, memset_2d_async(to: Address, pitch: u64, value: u32, width: u64, height: u64) {
        Fill::new(context.memory(), pitched(to, pitch, height), [width, height, 1], value, 1)
    }

    fn memset_3d, memset_3d_async(to: cudaPitchedPtr, value: u32, extent: cudaExtent) {
        let extent = [extent.width, extent.height, extent.depth];
        Fill::new(context.memory(), pitched(to.ptr, to.pitch, to.ysize), extent, value, 1)
    }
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
    context: &Context,
    to: Address,
    from: Address,
    length: u64,
    direction: u32,
) -> Result<Copy> {
    Copy::linear(context.memory(), to, from, length, direction)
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
    if offset.checked_add(length).is_none_or(|end| end > variable.size) {
        context
            .memory()
            .checker()
            .inspect(|it| it.refused_symbol_copy(offset, length, variable.size));
        return Err(Error::InvalidValue);
    }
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

/// For the copies that run on from one row into the next, which an array's dense rows allow.
fn array_address(context: &Context, array: Handle, x: u64, y: u64) -> Result<Address> {
    Ok(in_array(context, array, [x, y, 0], [1; 3])?.address)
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

fn described_peer(context: &mut Context, peer: cudaMemcpy3DPeerParms) -> Result<Copy> {
    device::check(peer.srcDevice).and(device::check(peer.dstDevice))?;
    let cudaMemcpy3DPeerParms {
        srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, ..
    } = peer;
    let kind = cudaMemcpyDeviceToDevice;
    described(
        context,
        cudaMemcpy3DParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, kind },
    )
}

pub fn described_fill(context: &mut Context, parameters: cudaMemsetParams) -> Result<Fill> {
    let cudaMemsetParams { dst, pitch, value, elementSize, width, height } = parameters;
    let extent = [width.saturating_mul(elementSize.into()), height, 1];
    Fill::new(context.memory(), pitched(dst, pitch, height), extent, value, elementSize)
}
