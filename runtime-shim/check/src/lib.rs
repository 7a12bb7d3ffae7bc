//! The checker: finds memory faults, reads of unwritten memory, races and misused barriers.
//!
//! A [`Checker`] is a [`Tool`] of the device, which tells it of allocations, transfers and the order
//! between tasks. Each launch gets an observer, [`watch`], which passes what a block does on to one
//! module for each check. They describe what they find as a [`Finding`], and the [`Reporter`] does
//! the rest.
//!
//! This crate must not know how micro-ops are run, streams, or the C ABI.

mod block;
mod bounds;
mod facts;
mod guard;
mod host;
mod init;
mod layout;
mod race;
mod regions;
mod report;
mod routine;
mod selection;
mod shadow;
mod stray;
mod sync;
mod uses;
mod watch;
mod written;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use cleave_base::lock;
use cleave_vm::memory::{Allocation, Memory, MemoryObserver};
use cleave_vm::observe::{
    GridObserver, HostFault, Refused, RoutineObserver, Stamp, Tool, Transfer,
};
use cleave_vm::{Fault, FaultKind, Grid};

use facts::Facts;
use race::{Actor, Moment, Timeline};
use regions::Regions;
use report::{Finding, Note, Reporter, Rule, Trace};
pub use selection::Checks;
pub use stray::{Origin, explain_crash};

pub struct Checker {
    checks: Checks,
    regions: Regions,
    timeline: Timeline,
    reporter: Reporter,
    guard: guard::Guard,
    /// Whether an access has been reported, which may yet make the device fault.
    has_withheld: AtomicBool,
    /// By the kernel's address, which the facts keep from being reused.
    facts: Mutex<HashMap<usize, Arc<Facts>>>,
}

impl Checker {
    /// `sarif` names a file in which the findings are also written. `alarm` follows each that is about host code.
    pub fn new(checks: Checks, sarif: Option<PathBuf>, alarm: fn()) -> Self {
        let (regions, timeline, guard, has_withheld, facts) = Default::default();
        Self {
            checks,
            regions,
            timeline,
            reporter: Reporter::new(sarif, alarm),
            guard,
            has_withheld,
            facts,
        }
    }

    fn facts_of(&self, grid: &Grid) -> Arc<Facts> {
        let mut known = lock(&self.facts);
        known
            .entry(Arc::as_ptr(grid.kernel()) as usize)
            .or_insert_with(|| Facts::of(grid).into())
            .clone()
    }
}

fn moment(stamp: &Stamp) -> &Moment {
    stamp
        .as_deref()
        .and_then(|stamp| stamp.downcast_ref())
        .expect("every stamp is the checker's own")
}

fn stamp(moment: Moment) -> Stamp {
    Some(Arc::new(moment))
}

impl MemoryObserver for Checker {
    fn wants_gaps(&self) -> bool {
        true
    }

    fn allocated(&self, allocation: Allocation) {
        self.add_region(allocation);
    }

    fn freed(&self, allocation: Allocation) {
        self.free_region(allocation);
    }
}

impl Tool for Checker {
    fn choose_stream(&self, number: Option<u64>) {
        self.timeline.choose_stream(number);
    }

    /// It also follows all that the host has waited for.
    fn stamp_after(&self, earlier: &mut dyn Iterator<Item = &Stamp>) -> Stamp {
        stamp(self.timeline.after(earlier.map(moment)))
    }

    fn scope(&self, start: Stamp) -> (Stamp, Stamp) {
        let (start, end) = self.timeline.open_scope(moment(&start).clone());
        (stamp(start), stamp(end))
    }

    fn launch(
        self: Arc<Self>,
        grid: &Grid,
        start: Stamp,
    ) -> (Stamp, Option<Arc<dyn GridObserver>>) {
        let (facts, launch) = (self.facts_of(grid), grid.launch());
        let actor = Actor::Kernel {
            facts: facts.clone(),
            grid: launch.grid,
            cluster: launch.cluster,
            block: launch.block,
            trace: if self.checks.race { Trace::of_host() } else { Trace::None },
        };
        let activity = self.timeline.add(
            moment(&start).clone(),
            grid.block_count(),
            actor,
            launch.is_dependent,
        );
        (
            stamp(activity.moment.clone()),
            Some(Arc::new(watch::Launch { checker: self, facts, activity })),
        )
    }

