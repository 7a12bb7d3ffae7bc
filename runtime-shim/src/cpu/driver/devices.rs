//! Starting the driver, its errors, and what it says of the device.

use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::device::{check, describe};
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::IS_STARTED;
use crate::cpu::process;

pub extern "C" fn init(flags: u32) -> Status {
    ensure(flags == 0).and(process::runtime()).map(|_| IS_STARTED.store(true, Relaxed)).into()
}

pub extern "C" fn version(version: Out<i32>) -> Status {
    version.set(CUDART_VERSION).into()
}

fn give(text: Option<&CStr>, result: Out<*const c_char>) -> Status {
    result.set(text.map_or(std::ptr::null(), CStr::as_ptr)).and(ensure(text.is_some())).into()
}

pub extern "C" fn error_name(status: Status, name: Out<*const c_char>) -> Status {
    give(status.driver_name(), name)
}

pub extern "C" fn error_description(status: Status, description: Out<*const c_char>) -> Status {
    let known = Some(status.description()).filter(|_| status.error().is_some() || status.0 == 0);
    give(status.driver_name().map(|name| known.unwrap_or(name)), description)
}

pub fn get(_: &mut ApiCall, device: Out<i32>, ordinal: i32) -> Result {
    check(ordinal).and_then(|()| device.set(ordinal))
}

pub fn name(call: &mut ApiCall, text: Out<u8>, room: i32, device: i32) -> Result {
    check(device)?;
    let name = describe(call).name;
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    // SAFETY: it has room for that many bytes.
    unsafe { text.set_text(name, room.max(0) as usize) }
}

pub fn uuid(call: &mut ApiCall, uuid: Out<[u8; 16]>, device: i32) -> Result {
    check(device).and_then(|()| uuid.set(describe(call).uuid))
}

pub fn total_memory(call: &mut ApiCall, size: Out<u64>, device: i32) -> Result {
    check(device).and_then(|()| size.set(describe(call).totalGlobalMem))
}

pub fn capability(call: &mut ApiCall, major: Out<u32>, minor: Out<u32>, device: i32) -> Result {
    check(device)?;
    major.set(describe(call).major).and(minor.set(describe(call).minor))
}

/// An attribute that only the driver has tells of a feature, and most of those are lacking.
pub fn attribute(call: &mut ApiCall, value: Out<u32>, attribute: u32, device: i32) -> Result {
    check(device)?;
    ensure((1..CU_DEVICE_ATTRIBUTE_MAX).contains(&attribute))?;
    let is_present = matches!(
        attribute,
        CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
            | CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED
            | CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED
    );
    value.set(describe(call).attribute(attribute).unwrap_or(is_present.into()))
}
