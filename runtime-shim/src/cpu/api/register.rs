//! The calls with which a compiled file announces its device code. They cannot report an error:
//! what is wrong shows when a kernel or variable is used.

use std::slice;

use cleave_base::fatbin;

use crate::abi::*;
use crate::cpu::process;
use crate::cpu::registry::registry;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: u32,
    version: u32,
    fatbin: *const u8,
}

impl Wrapper {
    /// Empty if it is damaged.
    ///
    /// # Safety
    /// The fatbin that it points to must stay valid while the result is used.
    pub unsafe fn contents<'a>(self) -> &'a [u8] {
        if self.magic != fatbin::WRAPPER_MAGIC || self.fatbin.is_null() {
            return &[];
        }
        // SAFETY: a wrapper points to a fatbin, whose header says how long it is.
        unsafe {
            let length = fatbin::length(slice::from_raw_parts(self.fatbin, fatbin::HEADER_LENGTH));
            slice::from_raw_parts(self.fatbin, length.unwrap_or(0))
        }
    }
}

pub extern "C" fn fat_binary(wrapper: In<Wrapper>) -> Handle {
    // SAFETY: it lies in the program's own image, which stays loaded until it is unregistered.
    unsafe { registry().add_binary(wrapper.optional().map_or(&[][..], |it| it.contents())) }
}

pub extern "C" fn function(binary: Handle, stub: Address, _: Address, name: Text) {
    if let Ok(name) = name.get() {
        registry().add_function(stub, binary, name.into());
    }
}

pub extern "C" fn variable(binary: Handle, shadow: Address, _: Address, name: Text) {
    if let Ok(name) = name.get() {
        registry().add_symbol(shadow, binary, name.to_string_lossy().into());
    }
}

/// # Safety
/// `pointer` is a global of the file that the binary belongs to.
pub unsafe extern "C" fn managed(binary: Handle, pointer: *mut Address, _: Address, name: Text) {
    if let Ok(name) = name.get() {
        // SAFETY: the file stays loaded until the binary is unregistered.
        unsafe { registry().add_managed(pointer, binary, name.to_string_lossy().into()) };
    }
}

/// Serves `__cudaRegisterFatBinaryEnd` too, after which nothing more is to come.
pub extern "C" fn init_module(binary: Handle) -> bool {
    let Ok(mut call) = process::runtime().map(|runtime| runtime.call()) else { return false };
    registry().load_managed(&mut call, binary).is_ok()
}

/// Only nvcc's objects register host variables or unified functions, and they are refused anyway.
pub extern "C" fn ignore() {}

pub extern "C" fn unregister(binary: Handle) {
    if let Ok(mut call) = process::runtime().map(|runtime| runtime.call()) {
        let _ = registry().remove(&mut call, binary);
    }
}
