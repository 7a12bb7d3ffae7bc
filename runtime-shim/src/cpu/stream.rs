//! Streams and events, as order between the device's tasks. A stream is its last task.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::slice;

use cleave_vm::device::Device;
use cleave_vm::schedule::{Task, Work};

use super::capture::Position;
use super::context::Context;
use super::handles::{Object, Table};
use super::operation::Operation;
use super::runtime::Runtime;
use crate::abi::*;

/// A host thread that gets this many tasks ahead of a stream, twice over, waits, as it does on a
/// GPU. That keeps memory flat however much is submitted.
const CHECKPOINT_INTERVAL: u64 = 2048;

#[derive(Default)]
pub struct Stream {
    pub flags: u32,
    pub priority: i32,
    pub attributes: BTreeMap<u32, cudaLaunchAttributeValue>,
    /// Set while the stream's work goes into a graph.
    pub capture: Option<Position>,
    tail: Option<Task>,
    since_checkpoint: u64,
    checkpoints: VecDeque<Task>,
}

impl Object for Stream {}

impl Stream {
    pub fn new(flags: u32, priority: i32) -> Self {
        Self { flags, priority, ..Self::default() }
    }

    /// Counts the next task as `extra` more, because it holds as much memory as that many.
    pub fn weigh(&mut self, extra: u64) {
        self.since_checkpoint += extra;
    }

    /// Whether it waits for the legacy stream, and the legacy stream for it.
    pub fn is_blocking(&self) -> bool {
        self.flags & cudaStreamNonBlocking == 0
    }
}

pub struct Streams {
    pub table: Table<Stream>,
    /// Unfinished work of destroyed streams, and whether the stream was blocking.
    orphans: Vec<(Task, bool)>,
}

impl Default for Streams {
    fn default() -> Self {
        let mut table = Table::default();
        table.insert(cudaStreamLegacy, Stream::default());
        Self { table, orphans: Vec::new() }
    }
}

impl Streams {
    pub fn destroy(&mut self, stream: Handle, device: &Device) -> Result {
        let stream = self.table.take(stream)?;
        self.orphans.retain(|(task, _)| !device.is_over(task));
        self.orphans.extend(stream.tail.clone().map(|tail| (tail, stream.is_blocking())));
        Ok(())
    }

    pub fn all_tails(&self) -> Vec<Task> {
        self.tails().map(|(task, _)| task.clone()).collect()
    }

    fn tails(&self) -> impl Iterator<Item = (&Task, bool)> {
        let live = self
            .table
            .values()
            .filter_map(|stream| Some((stream.tail.as_ref()?, stream.is_blocking())));
        live.chain(self.orphans.iter().map(|(task, blocking)| (task, *blocking)))
    }

    /// The tasks that the next work in `stream` comes after.
    pub fn predecessors(&self, stream: Handle) -> Vec<Task> {
        if stream == cudaStreamLegacy {
            return self
                .tails()
                .filter(|&(_, blocking)| blocking)
                .map(|(task, _)| task.clone())
                .collect();
        }
        let stream = &self.table[&stream];
        let legacy = self.table[&cudaStreamLegacy].tail.iter().filter(|_| stream.is_blocking());
        stream.tail.iter().chain(legacy).cloned().collect()
    }

    /// The work that has to finish for `stream` to be idle.
    pub fn outstanding(&self, stream: Handle) -> Vec<Task> {
        match stream {
            cudaStreamLegacy => self.predecessors(stream),
            _ => self.table[&stream].tail.iter().cloned().collect(),
        }
    }
}

pub struct Event {
    pub flags: u32,
    pub record: Record,
}

impl Object for Event {}

#[derive(Clone)]
pub enum Record {
    Never,
    Task(Task),
    Captured(Position),
}

thread_local! {
    static OWN_STREAM: Cell<Handle> = const { Cell::new(0) };
    static OWN_STREAM_CLEANUP: OwnStreamCleanup = const { OwnStreamCleanup };
}

struct OwnStreamCleanup;

impl Drop for OwnStreamCleanup {
    fn drop(&mut self) {
        // The main thread's stream is kept for the program's static destructors.
        // SAFETY: these two calls have no preconditions.
        let is_main_thread =
            unsafe { libc::syscall(libc::SYS_gettid) == i64::from(libc::getpid()) };
        if let (false, Ok(runtime)) = (is_main_thread, Runtime::get()) {
            let _ = crate::lock(&runtime.state).streams.destroy(OWN_STREAM.get(), &runtime.device);
        }
    }
}

