//! The checker: finds memory faults, reads of unwritten memory, races and misused barriers.
//!
//! The runtime tells a [`Checker`] of allocations, transfers and the order between tasks. Each
//! launch gets an observer, [`watch`], which passes what a block does on to one module for each
//! check. They describe what they find as a [`Finding`], and the [`Reporter`] does the rest.

mod bounds;
mod facts;
mod host;
mod init;
mod race;
mod regions;
mod report;
mod selection;
mod sync;
mod watch;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::schedule::lock;
use crate::{Fault, FaultKind, Grid, Kernel};
use facts::Facts;
pub use host::Transfer;
pub use race::Moment;
use race::{Actor, Timeline};
use regions::Regions;
pub use report::readable;
use report::{Finding, Note, Reporter, Rule, Trace};
pub use selection::Checks;

pub struct Checker {
    checks: Checks,
    regions: Regions,
    timeline: Timeline,
    reporter: Reporter,
    /// By the kernel's address, which the facts keep from being reused.
    facts: Mutex<HashMap<usize, Arc<Facts>>>,
}

impl Checker {
    /// `sarif` names a file in which the findings are also written.
    pub fn new(checks: Checks, sarif: Option<PathBuf>) -> Self {
        let (regions, timeline, facts) = Default::default();
        Self { checks, regions, timeline, reporter: Reporter::new(sarif), facts }
    }

    /// Has `grid` checked. It runs after `start`, and the result is its end.
    pub(crate) fn launch(self: &Arc<Self>, grid: &mut Grid, start: Moment) -> Moment {
        let facts = self.facts_of(&grid.kernel, || Facts::of(grid));
        let (shape, block) = (grid.launch.grid, grid.launch.block);
        let actor = Actor::Kernel { facts: facts.clone(), grid: shape, block };
        let step = self.timeline.add(start, grid.block_count(), actor);
        let end = step.moment.clone();
        grid.observe(Arc::new(watch::Launch { checker: self.clone(), facts, step }));
        end
    }

    fn facts_of(&self, kernel: &Arc<Kernel>, find: impl FnOnce() -> Facts) -> Arc<Facts> {
        let mut known = lock(&self.facts);
        known.entry(Arc::as_ptr(kernel) as usize).or_insert_with(|| find().into()).clone()
    }

    /// The moment that follows all of `earlier`, and all that the host has waited for.
    pub(crate) fn after<'a>(&self, earlier: impl Iterator<Item = &'a Moment>) -> Moment {
        self.timeline.after(earlier)
    }

    /// The host now knows that `moment` has passed.
    pub(crate) fn learn(&self, moment: &Moment) {
        self.timeline.learn(moment);
    }

    pub(crate) fn host_knows(&self, moment: &Moment) -> bool {
        self.timeline.host_knows(moment)
    }

    /// Reports a fault that stopped the device, if it is of a kind that is checked for.
    pub fn claim(&self, fault: &Fault) -> bool {
        let (rule, title) = match &fault.kind {
            FaultKind::Deadlock(_) if self.checks.sync => (Rule::Barrier, fault.kind.to_string()),
            FaultKind::IllegalAddress { .. } | FaultKind::StackOverflow if self.checks.memory => {
                (Rule::OutOfBounds, fault.kind.to_string())
            }
            _ => return false,
        };
        let mut notes = vec![Note::in_kernel(&fault.kernel, fault.block, fault.thread)];
        notes[0].trace = Trace::Device(fault.location.iter().map(Into::into).collect());
        if let FaultKind::Deadlock(waiting) = &fault.kind {
            notes.extend(waiting.lines().skip(1).map(|line| Note::plain(line.trim())));
        }
        self.reporter.add(Finding { rule, title, notes }, 1);
        true
    }

    /// Prints the summary and writes the SARIF file. Returns whether all is well.
    pub fn finish(&self) -> bool {
        self.report_leaks();
        if self.checks.race && self.timeline.is_exhausted() {
            self.reporter.remark("the program ran too long for all of it to be checked for races");
        }
        self.reporter.finish()
    }
}
