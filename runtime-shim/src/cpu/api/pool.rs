//! Stream-ordered allocation.

use cleave_core::PoolId;
use cleave_vm::memory::Allocation;

use super::device;
use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, disown};

pub fn malloc(call: &mut ApiCall, pointer: Out<Address>, size: u64, stream: Handle) -> Result {
    malloc_from(call, pointer, size, call.pools.current(), stream)
}

pub fn malloc_from(
    call: &mut ApiCall,
    pointer: Out<Address>,
    size: u64,
    pool: PoolId,
    stream: Handle,
) -> Result {
    pointer.set(0)?;
    let stream = call.resolve(stream)?;
    pointer.set(call.allocate_in_order(size, pool, stream)?)
}

pub fn free(call: &mut ApiCall, address: Address, stream: Handle) -> Result {
    let stream = call.resolve(stream)?;
    disown(Object::Memory(address));
    if address == 0 { Ok(()) } else { call.free_in_order(address, stream) }
}

/// The memory of an allocation node.
pub(super) fn describe(allocation: Allocation) -> cudaMemAllocNodeParams {
    let location = cudaMemLocation { r#type: cudaMemLocationTypeDevice, id: 0 };
    cudaMemAllocNodeParams {
        poolProps: cudaMemPoolProps {
            allocType: cudaMemAllocationTypePinned,
            location,
            ..Default::default()
        },
        bytesize: allocation.size,
        dptr: allocation.address,
        ..Default::default()
    }
}

pub fn check_location(location: cudaMemLocation) -> Result {
    ensure(location.r#type == cudaMemLocationTypeDevice)?;
    device::check(location.id)
}

pub fn check_properties(properties: cudaMemPoolProps) -> Result {
    ensure(properties.allocType == cudaMemAllocationTypePinned)?;
    if properties.handleTypes != 0 {
        return Err(Error::Lacks("sharing a memory pool between processes"));
    }
    check_location(properties.location)
}

pub fn create(call: &mut ApiCall, pool: Out<PoolId>, properties: In<cudaMemPoolProps>) -> Result {
    let properties = properties.get()?;
    check_properties(properties)?;
    pool.require()?.set(call.pools.create(Some(properties.maxSize).filter(|&size| size > 0)))
}

pub fn destroy(call: &mut ApiCall, pool: PoolId) -> Result {
    call.pools.destroy(pool)
}

pub fn device_default(call: &mut ApiCall, pool: Out<PoolId>, device: i32) -> Result {
    device::check(device)?;
    pool.set(call.pools.default_pool())
}

pub fn device_current(call: &mut ApiCall, pool: Out<PoolId>, device: i32) -> Result {
    device::check(device)?;
    pool.set(call.pools.current())
}

pub fn set_device_current(call: &mut ApiCall, device: i32, pool: PoolId) -> Result {
    device::check(device)?;
    call.pools.set_current(pool)
}

fn device_at(location: In<cudaMemLocation>, allocation_type: u32) -> Result<i32> {
    ensure(allocation_type == cudaMemAllocationTypePinned)?;
    check_location(location.get()?).map(|()| 0)
}

pub fn default_at(
    call: &mut ApiCall,
    pool: Out<PoolId>,
    location: In<cudaMemLocation>,
    allocation_type: u32,
) -> Result {
    device_default(call, pool, device_at(location, allocation_type)?)
}

pub fn current_at(
    call: &mut ApiCall,
    pool: Out<PoolId>,
    location: In<cudaMemLocation>,
    allocation_type: u32,
) -> Result {
    device_current(call, pool, device_at(location, allocation_type)?)
}

pub fn set_current_at(
    call: &mut ApiCall,
    location: In<cudaMemLocation>,
    allocation_type: u32,
    pool: PoolId,
) -> Result {
    set_device_current(call, device_at(location, allocation_type)?, pool)
}

pub fn trim(call: &mut ApiCall, pool: PoolId, keep: u64) -> Result {
    call.trim_pool(pool, keep)
}

pub fn get_attribute(call: &mut ApiCall, pool: PoolId, attribute: u32, value: Out<u64>) -> Result {
    let pool = call.pools.find(pool)?;
    match attribute {
        cudaMemPoolReuseFollowEventDependencies..=cudaMemPoolReuseAllowInternalDependencies => {
            // SAFETY: these attributes are an `int`.
            unsafe { value.part(0) }.set(i32::from(!pool.reuse_forbidden[attribute as usize - 1]))
        }
        cudaMemPoolAttrReleaseThreshold => value.set(pool.release_threshold),
        cudaMemPoolAttrReservedMemCurrent => value.set(pool.reserved()),
        cudaMemPoolAttrReservedMemHigh => value.set(pool.most_reserved),
        cudaMemPoolAttrUsedMemCurrent => value.set(pool.used()),
        cudaMemPoolAttrUsedMemHigh => value.set(pool.most_used),
        _ => Err(Error::InvalidValue),
    }
}

pub fn set_attribute(call: &mut ApiCall, pool: PoolId, attribute: u32, value: Out<u64>) -> Result {
    let pool = call.pools.find(pool)?;
    match attribute {
        cudaMemPoolReuseFollowEventDependencies..=cudaMemPoolReuseAllowInternalDependencies => {
            // SAFETY: these attributes are an `int`.
            pool.reuse_forbidden[attribute as usize - 1] =
                unsafe { value.part::<i32>(0) }.get()? == 0;
        }
        cudaMemPoolAttrReleaseThreshold => pool.release_threshold = value.get()?,
        cudaMemPoolAttrReservedMemHigh if value.get()? == 0 => pool.most_reserved = pool.reserved(),
        cudaMemPoolAttrUsedMemHigh if value.get()? == 0 => pool.most_used = pool.used(),
        _ => return Err(Error::InvalidValue),
    }
    Ok(())
}

/// The only device owns every pool, and an owner's access cannot be taken away.
pub fn set_access(
    call: &mut ApiCall,
    pool: PoolId,
    grants: In<cudaMemAccessDesc>,
    count: usize,
) -> Result {
    call.pools.find(pool)?;
    // SAFETY: `count` is its length.
    unsafe { grants.slice(count) }?.iter().try_for_each(|grant| {
        check_location(grant.location)?;
        require(grant.flags == cudaMemAccessFlagsProtReadWrite, Error::InvalidDevice)
    })
}

pub fn get_access(
    call: &mut ApiCall,
    flags: Out<u32>,
    pool: PoolId,
    location: In<cudaMemLocation>,
) -> Result {
    call.pools.find(pool)?;
    check_location(location.get()?)?;
    flags.set(cudaMemAccessFlagsProtReadWrite)
}

pub fn get_graph_memory(
    call: &mut ApiCall,
    device: i32,
    attribute: u32,
    value: Out<u64>,
) -> Result {
    device::check(device)?;
    match attribute {
        cudaGraphMemAttrUsedMemCurrent | cudaGraphMemAttrReservedMemCurrent => {
            value.set(call.graph_memory.lent_bytes())
        }
        cudaGraphMemAttrUsedMemHigh | cudaGraphMemAttrReservedMemHigh => {
            value.set(call.graph_memory.most_lent)
        }
        _ => Err(Error::InvalidValue),
    }
}

pub fn set_graph_memory(call: &mut ApiCall, device: i32, attribute: u32, value: In<u64>) -> Result {
    device::check(device)?;
    ensure(
        matches!(attribute, cudaGraphMemAttrUsedMemHigh | cudaGraphMemAttrReservedMemHigh)
            && value.get()? == 0,
    )?;
    call.graph_memory.most_lent = call.graph_memory.lent_bytes();
    Ok(())
}

/// Graphs keep no memory in reserve.
pub fn trim_graph_memory(_: &mut ApiCall, device: i32) -> Result {
    device::check(device)
}
