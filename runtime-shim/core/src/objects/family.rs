//! A grid that calls the device runtime, with what it has made and launched.

use std::collections::HashMap;
use std::sync::Arc;

use cleave_vm::memory::Lease;
use cleave_vm::schedule::Task;

use super::operation::{KernelLaunch, Operation};
use crate::Address;
use crate::error::{Error, Result, require};
use crate::id::{FamilyId, KernelId, Table, next_number};

pub struct Families {
    pub(crate) table: Table<FamilyId, Family>,
    /// Each launch from a kernel holds a clone until its blocks have finished.
    pub(crate) slots: Arc<()>,
    pub most_pending: u64,
    /// What device code has been given a pointer to, for good.
    pub(crate) texts: HashMap<&'static [u8], Lease>,
}

impl Default for Families {
    fn default() -> Self {
        let (table, slots, texts) = Default::default();
        Self { table, slots, most_pending: 2048, texts }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NestedStream {
    /// The implicit one of a block, or with per-thread streams of one of its threads.
    Implicit(u64, Option<usize>),
    Named(u64),
    /// Starts when the grid and all its other work have finished.
    Tail,
    /// Each operation is a stream of its own.
    FireAndForget,
}

pub struct Family {
    pub(crate) kernel: KernelId,
    pub(crate) priority: i32,
    /// What all its work follows.
    pub(crate) entry: Task,
    /// What the next operation of each stream follows, and what each event has recorded.
    pub(crate) streams: HashMap<NestedStream, Vec<Task>>,
    events: HashMap<u64, Vec<Task>>,
    pub(crate) children: Vec<Task>,
    pub(crate) tail: Vec<Operation>,
    /// The parameter buffers that have not been launched, each with its launch if that is known.
    pub(crate) buffers: HashMap<Address, (Lease, Option<KernelLaunch>)>,
    /// By block and thread, as the API numbers them.
    pub last_errors: HashMap<(u64, usize), u32>,
}

impl Families {
    pub fn find(&mut self, family: FamilyId) -> Result<&mut Family> {
        self.table.find_mut(family)
    }
}

impl Family {
    pub(crate) fn new(kernel: KernelId, priority: i32, entry: Task) -> Self {
        let (streams, events, children, tail, buffers, last_errors) = Default::default();
        Self { kernel, priority, entry, streams, events, children, tail, buffers, last_errors }
    }

    pub fn create_stream(&mut self) -> u64 {
        let number = next_number();
        self.streams.insert(NestedStream::Named(number), Vec::new());
        number
    }

    pub fn destroy_stream(&mut self, number: u64) -> Result {
        require(
            self.streams.remove(&NestedStream::Named(number)).is_some(),
            Error::InvalidResourceHandle,
        )
    }

    pub fn create_event(&mut self) -> u64 {
        let number = next_number();
        self.events.insert(number, Vec::new());
        number
    }

    pub fn destroy_event(&mut self, event: u64) -> Result {
        require(self.events.remove(&event).is_some(), Error::InvalidResourceHandle)
    }

    pub fn record(&mut self, event: u64, stream: NestedStream) -> Result {
        let tasks = self.stream(stream)?.clone();
        self.events
            .get_mut(&event)
            .map(|recorded| *recorded = tasks)
            .ok_or(Error::InvalidResourceHandle)
    }

    pub fn wait(&mut self, stream: NestedStream, event: u64) -> Result {
        let recorded = self.events.get(&event).ok_or(Error::InvalidResourceHandle)?.clone();
        self.stream(stream).map(|tasks| tasks.extend(recorded))
    }

    /// The tail and the fire-and-forget stream take no part in events.
    pub(crate) fn stream(&mut self, stream: NestedStream) -> Result<&mut Vec<Task>> {
        match stream {
            NestedStream::Implicit(..) => Ok(self.streams.entry(stream).or_default()),
            NestedStream::Named(_) => {
                self.streams.get_mut(&stream).ok_or(Error::InvalidResourceHandle)
            }
            NestedStream::Tail | NestedStream::FireAndForget => Err(Error::InvalidValue),
        }
    }
}
