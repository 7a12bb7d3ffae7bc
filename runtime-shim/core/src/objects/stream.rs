//! Streams, as order between the device's tasks. A stream is its last task.

use std::collections::VecDeque;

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

    pub(crate) fn push(&mut self, task: &Task) {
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
}

impl Default for Streams {
    fn default() -> Self {
        let mut table = Table::default();
        table.insert(StreamId::LEGACY, Stream::new(true, 0));
        Self { table, orphans: Vec::new() }
    }
}

impl Streams {
    pub fn destroy(&mut self, stream: StreamId, device: &Device) -> Result {
        let stream = self.table.take(stream)?;
        self.orphans.retain(|(task, _)| !device.is_over(task));
        self.orphans.extend(stream.tail.clone().map(|tail| (tail, stream.is_blocking())));
        Ok(())
    }

    /// Keeps a task that follows all others, and so stands for the orphans that hold no stream up.
    pub fn add_last(&mut self, task: Task) {
        self.orphans.retain(|&(_, blocking)| blocking);
        self.orphans.push((task, false));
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
    pub fn predecessors(&self, stream: StreamId) -> Vec<Task> {
        if stream == StreamId::LEGACY {
            return self
                .tails()
                .filter(|&(_, blocking)| blocking)
                .map(|(task, _)| task.clone())
                .collect();
        }
        let stream = &self.table[&stream];
        let legacy = self.table[&StreamId::LEGACY].tail.iter().filter(|_| stream.is_blocking());
        stream.tail.iter().chain(legacy).cloned().collect()
    }

    /// The work that has to finish for `stream` to be idle.
    pub fn outstanding(&self, stream: StreamId) -> Vec<Task> {
        match stream {
            StreamId::LEGACY => self.predecessors(stream),
            _ => self.table[&stream].tail.iter().cloned().collect(),
        }
    }
}
