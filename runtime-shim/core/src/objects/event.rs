//! An event: the last point at which it was recorded, here or in another process.

use std::slice;
use std::sync::Arc;

use cleave_vm::device::Device;
use cleave_vm::memory::Signal;
use cleave_vm::schedule::{Task, Work};

use super::capture::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Timed,
    Untimed,
    /// Untimed, and other processes may be given it.
    Shareable,
}

pub struct Event {
    pub kind: EventKind,
    pub record: Record,
    /// Set once it is shared.
    pub signal: Option<Arc<Signal>>,
}

#[derive(Clone)]
pub enum Record {
    Never,
    Task(Task),
    Captured(Position),
}

impl Event {
    /// Returns the task that marks the point.
    pub fn record_after(&mut self, after: &[Task], priority: i32, device: &Device) -> Task {
        let work = self.signal.clone().map_or(Work::Timestamp, |signal| {
            let record = signal.begin();
            Work::Call(Box::new(move |_| signal.finish(record)))
        });
        let task = device.submit(work, after, priority);
        self.record = Record::Task(task.clone());
        task
    }

    /// What a wait for the event follows.
    pub fn latest(&self, device: &Device) -> Option<Task> {
        let own = match &self.record {
            Record::Task(task) => Some(task),
            _ => None,
        };
        let pending = self.signal.clone().and_then(|signal| Some((signal.pending()?, signal)));
        let Some((record, signal)) = pending else { return own.cloned() };
        let wait = Work::HostCall(Box::new(move |_| signal.wait(record)));
        Some(device.submit(wait, own.map_or(&[], slice::from_ref), 0))
    }
}
