//! What the compiler and the runtime share: file formats, the cache, and the platform.
//!
//! This crate must not know LLVM, PTX's instructions, or the CUDA API.

pub mod cache;
pub mod cuda13;
pub mod fatbin;
pub mod folders;
pub mod note;
pub mod x86_64;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The runtime is built to abort on a panic, so poison tells nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
