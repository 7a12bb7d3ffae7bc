//! Counts the threads that enter each line of the modules that were built with `--coverage`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use cleave_base::coverage::{Lines, key};

/// It outlasts modules, which may be unloaded before the program ends.
#[derive(Default)]
pub struct Tally(RwLock<HashMap<u64, Counter>>);

struct Counter {
    report: PathBuf,
    file: String,
    line: u32,
    count: AtomicU64,
}

impl Tally {
    pub fn include(&self, ptx: &str) {
        for (report, lines) in Lines::in_ptx(ptx) {
            let mut counters = self.0.write().unwrap_or_else(PoisonError::into_inner);
            for (file, line, _) in lines.iter() {
                counters.entry(key(&report, file, line)).or_insert_with(|| Counter {
                    report: report.clone(),
                    file: file.into(),
                    line,
                    count: AtomicU64::default(),
                });
            }
        }
    }

    pub(crate) fn count(&self, key: u64, threads: u32) {
        let counters = self.0.read().unwrap_or_else(PoisonError::into_inner);
        counters.get(&key).map(|counter| counter.count.fetch_add(threads.into(), Relaxed));
    }

    /// What is to be added to each file.
    pub fn reports(&self) -> BTreeMap<PathBuf, Lines> {
        let mut reports = BTreeMap::<_, Lines>::new();
        for it in self.0.read().unwrap_or_else(PoisonError::into_inner).values() {
            let lines = reports.entry(it.report.clone()).or_default();
            lines.add(&it.file, it.line, it.count.load(Relaxed));
        }
        reports
    }
}
