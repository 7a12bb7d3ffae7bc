//! Device, pinned, registered and managed allocations, and symbols.

use cleave_vm::Variable;
use cleave_vm::memory::{ALIGNMENT, Allocation, Kind};

use crate::abi::*;
use crate::cpu::{Context, ensure, refuse, require};

impl Context {
    /// Allocating nothing gives a null pointer.
    pub fn allocate(&mut self, size: u64, kind: Kind) -> Result<Address> {
        if size == 0 {
            return Ok(0);
        }
        let memory = self.memory();
        let retry = || {
            // Memory that `cudaFreeAsync` is about to give back may be enough.
            let frees = self.pools.pending_frees();
            self.wait(&frees).ok()?;
            memory.allocate(size, kind)
        };
        memory.allocate(size, kind).or_else(retry).ok_or(Error::MemoryAllocation)
    }

    pub fn variable(&mut self, symbol: Address) -> Result<Variable> {
        let memory = self.memory();
        self.modules.variable(symbol, memory)
    }

    /// Work in flight may still use the memory, so freeing waits for the device, as on a GPU.
    pub fn free_when_idle(&mut self, address: Address, kinds: &[Kind]) -> Result {
        self.forbid_during_capture()?;
        self.synchronize()?;
        self.memory().free(address, kinds).ok_or_else(|| self.refuse_free(address))?;
        self.host_flags.remove(&address);
        self.hints.remove(&address);
        Ok(())
    }

    /// What the program may know of the memory at `address`.
    pub fn allocation(&self, address: Address) -> Option<Allocation> {
        self.memory().find(address).map(|found| match found.kind {
            Kind::Variable if self.modules.managed_at(found.address).is_some() => {
                Allocation { kind: Kind::Managed, ..found }
            }
            _ => found,
        })
    }
}

fn allocate(
    context: &mut Context,
    pointer: Out<Address>,
    size: u64,
    kind: Kind,
) -> Result<Address> {
    pointer.set(0)?;
    context.forbid_during_capture()?;
    let address = context.allocate(size, kind)?;
    pointer.set(address).map(|()| address)
}

pub fn malloc(context: &mut Context, pointer: Out<Address>, size: u64) -> Result {
    allocate(context, pointer, size, Kind::Device).map(drop)
}

pub fn malloc_managed(
    context: &mut Context,
    pointer: Out<Address>,
    size: u64,
    flags: u32,
) -> Result {
    ensure(matches!(flags, cudaMemAttachGlobal | cudaMemAttachHost))?;
    allocate(context, pointer, size, Kind::Managed).map(drop)
}

/// The pitch and the size of rows that each start aligned.
fn pitched(width: u64, rows: Option<u64>) -> Result<(u64, u64)> {
    let pitch = width.checked_next_multiple_of(ALIGNMENT);
    pitch.and_then(|pitch| Some((pitch, pitch.checked_mul(rows?)?))).ok_or(Error::MemoryAllocation)
}

pub fn malloc_pitch(
    context: &mut Context,
    pointer: Out<Address>,
    pitch: Out<u64>,
    width: u64,
    height: u64,
) -> Result {
    let (row, size) = pitched(width, Some(height))?;
    pitch.set(row)?;
    malloc(context, pointer, size)
}

pub fn malloc_3d(
    context: &mut Context,
    pointer: Out<cudaPitchedPtr>,
    extent: cudaExtent,
) -> Result {
    let (pitch, size) = pitched(extent.width, extent.height.checked_mul(extent.depth))?;
    let address = allocate(context, pointer.cast(), size, Kind::Device)?;
    pointer.set(cudaPitchedPtr { ptr: address, pitch, xsize: extent.width, ysize: extent.height })
}

pub fn free(context: &mut Context, address: Address) -> Result {
    if address == 0 {
        return Ok(());
    }
    if context.pools.owns(address) || context.graphs.lent.contains_key(&address) {
        context.forbid_during_capture()?;
        context.synchronize()?;
        return super::pool::free_now(context, address);
    }
    context.free_when_idle(address, &[Kind::Device, Kind::Managed])
}

