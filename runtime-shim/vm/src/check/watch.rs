//! The observer of a checked launch: passes what a block does on to each check.

use std::sync::Arc;

use cleave_ptx::ir::{Scope, Space};

use super::Checker;
use super::bounds::{self, Bounds};
use super::facts::{AccessFacts, Facts};
use super::init::Init;
use super::race::{Races, Step};
use super::regions::Region;
use super::report::{Finding, Key, Note, Rule};
use super::sync::Barriers;
use crate::Grid;
use crate::lanes::{Mask, first};
use crate::observe::{BlockObserver, Effect, GridObserver, MemoryEvent, Site};
use crate::warp::Place;

#[derive(Clone)]
pub struct Launch {
    pub checker: Arc<Checker>,
    pub facts: Arc<Facts>,
    pub step: Arc<Step>,
}

/// The block that is being checked.
pub struct Context<'a> {
    pub checker: &'a Checker,
    pub facts: &'a Facts,
    pub grid: &'a Grid,
    pub block: u64,
}

/// An access by some lanes of a warp, all within bounds.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub site: Site<'a>,
    pub event: &'a MemoryEvent<'a>,
    pub index: u32,
    pub facts: &'a AccessFacts,
    /// The allocation that they all lie in, if in global memory.
    pub region: Option<&'a Region>,
}

impl Context<'_> {
    /// Counts a fault, and has it described if it is the first at these places.
    pub fn report(
        &self,
        rule: Rule,
        places: [Place; 2],
        count: u32,
        describe: impl FnOnce() -> (String, Vec<Note>),
    ) {
        let key = Key::new(rule, places.map(|place| (self.facts, place)));
        self.checker.reporter.add_at(key, count.into(), || {
            let (title, notes) = describe();
            Finding { rule, title, notes }
        });
    }

    /// Names the kernel, the block, a thread and its place.
    pub fn culprit(&self, warp: usize, lane: usize, place: Place) -> Note {
        let (block, thread) = (self.grid.block_at(self.block), self.grid.thread_at(warp, lane));
        Note::in_kernel(self.grid.kernel.name(), block, thread).at(self.facts.trace(place))
    }
}

impl Effect {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Update => "atomic update",
        }
    }
}

impl GridObserver for Launch {
    fn block_observer(&self, grid: &Grid) -> Box<dyn BlockObserver> {
        let checks = self.checker.checks;
        Box::new(Watch {
            launch: self.clone(),
            block: 0,
            bounds: Bounds::new(grid),
            init: Init::new(grid, checks),
            races: checks.race.then(|| Races::new(grid, self.step.clone())),
            barriers: checks.sync.then(|| Barriers::new(grid)),
        })
    }
}

struct Watch {
    launch: Launch,
    block: u64,
    bounds: Bounds,
    /// Also follows the values that the `sync` check finds undefined.
    init: Init,
    races: Option<Races>,
    barriers: Option<Barriers>,
}

impl Launch {
    fn context<'a>(&'a self, grid: &'a Grid, block: u64) -> Context<'a> {
        Context { checker: &self.checker, facts: &self.facts, grid, block }
    }
}

impl BlockObserver for Watch {
    fn start(&mut self, grid: &Grid, index: u64) {
        self.block = index;
        self.init.start();
        self.races.iter_mut().for_each(|races| races.start(grid, index));
        self.barriers.iter_mut().for_each(Barriers::start);
    }

    fn follows_values(&self) -> bool {
        self.init.follows_values()
    }

    fn step(&mut self, grid: &Grid, site: Site) {
        self.init.step(&self.launch.context(grid, self.block), site);
    }

    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask {
        if event.space == Space::Param {
            return site.lanes;
        }
        let context = self.launch.context(grid, self.block);
        let (index, facts) = context.facts.access_at(site.place);
        let whole = Access { site, event, index, facts, region: None };
        self.barriers.iter_mut().for_each(|barriers| barriers.access(&context, site));
        let mut valid = 0;
        self.bounds.split(&context, &whole, |access| {
            valid |= access.site.lanes;
            self.races.iter_mut().for_each(|races| races.access(&context, access));
            self.init.access(&context, access);
        });
        if valid != site.lanes && context.checker.checks.memory {
            bounds::report(
                &context,
                &Access { site: Site { lanes: site.lanes & !valid, ..site }, ..whole },
            );
            return valid;
        }
        site.lanes
    }

    fn fence(&mut self, grid: &Grid, site: Site, scope: Scope) {
        let context = self.launch.context(grid, self.block);
        self.races.iter_mut().for_each(|races| races.fence(&context, site, scope));
    }

    fn warp_sync(&mut self, grid: &Grid, site: Site, named: Mask, present: Mask) {
        let context = self.launch.context(grid, self.block);
        let is_sound =
            self.barriers.as_mut().is_none_or(|it| it.warp_sync(&context, site, named, present));
        self.races.iter_mut().for_each(|races| races.warp_sync(&context, site, present));
        self.init.collective(&context, site, present, is_sound);
    }

    fn reach_barrier(&mut self, grid: &Grid, site: Site, name: u32) {
        let context = self.launch.context(grid, self.block);
        self.races.iter_mut().for_each(|races| races.reach_barrier(&context, site, name));
        self.barriers.iter_mut().for_each(|barriers| barriers.reach(&context, site, name));
    }

    fn release_barrier(&mut self, grid: &Grid, name: u32) {
        let context = self.launch.context(grid, self.block);
        self.races.iter_mut().for_each(|races| races.release_barrier(name));
        self.barriers.iter_mut().for_each(|barriers| barriers.release(&context, name));
    }

    fn allocated(&mut self, _: &Grid, site: Site, address: u64) {
        if let Some(region) = self.launch.checker.regions.nearest(address) {
            region.origin.get_or_init(|| self.launch.facts.trace(site.place));
        }
    }

    fn freeing(&mut self, grid: &Grid, site: Site, address: u64) {
        let culprit =
            self.launch.context(grid, self.block).culprit(site.warp, first(site.lanes), site.place);
        self.launch.checker.free_on_device(address, culprit);
    }

    fn exit(&mut self, _: &Grid, site: Site) {
        self.races.iter_mut().for_each(|races| races.exit(site));
        self.barriers.iter_mut().for_each(|barriers| barriers.exit(site));
    }
}
