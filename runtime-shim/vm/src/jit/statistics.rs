//! What the tiers count for `CLEAVE_STATS`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use cleave_base::lock;

use super::plan::Reason;
use crate::symbol::readable;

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
    /// Of the JIT's process.
    pub starts: Counter,
    pub compile_microseconds: Counter,
    pub cache_hits: Counter,
    /// Block versions, summed over all the code that was installed.
    pub versions: Counter,
    /// Micro-ops, each across a warp.
    pub interpreted: Counter,
    pub compiled: Counter,
    pub interpreted_nanoseconds: Counter,
    pub compiled_nanoseconds: Counter,
    /// For each kernel, the micro-ops that were interpreted for each cause.
    causes: Mutex<BTreeMap<String, BTreeMap<&'static str, u64>>>,
    exits: [Counter; Reason::NAMED.len()],
    /// Why the first kernel that could not be compiled was not.
    pub failure: OnceLock<String>,
}

impl Statistics {
    pub(crate) fn note_cause(&self, kernel: &str, cause: &'static str, ops: u64) {
        let mut causes = lock(&self.causes);
        if !causes.contains_key(kernel) {
            causes.insert(kernel.into(), BTreeMap::new());
        }
        causes
            .get_mut(kernel)
            .into_iter()
            .for_each(|counts| *counts.entry(cause).or_default() += ops);
    }

    pub fn exits(&self, reason: Reason) -> &Counter {
        &self.exits[reason as usize]
    }
}

/// A `name: value` line for each.
impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let total = (self.compiled.get() + self.interpreted.get()).max(1);
        writeln!(f, "compiled share: {}%", 100 * self.compiled.get() / total)?;
        for (name, time) in [
            ("compiled code", &self.compiled_nanoseconds),
            ("the interpreter", &self.interpreted_nanoseconds),
        ] {
            writeln!(f, "time in {name}: {:.1} ms", time.get() as f64 / 1e6)?;
        }
        writeln!(f, "compilations: {}", self.compilations.get())?;
        writeln!(f, "jit starts: {}", self.starts.get())?;
        writeln!(f, "compile time: {} ms", self.compile_microseconds.get() / 1000)?;
        writeln!(f, "cached kernels loaded: {}", self.cache_hits.get())?;
        writeln!(f, "versions: {}", self.versions.get())?;
        for (reason, name) in Reason::NAMED {
            writeln!(f, "{name}: {}", self.exits(reason).get())?;
        }
        for (kernel, counts) in &*lock(&self.causes) {
            let counts = Vec::from_iter(counts.iter().map(|(cause, ops)| format!("{ops} {cause}")));
            writeln!(f, "interpreted in {}: {}", readable(kernel), counts.join(", "))?;
        }
        self.failure.get().iter().try_for_each(|why| writeln!(f, "jit unavailable: {why}"))
    }
}
