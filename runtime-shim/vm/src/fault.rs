//! The ways in which a kernel can go wrong.

use std::fmt;

use cleave_ptx::ir::{Location, Space};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("illegal {size}-byte access at {} address {address:#x}", name(*.space))]
    IllegalAddress { space: Space, address: u64, size: u32 },
    #[error("misaligned {size}-byte access at {} address {address:#x}", name(*.space))]
    MisalignedAddress { space: Space, address: u64, size: u32 },
    /// Of a library's routine, which has no blocks or threads.
    #[error("{name}, from {start:#x} to {end:#x}, is not in the device's memory")]
    IllegalOperand { name: String, start: u64, end: u64 },
    #[error("{0:#x} is not the handle of a texture or surface object of that kind")]
    InvalidHandle(u64),
    #[error("an access outside a surface, in the boundary mode that traps")]
    OutsideSurface,
    #[error("the stack overflowed (cudaLimitStackSize sets its size)")]
    StackOverflow,
    #[error("trap")]
    Trap,
    #[error("a call through a pointer that is not a device function of that type")]
    InvalidTarget,
    #[error("an assertion failed")]
    Assertion,
    #[error("a barrier's number must be below 16, and its thread count a multiple of 32")]
    InvalidBarrier,
    #[error("a bulk copy cannot be made: {0}")]
    InvalidCopy(&'static str),
    #[error("an access to the shared memory of block {0} of the cluster, which has exited")]
    ExitedBlock(usize),
    /// With a line for each group of waiting threads.
    #[error("a barrier can never complete")]
    Deadlock(String),
}

/// What ended a launch, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The mangled name.
    pub kernel: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// The line, and then those that it was inlined into.
    pub trace: Vec<Location>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, kernel, block, thread, trace } = self;
        if let FaultKind::IllegalOperand { .. } = kind {
            return write!(f, "{kernel}: {kind}");
        }
        write!(f, "{kind} in kernel {kernel}, block {}", Triple(*block))?;
        if let FaultKind::Deadlock(waiting) = kind {
            return write!(f, ":{waiting}");
        }
        write!(f, ", thread {}", Triple(*thread))?;
        trace.iter().take(1).try_for_each(|at| write!(f, ", at {}:{}", at.file, at.line))
    }
}

impl std::error::Error for Fault {}

/// A block's or a thread's index.
pub struct Triple(pub [u32; 3]);

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x},{y},{z})")
    }
}

fn name(space: Space) -> &'static str {
    match space {
        Space::Generic | Space::Global => "global",
        Space::Shared => "shared",
        Space::Local => "local",
        Space::Constant => "constant",
        Space::Param => "parameter",
    }
}
