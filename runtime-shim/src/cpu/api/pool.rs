//! Stream-ordered allocation. Pools all draw on the one arena, and differ only in their accounts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cleave_vm::memory::Kind;
use cleave_vm::schedule::{Task, Work};

use super::device;
use crate::abi::*;
use crate::cpu::handles::{Object, Table};
use crate::cpu::operation::{Lease, Operation};
use crate::cpu::{Context, ensure, refuse, require};

pub struct Pools {
    pools: Table<Pool>,
    default: Handle,
    current: Handle,
    /// The pool and the size of each allocation.
    allocations: BTreeMap<Address, (Handle, u64)>,
    pending: Vec<PendingFree>,
}

#[derive(Default)]
struct Pool {
    /// Zero for no limit.
    max_size: u64,
    used: u64,
    most_used: u64,
    reserved: u64,
    most_reserved: u64,
    release_threshold: u64,
    /// The three `cudaMemPoolReuse…` attributes, inverted so that all are on by default.
    reuse_forbidden: [bool; 3],
}

impl Object for Pool {
    const INVALID: Error = Error::InvalidValue;
}

/// A free whose turn has not come. A later allocation in the same stream may take the memory over,
/// so that a host that runs ahead of the device does not hold memory for every iteration.
struct PendingFree {
    stream: Handle,
    address: Address,
    size: u64,
    task: Task,
    /// Set by whichever comes first, the free or the reuse.
    settled: Arc<AtomicBool>,
}

impl Default for Pools {
    fn default() -> Self {
        let mut pools = Table::default();
        let default = pools.add(Pool::default());
        Self { pools, default, current: default, allocations: BTreeMap::new(), pending: Vec::new() }
    }
}

impl Pools {
    pub fn owns(&self, address: Address) -> bool {
        self.allocations.contains_key(&address)
    }

    pub fn pending_frees(&self) -> Vec<Task> {
        self.pending.iter().map(|free| free.task.clone()).collect()
    }

    fn reuse(&mut self, stream: Handle, size: u64) -> Option<Address> {
        let fits = |free: &PendingFree| free.stream == stream && free.size == size;
        let taken = self
            .pending
            .iter()
            .rposition(|free| fits(free) && !free.settled.swap(true, Ordering::AcqRel))?;
        Some(self.pending.swap_remove(taken).address)
    }

    /// Takes an allocation off the books, and returns its size.
    fn forget(&mut self, address: Address) -> Result<u64> {
        let (pool, size) = self.allocations.remove(&address).ok_or(Error::InvalidValue)?;
        if let Some(pool) = self.pools.get_mut(&pool) {
            pool.used -= size;
            pool.trim(pool.release_threshold);
        }
        Ok(size)
    }
}

impl Pool {
    fn trim(&mut self, keep: u64) {
        self.reserved = self.reserved.min(keep).max(self.used);
    }
}

pub fn malloc(context: &mut Context, pointer: Out<Address>, size: u64, stream: Handle) -> Result {
    malloc_from(context, pointer, size, context.pools.current, stream)
}

pub fn malloc_from(
    context: &mut Context,
    pointer: Out<Address>,
    size: u64,
    pool: Handle,
    stream: Handle,
) -> Result {
    pointer.set(0)?;
    let stream = context.resolve(stream)?;
    let Pool { used, max_size, .. } = *context.pools.pools.find(pool)?;
    if size == 0 {
        return Ok(());
    }
    if context.is_capturing(stream)? {
        let lease = lease(context, size)?;
        pointer.set(lease.address)?;
        return context.enqueue(stream, Operation::Allocate(lease));
    }
    require(max_size == 0 || size <= max_size - used, Error::MemoryAllocation)?;
    // The checker needs each allocation to have an address of its own.
    let may_reuse = context.memory().checker().is_none();
    let reused = may_reuse.then(|| context.pools.reuse(stream, size)).flatten();
    let address = reused.map_or_else(|| context.allocate(size, Kind::Pooled), Ok)?;
    context.pools.allocations.insert(address, (pool, size));
    let pool = context.pools.pools.find_mut(pool)?;
    pool.used += size;
    pool.reserved = pool.reserved.max(pool.used);
    pool.most_used = pool.most_used.max(pool.used);
    pool.most_reserved = pool.most_reserved.max(pool.reserved);
    pointer.set(address)
}

