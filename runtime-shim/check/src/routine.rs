//! The checks of what a library's routine reads and writes. Each is reported at the program's call.

use std::ops::Range;
use std::sync::Arc;

use cleave_vm::memory::Kind;
use cleave_vm::observe::{Effect, Operand, RoutineObserver};

use super::Checker;
use super::bounds::locate_in;
use super::race::{self, Activity};
use super::regions::Region;
use super::report::{Finding, Note, Rule, Trace, bytes};

pub struct Call {
    pub checker: Arc<Checker>,
    pub name: Arc<str>,
    pub trace: Trace,
    pub activity: Arc<Activity>,
}

impl RoutineObserver for Call {
    fn access(&self, operand: &Operand) -> bool {
        let Some(regions) = self.regions_of(&operand.extent) else {
            return !self.checker.checks.memory || self.report_outside(operand);
        };
        regions.iter().for_each(|region| self.check_within(region, operand));
        true
    }
}

impl Call {
    /// The live allocation that holds the extent, or the neighbouring mappings that do.
    fn regions_of(&self, extent: &Range<u64>) -> Option<Vec<Arc<Region>>> {
        let (mut regions, mut next) = (Vec::new(), extent.start);
        while next < extent.end {
            let region = self.checker.regions.nearest(next)?;
            let is_enough = regions.is_empty() && extent.end <= region.allocation.end();
            let may_serve = is_enough || region.allocation.kind == Kind::Mapped;
            (may_serve && region.is_live() && region.allocation.contains(next, 1)).then_some(())?;
            next = region.allocation.end();
            regions.push(region);
        }
        Some(regions)
    }

    /// Returns false: the routine is left out.
    fn report_outside(&self, operand: &Operand) -> bool {
        let Range { start, end } = operand.extent;
        let region = self.checker.regions.nearest(start);
        let (rule, problem) = match region.as_deref() {
            Some(region) if !region.is_live() => (Rule::UseAfterFree, "in freed memory"),
            _ => (Rule::OutOfBounds, "outside its allocation"),
        };
        let verb = if operand.writes { "writes" } else { "reads" };
        let extent = Note::plain(format!(
            "with the sizes, strides and leading dimension of the call, {} spans {}",
            operand.name,
            bytes(end - start)
        ));
        let place = locate_in(region.as_deref(), start, end - start);
        self.report(rule, &format!("{verb} {} {problem}", operand.name), [vec![extent], place]);
        false
    }

    fn check_within(&self, region: &Region, operand: &Operand) {
        let (first, last) = (region.allocation.address, region.allocation.end());
        let clipped = operand.runs.iter().map(|&[start, end]| start.max(first)..end.min(last));
        let runs = clipped.filter(|run| !run.is_empty());
        if self.checker.checks.race {
            let effect = if operand.writes { Effect::Write } else { Effect::Read };
            race::check_transfer(&self.checker, &self.activity, region, runs.clone(), effect);
        }
        let Some(written) = &region.written else { return };
        let offsets = runs.map(|run| run.start - first..run.end - first);
        if operand.reads
            && let Some(offset) = offsets.clone().find_map(|run| written.first_gap(run))
        {
            let title = format!("reads a part of {} that nothing wrote", operand.name);
            self.report(Rule::Unwritten, &title, [locate_in(Some(region), first + offset, 1)]);
        }
        if operand.writes && !written.is_complete() {
            offsets.for_each(|run| written.copy(run, None));
        }
    }

    fn report(&self, rule: Rule, deed: &str, details: impl IntoIterator<Item = Vec<Note>>) {
        let mut notes = vec![Note::plain("on the host").at(self.trace.clone())];
        notes.extend(details.into_iter().flatten());
        let title = format!("{} {deed}", self.name);
        self.checker.reporter.add(Finding { rule, title, notes }, 1);
    }
}
