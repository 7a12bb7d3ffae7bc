//! One exported function, and the list of them all.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use crate::abi::Code;

/// The leader's own, known from the first time that it is asked to resolve a name.
pub static ENTRIES: OnceLock<&[&Entry]> = OnceLock::new();

pub fn all() -> impl Iterator<Item = &'static Entry> {
    ENTRIES.get().into_iter().copied().flatten().copied()
}

pub fn named(name: &CStr) -> Option<&'static Entry> {
    all().find(|entry| entry.name() == name)
}

/// What an export does when it is not forwarded to NVIDIA's library.
#[derive(Clone, Copy)]
pub enum Implementation {
    /// The CPU device has no such function.
    Missing,
    Cpu(fn() -> Code),
    /// Needs no device, so it answers even where none could be opened.
    Pure(fn() -> Code),
    /// Held back until a device is chosen: the code that does so, and the CPU device's own.
    Deferred(fn() -> Code, fn() -> Code),
    /// A name that CUDA 13 removed, served by its successor.
    Renamed(&'static Entry),
}

/// One exported function. Copies of the shim read the first three fields of each other's entries.
#[repr(C)]
pub struct Entry {
    pub(super) target: AtomicPtr<()>,
    name: *const c_char,
    pub(super) reported: AtomicBool,
    pub(super) implementation: Implementation,
}

// SAFETY: `name` points to a string constant.
unsafe impl Sync for Entry {}

impl Entry {
    /// `bind` is where the entry leads until it is bound.
    pub const fn new(name: &'static str, bind: Code, implementation: Implementation) -> Self {
        assert!(name.as_bytes()[name.len() - 1] == 0);
        let target = AtomicPtr::new(bind.cast_mut());
        Self {
            target,
            name: name.as_ptr().cast(),
            reported: AtomicBool::new(false),
            implementation,
        }
    }

    pub fn name(&self) -> &'static CStr {
        // SAFETY: `new` stored a string constant that ends in a NUL.
        unsafe { CStr::from_ptr(self.name) }
    }
}
