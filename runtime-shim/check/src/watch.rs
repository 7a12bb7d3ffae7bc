//! The observer of a checked launch: passes what a block does on to each check.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cleave_ptx::ir::{CopyGroup, Place, Scope, Space};

use cleave_vm::Grid;
use cleave_vm::lanes::{Mask, first};
use cleave_vm::memory::Kind;
use cleave_vm::observe::{
    BarrierPlace, BlockObserver, CopyEvent, Grants, GridObserver, Interest, MemoryEvent, Site,
};

use crate::Checker;
use crate::block::{Access, CheckedBlock};
use crate::bounds::{self, Bounds};
use crate::facts::Facts;
use crate::init::Init;
use crate::layout::Layout;
use crate::race::{Activity, Races};
use crate::report::{Note, Rule};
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
        Interest {
            accesses: true,
            grants: if is_deep { Grants::QuietLoads } else { Grants::All },
            synchronisation: is_deep,
            ..Interest::default()
        }
    }

    fn block_observer(&self, grid: &Grid) -> Box<dyn BlockObserver> {
        let checks = self.checker.checks;
        let ranks = || 0..grid.cluster_size();
        Box::new(Watch {
            launch: self.clone(),
            first: 0,
            rank: 0,
            exited: 0,
            named: Cell::new(None),
            findings: self.checker.reporter.count(),
            bounds: Bounds::new(grid),
            inits: ranks().map(|_| Init::new(grid, checks)).collect(),
            races: checks.race.then(|| Races::new(grid, self.activity.clone())),
            barriers: ranks().map(|_| checks.sync.then(|| Barriers::new(grid))).collect(),
        })
    }
}

struct Watch {
    launch: Launch,
    /// The index of the cluster's first block, and the rank of the one that runs.
    first: u64,
    rank: usize,
    /// The blocks that have finished, a bit each.
    exited: u32,
    named: Cell<Option<(usize, usize)>>,
    /// How many there were when a debugger last asked.
    findings: usize,
    bounds: Bounds,
    /// By rank. They also follow the values that the `sync` check finds undefined.
    inits: Vec<Init>,
    races: Option<Races>,
    barriers: Vec<Option<Barriers>>,
}

/// The block that runs. A method would borrow the checks too.
macro_rules! running {
    ($watch:ident, $grid:ident) => {{
        let (Launch { checker, facts, .. }, rank) = (&$watch.launch, $watch.rank);
        CheckedBlock {
            checker,
            facts,
            grid: $grid,
            index: $watch.first + rank as u64,
            rank,
            named: &$watch.named,
        }
    }};
}

impl BlockObserver for Watch {
    fn start(&mut self, grid: &Grid, index: u64) {
        (self.first, self.exited) = (index, 0);
        if self.races.is_some() {
            self.launch.checker.guard.progress.fetch_add(1, Relaxed);
        }
        self.inits.iter_mut().for_each(Init::start);
        self.races.iter_mut().for_each(|races| races.start(grid, index));
        self.barriers.iter_mut().flatten().for_each(Barriers::start);
    }

    fn switch(&mut self, rank: usize) {
        self.rank = rank;
        self.races.iter_mut().for_each(|races| races.rank = rank);
    }

    fn finish(&mut self, grid: &Grid) {
        self.exited |= 1 << self.rank;
        self.races.iter_mut().for_each(|races| races.finish(&running!(self, grid)));
    }

    fn follows_values(&self) -> bool {
        self.inits[self.rank].follows_values()
    }

    fn grant(
        &mut self,
        grid: &Grid,
        place: Place,
        space: Space,
        address: u64,
    ) -> Option<Range<u64>> {
        let block = running!(self, grid);
        let (range, region) =
            self.bounds.object_at(&block, block.facts.access_at(place).1, space, address);
        // Another thread may free a block of the heap at any time.
        let range = range.filter(|_| region.is_none_or(|it| it.allocation.kind != Kind::Heap));
        range.filter(|range| {
            space != Space::Shared || self.inits[self.rank].is_written(range.clone())
        })
    }

    fn take_culprit(&mut self, warp: usize) -> Option<usize> {
        let (_, lane) = self.named.get_mut().take_if(|named| named.0 == warp)?;
        let count = self.launch.checker.reporter.count();
        (std::mem::replace(&mut self.findings, count) != count).then_some(lane)
    }

