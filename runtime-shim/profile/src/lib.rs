//! The profiler: counts, for each kernel and source line, the work that a GPU would do.
//!
//! A [`Profiler`] is a [`Tool`] of the device. [`watch`] tallies what blocks do, by the rules in
//! [`memory`], and at exit the tallies become a file and a summary.
//!
//! This crate must not know how micro-ops are run, streams, or the C ABI.

mod card;
mod counts;
mod json;
mod memory;
mod summary;
mod watch;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use cleave_base::{lock, say};
use cleave_vm::Grid;
use cleave_vm::memory::MemoryObserver;
use cleave_vm::observe::{GridObserver, Stamp, Tool};

pub use card::Card;
use counts::KernelProfile;

pub struct Options {
    pub file: PathBuf,
    pub card: &'static Card,
    /// The most clusters of a launch to watch.
    pub sample: Option<NonZero<u64>>,
    /// Work in its headers counts for the user's line that leads there.
    pub toolkit: PathBuf,
}

pub struct Profiler {
    options: Options,
    /// By symbol.
    kernels: Mutex<BTreeMap<String, Arc<Mutex<KernelProfile>>>>,
}

impl Profiler {
    pub fn new(options: Options) -> Self {
        Self { options, kernels: Mutex::default() }
    }
}

impl MemoryObserver for Profiler {}

impl Tool for Profiler {
    fn counts_instructions(&self) -> bool {
        true
    }

    fn launch(
        self: Arc<Self>,
        grid: &Grid,
        start: Stamp,
    ) -> (Stamp, Option<Arc<dyn GridObserver>>) {
        let profile = lock(&self.kernels).entry(grid.kernel().name().into()).or_default().clone();
        let launch = watch::Launch::new(grid, &self.options, profile);
        (start, Some(Arc::new(launch)))
    }

    fn finish(&self) -> bool {
        let Options { file, card, .. } = &self.options;
        let mut kernels = Vec::from_iter(lock(&self.kernels).values().map(|it| lock(it).clone()));
        kernels.sort_by(|a, b| card.model(b).seconds.total_cmp(&card.model(a).seconds));
        say(summary::write(&kernels, card));
        let written = std::fs::write(file, format!("{:#}\n", json::describe(&kernels, card)));
        written
            .map_err(|error| {
                say(format_args!("cannot write the profile to {}: {error}", file.display()))
            })
            .is_ok()
    }
}