pub fn malloc_host(context: &mut Context, pointer: Out<Address>, size: u64) -> Result {
    host_alloc(context, pointer, size, 0)
}

pub fn host_alloc(context: &mut Context, pointer: Out<Address>, size: u64, flags: u32) -> Result {
    ensure(
        flags & !(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined) == 0,
    )?;
    let address = allocate(context, pointer, size, Kind::Pinned)?;
    context.host_flags.insert(address, flags);
    Ok(())
}

pub fn free_host(context: &mut Context, address: Address) -> Result {
    if address == 0 { Ok(()) } else { context.free_when_idle(address, &[Kind::Pinned]) }
}

pub fn host_register(context: &mut Context, address: Address, size: u64, flags: u32) -> Result {
    ensure(address != 0 && size != 0 && flags < 2 * cudaHostRegisterReadOnly)?;
    if flags & (cudaHostRegisterIoMemory | cudaHostRegisterReadOnly) != 0 {
        return Err(refuse("registering read-only or I/O memory"));
    }
    ensure(!context.memory().arena().contains(address, 1) && is_mapped(address, size))?;
    let memory = context.memory();
    // SAFETY: the range is mapped, and the API's contract keeps it so until it is unregistered.
    let is_new = unsafe { memory.register(address, size) };
    require(is_new, Error::HostMemoryAlreadyRegistered)?;
    context.host_flags.insert(address, flags);
    Ok(())
}

fn is_mapped(address: Address, size: u64) -> bool {
    const PAGE: u64 = 4096;
    let (start, length) = (address - address % PAGE, size.saturating_add(address % PAGE));
    // SAFETY: with `MS_ASYNC` this does nothing but fail on a range with a hole.
    address.checked_add(size).is_some()
        && unsafe { libc::msync(start as *mut _, length as usize, libc::MS_ASYNC) } == 0
}

pub fn host_unregister(context: &mut Context, address: Address) -> Result {
    ensure(address != 0)?;
    let is_registered =
        context.allocation(address).is_some_and(|found| found.kind == Kind::Registered);
    require(is_registered, Error::HostMemoryNotRegistered)?;
    context.free_when_idle(address, &[Kind::Registered])
}

fn host_allocation(context: &Context, address: Address) -> Result<Allocation> {
    let found = context
        .allocation(address)
        .filter(|found| matches!(found.kind, Kind::Pinned | Kind::Registered));
    found.ok_or(Error::InvalidValue)
}

pub fn host_device_pointer(
    context: &mut Context,
    device: Out<Address>,
    host: Address,
    flags: u32,
) -> Result {
    ensure(flags == 0)?;
    host_allocation(context, host)?;
    device.set(host)
}

pub fn host_flags(context: &mut Context, flags: Out<u32>, host: Address) -> Result {
    flags.set(context.host_flags[&host_allocation(context, host)?.address] | cudaHostAllocMapped)
}

pub fn info(context: &mut Context, free: Out<u64>, total: Out<u64>) -> Result {
    free.set_optional(context.memory().available());
    total.set_optional(context.memory().capacity());
    Ok(())
}

pub fn pointer_attributes(
    context: &mut Context,
    attributes: Out<cudaPointerAttributes>,
    address: Address,
) -> Result {
    let (memory_type, device, on_device, on_host) =
        match context.allocation(address).map(|found| found.kind) {
            None => (cudaMemoryTypeUnregistered, cudaInvalidDeviceId, 0, address),
            Some(Kind::Pinned | Kind::Registered) => (cudaMemoryTypeHost, 0, address, address),
            Some(Kind::Managed) => (cudaMemoryTypeManaged, 0, address, address),
            Some(_) => (cudaMemoryTypeDevice, 0, address, 0),
        };
    attributes.set(cudaPointerAttributes {
        r#type: memory_type,
        device,
        devicePointer: on_device,
        hostPointer: on_host,
        ..Default::default()
    })
}

pub fn symbol_address(context: &mut Context, address: Out<Address>, symbol: Address) -> Result {
    address.set(context.variable(symbol)?.address)
}

pub fn symbol_size(context: &mut Context, size: Out<u64>, symbol: Address) -> Result {
    size.set(context.variable(symbol)?.size)
}
