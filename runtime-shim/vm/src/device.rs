//! The CPU device as the runtime sees it: something that runs tasks in a given order.

use std::io;
use std::num::NonZero;
use std::sync::Arc;

use crate::Fault;
use crate::schedule::{Scheduler, Task, Work};
use crate::stats::Statistics;

pub struct Device {
    scheduler: Arc<Scheduler>,
}

pub struct Options {
    pub capabilities: NonZero<usize>,
    pub statistics: bool,
    /// Called with the fault that stops the device, on the thread that met it.
    pub report: fn(&Fault),
}

impl Device {
    pub fn new(options: Options) -> io::Result<Self> {
        let statistics = Statistics::new(options.statistics);
        let scheduler = Scheduler::new(options.capabilities.get(), statistics, options.report);
        // One thread is enough for progress, so it is the only one whose absence is an error.
        scheduler.spawn_worker()?;
        Ok(Self { scheduler })
    }

    pub fn capabilities(&self) -> usize {
        self.scheduler.capabilities()
    }

    /// Runs `work` once the tasks in `after` have finished. A lower `priority` is more urgent.
    pub fn submit(&self, work: Work, after: &[Task], priority: i32) -> Task {
        let task = Task::new(Some(work), priority);
        self.scheduler.submit(&task, after);
        task
    }

    /// A task for work that a host thread does itself. It finishes when it is passed to
    /// [`Device::open`].
    pub fn gate(&self) -> Task {
        Task::new(None, 0)
    }

    pub fn open(&self, gate: &Task) {
        self.scheduler.submit(gate, &[]);
    }

    /// The fault that stopped the device. Until it is cleared, kernels finish without running.
    #[inline]
    pub fn fault(&self) -> Option<Arc<Fault>> {
        self.scheduler.fault()
    }

    pub fn clear_fault(&self) {
        self.scheduler.clear_fault();
    }

    pub fn statistics(&self) -> &Statistics {
        &self.scheduler.statistics
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.scheduler.stop();
    }
}
