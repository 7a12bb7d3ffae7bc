//! The CPU device: warps, blocks, memory and the scheduler.
//!
//! A [`Module`] holds kernels, a [`Grid`] is one launch of a kernel, and a [`Block`] runs one of a
//! grid's blocks at a time. This crate must not know the C ABI, PTX's syntax, or LLVM.

mod barrier;
mod block;
pub mod check;
pub mod device;
mod fault;
pub mod float_mode;
mod grid;
mod interpret;
mod lanes;
pub mod memory;
mod module;
pub mod observe;
pub mod schedule;
mod shuffle;
pub mod stats;
pub mod texture;
pub mod versions;
mod warp;

pub use block::{Block, Outcome, QUANTUM};
pub use cleave_ptx::{Error as PtxError, Parameter, Signature, ir};
pub use fault::{Fault, FaultKind};
pub use grid::{Console, Grid, Launch, Services};
pub use module::{Kernel, LoadError, Module, Variable};
