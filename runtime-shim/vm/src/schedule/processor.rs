//! What a thread does while it holds a processor.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};
use std::{hint, iter, thread};

use cleave_base::x86_64::finish_streaming;
use crossbeam_deque::{Steal, Stealer, Worker};

use super::launch::{Resident, Spark};
use super::{Callback, Job, Scheduler, Task};
use crate::{Cluster, Outcome, QUANTUM};

/// How long a processor looks for work before its thread sleeps.
const SEARCH: Duration = Duration::from_micros(50);
/// Residents that compute are left to finish, which keeps their data in the cache. But a wait can
/// look like computing, so after this many slices with no block done another one is started.
const PATIENCE: usize = 16;
const SPINS_BEFORE_YIELD: usize = 64;

pub struct Processor {
    index: usize,
    sparks: Worker<Spark>,
    run_queue: Worker<Resident>,
    /// The registers and shared memory of the last block that finished, for the next to reuse.
    spare_block: Option<Box<Cluster>>,
    /// Slices that residents still get before another block is started beside them.
    patience: usize,
    /// Slices in a row in which a block only waited.
    spins: usize,
}

/// The ends of a processor's queues that others steal from.
pub struct Victim {
    sparks: Stealer<Spark>,
    run_queue: Stealer<Resident>,
}

/// Why a thread is about to give up its processor.
pub enum Pause {
    Idle,
    HostCall(Task, Callback),
}

impl Processor {
    pub fn new(index: usize) -> Self {
        Self {
            index,
            sparks: Worker::new_lifo(),
            run_queue: Worker::new_fifo(),
            spare_block: None,
            patience: 0,
            spins: 0,
        }
    }

    pub fn victim(&self) -> Victim {
        Victim { sparks: self.sparks.stealer(), run_queue: self.run_queue.stealer() }
    }

    pub fn has_work(&self) -> bool {
        !self.sparks.is_empty() || !self.run_queue.is_empty()
    }

    /// Gives fresh jobs, unstarted blocks and residents a turn each, so that none can starve.
    pub fn run(&mut self, scheduler: &Arc<Scheduler>) -> Pause {
        loop {
            let job = scheduler.take_fresh();
            let mut busy = job.is_some();
            match job {
                Some(Job::HostCall(task, call)) => return Pause::HostCall(task, call),
                Some(Job::Call(task, call)) => {
                    self.share_surplus(scheduler);
                    call(scheduler.fault().as_deref());
                    scheduler.finish(&task);
                }
                Some(Job::Routine(task, routine)) => {
                    self.share_surplus(scheduler);
                    scheduler.run_routine(&task, routine);
                }
                Some(Job::Launch(launch)) => {
                    if let Some(spark) = scheduler.claim_first(launch) {
                        self.start(spark, scheduler);
                    }
                }
                Some(Job::Woken(resident)) => self.run_queue.push(resident),
                None => {}
            }
            if (self.patience == 0 || self.run_queue.is_empty())
                && let Some(spark) = self.sparks.pop().or_else(|| scheduler.claim())
            {
                self.start(spark, scheduler);
                busy = true;
            }
            if let Some(resident) = self.run_queue.pop() {
                self.resume(resident, scheduler);
                busy = true;
            }
            if !busy && !self.search(scheduler) {
                return Pause::Idle;
            }
        }
    }

    /// Runs a spark's blocks one after another, for about a slice.
    fn start(&mut self, Spark { launch, mut blocks }: Spark, scheduler: &Arc<Scheduler>) {
        if scheduler.has_failed() {
            return launch.retire(blocks.end - blocks.start, scheduler);
        }
        // Once the launch has no more to hand out, others can only get blocks by stealing.
        let middle = blocks.start + (blocks.end - blocks.start).div_ceil(2);
        if middle < blocks.end && !launch.has_unclaimed() && self.sparks.is_empty() {
            self.sparks.push(Spark { launch: launch.clone(), blocks: middle..blocks.end });
            blocks.end = middle;
        }
        self.share_surplus(scheduler);

        let mut block = self.spare_block.take().unwrap_or_default();
        let (mut finished, mut spent) = (0, 0);
        let mut outcome = Outcome::Finished;
        while spent < QUANTUM
            && let Some(index) = blocks.next()
        {
            let mut fuel = QUANTUM;
            block.start(&launch.grid, index);
            outcome = block.run(&launch.grid, &mut fuel);
            if !matches!(outcome, Outcome::Finished) {
                break;
            }
            finished += 1;
            spent += QUANTUM - fuel;
        }

        finish_streaming();
        if !blocks.is_empty() {
            self.sparks.push(Spark { launch: launch.clone(), blocks });
        }
        launch.retire(finished, scheduler);
        if let Outcome::Finished = outcome {
            self.spare_block = Some(block);
        } else {
            self.patience = PATIENCE.max(self.run_queue.len());
            self.settle(Resident { launch, block }, outcome, scheduler);
        }
    }

