//! Tasks and the order between them. Streams, events and graphs are all built from this.

use std::hint;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cleave_base::lock;

use super::{Callback, Routine};
use crate::RunnableGrid;
use crate::observe::Stamp;

/// How long a host thread polls before it sleeps: about the cost of being woken.
const WAIT_SPIN: Duration = Duration::from_micros(10);

#[expect(clippy::large_enum_variant, reason = "most work is a kernel, which a box would slow")]
pub enum Work {
    /// A kernel, and how many of its blocks fit on one multiprocessor.
    Kernel { grid: RunnableGrid, occupancy: u32 },
    /// Runs on a processor, and must not block: GHC's unsafe foreign call.
    Call(Callback),
    /// May block, since its thread gives up its processor first: GHC's safe foreign call.
    HostCall(Callback),
    /// Runs on a processor, and may stop the device as a kernel does.
    Routine(Routine),
    /// Finishes as soon as the tasks before it have.
    Join,
    /// A [`Work::Join`] that notes the time.
    Timestamp,
}

#[derive(Clone)]
pub struct Task(Arc<Shared>);

struct Shared {
    priority: i32,
    /// Its end, as the tool has it.
    stamp: Stamp,
    /// Unfinished tasks before this one, plus one until it is submitted.
    blockers: AtomicUsize,
    finished: AtomicBool,
    state: Mutex<State>,
    waiters: Condvar,
}

#[derive(Default)]
struct State {
    work: Option<Work>,
    dependents: Vec<Task>,
    awaited: bool,
    timestamp: Option<Instant>,
}

impl Task {
    pub(crate) fn new(work: Option<Work>, priority: i32, stamp: Stamp) -> Self {
        Self(Arc::new(Shared {
            priority,
            stamp,
            blockers: AtomicUsize::new(1),
            finished: AtomicBool::new(false),
            state: Mutex::new(State { work, ..State::default() }),
            waiters: Condvar::new(),
        }))
    }

    pub fn is_finished(&self) -> bool {
        self.0.finished.load(Ordering::Acquire)
    }

    pub fn wait(&self) {
        if self.is_finished() {
            return;
        }
        let start = Instant::now();
        while start.elapsed() < WAIT_SPIN {
            if self.is_finished() {
                return;
            }
            hint::spin_loop();
        }
        let mut state = lock(&self.0.state);
        state.awaited = true;
        drop(
            self.0
                .waiters
                .wait_while(state, |_| !self.is_finished())
                .unwrap_or_else(PoisonError::into_inner),
        );
    }

    /// When a [`Work::Timestamp`] finished.
    pub fn timestamp(&self) -> Option<Instant> {
        lock(&self.0.state).timestamp
    }

    pub(crate) fn stamp(&self) -> &Stamp {
        &self.0.stamp
    }

    pub(super) fn priority(&self) -> i32 {
        self.0.priority
    }

    pub(super) fn follow(&self, earlier: &Self) {
        if !earlier.is_finished() {
            let mut state = lock(&earlier.0.state);
            if !earlier.is_finished() {
                self.0.blockers.fetch_add(1, Ordering::Relaxed);
                state.dependents.push(self.clone());
            }
        }
    }

    pub(super) fn take_work(&self) -> Option<Work> {
        lock(&self.0.state).work.take()
    }

    pub(super) fn note_time(&self) {
        lock(&self.0.state).timestamp = Some(Instant::now());
    }

    /// Takes one blocker away, and says whether it was the last.
    pub(super) fn unblock(&self) -> bool {
        self.0.blockers.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Returns the tasks that waited only for this one.
    pub(super) fn mark_finished(&self) -> Vec<Task> {
        let mut state = lock(&self.0.state);
        self.0.finished.store(true, Ordering::Release);
        let (mut dependents, awaited) = (std::mem::take(&mut state.dependents), state.awaited);
        drop(state);
        if awaited {
            self.0.waiters.notify_all();
        }
        dependents.retain(Task::unblock);
        dependents
    }
}
