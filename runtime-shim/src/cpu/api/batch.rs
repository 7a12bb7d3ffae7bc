//! Batches of copies, prefetches and discards. Stream order satisfies any order within a batch.

use std::iter;

use cleave_core::{ArrayId, Copy, Region, Side, StreamId, Timing};

use super::{managed, transfer};
use crate::abi::*;
use crate::cpu::call::ApiCall;

fn resolve(call: &mut ApiCall, stream: Handle, count: usize, flags: u64) -> Result<StreamId> {
    let stream = call.resolve(stream)?;
    call.forbid_capturing(stream)?;
    ensure(stream != StreamId::LEGACY && count > 0 && flags == 0).map(|()| stream)
}

/// One value for each of `count` operations, where each value holds from the operation in `starts`.
///
/// # Safety
/// `runs` is the length of both arrays.
unsafe fn spread<T: std::marker::Copy>(
    values: In<T>,
    starts: In<usize>,
    runs: usize,
    count: usize,
) -> Result<Vec<T>> {
    ensure(runs <= count)?;
    // SAFETY: the caller's promise.
    let (values, starts) = unsafe { (values.slice(runs)?, starts.slice(runs)?) };
    let ends = || starts.iter().skip(1).chain([&count]);
    ensure(
        starts.first() == Some(&0) && starts.iter().zip(ends()).all(|(start, end)| start < end),
    )?;
    let lengths = starts.iter().zip(ends()).map(|(start, end)| end - start);
    Ok(values
        .iter()
        .zip(lengths)
        .flat_map(|(&value, length)| iter::repeat_n(value, length))
        .collect())
}

fn timing(order: u32, flags: u32) -> Result<Timing> {
    ensure(flags <= cudaMemcpyFlagPreferOverlapWithCompute)?;
    match order {
        cudaMemcpySrcAccessOrderStream | cudaMemcpySrcAccessOrderAny => Ok(Timing::Asynchronous),
        cudaMemcpySrcAccessOrderDuringApiCall => Ok(Timing::Ephemeral),
        _ => Err(Error::InvalidValue),
    }
}

/// They are all checked before the first is issued.
fn issue(call: &mut ApiCall, copies: Result<Vec<(Copy, Timing)>>, stream: StreamId) -> Result {
    copies?.into_iter().try_for_each(|(copy, timing)| call.issue_copy(copy, stream, timing))
}

pub fn copy(
    call: &mut ApiCall,
    to: In<Address>,
    from: In<Address>,
    lengths: In<u64>,
    count: usize,
    attributes: In<cudaMemcpyAttributes>,
    starts: In<usize>,
    runs: usize,
    stream: Handle,
) -> Result {
    let stream = resolve(call, stream, count, 0)?;
    // SAFETY: `count` is the length of the first three, and `runs` of the other two.
    let (to, from, lengths, attributes) = unsafe {
        (
            to.slice(count)?,
            from.slice(count)?,
            lengths.slice(count)?,
            spread(attributes, starts, runs, count)?,
        )
    };
    let copies = attributes.iter().enumerate().map(|(at, it)| {
        let copy = transfer::linear(call, to[at], from[at], lengths[at], cudaMemcpyDefault)?;
        Ok((copy, timing(it.srcAccessOrder, it.flags)?))
    });
    let copies = copies.collect();
    issue(call, copies, stream)
}

pub fn copy_3d(
    call: &mut ApiCall,
    count: usize,
    operations: In<cudaMemcpy3DBatchOp>,
    flags: u64,
    stream: Handle,
) -> Result {
    let stream = resolve(call, stream, count, flags)?;
    // SAFETY: `count` is its length.
    let operations = unsafe { operations.slice(count) }?.iter();
    let copies = operations
        .map(|it| Ok((described(call, it)?, timing(it.srcAccessOrder, it.flags)?)))
        .collect();
    issue(call, copies, stream)
}

/// Widths and the rows of a pointer count the elements of any array that takes part.
fn described(call: &ApiCall, operation: &cudaMemcpy3DBatchOp) -> Result<Copy> {
    let (operands, cudaExtent { width, height, depth }) =
        ([operation.dst, operation.src], operation.extent);
    ensure(width > 0 && height > 0 && depth > 0)?;
    let arrays =
        operands.map(|it| if it.r#type == cudaMemcpyOperandTypeArray { it.op[0] } else { 0 });
    let element = transfer::shared_element(call, arrays)?;
    let bytes = |elements: u64| elements.saturating_mul(element);
    let [to, from] = operands.map(|operand| match (operand.r#type, operand.op) {
        (cudaMemcpyOperandTypeArray, [array, x, y, z]) => {
            Ok(Side::Array { array: ArrayId(array), position: [bytes(x), y, z] })
        }
        (cudaMemcpyOperandTypePointer, [address, row, rows, _]) => {
            ensure((row == 0 || row >= width) && (rows == 0 || rows >= height))?;
            let region = Region { address, pitch: bytes(row.max(width)), height: rows.max(height) };
            Ok(Side::Memory { region, width: bytes(width), position: [0; 3] })
        }
        _ => Err(Error::InvalidValue),
    });
    transfer::prepare(call, to?, from?, [bytes(width), height, depth], cudaMemcpyDefault)
}

/// A discard only frees the device from keeping the bytes, so it changes nothing here.
pub fn discard(
    call: &mut ApiCall,
    addresses: In<Address>,
    lengths: In<u64>,
    count: usize,
    flags: u64,
    stream: Handle,
) -> Result {
    resolve(call, stream, count, flags)?;
    // SAFETY: `count` is the length of both.
    let mut ranges = unsafe { iter::zip(addresses.slice(count)?, lengths.slice(count)?) };
    ranges.try_for_each(|(&address, &length)| call.managed(address, length).map(drop))
}

pub fn prefetch(
    call: &mut ApiCall,
    addresses: In<Address>,
    lengths: In<u64>,
    count: usize,
    locations: In<cudaMemLocation>,
    starts: In<usize>,
    runs: usize,
    flags: u64,
    stream: Handle,
) -> Result {
    resolve(call, stream, count, flags)?;
    // SAFETY: `count` is the length of the first two, and `runs` of the other two.
    let (addresses, lengths, locations) = unsafe {
        (addresses.slice(count)?, lengths.slice(count)?, spread(locations, starts, runs, count)?)
    };
    (0..count).try_for_each(|at| {
        managed::prefetch(call, addresses[at], lengths[at], locations[at], 0, stream)
    })
}
