//! The CUDA runtime ABI, on an NVIDIA GPU or on the CPU device.
//!
//! [`table`] lists the exported functions. [`dispatch`] binds each of them either to NVIDIA's
//! library or to [`cpu`], which implements the API on `cleave-vm`.
//!
//! This crate is linked into users' programs. It must not know LLVM, nor how PTX is executed.

// Constants keep the names that CUDA's headers give them.
#![allow(non_upper_case_globals)]

mod abi;
mod cpu;
mod dispatch;
mod fatbin;
mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Prints a line on stderr, in one write, so that threads cannot interleave.
fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("cleavecc: {message}\n").as_bytes());
}

/// The shim is built to abort on a panic, so no lock is ever poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The toolkit that the tests compare with: the one that set-up installs, unless another is named.
#[cfg(test)]
fn test_toolkit() -> std::path::PathBuf {
    let variable = |name| std::env::var_os(name).map(std::path::PathBuf::from);
    let data =
        || variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
    let installed = data().map(|data| data.join("cleavecc/toolkit"));
    [variable("CUDA_PATH"), variable("CUDA_HOME"), installed, Some("/usr/local/cuda".into())]
        .into_iter()
        .flatten()
        .find(|toolkit| toolkit.join("include/cuda_runtime_api.h").exists())
        .expect("no CUDA toolkit; run `make`")
}