    fn resume(&mut self, mut resident: Resident, scheduler: &Arc<Scheduler>) {
        if scheduler.has_failed() {
            return resident.launch.retire(1, scheduler);
        }
        self.share_surplus(scheduler);
        self.patience = self.patience.saturating_sub(1);
        let outcome = resident.block.run(&resident.launch.grid, &mut { QUANTUM });
        finish_streaming();
        self.settle(resident, outcome, scheduler);
    }

    /// Puts a block where its outcome says it belongs.
    fn settle(&mut self, resident: Resident, outcome: Outcome, scheduler: &Arc<Scheduler>) {
        match outcome {
            Outcome::Finished => {
                resident.launch.retire(1, scheduler);
                self.spare_block = Some(resident.block);
                self.spins = 0;
                self.patience = PATIENCE.max(self.run_queue.len());
            }
            Outcome::Faulted(fault) => {
                scheduler.fail(fault);
                resident.launch.retire(1, scheduler);
            }
            Outcome::Preempted { spun } => {
                scheduler.statistics.count_switch();
                self.run_queue.push(resident);
                if spun {
                    // What it waits for may be a block yet to start.
                    self.patience = 0;
                    self.note_spin();
                } else {
                    self.spins = 0;
                }
            }
            Outcome::Sleeping(duration) => {
                scheduler.statistics.count_switch();
                self.patience = 0;
                if let Err(resident) = scheduler.sleep(resident, duration) {
                    self.run_queue.push(resident);
                }
            }
        }
    }

    /// If all residents keep waiting, it may be for a thread that needs this core. On a busy
    /// machine a yield costs milliseconds, so short waits do without.
    fn note_spin(&mut self) {
        self.spins += 1;
        if self.spins > SPINS_BEFORE_YIELD + self.run_queue.len() {
            self.spins = 0;
            thread::yield_now();
        }
    }

    /// Before this processor gets busy, wakes another for the work that it leaves waiting.
    fn share_surplus(&self, scheduler: &Arc<Scheduler>) {
        if scheduler.idle.load(Relaxed) > 0 && (scheduler.has_shared_work() || self.has_work()) {
            scheduler.wake_one();
        }
    }

    /// Steals work, or sees some arrive. Only half of the processors may spin for it, to leave
    /// cores for the host threads that would submit it.
    fn search(&self, scheduler: &Scheduler) -> bool {
        let may_spin =
            scheduler.searching.fetch_add(1, SeqCst) < scheduler.processors().div_ceil(2);
        let start = Instant::now();
        let found = loop {
            if scheduler.fresh.load(Relaxed) > 0 || self.steal(scheduler) {
                break true;
            }
            if let Some(spark) = scheduler.claim() {
                self.sparks.push(spark);
                break true;
            }
            if !may_spin || start.elapsed() > SEARCH {
                break false;
            }
            hint::spin_loop();
        };
        scheduler.searching.fetch_sub(1, SeqCst);
        found
    }

    fn steal(&self, scheduler: &Scheduler) -> bool {
        fn take<T>(from: &Stealer<T>, into: &Worker<T>) -> bool {
            let attempts = iter::repeat_with(|| from.steal());
            let stolen =
                attempts.take_while(|attempt| !attempt.is_empty()).find_map(Steal::success);
            stolen.map(|item| into.push(item)).is_some()
        }

        let (before, after) = scheduler.victims.split_at(self.index);
        let stolen = after[1..].iter().chain(before).any(|victim| {
            take(&victim.sparks, &self.sparks) || take(&victim.run_queue, &self.run_queue)
        });
        if stolen {
            scheduler.statistics.count_steal();
        }
        stolen
    }
}
