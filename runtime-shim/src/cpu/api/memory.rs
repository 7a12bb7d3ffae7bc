//! Device, pinned, registered, managed and shared allocations, and symbols.

use cleave_vm::memory::{ALIGNMENT, Allocation, Kind, SharedHandle};

use crate::abi::*;
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, adopt, disown};
use crate::cpu::host_faults;
use crate::cpu::registry::registry;

fn allocate(call: &mut ApiCall, pointer: Out<Address>, size: u64, kind: Kind) -> Result<Address> {
    pointer.set(0)?;
    let address = call.allocate(size, kind)?;
    adopt(if kind == Kind::Pinned { Object::Pinned(address) } else { Object::Memory(address) });
    if kind == Kind::Device {
        host_faults::note_allocation(address);
    }
    pointer.set(address).map(|()| address)
}

pub fn malloc(call: &mut ApiCall, pointer: Out<Address>, size: u64) -> Result {
    allocate(call, pointer, size, Kind::Device).map(drop)
}

pub fn malloc_managed(call: &mut ApiCall, pointer: Out<Address>, size: u64, flags: u32) -> Result {
    ensure(matches!(flags, cudaMemAttachGlobal | cudaMemAttachHost))?;
    allocate(call, pointer, size, Kind::Managed).map(drop)
}

/// The pitch and the size of rows that each start aligned.
fn pitched(width: u64, rows: Option<u64>) -> Result<(u64, u64)> {
    let pitch = width.checked_next_multiple_of(ALIGNMENT);
    pitch.and_then(|pitch| Some((pitch, pitch.checked_mul(rows?)?))).ok_or(Error::MemoryAllocation)
}

pub fn malloc_pitch(
    call: &mut ApiCall,
    pointer: Out<Address>,
    pitch: Out<u64>,
    width: u64,
    height: u64,
) -> Result {
    let (row, size) = pitched(width, Some(height))?;
    pitch.set(row)?;
    malloc(call, pointer, size)
}

pub fn malloc_3d(call: &mut ApiCall, pointer: Out<cudaPitchedPtr>, extent: cudaExtent) -> Result {
    let (pitch, size) = pitched(extent.width, extent.height.checked_mul(extent.depth))?;
    pointer.set(cudaPitchedPtr::default())?;
    let address = call.allocate(size, Kind::Device)?;
    adopt(Object::Memory(address));
    pointer.set(cudaPitchedPtr { ptr: address, pitch, xsize: extent.width, ysize: extent.height })
}

pub fn free(call: &mut ApiCall, address: Address) -> Result {
    host_faults::note_free(address);
    if address == 0 { Ok(()) } else { call.free(address).map(|()| disown(Object::Memory(address))) }
}

pub fn malloc_host(call: &mut ApiCall, pointer: Out<Address>, size: u64) -> Result {
    host_alloc(call, pointer, size, 0)
}

pub fn host_alloc(call: &mut ApiCall, pointer: Out<Address>, size: u64, flags: u32) -> Result {
    ensure(
        flags & !(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined) == 0,
    )?;
    let address = allocate(call, pointer, size, Kind::Pinned)?;
    books().host_flags.insert(address, flags);
    Ok(())
}

pub fn free_host(call: &mut ApiCall, address: Address) -> Result {
    if address != 0 {
        call.free_pinned(address)?;
        disown(Object::Pinned(address));
        books().host_flags.remove(&address);
    }
    Ok(())
}

pub fn host_register(call: &mut ApiCall, address: Address, size: u64, flags: u32) -> Result {
    ensure(address != 0 && size != 0 && flags < 2 * cudaHostRegisterReadOnly)?;
    if flags & (cudaHostRegisterIoMemory | cudaHostRegisterReadOnly) != 0 {
        return Err(Error::Lacks("registering read-only or I/O memory"));
    }
    // SAFETY: the API's contract keeps the range mapped until it is unregistered.
    unsafe { call.register(address, size) }?;
    books().host_flags.insert(address, flags);
    Ok(())
}

pub fn host_unregister(call: &mut ApiCall, address: Address) -> Result {
    ensure(address != 0)?;
    call.unregister(address)?;
    books().host_flags.remove(&address);
    Ok(())
}

fn host_allocation(call: &ApiCall, address: Address) -> Result<Allocation> {
    let found = call
        .allocation(address)
        .filter(|found| matches!(found.kind, Kind::Pinned | Kind::Registered));
    found.ok_or(Error::InvalidValue)
}

pub fn host_device_pointer(
    call: &mut ApiCall,
    device: Out<Address>,
    host: Address,
    flags: u32,
) -> Result {
    ensure(flags == 0)?;
    host_allocation(call, host)?;
    device.set(host)
}

pub fn host_flags(call: &mut ApiCall, flags: Out<u32>, host: Address) -> Result {
    let given = books().host_flags.get(&host_allocation(call, host)?.address).copied();
    flags.set(given.unwrap_or(0) | cudaHostAllocMapped)
}

pub fn info(call: &mut ApiCall, free: Out<u64>, total: Out<u64>) -> Result {
    free.set_optional(call.memory().available());
    total.set_optional(call.memory().capacity());
    Ok(())
}

pub fn pointer_attributes(
    call: &mut ApiCall,
    attributes: Out<cudaPointerAttributes>,
    address: Address,
) -> Result {
    let (memory_type, device, on_device, on_host) =
        match call.allocation(address).map(|found| found.kind) {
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

pub fn symbol_address(call: &mut ApiCall, address: Out<Address>, symbol: Address) -> Result {
    address.set(registry().variable(call, symbol)?.address)
}

pub fn symbol_size(call: &mut ApiCall, size: Out<u64>, symbol: Address) -> Result {
    size.set(registry().variable(call, symbol)?.size)
}

pub fn share(call: &mut ApiCall, handle: Out<cudaIpcMemHandle_t>, address: Address) -> Result {
    handle.require()?.set(cudaIpcMemHandle_t { reserved: call.export(address)?.to_bytes() })
}

pub fn open_shared(
    call: &mut ApiCall,
    pointer: Out<Address>,
    handle: cudaIpcMemHandle_t,
    flags: u32,
) -> Result {
    ensure(flags <= cudaIpcMemLazyEnablePeerAccess)?;
    pointer.require()?.set(call.import(SharedHandle::from_bytes(handle.reserved))?)
}

pub fn close_shared(call: &mut ApiCall, address: Address) -> Result {
    call.close_import(address)
}
