//! What the compiler and the runtime share: file formats, the cache, and the platform.
//!
//! This crate must not know LLVM, PTX's instructions, or the CUDA API.

pub mod cache;
pub mod coverage;
pub mod cubin;
pub mod cuda13;
pub mod device_runtime;
pub mod fatbin;
pub mod folders;
pub mod guest;
pub mod leader;
pub mod loaded;
pub mod note;
pub mod occupancy;
pub mod sanitizer;
pub mod services;
pub mod twin;
pub mod x86_64;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The runtime is built to abort on a panic, so poison tells nothing.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints a line on stderr, in one write, so that threads cannot interleave.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("cleavecc: {message}\n").as_bytes());
}
