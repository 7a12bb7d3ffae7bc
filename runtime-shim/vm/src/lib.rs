//! The CPU device: warps, blocks, memory and the scheduler.
//!
//! A [`Module`] holds kernels, a [`Grid`] is one launch of a kernel, and a [`Cluster`] runs one of a
//! grid's clusters at a time, which mostly has one block. This crate must not know streams, the C ABI, PTX's syntax, LLVM, or any
//! tool that [`observe`]s it.

mod block;
mod commons;
mod compute;
mod copy;
pub mod debug;
pub mod device;
mod fault;
mod grid;
mod interest;
mod interpret;
pub mod jit;
pub mod lanes;
mod late;
pub mod memory;
mod module;
pub mod observe;
pub mod request;
pub mod schedule;
mod shuffle;
pub mod stats;
mod symbol;
mod tally;
pub mod texture;

pub use block::{Cluster, Outcome, QUANTUM, RunnableGrid};
pub use cleave_ptx::{
    Error as PtxError, MAX_TEXT_MIB as MOST_PTX_MIB, Options as Lowering, Parameter, Signature, ir,
};
pub use fault::{Fault, FaultKind, Triple};
pub use grid::{Console, DeviceResources, Grid, Launch, block_at, coordinates};
pub use module::{Image, Kernel, LoadError, Module, Variable};
pub use symbol::readable;
pub use tally::Tally;
