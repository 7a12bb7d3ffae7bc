//! The state behind the API, and one call's hold on it.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::MutexGuard;

use cleave_vm::memory::Memory;
use cleave_vm::schedule::Task;

use super::api::array::{Array, MipmappedArray};
use super::api::device::Settings;
use super::api::managed::Hint;
use super::api::pool::Pools;
use super::api::texture::View;
use super::capture::Capture;
use super::graph::Graphs;
use super::handles::Table;
use super::module::Modules;
use super::runtime::Runtime;
use super::stream::{Event, Streams};
use crate::abi::{Address, Result};

/// Everything that `cudaDeviceReset` destroys, and the registered modules, which it only unloads.
/// Device code and callbacks never lock it.
#[derive(Default)]
pub struct State {
    pub modules: Modules,
    pub settings: Settings,
    pub streams: Streams,
    pub events: Table<Event>,
    pub captures: Table<Capture>,
    pub graphs: Graphs,
    pub pools: Pools,
    pub arrays: Table<Array>,
    pub mipmapped_arrays: Table<MipmappedArray>,
    pub views: Table<View>,
    /// The flags of each pinned allocation and registered range.
    pub host_flags: BTreeMap<Address, u32>,
    /// The hints given for each managed allocation, oldest first.
    pub hints: BTreeMap<Address, Vec<Hint>>,
}

/// One call of the API. It holds the lock on the [`State`], except while it waits.
pub struct Context {
    pub runtime: &'static Runtime,
    /// Whether stream 0 means the calling thread's own stream.
    pub per_thread: bool,
    state: Option<MutexGuard<'static, State>>,
}

impl Context {
    pub fn new(runtime: &'static Runtime, per_thread: bool) -> Self {
        Self { runtime, per_thread, state: Some(crate::lock(&runtime.state)) }
    }

    pub fn memory(&self) -> &'static Memory {
        &self.runtime.services.memory
    }

    /// Lets other host threads in while `slow` runs.
    pub fn unlocked<T>(&mut self, slow: impl FnOnce() -> T) -> T {
        self.state = None;
        let result = slow();
        self.state = Some(crate::lock(&self.runtime.state));
        result
    }

    pub fn wait(&mut self, tasks: &[Task]) -> Result {
        if !tasks.iter().all(Task::is_finished) {
            self.unlocked(|| tasks.iter().for_each(Task::wait));
        }
        self.runtime.device.reveal(tasks);
        self.runtime.observe()
    }

    /// Waits for everything that was submitted, to any stream.
    pub fn synchronize(&mut self) -> Result {
        let tails = self.streams.all_tails();
        self.wait(&tails)
    }
}

impl Deref for Context {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the state is locked outside `unlocked`")
    }
}

impl DerefMut for Context {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the state is locked outside `unlocked`")
    }
}
