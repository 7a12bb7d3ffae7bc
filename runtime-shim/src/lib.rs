//! The CUDA runtime ABI, on an NVIDIA GPU or on the CPU device.
//!
//! [`table`] lists the exported functions. [`dispatch`] binds each of them either to NVIDIA's
//! library or to [`cpu`], which translates calls for `cleave-core`.
//!
//! This crate is linked into users' programs. It must not know LLVM, nor how PTX is executed.

// Constants keep the names that CUDA's headers give them.
#![allow(non_upper_case_globals)]

mod abi;
mod cpu;
mod dispatch;
mod table;

use std::fmt::Display;
use std::io::{self, Write};

/// Prints a line on stderr, in one write, so that threads cannot interleave.
fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("cleavecc: {message}\n").as_bytes());
}
