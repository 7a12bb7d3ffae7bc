//! The M:N scheduler, after GHC's runtime.
//!
//! - A [`Task`] is one operation of a stream or graph. It becomes a job when the tasks before it
//!   have finished.
//! - A [`Processor`](processor::Processor) is the right to run device code, GHC's capability.
//!   There is a fixed
//!   number of them, and any number of worker threads that take turns holding one.
//! - A launch hands out its blocks in order, as ranges: sparks. A block costs memory only once a
//!   processor starts it. One that outlasts its time slice becomes a resident of the run queue.
//! - A processor without work steals sparks and residents, and at last its thread goes to sleep.

mod crew;
mod launch;
mod processor;
mod release;
mod task;
mod timer;
mod worker;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};

use cleave_base::lock;

use crate::stats::Statistics;
use crate::{Fault, FaultKind};
use launch::{Resident, Running, Spark};
use processor::{Processor, Victim};
pub use task::{Task, Work};

/// A function to run in stream order. It is told of the fault that stopped the device, if any.
pub type Callback = Box<dyn FnOnce(Option<&Fault>) + Send>;

/// Called with the fault that stops the device, on the thread that met it.
pub type Report = Box<dyn Fn(&Fault) + Send + Sync>;

/// A library's work, under the name of the function that asked for it.
pub struct Routine {
    pub name: Arc<str>,
    pub run: Box<Run>,
}

type Run = dyn FnOnce(&Crew) -> Result<(), FaultKind> + Send;

/// The processors, as a routine sees them.
pub struct Crew<'a> {
    scheduler: &'a Arc<Scheduler>,
    priority: i32,
}

/// Work that is ready, and that no processor has looked at yet.
enum Job {
    Launch(Arc<Running>),
    Call(Task, Callback),
    HostCall(Task, Callback),
    Routine(Task, Routine),
    Woken(Resident),
}

pub(crate) struct Scheduler {
    queues: Mutex<Queues>,
    /// Where spare threads wait for a processor.
    offer: Condvar,
    /// The lengths of three of the queues, for a look without the lock.
    fresh: AtomicUsize,
    unclaimed: AtomicUsize,
    idle: AtomicUsize,
    /// Processors that are spinning in search of work, and so need no waking.
    searching: AtomicUsize,
    victims: Vec<Victim>,
    timers: timer::Timers,
    failed: AtomicBool,
    fault: Mutex<Option<Arc<Fault>>>,
    report: Report,
    pub statistics: Statistics,
}

#[derive(Default)]
struct Queues {
    /// Most urgent first, with the priority.
    fresh: VecDeque<(i32, Job)>,
    /// Launches that still have blocks to hand out, most urgent first.
    unclaimed: VecDeque<Arc<Running>>,
    idle: Vec<Processor>,
    /// Processors on their way to a thread.
    offered: Vec<Processor>,
    spare_threads: usize,
    /// Those that are running, and those that are one too many.
    host_calls: usize,
    waiting_calls: VecDeque<(Task, Callback)>,
    stopped: bool,
}

impl Scheduler {
    /// Threads start when there is work for them.
    pub fn new(processors: usize, statistics: Statistics, report: Report) -> Arc<Self> {
        let idle: Vec<_> = (0..processors).map(Processor::new).collect();
        Arc::new(Self {
            victims: idle.iter().map(Processor::victim).collect(),
            queues: Mutex::new(Queues { idle, ..Queues::default() }),
            offer: Condvar::new(),
            fresh: AtomicUsize::new(0),
            unclaimed: AtomicUsize::new(0),
            idle: AtomicUsize::new(processors),
            searching: AtomicUsize::new(0),
            timers: timer::Timers::default(),
            failed: AtomicBool::new(false),
            fault: Mutex::new(None),
            report,
            statistics,
        })
    }

    pub fn processors(&self) -> usize {
        self.victims.len()
    }

    /// Lets the threads end once they run out of work.
    pub fn stop(&self) {
        lock(&self.queues).stopped = true;
        self.offer.notify_all();
        self.timers.stop();
    }

    #[inline]
    pub fn fault(&self) -> Option<Arc<Fault>> {
        self.has_failed().then(|| lock(&self.fault).clone()).flatten()
    }

    pub fn clear_fault(&self) {
        let mut fault = lock(&self.fault);
        self.failed.store(false, Relaxed);
        *fault = None;
    }

    #[inline]
    fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// The first fault stops every kernel: their remaining blocks are retired without running.
    fn fail(&self, fault: Box<Fault>) {
        lock(&self.fault).get_or_insert_with(|| {
            (self.report)(&fault);
            self.failed.store(true, Relaxed);
            fault.into()
        });
    }

    /// Queues a job but wakes nobody: a processor will come to it itself, and anyone else calls
    /// [`Scheduler::wake_for_fresh_job`].
    fn push(&self, priority: i32, job: Job) {
        let mut queues = lock(&self.queues);
        let place = queues.fresh.partition_point(|&(other, _)| other <= priority);
        queues.fresh.insert(place, (priority, job));
        self.fresh.store(queues.fresh.len(), Relaxed);
    }

    fn take_fresh(&self) -> Option<Job> {
        if self.fresh.load(Relaxed) == 0 {
            return None;
        }
        let mut queues = lock(&self.queues);
        let (_, job) = queues.fresh.pop_front()?;
        self.fresh.store(queues.fresh.len(), Relaxed);
        Some(job)
    }

    /// Claims the first range of a new launch, and offers the rest to all processors.
    fn claim_first(&self, launch: Arc<Running>) -> Option<Spark> {
        let spark = launch.claim(self);
        if launch.has_unclaimed() {
            self.list_unclaimed(&mut lock(&self.queues), launch);
        }
        spark
    }

    /// Claims a range of the most urgent launch that has room. Equals take turns.
    fn claim(&self) -> Option<Spark> {
        if self.unclaimed.load(Relaxed) == 0 {
            return None;
        }
        let mut queues = lock(&self.queues);
        let mut launches = queues.unclaimed.iter().enumerate();
        let (place, spark) =
            launches.find_map(|(place, launch)| Some((place, launch.claim(self)?)))?;
        let launch = queues.unclaimed.remove(place)?;
        if launch.has_unclaimed() {
            self.list_unclaimed(&mut queues, launch);
        } else {
            self.unclaimed.store(queues.unclaimed.len(), Relaxed);
        }
        Some(spark)
    }

    fn list_unclaimed(&self, queues: &mut Queues, launch: Arc<Running>) {
        let place = queues.unclaimed.partition_point(|other| other.priority() <= launch.priority());
        queues.unclaimed.insert(place, launch);
        self.unclaimed.store(queues.unclaimed.len(), Relaxed);
    }

    fn has_shared_work(&self) -> bool {
        self.fresh.load(Relaxed) + self.unclaimed.load(Relaxed) > 0
    }
}
