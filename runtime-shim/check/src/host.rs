//! The checks of what the host does: allocations, frees, copies and fills, and leaks.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Checker;
use super::bounds::locate_in;
use super::race::{self, Actor, Moment};
use super::regions::Region;
use super::report::{Finding, Note, Rule, Trace, bytes};
use cleave_vm::memory::{Allocation, Kind};
use cleave_vm::observe::{Effect, Transfer};

impl Checker {
    pub(crate) fn add_region(&self, allocation: Allocation) {
        let region = self.regions.add(allocation, self.checks);
        self.guard.is_needed.fetch_or(region.uses.is_some(), Relaxed);
        if is_called_for(allocation.kind) {
            region.origin.get_or_init(Trace::of_host);
        }
    }

    pub(crate) fn free_region(&self, allocation: Allocation) {
        let trace = is_called_for(allocation.kind).then(Trace::of_host);
        self.regions.free(allocation.address, trace.unwrap_or_default());
    }

    /// Something unseen writes the allocation at `address`.
    pub(crate) fn mark_written(&self, address: u64) {
        if let Some(region) = self.regions.nearest(address)
            && let Some(written) = &region.written
        {
            written.copy(0..region.allocation.size, None);
        }
    }

    /// The runtime has refused to free `address`.
    pub(crate) fn refused_free(&self, address: u64) {
        self.invalid_free(address, Note::plain("on the host").at(Trace::of_host()));
    }

    pub(super) fn free_on_device(&self, address: u64, culprit: Note) {
        let region = self.regions.nearest(address).filter(|it| it.is_live());
        match region.map(|it| (it.allocation.address, it.allocation.kind)) {
            Some((start, Kind::Heap)) if start == address => {
                self.regions.free(address, culprit.trace)
            }
            _ if address == 0 => {}
            _ => self.invalid_free(address, culprit),
        }
    }

    fn invalid_free(&self, address: u64, culprit: Note) {
        let region = self.regions.nearest(address).filter(|it| it.allocation.contains(address, 1));
        let (rule, title) = match region.as_deref() {
            None => (Rule::InvalidFree, "free of an address that is in no allocation".into()),
            Some(region) if region.allocation.address != address => (
                Rule::InvalidFree,
                "free of an address that is not the start of its allocation".into(),
            ),
            Some(region) if region.is_live() && !matches!(region.allocation.kind, Kind::Pooled) => {
                (Rule::InvalidFree, format!("free of {} by the wrong function", region.describe()))
            }
            Some(region) => (Rule::DoubleFree, format!("double free of {}", region.describe())),
        };
        let mut notes = vec![culprit];
        notes.extend(region.iter().flat_map(|region| locate_in(Some(region), address, 1)));
        self.add_if(self.checks.memory, Finding { rule, title, notes });
    }

    /// The runtime has refused to copy or fill `length` bytes at `address`.
    pub(crate) fn refused_transfer(&self, address: u64, length: u64) {
        let region = self.regions.nearest(address);
        let (rule, problem) = match region.as_deref() {
            Some(region) if !region.is_live() => (Rule::UseAfterFree, "uses freed memory"),
            _ => (Rule::OutOfBounds, "goes outside its allocation"),
        };
        let mut notes = vec![Note::plain("on the host").at(Trace::of_host())];
        notes.extend(locate_in(region.as_deref(), address, length));
        let title = format!("a copy or fill of {} {problem}", bytes(length));
        self.add_if(self.checks.memory, Finding { rule, title, notes });
    }

    /// The same for a variable of `size` bytes, which may be only a part of an allocation.
    pub(crate) fn refused_symbol_copy(&self, offset: u64, length: u64, size: u64) {
        let title = format!("a copy of {} goes outside its variable", bytes(length));
        let place =
            Note::plain(format!("the copy starts at offset {offset} of a {size}-byte variable"));
        let notes = vec![Note::plain("on the host").at(Trace::of_host()), place];
        self.add_if(self.checks.memory, Finding { rule: Rule::OutOfBounds, title, notes });
    }

    pub(crate) fn refused_shape(&self, reason: &str) {
        let notes = vec![Note::plain("on the host").at(Trace::of_host())];
        let finding = Finding { rule: Rule::OutOfBounds, title: reason.into(), notes };
        self.add_if(self.checks.memory, finding);
    }

