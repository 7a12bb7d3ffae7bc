//! A kernel in flight, and how its blocks are handed out. To the scheduler, a cluster is one block.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::{Scheduler, Task};
use crate::{Cluster, RunnableGrid};

/// Programs whose blocks wait for each other count on a large GPU holding them all at once, so a
/// launch may have as many blocks in flight as an H100's multiprocessors would hold.
const GPU_MULTIPROCESSORS: u64 = 132;

pub struct Running {
    pub grid: RunnableGrid,
    task: Task,
    blocks: u64,
    /// Blocks below this have been handed out. As on a GPU they go in order, so a block that waits
    /// for a lower one always sees it start. One thread claims at a time.
    claimed: AtomicU64,
    retired: AtomicU64,
    in_flight_limit: u64,
    started: Option<Instant>,
}

/// Blocks that a processor has claimed but not started.
pub struct Spark {
    pub launch: Arc<Running>,
    pub blocks: Range<u64>,
}

/// A block that has started and was preempted, or sleeps.
pub struct Resident {
    pub launch: Arc<Running>,
    pub block: Box<Cluster>,
}

impl Running {
    pub fn new(task: Task, grid: RunnableGrid, occupancy: u32, scheduler: &Scheduler) -> Arc<Self> {
        let multiprocessors = GPU_MULTIPROCESSORS.max(scheduler.processors() as u64);
        Arc::new(Self {
            blocks: grid.cluster_count(),
            in_flight_limit: (multiprocessors * u64::from(occupancy.max(1)))
                .div_ceil(grid.cluster_size() as u64),
            grid,
            task,
            claimed: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            started: scheduler.statistics.start_launch(),
        })
    }

    pub fn priority(&self) -> i32 {
        self.task.priority()
    }

    pub fn has_unclaimed(&self) -> bool {
        self.claimed.load(Ordering::Relaxed) < self.blocks
    }

    /// The next range, unless too many blocks are in flight. Ranges shrink towards the grid's end,
    /// so that processors finish together.
    pub fn claim(self: &Arc<Self>, scheduler: &Scheduler) -> Option<Spark> {
        let start = self.claimed.load(Ordering::Relaxed);
        let remaining = self.blocks - start;
        let length = if scheduler.has_failed() {
            remaining
        } else {
            let room =
                self.in_flight_limit.saturating_sub(start - self.retired.load(Ordering::Relaxed));
            let share =
                remaining.min(self.in_flight_limit).div_ceil(2 * scheduler.processors() as u64);
            share.min(room)
        };
        self.claimed.store(start + length, Ordering::Relaxed);
        (length > 0).then(|| Spark { launch: self.clone(), blocks: start..start + length })
    }

    /// Counts blocks as done. The last one finishes the task.
    pub fn retire(&self, count: u64, scheduler: &Scheduler) {
        if count > 0 && self.retired.fetch_add(count, Ordering::AcqRel) + count == self.blocks {
            scheduler.statistics.finish_launch(self.grid.kernel().name(), self.started);
            scheduler.finish(&self.task);
        }
    }
}
