//! The observer of a checked launch: passes what a block does on to each check.

use std::sync::Arc;

use cleave_ptx::ir::{Scope, Space};

use cleave_vm::Grid;
use cleave_vm::lanes::{Mask, first};
use cleave_vm::observe::{BlockObserver, GridObserver, Interest, MemoryEvent, Site};

use crate::Checker;
use crate::block::{Access, CheckedBlock};
use crate::bounds::{self, Bounds};
use crate::facts::Facts;
use crate::init::Init;
use crate::race::{Activity, Races};
use crate::sync::Barriers;

#[derive(Clone)]
pub struct Launch {
    pub checker: Arc<Checker>,
    pub facts: Arc<Facts>,
    pub activity: Arc<Activity>,
}

impl GridObserver for Launch {
    fn interest(&self) -> Interest {
        let checks = self.checker.checks;
        let is_deep = checks.init || checks.race || checks.sync;
        Interest { accesses: true, synchronisation: is_deep, branches: false, values: is_deep }
    }

    fn block_observer(&self, grid: &Grid) -> Box<dyn BlockObserver> {
        let checks = self.checker.checks;
        Box::new(Watch {
            launch: self.clone(),
            block: 0,
            bounds: Bounds::new(grid),
            init: Init::new(grid, checks),
            races: checks.race.then(|| Races::new(grid, self.activity.clone())),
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
    fn block<'a>(&'a self, grid: &'a Grid, index: u64) -> CheckedBlock<'a> {
        CheckedBlock { checker: &self.checker, facts: &self.facts, grid, index }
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
        self.init.step(&self.launch.block(grid, self.block), site);
    }

    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask {
        if event.space == Space::Param {
            return site.lanes;
        }
        let block = self.launch.block(grid, self.block);
        let (index, facts) = block.facts.access_at(site.place);
        let whole = Access { site, event, index, facts, region: None };
        self.barriers.iter_mut().for_each(|barriers| barriers.access(&block, site));
        let mut valid = 0;
        self.bounds.split(&block, &whole, |access| {
            valid |= access.site.lanes;
            self.races.iter_mut().for_each(|races| races.access(&block, access));
            self.init.access(&block, access);
        });
        if valid != site.lanes && block.checker.checks.memory {
            bounds::report(
                &block,
                &Access { site: Site { lanes: site.lanes & !valid, ..site }, ..whole },
            );
            return valid;
        }
        site.lanes
    }

    fn fence(&mut self, grid: &Grid, site: Site, scope: Scope) {
        let block = self.launch.block(grid, self.block);
        self.races.iter_mut().for_each(|races| races.fence(&block, site, scope));
    }

    fn warp_sync(&mut self, grid: &Grid, site: Site, named: Mask, present: Mask) {
        let block = self.launch.block(grid, self.block);
        let is_sound =
            self.barriers.as_mut().is_none_or(|it| it.warp_sync(&block, site, named, present));
        self.races.iter_mut().for_each(|races| races.warp_sync(&block, site, present));
        self.init.collective(&block, site, present, is_sound);
    }

    fn reach_barrier(&mut self, grid: &Grid, site: Site, name: u32) {
        let block = self.launch.block(grid, self.block);
        self.races.iter_mut().for_each(|races| races.reach_barrier(&block, site, name));
        self.barriers.iter_mut().for_each(|barriers| barriers.reach(&block, site, name));
    }

    fn release_barrier(&mut self, grid: &Grid, name: u32) {
        let block = self.launch.block(grid, self.block);
        self.races.iter_mut().for_each(|races| races.release_barrier(name));
        self.barriers.iter_mut().for_each(|barriers| barriers.release(&block, name));
    }

    fn allocated(&mut self, _: &Grid, site: Site, address: u64) {
        if let Some(region) = self.launch.checker.regions.nearest(address) {
            region.origin.get_or_init(|| self.launch.facts.trace(site.place));
        }
    }

    fn freeing(&mut self, grid: &Grid, site: Site, address: u64) {
        let culprit =
            self.launch.block(grid, self.block).culprit(site.warp, first(site.lanes), site.place);
        self.launch.checker.free_on_device(address, culprit);
    }

    fn exit(&mut self, _: &Grid, warp: usize, lanes: Mask) {
        self.races.iter_mut().for_each(|races| races.exit(warp, lanes));
        self.barriers.iter_mut().for_each(|barriers| barriers.exit(warp, lanes));
    }
}
