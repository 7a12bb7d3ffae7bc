//! The `race` check: conflicting accesses of which neither happens before the other.
//!
//! Each access is recorded in a [`shadow`](crate::shadow), which also picks out the earlier ones that might race
//! with it. Those suspects are judged by the [`order`] between threads and the [`timeline`] of
//! launches, so the verdict does not depend on which of the two happened to run first.

mod asynchronous;
mod clock;
mod cluster;
mod host;
mod order;
mod timeline;
mod verdict;
mod visit;

use std::sync::Arc;

use cleave_ptx::ir::{Op, Order as Ordering, Scope, Space, Tiles, WARP_SIZE};

use super::block::{Access, CheckedBlock};
use crate::shadow::{Distance, Horizon, Kind, PAGE, Page, WORD, Who};
use asynchronous::Pending;
use cleave_base::lock;
use cleave_vm::Grid;
use cleave_vm::lanes::{Lanes, Mask, each, first, has, members};
use cleave_vm::observe::{Effect, Site};
use cluster::Neighbours;
pub use host::{check_host_access, check_transfer};
use order::{Flags, Look, Order};
pub use timeline::{Activity, Actor, Moment, Timeline};
use verdict::Suspect;
use visit::Visit;

pub struct Races {
    activity: Arc<Activity>,
    /// The block that runs, in its cluster.
    pub rank: usize,
    /// These two by rank.
    orders: Vec<Order>,
    shared: Vec<Vec<Page>>,
    flags: Flags,
    pending: Pending,
    neighbours: Neighbours,
    /// Without clusters, stands for the serial number in shared memory's records, so that earlier
    /// blocks' are lower.
    generation: u64,
    has_signalled: bool,
    suspects: Vec<Suspect>,
    /// The elements that the present store writes.
    values: Vec<Lanes<u64>>,
}

impl Races {
    pub fn new(grid: &Grid, activity: Arc<Activity>) -> Self {
        let pages = |_| {
            (0..u64::from(grid.shared_limit()).div_ceil(PAGE)).map(|_| Page::default()).collect()
        };
        let (orders, shared) =
            (0..grid.cluster_size()).map(|rank| (Order::default(), pages(rank))).unzip();
        let (rank, flags, pending, neighbours, generation, suspects, values) = Default::default();
        Self {
            activity,
            rank,
            orders,
            shared,
            flags,
            pending,
            neighbours,
            generation,
            has_signalled: false,
            suspects,
            values,
        }
    }

    pub fn start(&mut self, grid: &Grid, first: u64) {
        self.generation += 1;
        self.flags.clear();
        (self.pending, self.neighbours) = Default::default();
        for (order, block) in self.orders.iter_mut().zip(first..) {
            order.start(grid, self.activity.serials.start + block);
        }
        if self.orders.len() > 1 {
            self.shared.iter_mut().flatten().for_each(|page| *page = Page::default());
        }
    }

    /// The running block's order, with all that it has acquired.
    #[inline]
    fn order(&mut self, block: &CheckedBlock) -> &mut Order {
        let order = &mut self.orders[self.rank];
        order.catch_up(&block.checker.timeline, &self.flags);
        order
    }

    pub fn access(&mut self, block: &CheckedBlock, access: &Access) {
        let (Access { site, event, .. }, timeline) = (*access, &block.checker.timeline);
        if !matches!(event.space, Space::Shared | Space::Global) {
            return;
        }
        if self.order(block).is_exhausted() {
            return timeline.exhaust();
        }
        self.record(block, access);
        if let Some(uses) = access.region.and_then(|region| region.uses.as_ref()) {
            let (writes, serial) = (event.effect != Effect::Read, self.activity.serials.start);
            let joined = access.layout.follows | access.layout.repeats;
            // A run is shorter than a page, so its ends stand for it.
            members(site.lanes & !(joined & joined >> 1))
                .for_each(|lane| uses.note(event.addresses[lane], writes, serial));
            if event.access.order != Ordering::Weak
                && (event.effect != Effect::Update || event.access.scope == Scope::System)
            {
                self.note_signal(block);
            }
        }
        if block.facts.works_late && !self.meet_pending(block, access) {
            self.suspects.clear();
        }
        let owner = if event.space == Space::Shared { event.owner } else { self.rank };
        if owner != self.rank && !event.access.is_async {
            self.note_visit(owner, site);
        }
        let order = &mut self.orders[self.rank];
        for suspect in self.suspects.drain(..) {
            verdict::judge(block, &self.activity, order, access, suspect);
        }
        if event.access.order != Ordering::Weak && !event.access.is_async {
            if event.effect != Effect::Read
                && matches!(event.access.order, Ordering::Release | Ordering::AcquireRelease)
            {
                order.fence(site.warp, site.lanes, event.access.scope);
            }
            let flags =
                || members(site.lanes).map(|lane| (event.space, owner, event.addresses[lane]));
            if event.effect != Effect::Read && order.has_fenced(site.warp) {
                flags().for_each(|flag| {
                    order.release((timeline, &mut self.flags), site.warp, flag, event.access.scope)
                });
            }
            if (event.effect, event.space, site.lanes.count_ones())
                == (Effect::Write, Space::Global, 1)
            {
                order.announce_reads(
                    timeline,
                    (site.warp, first(site.lanes)),
                    event.addresses[first(site.lanes)],
                );
            }
            if block.facts.op(site.place).is_some_and(Op::polls) {
                let look = match event.access.order {
                    Ordering::Acquire | Ordering::AcquireRelease => Look::Acquiring,
                    _ if event.effect == Effect::Update && !access.facts.spins => Look::Counting,
                    _ => Look::Relaxed,
                };
                flags().for_each(|flag| order.poll(site.warp, flag, look));
            }
        }
    }

