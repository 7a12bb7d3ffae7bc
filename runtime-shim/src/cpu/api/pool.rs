//! Stream-ordered allocation.

use cleave_core::{Home, Location, PoolId};
use cleave_vm::memory::{Allocation, Kind};

use super::{device, location};
use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, disown};

pub fn malloc(call: &mut ApiCall, pointer: Out<Address>, size: u64, stream: Handle) -> Result {
    let pool = call.pools.current(Home::DEVICE);
    malloc_from(call, pointer, size, pool, stream)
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
    let location = location::describe(Some(Location::Device));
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

fn home_at(place: cudaMemLocation, allocation_type: u32) -> Result<Home> {
    match (allocation_type, place.r#type) {
        (cudaMemAllocationTypePinned, _) => location::named(place).map(Home::Pinned),
        (cudaMemAllocationTypeManaged, cudaMemLocationTypeInvalid) => Ok(Home::Managed(None)),
        (cudaMemAllocationTypeManaged, _) => location::named(place).map(Some).map(Home::Managed),
        _ => Err(Error::InvalidValue),
    }
}

fn home_of(properties: cudaMemPoolProps) -> Result<Home> {
    let home = home_at(properties.location, properties.allocType)?;
    if properties.handleTypes != 0 {
        ensure(home != Home::Pinned(Location::Host))?;
        return Err(Error::Lacks("sharing a memory pool between processes"));
    }
    Ok(home)
}

pub(super) fn check_allocation_node(given: cudaMemAllocNodeParams) -> Result {
    home_of(given.poolProps)?.check_for_graph()?;
    // SAFETY: the count is its length.
    let grants = unsafe { given.accessDescs.slice(given.accessDescCount) }?;
    grants.iter().try_for_each(|&grant| opens_to_device(Home::DEVICE, grant).map(drop))
}

pub fn create(call: &mut ApiCall, pool: Out<PoolId>, properties: In<cudaMemPoolProps>) -> Result {
    let properties = properties.get()?;
    let (home, most) = (home_of(properties)?, Some(properties.maxSize).filter(|&size| size > 0));
    pool.require()?.set(call.pools.create(home, most))
}

pub fn destroy(call: &mut ApiCall, pool: PoolId) -> Result {
    call.pools.destroy(pool)
}

pub fn device_default(call: &mut ApiCall, pool: Out<PoolId>, device: i32) -> Result {
    device::check(device)?;
    pool.set(call.pools.default_pool(Home::DEVICE))
}

pub fn device_current(call: &mut ApiCall, pool: Out<PoolId>, device: i32) -> Result {
    device::check(device)?;
    pool.set(call.pools.current(Home::DEVICE))
}

pub fn set_device_current(call: &mut ApiCall, device: i32, pool: PoolId) -> Result {
    device::check(device)?;
    call.pools.set_current(Home::DEVICE, pool)
}

pub fn default_at(
    call: &mut ApiCall,
    pool: Out<PoolId>,
    location: In<cudaMemLocation>,
    allocation_type: u32,
) -> Result {
    pool.set(call.pools.default_pool(home_at(location.get()?, allocation_type)?))
}

pub fn current_at(
    call: &mut ApiCall,
    pool: Out<PoolId>,
    location: In<cudaMemLocation>,
    allocation_type: u32,
) -> Result {
    pool.set(call.pools.current(home_at(location.get()?, allocation_type)?))
}

pub fn set_current_at(
    call: &mut ApiCall,
    location: In<cudaMemLocation>,
    allocation_type: u32,
    pool: PoolId,
) -> Result {
    call.pools.set_current(home_at(location.get()?, allocation_type)?, pool)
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

/// The access of a pool's owner cannot be taken away.
fn opens_to_device(home: Home, grant: cudaMemAccessDesc) -> Result<bool> {
    check_location(grant.location)?;
    let is_of_host = home.kind() == Kind::Pinned;
    match grant.flags {
        cudaMemAccessFlagsProtReadWrite => Ok(true),
        cudaMemAccessFlagsProtNone if is_of_host => Ok(false),
        _ => Err(Error::InvalidDevice),
    }
}

pub fn set_access(
    call: &mut ApiCall,
    pool: PoolId,
    grants: In<cudaMemAccessDesc>,
    count: usize,
) -> Result {
    let pool = call.pools.find(pool)?;
    // SAFETY: `count` is its length.
    for &grant in unsafe { grants.slice(count) }? {
        pool.is_open_to_device = opens_to_device(pool.home, grant)?;
    }
    Ok(())
}

pub fn get_access(
    call: &mut ApiCall,
    flags: Out<u32>,
    pool: PoolId,
    location: In<cudaMemLocation>,
) -> Result {
    let pool = call.pools.find(pool)?;
    let is_open = match location::named(location.get()?)? {
        Location::Device => pool.is_open_to_device,
        _ => pool.home != Home::DEVICE,
    };
    flags.set(if is_open { cudaMemAccessFlagsProtReadWrite } else { cudaMemAccessFlagsProtNone })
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
