//! The manager thread, after GHC's I/O manager: it holds sleeping blocks until they are due.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::launch::Resident;
use super::{Job, Scheduler, lock};

#[derive(Default)]
pub struct Timers {
    sleepers: Mutex<Sleepers>,
    changed: Condvar,
}

#[derive(Default)]
struct Sleepers {
    by_deadline: BTreeMap<Instant, Vec<Resident>>,
    has_manager: bool,
    stopped: bool,
}

impl Timers {
    pub fn stop(&self) {
        lock(&self.sleepers).stopped = true;
        self.changed.notify_one();
    }
}

impl Scheduler {
    /// Takes the block off the processors for `duration`. Gives it back if the manager thread
    /// cannot be started: a sleep is allowed to end early.
    pub(super) fn sleep(
        self: &Arc<Self>,
        resident: Resident,
        duration: Duration,
    ) -> Result<(), Resident> {
        let mut sleepers = lock(&self.timers.sleepers);
        if !sleepers.has_manager {
            let scheduler = self.clone();
            let builder = thread::Builder::new().name("cleave-timers".into());
            if cleave_base::guest::spawn(builder, move || scheduler.manage_timers()).is_err() {
                return Err(resident);
            }
            sleepers.has_manager = true;
        }
        let deadline = Instant::now() + duration;
        if sleepers.by_deadline.first_key_value().is_none_or(|(&first, _)| deadline < first) {
            self.timers.changed.notify_one();
        }
        sleepers.by_deadline.entry(deadline).or_default().push(resident);
        Ok(())
    }

    fn manage_timers(self: &Arc<Self>) {
        let mut sleepers = lock(&self.timers.sleepers);
        while !sleepers.stopped {
            let now = Instant::now();
            while let Some(due) =
                sleepers.by_deadline.first_entry().filter(|first| *first.key() <= now)
            {
                for resident in due.remove() {
                    self.push(resident.launch.priority(), Job::Woken(resident));
                }
            }
            self.wake_for_fresh_job();
            let next = sleepers
                .by_deadline
                .first_key_value()
                .map_or(Duration::MAX, |(&first, _)| first - now);
            (sleepers, _) = self
                .timers
                .changed
                .wait_timeout(sleepers, next)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }
}
