//! CUDA's objects and their rules, on the CPU device: modules, memory, streams, events and graphs.
//!
//! A [`Runtime`] owns them all. [`Runtime::call`] locks it, and the methods of that [`Call`] are the
//! operations. An API for C programs only translates its arguments and its errors.
//!
//! This crate must not know any C ABI, the environment, standard streams, or a particular tool.

mod calls;
mod error;
mod id;
pub mod limits;
mod objects;
mod runtime;

pub use calls::{CaptureStatus, Timing};
pub use cleave_vm::ir::{TensorElement, TensorMap};
pub use error::{Error, Result, ensure, require};
pub use id::*;
pub use objects::advice::{Advice, Location};
pub use objects::array::{Array, ArrayKind, View};
pub use objects::capture::{Capture, CaptureMode, Position};
pub use objects::condition::Choice;
pub use objects::edge::{Dependencies, Edge};
pub use objects::event::EventKind;
pub use objects::family::{Families, Family, NestedStream};
pub use objects::graph::{Content, Graph, Graphs, Node};
pub use objects::mapping::{Mapping, Physical};
pub use objects::module::{Function, LoadError};
pub use objects::operation::{HostFunction, KernelLaunch, NodeKind, Operation};
pub use objects::plan::{Flaw, Instantiation};
pub use objects::plan_update::{Mismatch, UpdateFailure};
pub use objects::pool::{GraphMemory, Home, Pool, Pools};
pub use objects::routine::{Routine, Turn};
pub use objects::stream::Stream;
pub use objects::transfer::{Copy, Direction, Extent, Fill, Region, Side};
pub use runtime::{Call, Options, Reason, Runtime, State};

/// A device address, or a pointer of the program's own.
pub type Address = u64;