    fn step(&mut self, grid: &Grid, site: Site) {
        self.inits[self.rank].step(&running!(self, grid), site);
    }

    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask {
        if event.space == Space::Param {
            return site.lanes;
        }
        let block = running!(self, grid);
        let owner = if event.space == Space::Shared { event.owner } else { self.rank };
        if self.exited >> owner & 1 != 0 && block.checker.checks.memory {
            block.report(Rule::ExitedBlock, [site.place; 2], 1, || {
                let hint = Note::plain(
                    "let the cluster meet, as with cluster.sync(), before any block exits",
                );
                let title = format!(
                    "use of the shared memory of block {owner} of the cluster, which has exited"
                );
                (title, vec![block.culprit(site.warp, first(site.lanes), site.place), hint])
            });
            return 0;
        }
        let (index, facts) = block.facts.access_at(site.place);
        let whole = Access {
            site,
            event,
            layout: Layout::of(event, site.lanes),
            index,
            facts,
            region: None,
        };
        self.barriers[self.rank].iter_mut().for_each(|barriers| barriers.access(&block, site));
        let mut valid = 0;
        self.bounds.split(&block, &whole, |access| {
            valid |= access.site.lanes;
            self.races.iter_mut().for_each(|races| races.access(&block, access));
            match self.inits.get_disjoint_mut([self.rank, owner]) {
                Ok([own, other]) => own.with_memory_of(other, |init| init.access(&block, access)),
                Err(_) => self.inits[self.rank].access(&block, access),
            }
        });
        if valid != site.lanes && block.checker.checks.memory {
            block.checker.has_withheld.store(true, Relaxed);
            bounds::report(
                &block,
                &Access { site: Site { lanes: site.lanes & !valid, ..site }, ..whole },
            );
            return valid;
        }
        site.lanes
    }

    fn fence(&mut self, grid: &Grid, site: Site, scope: Scope) {
        self.races.iter_mut().for_each(|races| races.fence(&running!(self, grid), site, scope));
    }

    fn copy_group(&mut self, _: &Grid, site: Site, group: CopyGroup) {
        self.races.iter_mut().for_each(|races| races.copy_group(site, group));
    }

    fn start_copy(&mut self, grid: &Grid, site: Site, copy: &CopyEvent) -> bool {
        self.races.iter_mut().for_each(|races| races.prepare_copy(copy.barrier));
        let mut is_admitted = true;
        (copy.accesses)(&mut |event| {
            is_admitted = is_admitted && self.access(grid, site, event) != 0
        });
        self.races.iter_mut().for_each(|races| races.send_copy(site, copy.barrier));
        is_admitted
    }

    fn end_copy(&mut self, barrier: BarrierPlace) {
        self.races.iter_mut().for_each(|races| races.end_copy(barrier));
    }

    fn fence_proxy(&mut self, grid: &Grid, site: Site) {
        self.races.iter_mut().for_each(|races| races.fence_proxy(&running!(self, grid), site));
    }

    fn read_early(&mut self, grid: &Grid, site: Site) {
        let block = running!(self, grid);
        if self.races.is_some() {
            block.report(Rule::Unawaited, [site.place; 2], 1, || {
                let hint = Note::plain("commit the wgmma, and wait for its group, before the use");
                let title = "use of a warpgroup product that has not been waited for";
                (title.into(), vec![block.culprit(site.warp, first(site.lanes), site.place), hint])
            });
        }
    }

    fn await_grid(&mut self, _: Site) {
        self.races.iter_mut().for_each(Races::await_grid);
    }

    fn arrive_in_cluster(&mut self, grid: &Grid, site: Site, releases: bool) {
        self.races
            .iter_mut()
            .for_each(|races| races.arrive_in_cluster(&running!(self, grid), site, releases));
    }

    fn release_cluster(&mut self) {
        self.races.iter_mut().for_each(Races::release_cluster);
    }

    fn pass_in_cluster(&mut self, site: Site) {
        self.races.iter_mut().for_each(|races| races.pass_in_cluster(site));
    }

    fn warp_sync(&mut self, grid: &Grid, site: Site, named: Mask, present: Mask) {
        let block = running!(self, grid);
        let is_sound = self.barriers[self.rank]
            .as_mut()
            .is_none_or(|it| it.warp_sync(&block, site, named, present));
        self.races.iter_mut().for_each(|races| races.warp_sync(&block, site, present));
        self.inits[self.rank].collective(&block, site, present, is_sound);
    }

    fn reach_barrier(&mut self, grid: &Grid, site: Site, name: u32) {
        let block = running!(self, grid);
        self.races.iter_mut().for_each(|races| races.reach_barrier(&block, site, name));
        self.barriers[self.rank].iter_mut().for_each(|barriers| barriers.reach(&block, site, name));
    }

    fn release_barrier(&mut self, grid: &Grid, name: u32) {
        let block = running!(self, grid);
        self.races.iter_mut().for_each(|races| races.release_barrier(name));
        self.barriers[self.rank].iter_mut().for_each(|barriers| barriers.release(&block, name));
    }

    fn allocated(&mut self, _: &Grid, site: Site, address: u64) {
        if let Some(region) = self.launch.checker.regions.nearest(address) {
            region.origin.get_or_init(|| self.launch.facts.trace(site.place));
        }
    }

    fn freeing(&mut self, grid: &Grid, site: Site, address: u64) {
        let culprit = running!(self, grid).culprit(site.warp, first(site.lanes), site.place);
        self.launch.checker.free_on_device(address, culprit);
    }

    fn exit(&mut self, _: &Grid, warp: usize, lanes: Mask) {
        self.races.iter_mut().for_each(|races| races.exit(warp, lanes));
        self.barriers[self.rank].iter_mut().for_each(|barriers| barriers.exit(warp, lanes));
    }
}