    pub(crate) fn refused_call(&self, function: &str, error: &str, reason: &str) {
        let title = match function.contains("Launch") && function.contains("Kernel") {
            true => format!("a launch fails with {error}"),
            false => format!("{function} fails with {error}"),
        };
        let hint = "if the program expects this, turn the check off with CLEAVE_CHECK=all,-api";
        let notes = vec![
            Note::plain("on the host").at(Trace::of_host()),
            Note::plain(reason),
            Note::plain(hint),
        ];
        self.add_if(self.checks.api, Finding { rule: Rule::FailedCall, title, notes });
    }

    fn add_if(&self, is_wanted: bool, finding: Finding) {
        if is_wanted {
            self.reporter.add(finding, 1);
        }
    }

    /// Returns the transfer's end, and the check to run in its turn.
    pub(crate) fn plan_transfer(
        self: &Arc<Self>,
        transfer: Transfer,
        start: Moment,
    ) -> (Moment, impl FnOnce() + Send + use<>) {
        let (checker, trace) = (self.clone(), Trace::of_host());
        let noun = if transfer.from.is_some() { "copy" } else { "fill" }.into();
        let activity =
            self.timeline.add(start, 1, Actor::Transfer { noun, trace: trace.clone() }, false);
        (activity.moment.clone(), move || {
            checker.guard.progress.fetch_add(1, Relaxed);
            let region_of = |rows: &[u64]| {
                let (&address, last) = rows.first().zip(rows.last())?;
                let length = last + transfer.width - address;
                checker
                    .regions
                    .nearest(address)
                    .filter(|it| it.is_live() && it.allocation.contains(address, length))
            };
            let from = transfer.from.as_deref().unwrap_or_default();
            let (source, target) = (region_of(from), region_of(&transfer.to));
            for (region, rows, effect) in
                [(&source, from, Effect::Read), (&target, &transfer.to, Effect::Write)]
            {
                if let Some(region) = region.as_deref().filter(|_| checker.checks.race) {
                    let rows = rows.iter().map(|&row| row..row + transfer.width);
                    race::check_transfer(&checker, &activity, region, rows, effect);
                }
            }
            checker.carry_written(&transfer, source.as_deref(), target.as_deref(), trace);
        })
    }

    /// A copy within the device takes unwritten bytes along. One to the host often includes some,
    /// so it is at fault only if there is nothing else.
    fn carry_written(
        &self,
        transfer: &Transfer,
        source: Option<&Region>,
        target: Option<&Region>,
        trace: Trace,
    ) {
        let span = |region: &Region, row: u64| -> Range<u64> {
            let start = row - region.allocation.address;
            start..start + transfer.width
        };
        let from = transfer.from.as_deref().unwrap_or_default();
        let source = source.and_then(|region| Some((region, region.written.as_ref()?)));
        if let Some((target, written)) = target.and_then(|it| Some((it, it.written.as_ref()?))) {
            for (index, &row) in transfer.to.iter().enumerate() {
                let origin =
                    source.map(|(region, written)| (written, span(region, from[index]).start));
                written.copy(span(target, row), origin);
            }
        } else if let Some((region, written)) = source
            && from.iter().all(|&row| written.has_none(span(region, row)))
        {
            let size = transfer.width * from.len() as u64;
            let title = format!("copy of {} of global memory that nothing wrote", bytes(size));
            let mut notes = vec![Note::plain("on the host").at(trace)];
            notes.extend(locate_in(Some(region), from[0], 1));
            self.reporter.add(Finding { rule: Rule::Unwritten, title, notes }, 1);
        }
    }

    /// Reports all that is allocated now: the program is ending, or resetting the device.
    pub(crate) fn report_leaks(&self) {
        let is_leak = |it: &Arc<Region>| {
            !it.allocation.kind.is_variable()
                && !matches!(it.allocation.kind, Kind::Registered | Kind::Imported)
        };
        for region in self.regions.live().into_iter().filter(is_leak) {
            let origin = Note::plain("it was allocated").at(region
                .origin
                .get()
                .cloned()
                .unwrap_or_default());
            let title = format!("{} was never freed", region.describe());
            self.add_if(self.checks.leak, Finding { rule: Rule::Leak, title, notes: vec![origin] });
        }
    }
}

/// Whether a call in the program's host code allocates and frees this kind of memory.
fn is_called_for(kind: Kind) -> bool {
    kind != Kind::Heap && !kind.is_variable()
}
