//! Virtual memory management.

use std::os::fd::IntoRawFd;

use cleave_core::PhysicalId;
use cleave_vm::memory::{GRANULARITY, Protection};

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::pool::check_location;
use crate::cpu::call::ApiCall;

const PROTECTIONS: [(u32, Protection); 3] = [
    (CU_MEM_ACCESS_FLAGS_PROT_NONE, Protection::None),
    (CU_MEM_ACCESS_FLAGS_PROT_READ, Protection::Read),
    (CU_MEM_ACCESS_FLAGS_PROT_READWRITE, Protection::ReadWrite),
];

fn check_handle_type(handle_type: u32) -> Result {
    let lack = Error::Lacks("sharing memory by another handle than a file descriptor");
    require(handle_type <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, lack)
}

fn check_properties(properties: CUmemAllocationProp) -> Result {
    ensure(properties.r#type == cudaMemAllocationTypePinned)?;
    let is_on_host = properties.location.r#type >= cudaMemLocationTypeHost;
    require(!is_on_host, Error::Lacks("physical memory on the host"))?;
    check_location(properties.location).and(check_handle_type(properties.requestedHandleTypes))
}

pub fn granularity(
    _: &mut ApiCall,
    size: Out<u64>,
    properties: In<CUmemAllocationProp>,
    option: u32,
) -> Result {
    ensure(option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED).and(properties.get())?;
    size.set(GRANULARITY)
}

/// The address that the program would like is only a hint.
pub fn reserve(
    call: &mut ApiCall,
    address: Out<Address>,
    size: u64,
    alignment: u64,
    _: Address,
    flags: u64,
) -> Result {
    ensure(flags == 0)?;
    address.require()?.set(call.reserve_addresses(size, alignment)?)
}

pub fn free(call: &mut ApiCall, address: Address, size: u64) -> Result {
    call.release_addresses(address, size)
}

pub fn create(
    call: &mut ApiCall,
    handle: Out<PhysicalId>,
    size: u64,
    properties: In<CUmemAllocationProp>,
    flags: u64,
) -> Result {
    let properties = properties.get()?;
    ensure(flags == 0).and(check_properties(properties))?;
    handle.require()?.set(call.create_physical(size, properties.requestedHandleTypes != 0)?)
}

pub fn release(call: &mut ApiCall, handle: PhysicalId) -> Result {
    call.release_physical(handle)
}

pub fn retain(call: &mut ApiCall, handle: Out<PhysicalId>, address: Address) -> Result {
    handle.require()?.set(call.retain_physical(address)?)
}

pub fn properties(
    call: &mut ApiCall,
    result: Out<CUmemAllocationProp>,
    handle: PhysicalId,
) -> Result {
    result.set(CUmemAllocationProp {
        r#type: cudaMemAllocationTypePinned,
        requestedHandleTypes: call.physical(handle)?.is_shareable.into(),
        location: cudaMemLocation { r#type: cudaMemLocationTypeDevice, id: 0 },
        ..Default::default()
    })
}

pub fn map(
    call: &mut ApiCall,
    address: Address,
    size: u64,
    offset: u64,
    handle: PhysicalId,
    flags: u64,
) -> Result {
    ensure(flags == 0)?;
    call.map(address, size, offset, handle)
}

pub fn unmap(call: &mut ApiCall, address: Address, size: u64) -> Result {
    call.unmap(address, size)
}

pub fn set_access(
    call: &mut ApiCall,
    address: Address,
    size: u64,
    grants: In<cudaMemAccessDesc>,
    count: usize,
) -> Result {
    ensure(count > 0)?;
    // SAFETY: `count` is its length.
    unsafe { grants.slice(count) }?.iter().try_for_each(|grant| {
        check_location(grant.location)?;
        let found = PROTECTIONS.iter().find(|(flags, _)| *flags == grant.flags);
        call.protect(address, size, found.ok_or(Error::InvalidValue)?.1)
    })
}

pub fn get_access(
    call: &mut ApiCall,
    flags: Out<u64>,
    location: In<cudaMemLocation>,
    address: Address,
) -> Result {
    check_location(location.get()?)?;
    flags.set(PROTECTIONS[call.mapping(address)?.protection as usize].0.into())
}

pub fn export(
    call: &mut ApiCall,
    descriptor: Out<i32>,
    handle: PhysicalId,
    handle_type: u32,
    flags: u64,
) -> Result {
    let physical = call.physical(handle)?;
    check_handle_type(handle_type)?;
    ensure(flags == 0 && handle_type != 0 && physical.is_shareable).and(descriptor.require())?;
    descriptor.set(physical.memory.0.try_clone().or(Err(Error::OperatingSystem))?.into_raw_fd())
}

pub fn import(
    call: &mut ApiCall,
    handle: Out<PhysicalId>,
    descriptor: i32,
    handle_type: u32,
) -> Result {
    ensure(handle_type != 0).and(check_handle_type(handle_type))?;
    handle.require()?.set(call.import_physical(descriptor)?)
}