    fn transfer(
        self: Arc<Self>,
        transfer: Transfer,
        start: Stamp,
    ) -> (Stamp, Box<dyn FnOnce() + Send>) {
        let (end, check) = self.plan_transfer(transfer, moment(&start).clone());
        (stamp(end), Box::new(check))
    }

    fn routine(
        self: Arc<Self>,
        name: &Arc<str>,
        start: Stamp,
    ) -> (Stamp, Option<Box<dyn RoutineObserver>>) {
        let trace = Trace::of_host();
        let actor = Actor::Transfer { noun: format!("call of {name}"), trace: trace.clone() };
        let activity = self.timeline.add(moment(&start).clone(), 1, actor, false);
        let end = stamp(activity.moment.clone());
        (end, Some(Box::new(routine::Call { checker: self, name: name.clone(), trace, activity })))
    }

    fn host_learns(&self, end: &Stamp) {
        self.timeline.learn(moment(end));
    }

    fn host_knows(&self, end: &Stamp) -> bool {
        self.timeline.host_knows(moment(end))
    }

    fn written_unseen(&self, allocation: Allocation) {
        self.mark_written(allocation.address);
    }

    fn refused(&self, request: Refused) {
        match request {
            Refused::Call { function, error, reason } => self.refused_call(function, error, reason),
            Refused::Shape { reason } => self.refused_shape(reason),
            Refused::Free { address } => self.refused_free(address),
            Refused::Transfer { address, length } => self.refused_transfer(address, length),
            Refused::VariableCopy { offset, length, size } => {
                self.refused_symbol_copy(offset, length, size)
            }
        }
    }

    fn progress(&self) -> Option<u64> {
        let is_needed = self.guard.is_needed.load(Relaxed) && !self.timeline.is_settled();
        is_needed.then(|| self.guard.progress.load(Relaxed))
    }

    fn guard(&self, memory: &Memory) {
        self.protect_used_pages(memory);
    }

    fn unguard(&self, memory: &Memory) {
        self.open_pages(memory);
    }

    fn claim_host_fault(&self, memory: &Memory, fault: HostFault) -> bool {
        self.judge_host_fault(memory, fault)
    }

    /// Reports the faults of the kinds that are checked for.
    fn claim(&self, fault: &Fault) -> bool {
        let (rule, title) = match &fault.kind {
            FaultKind::IllegalAddress { .. }
            | FaultKind::MisalignedAddress { .. }
            | FaultKind::StackOverflow
                if self.has_withheld.swap(false, Relaxed) =>
            {
                return true;
            }
            FaultKind::Deadlock(_) if self.checks.sync => (Rule::Barrier, fault.kind.to_string()),
            FaultKind::IllegalAddress { .. } | FaultKind::StackOverflow if self.checks.memory => {
                (Rule::OutOfBounds, fault.kind.to_string())
            }
            FaultKind::InvalidCopy(_) if self.checks.memory => {
                (Rule::InvalidCopy, fault.kind.to_string())
            }
            _ => return false,
        };
        let mut notes = vec![Note::in_kernel(&fault.kernel, fault.block, fault.thread)];
        notes[0].trace = Trace::Device(fault.trace.iter().map(Into::into).collect());
        if let FaultKind::Deadlock(waiting) = &fault.kind {
            notes.extend(waiting.lines().skip(1).map(|line| Note::plain(line.trim())));
        }
        self.reporter.add(Finding { rule, title, notes }, 1);
        true
    }

    fn resetting(&self) {
        self.report_leaks();
    }

    /// Prints the summary and writes the SARIF file.
    fn finish(&self) -> bool {
        self.report_leaks();
        if self.checks.race && self.timeline.is_exhausted() {
            self.reporter.remark("the program ran too long for all of it to be checked for races");
        }
        self.reporter.finish(self.checks.strict)
    }
}
