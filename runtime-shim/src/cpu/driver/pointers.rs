//! Allocating, and what is known of a pointer.

use cleave_vm::memory::Kind;

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::memory;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, contexts};

/// Unlike the runtime, the driver refuses to allocate nothing.
pub fn allocate(call: &mut ApiCall, pointer: Out<Address>, size: u64) -> Result {
    ensure(size > 0).and_then(|()| memory::malloc(call, pointer, size))
}

pub fn allocate_managed(
    call: &mut ApiCall,
    pointer: Out<Address>,
    size: u64,
    flags: u32,
) -> Result {
    ensure(size > 0).and_then(|()| memory::malloc_managed(call, pointer, size, flags))
}

pub fn allocate_pitched(
    call: &mut ApiCall,
    pointer: Out<Address>,
    pitch: Out<u64>,
    width: u64,
    height: u64,
    element_size: u32,
) -> Result {
    ensure(matches!(element_size, 4 | 8 | 16) && width > 0 && height > 0)?;
    memory::malloc_pitch(call, pointer, pitch, width, height)
}

pub fn range(call: &mut ApiCall, start: Out<Address>, size: Out<u64>, address: Address) -> Result {
    let found = call.allocation(address).ok_or(Error::SymbolNotFound)?;
    start.set_optional(found.address);
    size.set_optional(found.size);
    Ok(())
}

pub fn attribute(call: &mut ApiCall, value: Out<u64>, attribute: u32, address: Address) -> Result {
    let kind = call.allocation(address).ok_or(Error::InvalidValue)?.kind;
    ensure(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || kind.is_host_visible())?;
    answer(call, value, attribute, address)
}

pub fn attributes(
    call: &mut ApiCall,
    count: u32,
    attributes: In<u32>,
    values: In<Out<u64>>,
    address: Address,
) -> Result {
    // SAFETY: `count` is the length of both.
    let pairs =
        unsafe { attributes.slice(count as usize)?.iter().zip(values.slice(count as usize)?) };
    pairs.into_iter().try_for_each(|(&attribute, &value)| answer(call, value, attribute, address))
}

/// A pointer that the device does not know gets null values.
fn answer(call: &ApiCall, value: Out<u64>, attribute: u32, address: Address) -> Result {
    let found = call.allocation(address);
    let is = |kinds: &[Kind]| found.is_some_and(|found| kinds.contains(&found.kind));
    // SAFETY: the attributes that are given this way are an `int`.
    let narrow = |number: i32| unsafe { value.part(0) }.set(number);
    match attribute {
        CU_POINTER_ATTRIBUTE_CONTEXT => value.set(found.map_or(0, |found| {
            contexts().owner(match found.kind {
                Kind::Pinned => Object::Pinned(found.address),
                _ => Object::Memory(found.address),
            })
        })),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE if is(&[Kind::Pinned, Kind::Registered]) => {
            narrow(CU_MEMORYTYPE_HOST as i32)
        }
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            narrow(found.map_or(0, |_| CU_MEMORYTYPE_DEVICE as i32))
        }
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER => value.set(found.map_or(0, |_| address)),
        CU_POINTER_ATTRIBUTE_HOST_POINTER => {
            value.set(found.filter(|found| found.kind.is_host_visible()).map_or(0, |_| address))
        }
        CU_POINTER_ATTRIBUTE_IS_MANAGED => narrow(is(&[Kind::Managed]).into()),
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => narrow(found.map_or(cudaInvalidDeviceId, |_| 0)),
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE => narrow(is(&[Kind::Device]).into()),
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR => value.set(found.map_or(0, |found| found.address)),
        CU_POINTER_ATTRIBUTE_RANGE_SIZE => value.set(found.map_or(0, |found| found.size)),
        CU_POINTER_ATTRIBUTE_MAPPED => narrow(found.is_some().into()),
        _ if (1..=CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE).contains(&attribute) => {
            Err(Error::Lacks("a pointer's attribute about RDMA, pools, mappings or compression"))
        }
        _ => Err(Error::InvalidValue),
    }
}