pub fn lease(context: &mut Context, size: u64) -> Result<Arc<Lease>> {
    ensure(size > 0)?;
    Ok(Arc::new(Lease {
        runtime: context.runtime,
        address: context.allocate(size, Kind::Pooled)?,
        size,
    }))
}

/// A graph may free only what an allocation node made.
pub fn free_operation(context: &Context, address: Address) -> Result<Operation> {
    let is_leased = context
        .memory()
        .find(address)
        .is_some_and(|found| found.address == address && found.kind == Kind::Pooled);
    ensure(is_leased && !context.pools.owns(address))?;
    Ok(Operation::Free(address))
}

pub fn free(context: &mut Context, address: Address, stream: Handle) -> Result {
    let (stream, memory) = (context.resolve(stream)?, context.memory());
    if address == 0 {
        return Ok(());
    }
    if context.is_capturing(stream)? || context.graphs.lent.contains_key(&address) {
        return context.enqueue(stream, free_operation(context, address)?);
    }
    let size = match memory.find(address) {
        Some(found) if found.address == address && found.kind == Kind::Device => None,
        _ => Some(context.pools.forget(address).map_err(|_| context.refuse_free(address))?),
    };
    let settled = Arc::new(AtomicBool::new(false));
    let rival = settled.clone();
    let work = Work::Call(Box::new(move |_| {
        if !rival.swap(true, Ordering::AcqRel) {
            memory.free(address, &[Kind::Pooled, Kind::Device]);
        }
    }));
    let task = context.enqueue_work(stream, work)?;
    context.pools.pending.retain(|free| !free.task.is_finished());
    context.pools.pending.extend(size.map(|size| PendingFree {
        stream,
        address,
        size,
        task,
        settled,
    }));
    Ok(())
}

/// `cudaFree` of stream-ordered memory, once the device is idle.
pub fn free_now(context: &mut Context, address: Address) -> Result {
    if context.graphs.lent.remove(&address).is_none() {
        context.pools.forget(address)?;
        context.memory().free(address, &[Kind::Pooled]);
    }
    Ok(())
}

