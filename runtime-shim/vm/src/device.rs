//! The CPU device as the runtime sees it: something that runs tasks in a given order.

use std::io;
use std::num::NonZero;
use std::sync::Arc;

use crate::debug::Debugger;
use crate::jit::Jit;
use crate::observe::{RoutineObserver, Stamp, Tool, Transfer};
use crate::schedule::{Callback, Report, Routine, Scheduler, Task, Work};
use crate::stats::Statistics;
use crate::{Fault, Grid, RunnableGrid};

pub struct Device {
    scheduler: Arc<Scheduler>,
    jit: Option<Arc<Jit>>,
    tool: Option<Arc<dyn Tool>>,
    debugger: Option<Arc<dyn Debugger>>,
    seed: Option<u64>,
}

pub struct Options {
    pub processors: NonZero<usize>,
    pub statistics: bool,
    /// Told of a fault that the tool does not claim.
    pub report: Report,
    pub jit: Option<Arc<Jit>>,
    pub tool: Option<Arc<dyn Tool>>,
    pub debugger: Option<Arc<dyn Debugger>>,
    /// Chooses the order of blocks and warps.
    pub seed: Option<u64>,
}

impl Device {
    pub fn new(
        Options { processors, statistics, report, jit, tool, debugger, seed }: Options,
    ) -> io::Result<Self> {
        let claimant = tool.clone();
        let report = Box::new(move |fault: &Fault| {
            if !claimant.as_ref().is_some_and(|tool| tool.claim(fault)) {
                report(fault);
            }
        });
        let scheduler = Scheduler::new(processors.get(), Statistics::new(statistics), report);
        // One thread is enough for progress, so it is the only one whose absence is an error.
        scheduler.spawn_worker()?;
        Ok(Self { scheduler, jit, tool, debugger, seed })
    }

    pub fn processors(&self) -> usize {
        self.scheduler.processors()
    }

    pub fn jit(&self) -> Option<&Jit> {
        self.jit.as_deref()
    }

    pub fn tool(&self) -> Option<&dyn Tool> {
        self.tool.as_deref()
    }

    /// Runs a grid once the tasks in `after` have finished. `occupancy` is how many of its blocks
    /// fit on a multiprocessor, and a lower `priority` is more urgent.
    pub fn launch(&self, grid: Grid, occupancy: u32, after: &[Task], priority: i32) -> Task {
        let (stamp, observer) = match &self.tool {
            Some(tool) => tool.clone().launch(&grid, self.stamp_after(after)),
            None => (None, None),
        };
        let mut grid = RunnableGrid::new(grid, self.jit.as_ref(), observer, self.seed);
        grid.debugger = self.debugger.clone();
        self.start(Work::Kernel { grid, occupancy }, after, priority, stamp)
    }

    /// The same for a library's routine, which is made once its observer is known.
    pub fn call(
        &self,
        name: &Arc<str>,
        make: impl FnOnce(Option<Box<dyn RoutineObserver>>) -> Routine,
        after: &[Task],
        priority: i32,
    ) -> Task {
        let (stamp, observer) = match &self.tool {
            Some(tool) => tool.clone().routine(name, self.stamp_after(after)),
            None => (None, None),
        };
        self.start(Work::Routine(make(observer)), after, priority, stamp)
    }

    /// The same for any other work.
    pub fn submit(&self, work: Work, after: &[Task], priority: i32) -> Task {
        let stamp = self.stamp_after(after);
        let work = match (work, self.tool.clone()) {
            // A host function may tell any host thread how far its stream has got.
            (Work::HostCall(function), Some(tool)) => {
                let stamp = stamp.clone();
                Work::HostCall(Box::new(move |fault| {
                    tool.host_learns(&stamp);
                    function(fault);
                }))
            }
            (work, _) => work,
        };
        self.start(work, after, priority, stamp)
    }

    /// Shows a transfer to the tool, if there is one. The transfer is then to follow the result, in
    /// place of `after`.
    pub fn announce(&self, after: &[Task], transfer: impl FnOnce() -> Transfer) -> Option<Task> {
        let (stamp, look) = self.tool.clone()?.transfer(transfer(), self.stamp_after(after));
        let look: Callback = Box::new(|fault| fault.map_or_else(look, drop));
        Some(self.start(Work::Call(look), after, 0, stamp))
    }

    fn start(&self, work: Work, after: &[Task], priority: i32, stamp: Stamp) -> Task {
        let task = Task::new(Some(work), priority, stamp);
        self.scheduler.submit(&task, after);
        task
    }

    fn stamp_after(&self, tasks: &[Task]) -> Stamp {
        self.tool()?.stamp_after(&mut tasks.iter().map(Task::stamp))
    }

    /// The program has been told that `tasks` have finished, and may rely on that.
    pub fn reveal(&self, tasks: &[Task]) {
        if let Some(tool) = self.tool() {
            tasks.iter().for_each(|task| tool.host_learns(task.stamp()));
        }
    }

    /// Whether a task no longer matters for order. To a tool, finishing by luck may not be enough.
    pub fn is_over(&self, task: &Task) -> bool {
        task.is_finished() && self.tool().is_none_or(|tool| tool.host_knows(task.stamp()))
    }

    /// A task for work that a host thread does itself, having waited for `after`. It finishes when
    /// it is passed to [`Device::open`].
    pub fn gate(&self, after: &[Task]) -> Task {
        Task::new(None, 0, self.stamp_after(after))
    }

    pub fn open(&self, gate: &Task) {
        self.open_after(gate, &[]);
    }

    pub fn open_after(&self, gate: &Task, after: &[Task]) {
        self.scheduler.submit(gate, after);
    }

    /// For work that is submitted only as it becomes known. Returns a finished task, which that work
    /// is to follow, and a gate that stands for all of it.
    pub fn scope(&self, after: &[Task]) -> (Task, Task) {
        let (start, end) =
            self.tool().map_or((None, None), |tool| tool.scope(self.stamp_after(after)));
        (self.start(Work::Join, &[], 0, start), Task::new(None, 0, end))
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
