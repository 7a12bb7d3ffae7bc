//! Host code that runs in a kernel's place, and may draw in other processors.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Crew, Job, Routine, Scheduler, Task};
use crate::Fault;

/// Parts that any processor may take. A helper that comes after the last one finds none.
struct Parts {
    /// Valid until `all_done`.
    work: *const (dyn Fn(usize) + Sync),
    count: usize,
    taken: AtomicUsize,
    done: AtomicUsize,
    all_done: Task,
}

// SAFETY: `work` is `Sync`, and is only called.
unsafe impl Send for Parts {}
// SAFETY: likewise.
unsafe impl Sync for Parts {}

impl Scheduler {
    pub(super) fn run_routine(self: &Arc<Self>, task: &Task, Routine { name, run }: Routine) {
        let started = self.statistics.now();
        if !self.has_failed()
            && let Err(kind) = run(&Crew { scheduler: self, priority: task.priority() })
        {
            let (block, thread, trace) = Default::default();
            self.fail(Box::new(Fault { kind, kernel: (*name).into(), block, thread, trace }));
        }
        self.statistics.finish_launch(&name, started);
        self.finish(task);
    }
}

impl Crew<'_> {
    pub fn size(&self) -> usize {
        self.scheduler.processors()
    }

    /// Calls `work` with each index below `count`. It waits only for parts that have begun, so it
    /// may be nested, and needs no processor but its own.
    pub fn share(&self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        if count.min(self.size()) < 2 {
            return (0..count).for_each(work);
        }
        // SAFETY: this only forgets the lifetime, and the function waits for the last call.
        let work = unsafe {
            std::mem::transmute::<&(dyn Fn(usize) + Sync), *const (dyn Fn(usize) + Sync)>(work)
        };
        let (taken, done) = Default::default();
        let task = || Task::new(None, self.priority, None);
        let parts = Arc::new(Parts { work, count, taken, done, all_done: task() });
        for _ in 1..count.min(self.size()) {
            let parts = parts.clone();
            self.scheduler.push(self.priority, Job::Call(task(), Box::new(move |_| parts.help())));
        }
        self.scheduler.wake_for_fresh_job();
        parts.help();
        parts.all_done.wait();
    }
}

impl Parts {
    fn help(&self) {
        let take = || Some(self.taken.fetch_add(1, Ordering::Relaxed));
        while let Some(index) = take().filter(|&index| index < self.count) {
            // SAFETY: this part is not done, so `share` is still waiting.
            unsafe { (*self.work)(index) };
            if self.done.fetch_add(1, Ordering::AcqRel) + 1 == self.count {
                self.all_done.mark_finished();
            }
        }
    }
}