impl Context {
    /// The stream that a handle stands for in this call.
    pub fn resolve(&mut self, stream: Handle) -> Result<Handle> {
        match stream {
            0 if !self.per_thread => Ok(cudaStreamLegacy),
            0 | cudaStreamPerThread => {
                if !self.streams.table.contains_key(&OWN_STREAM.get()) {
                    OWN_STREAM.set(self.streams.table.add(Stream::default()));
                    // The first use arranges for the drop; it fails only if the thread is ending.
                    let _ = OWN_STREAM_CLEANUP.try_with(|_| ());
                }
                Ok(OWN_STREAM.get())
            }
            _ => self.streams.table.find(stream).map(|_| stream),
        }
    }

    pub fn stream(&mut self, stream: Handle) -> Result<&mut Stream> {
        let stream = self.resolve(stream)?;
        self.streams.table.find_mut(stream)
    }

    /// Adds an operation to a stream, or to the graph that the stream is being captured into.
    pub fn enqueue(&mut self, stream: Handle, operation: Operation) -> Result {
        if self.is_capturing(stream)? {
            return self.capture(stream, operation.into());
        }
        self.append(stream, |context, after, priority| operation.submit(context, after, priority))
            .map(drop)
    }

    /// Adds work that a graph cannot hold to a stream.
    pub fn enqueue_work(&mut self, stream: Handle, work: Work) -> Result<Task> {
        self.append(stream, |context, after, priority| {
            Ok(context.runtime.device.submit(work, after, priority))
        })
    }

    /// Makes the task that `submit` returns the stream's last. It is given its predecessors and
    /// its priority.
    pub fn append(
        &mut self,
        stream: Handle,
        submit: impl FnOnce(&mut Self, &[Task], i32) -> Result<Task>,
    ) -> Result<Task> {
        self.throttle(stream)?;
        let handle = self.uncaptured(stream)?;
        let after = self.streams.predecessors(handle);
        let task = submit(self, &after, self.streams.table[&handle].priority)?;
        let stream = self.streams.table.find_mut(handle)?;
        stream.since_checkpoint += 1;
        if stream.since_checkpoint >= CHECKPOINT_INTERVAL {
            stream.since_checkpoint = 0;
            stream.checkpoints.push_back(task.clone());
        }
        stream.tail = Some(task.clone());
        Ok(task)
    }

    fn throttle(&mut self, stream: Handle) -> Result {
        let checkpoints = &mut self.stream(stream)?.checkpoints;
        match (checkpoints.len() > 1).then(|| checkpoints.pop_front()).flatten() {
            Some(oldest) => self.wait(slice::from_ref(&oldest)),
            None => Ok(()),
        }
    }

    /// Does `work` on the calling thread, in its turn in the stream.
    pub fn run_in_place(&mut self, stream: Handle, work: impl FnOnce()) -> Result {
        let device = &self.runtime.device;
        let mut earlier = Vec::new();
        let gate = self.append(stream, |_, after, _| {
            earlier = after.to_vec();
            Ok(device.gate(after))
        })?;
        self.unlocked(|| {
            earlier.iter().for_each(Task::wait);
            device.reveal(&earlier);
            if device.fault().is_none() {
                work();
            }
            device.open(&gate);
        });
        Ok(())
    }

    /// Does `clean_up` after all the work that is in flight now, without waiting for that.
    pub fn when_idle(&mut self, clean_up: impl FnOnce() + Send + 'static) {
        let tails = self.streams.all_tails();
        if tails.iter().all(|tail| self.runtime.device.is_over(tail)) {
            return clean_up();
        }
        let task = self.runtime.device.submit(Work::Call(Box::new(|_| clean_up())), &tails, 0);
        // The new task follows the other orphans, and so stands for those that hold no stream up.
        self.streams.orphans.retain(|&(_, blocking)| blocking);
        self.streams.orphans.push((task, false));
    }

    /// Never under the checker, which must not take a shortcut for a wait that the program made.
    pub fn is_idle(&mut self, stream: Handle) -> Result<bool> {
        let stream = self.resolve(stream)?;
        let is_idle = self.streams.predecessors(stream).iter().all(Task::is_finished);
        Ok(is_idle && self.memory().checker().is_none())
    }
}
