//! The front half of the JIT: what to compile, and when. `cleave-jit` makes the code.
//!
//! The method is lazy basic block versioning, after YJIT.
//!
//! The interpreter fills in a [`profile`] and counts its work. When a kernel gets hot, a [`plan`]
//! of block versions is made from the profile and compiled in the background, and warps move into
//! the code at their next entry. Where the code meets something new it hands the warp back, the
//! interpreter's work mounts up again, and the kernel is compiled anew.

mod code;
mod compiler;
pub mod frame;
mod library;
pub mod pattern;
pub mod plan;
pub mod profile;
pub mod protocol;
pub mod regions;
mod specialisation;
mod statistics;
pub mod switches;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use cleave_base::cache::Cache;

pub(crate) use code::Code;
use compiler::Compiler;
pub(crate) use specialisation::{Specialisation, Subject};
pub use statistics::Statistics;
use switches::Switches;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Hot kernels are compiled while they go on running, on the other processors at least.
    Background,
    /// As that, but the processor that finds a kernel hot waits for the code, so runs repeat.
    Synchronous,
    /// As that, but a kernel also counts as hot when it is launched for the second time.
    Relaunch,
    /// Every kernel is compiled whole before its first instruction.
    Eager,
}

pub struct Options {
    pub mode: Mode,
    pub switches: Switches,
    pub cache: Option<Cache>,
    /// A folder for each compilation's micro-ops, LLVM IR and assembly.
    pub dump: Option<PathBuf>,
    /// Whether to count instructions and exits, which costs a little.
    pub statistics: bool,
    /// The loader's search path for the JIT, if it is not the program's.
    pub library_path: Option<OsString>,
}

pub struct Jit {
    options: Options,
    compiler: Compiler,
    /// A hash of the JIT and the processor, for the cache's keys.
    identity: OnceLock<u128>,
    /// The kernels that one thread compiles in the background, the first of them now.
    backlog: Mutex<VecDeque<Arc<Specialisation>>>,
    pub statistics: Statistics,
}

impl Jit {
    /// `executable` is the `cleave-jit` program that was built with this crate.
    pub fn new(executable: &'static [u8], options: Options) -> Self {
        let (identity, backlog, statistics) = Default::default();
        let compiler = Compiler::new(executable, options.library_path.clone());
        Self { options, compiler, identity, backlog, statistics }
    }

    pub(crate) fn counting(&self) -> Option<&Statistics> {
        self.options.statistics.then_some(&self.statistics)
    }
}

/// Why a kernel stays with the interpreter.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("cannot run the JIT or its code: {0}")]
    System(#[from] std::io::Error),
    #[error("the JIT failed: {0}")]
    Compile(String),
    #[error("cannot read the JIT's output: {0}")]
    Object(#[from] object::Error),
    #[error("cannot resolve {0} in the JIT's output")]
    Link(String),
}
