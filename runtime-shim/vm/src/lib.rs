//! The CPU device: warps, blocks, memory and the scheduler.
//!
//! A [`Module`] holds kernels, a [`Grid`] is one launch of a kernel, and a [`Block`] runs one of a
//! grid's blocks at a time. This crate must not know streams, the C ABI, PTX's syntax, LLVM, or any
//! tool that [`observe`]s it.

mod block;
mod compute;
pub mod device;
mod fault;
mod grid;
mod interest;
mod interpret;
pub mod jit;
pub mod lanes;
pub mod memory;
mod module;
pub mod observe;
pub mod schedule;
mod shuffle;
pub mod stats;
mod symbol;
pub mod texture;

pub use block::{Block, Outcome, QUANTUM, RunnableGrid};
pub use cleave_ptx::{Error as PtxError, Parameter, Signature, ir};
pub use fault::{Fault, FaultKind, Triple};
pub use grid::{Console, DeviceResources, Grid, Launch, coordinates};
pub use module::{Image, Kernel, LoadError, Module, Variable};
pub use symbol::readable;
