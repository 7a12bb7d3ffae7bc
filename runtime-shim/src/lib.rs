//! The ABI of CUDA's runtime and of its driver, on an NVIDIA GPU or on the CPU device.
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

use cleave_base::say;
