//! The CPU device as the runtime sees it: something that runs tasks in a given order.

use std::io;
use std::num::NonZero;
use std::sync::Arc;

use crate::Fault;
use crate::check::{Checker, Moment, Transfer};
use crate::schedule::{Scheduler, Task, Work};
use crate::stats::Statistics;

pub struct Device {
    scheduler: Arc<Scheduler>,
    checker: Option<Arc<Checker>>,
    seed: Option<u64>,
}

pub struct Options {
    pub capabilities: NonZero<usize>,
    pub statistics: bool,
    /// Called with the fault that stops the device, on the thread that met it.
    pub report: fn(&Fault),
    pub checker: Option<Arc<Checker>>,
    /// Chooses the order of blocks and warps.
    pub seed: Option<u64>,
}

impl Device {
    pub fn new(options: Options) -> io::Result<Self> {
        let statistics = Statistics::new(options.statistics);
        let scheduler = Scheduler::new(options.capabilities.get(), statistics, options.report);
        // One thread is enough for progress, so it is the only one whose absence is an error.
        scheduler.spawn_worker()?;
        Ok(Self { scheduler, checker: options.checker, seed: options.seed })
    }

    pub fn capabilities(&self) -> usize {
        self.scheduler.capabilities()
    }

    /// Runs `work` once the tasks in `after` have finished. A lower `priority` is more urgent.
    pub fn submit(&self, mut work: Work, after: &[Task], priority: i32) -> Task {
        let mut moment = self.moment_after(after);
        if let (Work::Kernel { grid, .. }, Some(seed)) = (&mut work, self.seed) {
            grid.shuffle(seed);
        }
        match (&mut work, self.checker.clone()) {
            (Work::Kernel { grid, .. }, Some(checker)) => moment = checker.launch(grid, moment),
            // A host function may tell any host thread how far its stream has got.
            (Work::HostCall(call), Some(checker)) => {
                let (function, moment) =
                    (std::mem::replace(call, Box::new(|_| ())), moment.clone());
                *call = Box::new(move |fault| {
                    checker.learn(&moment);
                    function(fault);
                });
            }
            _ => {}
        }
        self.start(work, after, priority, moment)
    }

    /// Has `checker` look at a transfer, in a task that the transfer is to follow.
    pub fn check(&self, checker: &Arc<Checker>, transfer: Transfer, after: &[Task]) -> Task {
        let (moment, check) = checker.transfer(transfer, self.moment_after(after));
        let work = Work::Call(Box::new(|fault| fault.map_or_else(check, drop)));
        self.start(work, after, 0, moment)
    }

    fn start(&self, work: Work, after: &[Task], priority: i32, moment: Moment) -> Task {
        let task = Task::new(Some(work), priority, moment);
        self.scheduler.submit(&task, after);
        task
    }

    fn moment_after(&self, tasks: &[Task]) -> Moment {
        let earlier = tasks.iter().map(Task::moment);
        self.checker.as_ref().map(|checker| checker.after(earlier)).unwrap_or_default()
    }

    /// The program has been told that `tasks` have finished, and may rely on that.
    pub fn reveal(&self, tasks: &[Task]) {
        if let Some(checker) = &self.checker {
            tasks.iter().for_each(|task| checker.learn(task.moment()));
        }
    }

    /// Whether a task no longer matters for order. To the checker, finishing by luck is not enough.
    pub fn is_over(&self, task: &Task) -> bool {
        task.is_finished() && self.checker.as_ref().is_none_or(|it| it.host_knows(task.moment()))
    }

    /// A task for work that a host thread does itself, having waited for `after`. It finishes when
    /// it is passed to [`Device::open`].
    pub fn gate(&self, after: &[Task]) -> Task {
        Task::new(None, 0, self.moment_after(after))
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