    /// The running block has exited.
    pub fn finish(&mut self, block: &CheckedBlock) {
        if self.orders.len() > 1 || block.facts.uses_proxy {
            self.order(block);
            self.check_visitors(block);
            self.check_pending_at_exit(block);
        }
    }

    /// Enters each lane's access in the shadow, and gathers the suspects.
    fn record(&mut self, block: &CheckedBlock, access: &Access) {
        let Access { site, event, .. } = *access;
        let (warp_sync, order) =
            (self.orders[self.rank].begin_access(site.warp), &self.orders[self.rank]);
        let (serial, dead, floor, widest) = match access.region {
            Some(_) => {
                let [dead, floor] =
                    [self.activity.settled, self.activity.floor].map(|it| Who::new(it, 0, 0));
                (order.serial, dead, floor, Distance::Blocks)
            }
            None if self.orders.len() > 1 => {
                (order.serial, Who::default(), Who::default(), Distance::Blocks)
            }
            None => {
                let floor = Who::new(self.generation, order.barrier, 0);
                (self.generation, floor, floor, Distance::Warps)
            }
        };
        let kind = Kind::of(event, access.facts.peeks);
        self.values.clear();
        if let Some(op) =
            block.facts.op(site.place).filter(|_| kind == Kind::Write && !event.access.is_async)
        {
            stored_elements(site, op, &mut self.values);
        }
        let mut visit = Visit {
            access,
            horizon: Horizon { dead, floor, barrier: order.barrier, warp_sync, widest },
            serial,
            time: order.now,
            kind,
            rivals: kind.rivals(),
            is_spread: u64::from(event.size) < WORD && is_contiguous(access),
            values: &self.values,
            suspects: &mut self.suspects,
        };
        if let Some(region) = access.region.filter(|_| is_scattered(access)) {
            let lanes = (0..WARP_SIZE).filter(|&lane| has(site.lanes, lane));
            region.shadow().prefetch(lanes.map(|lane| event.addresses[lane]));
        }
        // Two readers of a word stand for all.
        let repeats = if kind == Kind::Write { 0 } else { access.layout.repeats };
        let mut unseen = site.lanes & !(repeats & repeats << 1);
        while unseen != 0 {
            let number = event.addresses[first(unseen)] / PAGE;
            unseen = match access.region {
                Some(region) => visit.page(&mut lock(region.shadow().page(number)), number, unseen),
                None => visit.page(&mut self.shared[event.owner][number as usize], number, unseen),
            };
        }
    }

    pub fn fence(&mut self, block: &CheckedBlock, site: Site, scope: Scope) {
        self.order(block).fence(site.warp, site.lanes, scope);
        if scope == Scope::System {
            self.note_signal(block);
        }
    }

    /// The kernel may be telling the host, through memory, what it has done.
    fn note_signal(&mut self, block: &CheckedBlock) {
        if !std::mem::replace(&mut self.has_signalled, true) {
            block.checker.timeline.note_signal(&self.activity);
        }
    }

    /// Every collective makes its lanes meet, so each gives order as `__syncwarp` does.
    pub fn warp_sync(&mut self, block: &CheckedBlock, site: Site, present: Mask) {
        let Some(&Op::Collective { members: masks, .. }) = block.facts.op(site.place) else {
            return;
        };
        let (masks, mut unseen) = (site.registers.read::<Mask>(masks), site.lanes);
        while unseen != 0 {
            let group = masks[first(unseen)] & present | 1 << first(unseen);
            self.orders[self.rank].meet(site.warp, group);
            unseen &= !group;
        }
    }

    pub fn reach_barrier(&mut self, block: &CheckedBlock, site: Site, name: u32) {
        let order = self.order(block);
        if let Some(barrier) = block.facts.barrier(site.place).filter(|it| it.threads.is_some()) {
            order.arrive(name, site.warp, site.lanes, barrier.waits);
        }
    }

    pub fn await_grid(&mut self) {
        self.orders[self.rank].has_awaited_grid = true;
    }

    pub fn release_barrier(&mut self, name: u32) {
        self.orders[self.rank].complete_barrier(name);
    }

    pub fn exit(&mut self, warp: usize, lanes: Mask) {
        self.orders[self.rank].exit(warp, lanes);
    }
}

/// The elements that a store writes, for each lane that makes an access.
fn stored_elements(site: Site, op: &Op, elements: &mut Vec<Lanes<u64>>) {
    elements.extend(op.stored().iter().map(|&value| site.registers.read_raw(value)));
    if let Some(tiles) = op.tiles() {
        let registers = std::mem::take(elements);
        let element = |giver: usize, column| {
            let holder = tiles.holder(giver, column);
            registers
                .get(holder.register)
                .map_or(0, |words| words[holder.lane] >> (16 * holder.half))
        };
        elements.extend((0..Tiles::SIDE).map(|column| each(|giver| element(giver, column))));
    }
}

fn is_scattered(Access { site, event, .. }: &Access) -> bool {
    let mut addresses = members(site.lanes).map(|lane| event.addresses[lane]);
    addresses.next().zip(addresses.next()).is_some_and(|(a, b)| a.abs_diff(b) >= PAGE)
}

fn is_contiguous(Access { site, layout, .. }: &Access) -> bool {
    layout.follows != 0 && (site.lanes & !layout.follows).count_ones() == 1
}
