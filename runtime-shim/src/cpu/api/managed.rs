//! Advice about managed memory.

use cleave_core::{Advice, Location, StreamId};

use super::location::{describe, named_or_current, ordinal};
use crate::abi::*;
use crate::cpu::call::ApiCall;

pub fn advise(
    call: &mut ApiCall,
    address: Address,
    length: u64,
    advice: u32,
    location: cudaMemLocation,
) -> Result {
    let (yes, location) = (Some(Location::Device), named_or_current(location));
    let processor = location.and_then(|it| ensure(!matches!(it, Location::Node(_))).map(|()| it));
    let (advice, value) = match advice {
        cudaMemAdviseSetReadMostly => (Advice::ReadMostly, yes),
        cudaMemAdviseUnsetReadMostly => (Advice::ReadMostly, None),
        cudaMemAdviseSetPreferredLocation => (Advice::PreferredLocation, Some(location?)),
        cudaMemAdviseUnsetPreferredLocation => (Advice::PreferredLocation, None),
        cudaMemAdviseSetAccessedBy => (Advice::AccessedBy(processor?), yes),
        cudaMemAdviseUnsetAccessedBy => (Advice::AccessedBy(processor?), None),
        _ => return Err(Error::InvalidValue),
    };
    call.advise(address, length, advice, value)
}

pub fn prefetch(
    call: &mut ApiCall,
    address: Address,
    length: u64,
    location: cudaMemLocation,
    flags: u32,
    stream: Handle,
) -> Result {
    ensure(flags == 0)?;
    call.resolve(stream)?;
    call.advise(address, length, Advice::LastPrefetch, Some(named_or_current(location)?))
}

pub fn attach(
    call: &mut ApiCall,
    stream: Handle,
    address: Address,
    length: u64,
    flags: u32,
) -> Result {
    ensure(matches!(flags, cudaMemAttachGlobal | cudaMemAttachHost | cudaMemAttachSingle))?;
    ensure(call.resolve(stream)? != StreamId::LEGACY || flags != cudaMemAttachSingle)?;
    let whole = call.managed(address, length)?;
    ensure(length == 0 || length == whole.size)
}

pub fn range_attribute(
    call: &mut ApiCall,
    data: Out<i32>,
    size: usize,
    attribute: u32,
    address: Address,
    length: u64,
) -> Result {
    let value = |advice| call.advice(address, length, advice);
    let (preferred, prefetched) = (value(Advice::PreferredLocation)?, value(Advice::LastPrefetch)?);
    if attribute == cudaMemRangeAttributeAccessedBy {
        ensure(size > 0 && size.is_multiple_of(4))?;
        let advised = [Location::Device, Location::Host]
            .into_iter()
            .filter(|&location| matches!(value(Advice::AccessedBy(location)), Ok(Some(_))));
        let ids = advised.map(Some).chain(std::iter::repeat(None)).map(ordinal);
        // SAFETY: it has room for `size` bytes.
        return unsafe { data.set_all(ids.take(size / 4)) };
    }
    ensure(size == 4)?;
    data.set(match attribute {
        cudaMemRangeAttributeReadMostly => value(Advice::ReadMostly)?.is_some().into(),
        cudaMemRangeAttributePreferredLocation => ordinal(preferred),
        cudaMemRangeAttributePreferredLocationId => describe(preferred).id,
        cudaMemRangeAttributePreferredLocationType => describe(preferred).r#type as i32,
        cudaMemRangeAttributeLastPrefetchLocation => ordinal(prefetched),
        cudaMemRangeAttributeLastPrefetchLocationId => describe(prefetched).id,
        cudaMemRangeAttributeLastPrefetchLocationType => describe(prefetched).r#type as i32,
        _ => return Err(Error::InvalidValue),
    })
}

pub fn range_attributes(
    call: &mut ApiCall,
    data: In<Out<i32>>,
    sizes: In<usize>,
    attributes: In<u32>,
    count: usize,
    address: Address,
    length: u64,
) -> Result {
    // SAFETY: `count` is the length of all three.
    let (data, sizes, attributes) =
        unsafe { (data.slice(count)?, sizes.slice(count)?, attributes.slice(count)?) };
    (0..count).try_for_each(|at| {
        range_attribute(call, data[at], sizes[at], attributes[at], address, length)
    })
}
