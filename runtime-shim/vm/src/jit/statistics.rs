//! What the tiers count for `CLEAVE_STATS`.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::plan::Reason;

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Statistics {
    pub compilations: Counter,
    pub compile_microseconds: Counter,
    pub cache_hits: Counter,
    /// Block versions, summed over all the code that was installed.
    pub versions: Counter,
    /// Micro-ops, each across a warp.
    pub interpreted: Counter,
    pub compiled: Counter,
    exits: [Counter; Reason::NAMED.len()],
    /// Why the first kernel that could not be compiled was not.
    pub failure: OnceLock<String>,
}

impl Statistics {
    pub fn exits(&self, reason: Reason) -> &Counter {
        &self.exits[reason as usize]
    }
}

/// A `name: value` line for each.
impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let total = (self.compiled.get() + self.interpreted.get()).max(1);
        writeln!(f, "compiled share: {}%", 100 * self.compiled.get() / total)?;
        writeln!(f, "compilations: {}", self.compilations.get())?;
        writeln!(f, "compile time: {} ms", self.compile_microseconds.get() / 1000)?;
        writeln!(f, "cached kernels loaded: {}", self.cache_hits.get())?;
        writeln!(f, "versions: {}", self.versions.get())?;
        for (reason, name) in Reason::NAMED {
            writeln!(f, "{name}: {}", self.exits(reason).get())?;
        }
        self.failure.get().iter().try_for_each(|why| writeln!(f, "jit unavailable: {why}"))
    }
}
