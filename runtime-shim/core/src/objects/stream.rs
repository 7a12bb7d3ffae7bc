//! Streams, as order between the device's tasks. A stream is its last task.

use std::collections::{BTreeSet, VecDeque};

use cleave_vm::device::Device;
use cleave_vm::schedule::Task;

use super::capture::Position;
use crate::error::Result;
use crate::id::{StreamId, Table};
use crate::limits::PRIORITIES;

/// A host thread that gets this many tasks ahead of a stream, twice over, waits, as it does on a
/// GPU. That keeps memory flat however much is submitted.
const CHECKPOINT_INTERVAL: u64 = 2048;

pub struct Stream {
    is_blocking: bool,
    priority: i32,
    /// Set while the stream's work goes into a graph.
    pub(crate) capture: Option<Position>,
    tail: Option<Task>,
    since_checkpoint: u64,
    checkpoints: VecDeque<Task>,
}

pub fn clamp_priority(priority: i32) -> i32 {
    priority.clamp(*PRIORITIES.start(), *PRIORITIES.end())
}

impl Stream {
    pub(crate) fn new(is_blocking: bool, priority: i32) -> Self {
        let (capture, tail, since_checkpoint, checkpoints) = Default::default();
        Self {
            is_blocking,
            priority: clamp_priority(priority),
            capture,
            tail,
            since_checkpoint,
            checkpoints,
        }
    }

    /// Whether it waits for the legacy stream, and the legacy stream for it.
    pub fn is_blocking(&self) -> bool {
        self.is_blocking
    }

    pub fn priority(&self) -> i32 {
        self.priority
    }

    pub fn set_priority(&mut self, priority: i32) {
        self.priority = clamp_priority(priority);
    }

    /// Counts the next task as `extra` more, because it holds as much memory as that many.
    pub(crate) fn weigh(&mut self, extra: u64) {
        self.since_checkpoint += extra;
    }

    fn push(&mut self, task: &Task) {
        self.since_checkpoint += 1;
        if self.since_checkpoint >= CHECKPOINT_INTERVAL {
            self.since_checkpoint = 0;
            self.checkpoints.push_back(task.clone());
        }
        self.tail = Some(task.clone());
    }

    /// The task that the host must wait for before it adds another, if it is far ahead.
    pub(crate) fn overdue(&mut self) -> Option<Task> {
        (self.checkpoints.len() > 1).then(|| self.checkpoints.pop_front()).flatten()
    }
}

pub struct Streams {
    pub table: Table<StreamId, Stream>,
    /// Unfinished work of destroyed streams, and whether the stream was blocking.
    orphans: Vec<(Task, bool)>,
    /// Those that may have work, so that no call has to look at every stream.
    busy: BTreeSet<StreamId>,
    /// The blocking ones whose last work the legacy stream does not yet follow.
    unjoined: BTreeSet<StreamId>,
    /// What the next work of every stream follows.
    pub fence: Option<Task>,
}

impl Default for Streams {
    fn default() -> Self {
        let mut table = Table::default();
        table.insert(StreamId::LEGACY, Stream::new(true, 0));
        let (orphans, busy, unjoined, fence) = Default::default();
        Self { table, orphans, busy, unjoined, fence }
    }
}

impl Streams {
    pub fn push(&mut self, id: StreamId, task: &Task) -> Result {
        let stream = self.table.find_mut(id)?;
        stream.push(task);
        self.busy.insert(id);
        if id == StreamId::LEGACY {
            // It stands for them all from now on.
            std::mem::take(&mut self.unjoined).iter().for_each(|id| _ = self.busy.remove(id));
            self.orphans.retain(|&(_, blocking)| !blocking);
        } else if stream.is_blocking() {
            self.unjoined.insert(id);
        }
        Ok(())
    }

    pub fn forget_finished(&mut self, device: &Device) {
        let is_busy = |id: &StreamId| self.table[id].tail.iter().any(|it| !device.is_over(it));
        self.busy.retain(is_busy);
        self.unjoined.retain(is_busy);
        self.fence.take_if(|fence| device.is_over(fence));
    }

    pub fn destroy(&mut self, id: StreamId, device: &Device) -> Result {
        let stream = self.table.take(id)?;
        let (is_busy, blocks) = (self.busy.remove(&id), self.unjoined.remove(&id));
        // Clearing out only when the list is full keeps the cost of each call flat.
        if self.orphans.len() == self.orphans.capacity() {
            self.orphans.retain(|(task, _)| !device.is_over(task));
            self.orphans.reserve(self.orphans.len());
        }
        let unfinished = stream.tail.filter(|tail| is_busy && !device.is_over(tail));
        self.orphans.extend(unfinished.map(|tail| (tail, blocks)));
        Ok(())
    }

    /// Keeps a task that follows all others, and so stands for the orphans that hold no stream up.
    pub fn add_last(&mut self, task: Task) {
        self.orphans.retain(|&(_, blocking)| blocking);
        self.orphans.push((task, false));
    }

    pub fn all_tails(&self) -> Vec<Task> {
        let orphans = self.orphans.iter().map(|(task, _)| task);
        self.tails_of(&self.busy).chain(orphans).cloned().collect()
    }

    fn tails_of<'a>(&'a self, streams: &'a BTreeSet<StreamId>) -> impl Iterator<Item = &'a Task> {
        streams.iter().flat_map(|stream| &self.table[stream].tail)
    }

    /// The tasks that the next work in `stream` comes after.
    pub fn predecessors(&self, stream: StreamId) -> Vec<Task> {
        if stream == StreamId::LEGACY {
            let orphans = self.orphans.iter().filter(|it| it.1).map(|(task, _)| task);
            let own = self.table[&stream].tail.iter().chain(&self.fence);
            return self.tails_of(&self.unjoined).chain(own).chain(orphans).cloned().collect();
        }
        let stream = &self.table[&stream];
        let legacy = self.table[&StreamId::LEGACY].tail.iter().filter(|_| stream.is_blocking());
        stream.tail.iter().chain(legacy).chain(&self.fence).cloned().collect()
    }

    /// The work that has to finish for `stream` to be idle.
    pub fn outstanding(&self, stream: StreamId) -> Vec<Task> {
        match stream {
            StreamId::LEGACY => self.predecessors(stream),
            _ => self.table[&stream].tail.iter().cloned().collect(),
        }
    }
}
