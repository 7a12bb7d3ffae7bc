//! Finds host code that touches managed or pinned memory before it has waited for the device.
//!
//! Between calls the device has in truth finished. The pages that it has used are protected until the
//! program knows that, and a fault on one is held against the shadow.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64};

use cleave_base::lock;
use cleave_base::x86_64::PAGE;
use cleave_vm::memory::{Memory, Protection};
use cleave_vm::observe::{Effect, HostFault};

use crate::bounds::locate_in;
use crate::report::{Finding, Note, Rule, Trace};
use crate::{Checker, block, race};

#[derive(Default)]
pub struct Guard {
    /// Counts the blocks and transfers that have started.
    pub progress: AtomicU64,
    /// Whether there has been memory that both sides can use.
    pub is_needed: AtomicBool,
    protected: Mutex<Vec<Range<u64>>>,
}

impl Checker {
    pub(crate) fn protect_used_pages(&self, memory: &Memory) {
        let (mut protected, mut last) = (lock(&self.guard.protected), (0, false));
        let mut is_unseen = |serial| {
            if serial != last.0 {
                last = (serial, self.timeline.unknown_to_host(serial).is_some());
            }
            last.1
        };
        for region in self.regions.live() {
            let Some(uses) = &region.uses else { continue };
            let limits = Vec::from_iter(uses.newest().map(|(page, [reader, writer])| match () {
                _ if is_unseen(writer) => (page, Protection::None),
                _ if is_unseen(reader) => (page, Protection::Read),
                _ => (page, Protection::ReadWrite),
            }));
            for run in
                limits.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 != Protection::ReadWrite)
            {
                let pages = run[0].0..run[0].0 + run.len() as u64 * PAGE;
                protected
                    .extend(memory.protect_pages(pages.clone(), run[0].1).is_ok().then_some(pages));
            }
        }
    }

    pub(crate) fn open_pages(&self, memory: &Memory) {
        lock(&self.guard.protected)
            .drain(..)
            .for_each(|pages| _ = memory.protect_pages(pages, Protection::ReadWrite));
    }

    /// Returns whether the fault has been dealt with.
    pub(crate) fn judge_host_fault(
        &self,
        memory: &Memory,
        HostFault { address, effect, code }: HostFault,
    ) -> bool {
        let (region, noun) = (self.regions.nearest(address), block::noun(effect));
        let culprit = Note::plain(format!("{noun} on the host")).at(Trace::of_fault(code));
        if !memory.is_open_to_host(address) {
            let mut notes = vec![culprit];
            notes.extend(locate_in(region.as_deref(), address, 1));
            notes.push(Note::plain(crate::stray::CURE));
            let title = format!("{noun} of device memory by host code");
            self.reporter.add(Finding { rule: Rule::DevicePointer, title, notes }, 1);
            return true;
        }
        if let Some(region) = region.filter(|it| it.is_live() && it.allocation.contains(address, 1))
        {
            race::check_host_access(self, &region, address, effect != Effect::Read, culprit);
        }
        let page = address - address % PAGE;
        memory.protect_pages(page..page + PAGE, Protection::ReadWrite).is_ok()
    }
}
