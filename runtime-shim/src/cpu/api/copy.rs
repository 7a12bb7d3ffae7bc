//! The many spellings of `cudaMemcpy` and `cudaMemset`.

use cleave_core::{ArrayId, Copy, Fill, Region, Side, StreamId, Timing};

use super::device;
use super::transfer::{
    check_direction, described, described_peer, from_symbol, linear, prepare, region, to_symbol,
};
use crate::abi::*;
use crate::cpu::call::ApiCall;

/// Defines a call that issues the transfer which its body builds, and the call's `Async` twin.
macro_rules! transfers {
    (
        |$call:ident|
        $(fn $plain:ident $(, $in_stream:ident)? ($($parameters:tt)*) $body:block)*
    ) => {$(
        transfers!(@one $call $plain [$($in_stream)?] ($($parameters)*) $body);
    )*};
    (@one $call:ident $plain:ident [$($in_stream:ident)?] $parameters:tt $body:block) => {
        transfers!(@define $call $plain $parameters () 0, Synchronous $body);
        $(transfers!(@define $call $in_stream $parameters (stream) stream, Asynchronous $body);)?
    };
    (
        @define $call:ident $name:ident ($($argument:ident: $type:ty),*) ($($last:ident)?)
        $stream:expr, $timing:ident $body:block
    ) => {
        pub fn $name($call: &mut ApiCall, $($argument: $type,)* $($last: Handle)?) -> Result {
            let (transfer, stream) = ($body?, $call.resolve($stream)?);
            transfer.issue($call, stream, Timing::$timing)
        }
    };
}

pub(crate) use transfers;

pub trait Issue {
    fn issue(self, call: &mut ApiCall, stream: StreamId, timing: Timing) -> Result;
}

impl Issue for Copy {
    fn issue(self, call: &mut ApiCall, stream: StreamId, timing: Timing) -> Result {
        call.issue_copy(self, stream, timing)
    }
}

impl Issue for Fill {
    fn issue(self, call: &mut ApiCall, stream: StreamId, timing: Timing) -> Result {
        call.issue_fill(self, stream, timing)
    }
}

/// A copy between devices. The plain call is ordered against every stream.
struct Peer(Copy);

impl Issue for Peer {
    fn issue(self, call: &mut ApiCall, stream: StreamId, timing: Timing) -> Result {
        match timing {
            Timing::Synchronous => call.issue_copy_alone(self.0, stream),
            _ => self.0.issue(call, stream, timing),
        }
    }
}

transfers! {
    |call|

    fn memcpy, memcpy_async(to: Address, from: Address, length: u64, direction: u32) {
        linear(call, to, from, length, direction)
    }

    fn memcpy_peer, memcpy_peer_async(
        to: Address, to_device: i32, from: Address, from_device: i32, length: u64
    ) {
        device::check(to_device).and(device::check(from_device))?;
        linear(call, to, from, length, cudaMemcpyDeviceToDevice).map(Peer)
    }

    fn memcpy_to_symbol, memcpy_to_symbol_async(
        symbol: Address, from: Address, length: u64, offset: u64, direction: u32
    ) {
        to_symbol(call, symbol, from, length, offset, direction)
    }

    fn memcpy_from_symbol, memcpy_from_symbol_async(
        to: Address, symbol: Address, length: u64, offset: u64, direction: u32
    ) {
        from_symbol(call, to, symbol, length, offset, direction)
    }

    fn memcpy_2d, memcpy_2d_async(
        to: Address, to_pitch: u64, from: Address, from_pitch: u64, width: u64, height: u64,
        direction: u32
    ) {
        let extent = [width, height, 1];
        let from = Side::pitched(from, from_pitch, extent);
        prepare(call, Side::pitched(to, to_pitch, extent), from, extent, direction)
    }

    fn memcpy_2d_to_array, memcpy_2d_to_array_async(
        array: ArrayId, x: u64, y: u64, from: Address, pitch: u64, width: u64, height: u64,
        direction: u32
    ) {
        check_direction(direction, cudaMemcpyHostToDevice)?;
        let extent = [width, height, 1];
        prepare(call, in_array(array, x, y), Side::pitched(from, pitch, extent), extent, direction)
    }

    fn memcpy_2d_from_array, memcpy_2d_from_array_async(
        to: Address, pitch: u64, array: ArrayId, x: u64, y: u64, width: u64, height: u64,
        direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToHost)?;
        let extent = [width, height, 1];
        prepare(call, Side::pitched(to, pitch, extent), in_array(array, x, y), extent, direction)
    }

    fn memcpy_2d_array_to_array(
        to: ArrayId, to_x: u64, to_y: u64, from: ArrayId, from_x: u64, from_y: u64, width: u64,
        height: u64, direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToDevice)?;
        let (to, from) = (in_array(to, to_x, to_y), in_array(from, from_x, from_y));
        prepare(call, to, from, [width, height, 1], direction)
    }

    fn memcpy_to_array, memcpy_to_array_async(
        array: ArrayId, x: u64, y: u64, from: Address, length: u64, direction: u32
    ) {
        check_direction(direction, cudaMemcpyHostToDevice)?;
        linear(call, call.address_in_array(array, [x, y, 0])?, from, length, direction)
    }

    fn memcpy_from_array, memcpy_from_array_async(
        to: Address, array: ArrayId, x: u64, y: u64, length: u64, direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToHost)?;
        linear(call, to, call.address_in_array(array, [x, y, 0])?, length, direction)
    }

    fn memcpy_array_to_array(
        to: ArrayId, to_x: u64, to_y: u64, from: ArrayId, from_x: u64, from_y: u64, length: u64,
        direction: u32
    ) {
        check_direction(direction, cudaMemcpyDeviceToDevice)?;
        let to = call.address_in_array(to, [to_x, to_y, 0])?;
        linear(call, to, call.address_in_array(from, [from_x, from_y, 0])?, length, direction)
    }

    fn memcpy_3d, memcpy_3d_async(parameters: In<cudaMemcpy3DParms>) {
        described(call, parameters.get()?)
    }

    fn memcpy_3d_peer, memcpy_3d_peer_async(parameters: In<cudaMemcpy3DPeerParms>) {
        described_peer(call, parameters.get()?).map(Peer)
    }

    fn memset, memset_async(to: Address, value: u32, length: u64) {
        call.prepare_fill(Region::dense(to, [length, 1, 1]), [length, 1, 1], value, 1)
    }

    fn memset_2d, memset_2d_async(
        address: Address, pitch: u64, value: u32, width: u64, height: u64
    ) {
        call.prepare_fill(Region { address, pitch, height }, [width, height, 1], value, 1)
    }

    fn memset_3d, memset_3d_async(to: cudaPitchedPtr, value: u32, extent: cudaExtent) {
        call.prepare_fill(region(to), extent.into(), value, 1)
    }
}

fn in_array(array: ArrayId, x: u64, y: u64) -> Side {
    Side::Array { array, position: [x, y, 0] }
}