fn check_location(location: cudaMemLocation) -> Result {
    ensure(location.r#type == cudaMemLocationTypeDevice)?;
    device::check(location.id)
}

pub fn check_properties(properties: cudaMemPoolProps) -> Result {
    ensure(properties.allocType == cudaMemAllocationTypePinned)?;
    if properties.handleTypes != 0 {
        return Err(refuse("sharing a memory pool between processes"));
    }
    check_location(properties.location)
}

pub fn create(
    context: &mut Context,
    pool: Out<Handle>,
    properties: In<cudaMemPoolProps>,
) -> Result {
    let properties = properties.get()?;
    check_properties(properties)?;
    pool.require()?
        .set(context.pools.pools.add(Pool { max_size: properties.maxSize, ..Pool::default() }))
}

pub fn destroy(context: &mut Context, pool: Handle) -> Result {
    let pools = &mut context.pools;
    ensure(pool != pools.default)?;
    if pool == pools.current {
        pools.current = pools.default;
    }
    pools.pools.take(pool).map(drop)
}

pub fn device_default(context: &mut Context, pool: Out<Handle>, device: i32) -> Result {
    device::check(device)?;
    pool.set(context.pools.default)
}

pub fn device_current(context: &mut Context, pool: Out<Handle>, device: i32) -> Result {
    device::check(device)?;
    pool.set(context.pools.current)
}

pub fn set_device_current(context: &mut Context, device: i32, pool: Handle) -> Result {
    device::check(device)?;
    context.pools.pools.find(pool)?;
    context.pools.current = pool;
    Ok(())
}

fn device_at(location: In<cudaMemLocation>, allocation_type: u32) -> Result<i32> {
    ensure(allocation_type == cudaMemAllocationTypePinned)?;
    check_location(location.get()?).map(|()| 0)
}

pub fn default_at(
    context: &mut Context,
    pool: Out<Handle>,
    location: In<cudaMemLocation>,
    allocation_type: u32,
) -> Result {
    device_default(context, pool, device_at(location, allocation_type)?)
}

pub fn current_at(
    context: &mut Context,
    pool: Out<Handle>,
    location: In<cudaMemLocation>,
    allocation_type: u32,
) -> Result {
    device_current(context, pool, device_at(location, allocation_type)?)
}

pub fn set_current_at(
    context: &mut Context,
    location: In<cudaMemLocation>,
    allocation_type: u32,
    pool: Handle,
) -> Result {
    set_device_current(context, device_at(location, allocation_type)?, pool)
}

pub fn trim(context: &mut Context, pool: Handle, keep: u64) -> Result {
    context.pools.pools.find_mut(pool).map(|pool| pool.trim(keep))
}

pub fn get_attribute(
    context: &mut Context,
    pool: Handle,
    attribute: u32,
    value: Out<u64>,
) -> Result {
    let pool = context.pools.pools.find(pool)?;
    match attribute {
        cudaMemPoolReuseFollowEventDependencies..=cudaMemPoolReuseAllowInternalDependencies => {
            value.cast().set(i32::from(!pool.reuse_forbidden[attribute as usize - 1]))
        }
        cudaMemPoolAttrReleaseThreshold => value.set(pool.release_threshold),
        cudaMemPoolAttrReservedMemCurrent => value.set(pool.reserved),
        cudaMemPoolAttrReservedMemHigh => value.set(pool.most_reserved),
        cudaMemPoolAttrUsedMemCurrent => value.set(pool.used),
        cudaMemPoolAttrUsedMemHigh => value.set(pool.most_used),
        _ => Err(Error::InvalidValue),
    }
}

pub fn set_attribute(
    context: &mut Context,
    pool: Handle,
    attribute: u32,
    value: In<u64>,
) -> Result {
    let pool = context.pools.pools.find_mut(pool)?;
    match attribute {
        cudaMemPoolReuseFollowEventDependencies..=cudaMemPoolReuseAllowInternalDependencies => {
            pool.reuse_forbidden[attribute as usize - 1] = value.cast::<i32>().get()? == 0;
        }
        cudaMemPoolAttrReleaseThreshold => pool.release_threshold = value.get()?,
        cudaMemPoolAttrReservedMemHigh if value.get()? == 0 => pool.most_reserved = pool.reserved,
        cudaMemPoolAttrUsedMemHigh if value.get()? == 0 => pool.most_used = pool.used,
        _ => return Err(Error::InvalidValue),
    }
    Ok(())
}

/// The only device owns every pool, and an owner's access cannot be taken away.
pub fn set_access(
    context: &mut Context,
    pool: Handle,
    grants: In<cudaMemAccessDesc>,
    count: usize,
) -> Result {
    context.pools.pools.find(pool)?;
    grants.slice(count)?.iter().try_for_each(|grant| {
        check_location(grant.location)?;
        require(grant.flags == cudaMemAccessFlagsProtReadWrite, Error::InvalidDevice)
    })
}

pub fn get_access(
    context: &mut Context,
    flags: Out<u32>,
    pool: Handle,
    location: In<cudaMemLocation>,
) -> Result {
    context.pools.pools.find(pool)?;
    check_location(location.get()?)?;
    flags.set(cudaMemAccessFlagsProtReadWrite)
}

pub fn get_graph_memory(
    context: &mut Context,
    device: i32,
    attribute: u32,
    value: Out<u64>,
) -> Result {
    device::check(device)?;
    match attribute {
        cudaGraphMemAttrUsedMemCurrent | cudaGraphMemAttrReservedMemCurrent => {
            value.set(context.graphs.lent_bytes())
        }
        cudaGraphMemAttrUsedMemHigh | cudaGraphMemAttrReservedMemHigh => {
            value.set(context.graphs.most_lent)
        }
        _ => Err(Error::InvalidValue),
    }
}

pub fn set_graph_memory(
    context: &mut Context,
    device: i32,
    attribute: u32,
    value: In<u64>,
) -> Result {
    device::check(device)?;
    ensure(
        matches!(attribute, cudaGraphMemAttrUsedMemHigh | cudaGraphMemAttrReservedMemHigh)
            && value.get()? == 0,
    )?;
    context.graphs.most_lent = context.graphs.lent_bytes();
    Ok(())
}

/// Graphs keep no memory in reserve.
pub fn trim_graph_memory(_: &mut Context, device: i32) -> Result {
    device::check(device)
}
