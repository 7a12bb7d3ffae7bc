//! The block and the access that each check is given.

use std::cell::Cell;

use cleave_ptx::ir::Place;
use cleave_vm::Grid;
use cleave_vm::observe::{Effect, MemoryEvent, Site};

use crate::Checker;
use crate::facts::{AccessFacts, Facts};
use crate::layout::Layout;
use crate::regions::Region;
use crate::report::{Finding, Key, Note, Rule};

/// The block that is being checked.
pub struct CheckedBlock<'a> {
    pub checker: &'a Checker,
    pub facts: &'a Facts,
    pub grid: &'a Grid,
    pub index: u64,
    pub rank: usize,
    /// The warp and the lane that were first named since a debugger last asked.
    pub named: &'a Cell<Option<(usize, usize)>>,
}

/// An access by some lanes of a warp, all within bounds.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub site: Site<'a>,
    pub event: &'a MemoryEvent<'a>,
    pub layout: Layout,
    pub index: u32,
    pub facts: &'a AccessFacts,
    /// The allocation that they all lie in, if in global memory.
    pub region: Option<&'a Region>,
}

impl CheckedBlock<'_> {
    /// Counts a fault, and has it described if it is the first at these places.
    pub fn report(
        &self,
        rule: Rule,
        places: [Place; 2],
        count: u32,
        describe: impl FnOnce() -> (String, Vec<Note>),
    ) {
        let key = Key::new(rule, places.map(|place| self.facts.site(place)));
        self.checker.reporter.add_at(key, count.into(), || {
            let (title, notes) = describe();
            Finding { rule, title, notes }
        });
    }

    /// Another block of its cluster.
    pub fn neighbour(&self, rank: usize) -> Self {
        Self { index: self.index - self.rank as u64 + rank as u64, rank, ..*self }
    }

    /// Names the kernel, the block, a thread and its place.
    pub fn culprit(&self, warp: usize, lane: usize, place: Place) -> Note {
        self.named.set(self.named.get().or(Some((warp, lane))));
        let (block, thread) = (self.grid.block_at(self.index), self.grid.thread_at(warp, lane));
        Note::in_kernel(self.grid.kernel().name(), block, thread).at(self.facts.trace(place))
    }
}

pub fn noun(effect: Effect) -> &'static str {
    match effect {
        Effect::Read => "read",
        Effect::Write => "write",
        Effect::Update => "atomic update",
    }
}
