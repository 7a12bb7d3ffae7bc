//! What the scheduler counts for `CLEAVE_STATS`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cleave_base::lock;

/// Counts nothing unless it is enabled, since the counters are shared between cores.
#[derive(Default)]
pub struct Statistics {
    enabled: bool,
    launches: AtomicU64,
    steals: AtomicU64,
    switches: AtomicU64,
    kernels: Mutex<BTreeMap<String, Duration>>,
}

impl Statistics {
    pub(crate) fn new(enabled: bool) -> Self {
        Self { enabled, ..Self::default() }
    }

    pub fn counters(&self) -> [(&'static str, u64); 3] {
        [("launches", &self.launches), ("steals", &self.steals), ("switches", &self.switches)]
            .map(|(name, counter)| (name, counter.load(Relaxed)))
    }

    /// For each kernel, the time from being ready to being finished, summed over its launches.
    pub fn kernel_times(&self) -> BTreeMap<String, Duration> {
        lock(&self.kernels).clone()
    }

    pub(crate) fn start_launch(&self) -> Option<Instant> {
        self.count(&self.launches);
        self.now()
    }

    pub(crate) fn now(&self) -> Option<Instant> {
        self.enabled.then(Instant::now)
    }

    pub(crate) fn finish_launch(&self, kernel: &str, started: Option<Instant>) {
        if let Some(started) = started {
            *lock(&self.kernels).entry(kernel.into()).or_default() += started.elapsed();
        }
    }

    pub(crate) fn count_steal(&self) {
        self.count(&self.steals);
    }

    pub(crate) fn count_switch(&self) {
        self.count(&self.switches);
    }

    fn count(&self, counter: &AtomicU64) {
        if self.enabled {
            counter.fetch_add(1, Relaxed);
        }
    }
}
