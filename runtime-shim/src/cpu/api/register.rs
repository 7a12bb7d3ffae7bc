//! The calls with which a compiled file announces its device code.

use std::ffi::c_char;
use std::slice;

use crate::abi::*;
use crate::cpu::module::Binary;
use crate::cpu::{Context, Runtime};
use crate::fatbin;

const WRAPPER_MAGIC: u32 = 0x4662_43b1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: u32,
    version: u32,
    fatbin: *const u8,
}

/// These calls cannot report an error: what is wrong shows when a kernel or variable is used.
fn with_context<T>(register: impl FnOnce(&mut Context) -> Result<T>) -> Option<T> {
    Runtime::get().and_then(|runtime| register(&mut Context::new(runtime, false))).ok()
}

pub extern "C" fn fat_binary(wrapper: In<Wrapper>) -> Handle {
    let wrapper = wrapper
        .optional()
        .filter(|wrapper| wrapper.magic == WRAPPER_MAGIC && !wrapper.fatbin.is_null());
    let bytes = wrapper.and_then(|Wrapper { fatbin, .. }| {
        // SAFETY: a wrapper points to a fatbin, whose header says how long it is.
        unsafe {
            let length = fatbin::length(slice::from_raw_parts(fatbin, fatbin::HEADER_LENGTH))?;
            Some(slice::from_raw_parts(fatbin, length))
        }
    });
    with_context(|context| Ok(context.modules.binaries.add(Binary::new(bytes.unwrap_or_default()))))
        .unwrap_or(0)
}

pub extern "C" fn function(binary: Handle, stub: Address, _: Address, name: In<c_char>) {
    with_context(|context| {
        name.string().map(|name| context.modules.add_function(stub, binary, name.into()))
    });
}

pub extern "C" fn variable(binary: Handle, shadow: Address, _: Address, name: In<c_char>) {
    with_context(|context| {
        name.string()
            .map(|name| context.modules.add_symbol(shadow, binary, name.to_string_lossy().into()))
    });
}

pub extern "C" fn managed(binary: Handle, pointer: Out<Address>, _: Address, name: In<c_char>) {
    with_context(|context| {
        let name = name.string()?.to_string_lossy().into_owned();
        context.modules.add_symbol(pointer.address(), binary, name.clone());
        context.modules.binaries.find_mut(binary)?.managed.push((pointer, name));
        Ok(())
    });
}

/// Serves `__cudaRegisterFatBinaryEnd` too, after which nothing more is to come.
pub extern "C" fn init_module(binary: Handle) -> bool {
    with_context(|context| {
        let memory = context.memory();
        context.modules.binaries.find_mut(binary)?.load_managed(memory)
    })
    .is_some()
}

/// Only nvcc's objects register host variables or unified functions, and they are refused anyway.
pub extern "C" fn ignore() {}

pub extern "C" fn unregister(binary: Handle) {
    with_context(|context| {
        if let Some(module) = context.modules.remove(binary) {
            // Its kernels may still be running, and exit must not wait for them.
            let memory = context.memory();
            context.when_idle(move || module.unload(memory));
        }
        Ok(())
    });
}
