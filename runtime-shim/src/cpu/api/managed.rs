//! Advice about managed memory. Host and device share one memory here, so nothing ever moves, and
//! advice is only checked and kept to be read back.

use std::ops::Range;

use cleave_vm::memory::{Allocation, Kind};

use crate::abi::*;
use crate::cpu::{Context, ensure};

pub struct Hint {
    range: Range<Address>,
    /// A `cudaMemRangeAttribute`, and for `AccessedBy` the processor that it is about.
    subject: (u32, i32),
    value: i32,
}

/// The managed allocation that holds the range.
fn managed(context: &Context, address: Address, length: u64) -> Result<Allocation> {
    let found = context
        .allocation(address)
        .filter(|found| found.kind == Kind::Managed && found.contains(address, length));
    found.ok_or(Error::InvalidValue)
}

fn processor(location: cudaMemLocation) -> Result<i32> {
    match location.r#type {
        cudaMemLocationTypeDevice => super::device::check(location.id).map(|()| location.id),
        cudaMemLocationTypeHost..=cudaMemLocationTypeHostNumaCurrent => Ok(cudaCpuDeviceId),
        _ => Err(Error::InvalidValue),
    }
}

fn location_type(processor: i32) -> u32 {
    match processor {
        cudaInvalidDeviceId => cudaMemLocationTypeInvalid,
        cudaCpuDeviceId => cudaMemLocationTypeHost,
        _ => cudaMemLocationTypeDevice,
    }
}

fn remember(
    context: &mut Context,
    address: Address,
    length: u64,
    subject: (u32, i32),
    value: i32,
) -> Result {
    let allocation = managed(context, address, length)?.address;
    let range = address..address + length;
    let hints = context.hints.entry(allocation).or_default();
    hints.retain(|old| {
        old.subject != subject || old.range.start < range.start || old.range.end > range.end
    });
    hints.push(Hint { range, subject, value });
    Ok(())
}

pub fn advise(
    context: &mut Context,
    address: Address,
    length: u64,
    advice: u32,
    location: cudaMemLocation,
) -> Result {
    let (subject, value) = match advice {
        cudaMemAdviseSetReadMostly => ((cudaMemRangeAttributeReadMostly, 0), 1),
        cudaMemAdviseUnsetReadMostly => ((cudaMemRangeAttributeReadMostly, 0), 0),
        cudaMemAdviseSetPreferredLocation => {
            ((cudaMemRangeAttributePreferredLocation, 0), processor(location)?)
        }
        cudaMemAdviseUnsetPreferredLocation => {
            ((cudaMemRangeAttributePreferredLocation, 0), cudaInvalidDeviceId)
        }
        cudaMemAdviseSetAccessedBy => ((cudaMemRangeAttributeAccessedBy, processor(location)?), 1),
        cudaMemAdviseUnsetAccessedBy => {
            ((cudaMemRangeAttributeAccessedBy, processor(location)?), 0)
        }
        _ => return Err(Error::InvalidValue),
    };
    remember(context, address, length, subject, value)
}

pub fn prefetch(
    context: &mut Context,
    address: Address,
    length: u64,
    location: cudaMemLocation,
    flags: u32,
    stream: Handle,
) -> Result {
    ensure(flags == 0)?;
    context.resolve(stream)?;
    remember(
        context,
        address,
        length,
        (cudaMemRangeAttributeLastPrefetchLocation, 0),
        processor(location)?,
    )
}

pub fn attach(
    context: &mut Context,
    stream: Handle,
    address: Address,
    length: u64,
    flags: u32,
) -> Result {
    ensure(matches!(flags, cudaMemAttachGlobal | cudaMemAttachHost | cudaMemAttachSingle))?;
    ensure(context.resolve(stream)? != cudaStreamLegacy || flags != cudaMemAttachSingle)?;
    let whole = managed(context, address, length)?;
    ensure(length == 0 || length == whole.size)
}

pub fn range_attribute(
    context: &mut Context,
    data: Out<i32>,
    size: usize,
    attribute: u32,
    address: Address,
    length: u64,
) -> Result {
    let allocation = managed(context, address, length)?.address;
    let hints = context.hints.get(&allocation).map_or(&[][..], Vec::as_slice);
    // The latest hint that touches the range decides, if it covers all of it.
    let value = |subject| {
        let touches =
            |hint: &&Hint| hint.range.start < address + length && address < hint.range.end;
        let latest = hints.iter().filter(touches).rfind(|hint| hint.subject == subject)?;
        (latest.range.start <= address && address + length <= latest.range.end)
            .then_some(latest.value)
    };
    ensure(
        size == 4
            || (attribute == cudaMemRangeAttributeAccessedBy && size > 0 && size.is_multiple_of(4)),
    )?;
    let [preferred, prefetched] =
        [cudaMemRangeAttributePreferredLocation, cudaMemRangeAttributeLastPrefetchLocation]
            .map(|location| value((location, 0)).unwrap_or(cudaInvalidDeviceId));
    match attribute {
        cudaMemRangeAttributeReadMostly => data.set(value((attribute, 0)).unwrap_or(0)),
        cudaMemRangeAttributePreferredLocation | cudaMemRangeAttributePreferredLocationId => {
            data.set(preferred)
        }
        cudaMemRangeAttributeLastPrefetchLocation | cudaMemRangeAttributeLastPrefetchLocationId => {
            data.set(prefetched)
        }
        cudaMemRangeAttributePreferredLocationType => data.cast().set(location_type(preferred)),
        cudaMemRangeAttributeLastPrefetchLocationType => data.cast().set(location_type(prefetched)),
        cudaMemRangeAttributeAccessedBy => {
            let advised = [0, cudaCpuDeviceId]
                .into_iter()
                .filter(|&processor| value((attribute, processor)) == Some(1));
            data.set_all(advised.chain(std::iter::repeat(cudaInvalidDeviceId)).take(size / 4))
        }
        _ => Err(Error::InvalidValue),
    }
}

pub fn range_attributes(
    context: &mut Context,
    data: In<Out<i32>>,
    sizes: In<usize>,
    attributes: In<u32>,
    count: usize,
    address: Address,
    length: u64,
) -> Result {
    let mut queries =
        data.slice(count)?.iter().zip(sizes.slice(count)?).zip(attributes.slice(count)?);
    queries.try_for_each(|((&data, &size), &attribute)| {
        range_attribute(context, data, size, attribute, address, length)
    })
}
