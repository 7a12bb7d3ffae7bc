//! The `race` check: conflicting accesses of which neither happens before the other.
//!
//! Each access is recorded in a [`shadow`](crate::shadow), which also picks out the earlier ones that might race
//! with it. Those suspects are judged by the [`order`] between threads and the [`timeline`] of
//! launches, so the verdict does not depend on which of the two happened to run first.

mod asynchronous;
mod clock;
mod cluster;
mod order;
mod timeline;
mod verdict;

use std::ops::Range;
use std::sync::Arc;

use cleave_ptx::ir::{Op, Order as Ordering, Scope, Space, Tiles, WARP_SIZE};

use super::Checker;
use super::block::{Access, CheckedBlock};
use super::regions::Region;
use crate::shadow::{Distance, Horizon, Kind, PAGE, Page, Record, Span, WORD, Who};
use asynchronous::Pending;
use cleave_base::lock;
use cleave_vm::Grid;
use cleave_vm::lanes::{Lanes, Mask, each, first, has, mask_where, members};
use cleave_vm::observe::{Effect, Site};
use cluster::Neighbours;
use order::{Flags, Order};
pub use timeline::{Activity, Actor, Moment, Timeline};
use verdict::Suspect;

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
        if block.facts.uses_proxy && !self.meet_pending(block, access) {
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
            order.has_looked |= (event.effect, event.space) == (Effect::Read, Space::Global);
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
            if block.facts.op(site.place).is_some_and(Op::polls) {
                flags().for_each(|flag| order.poll(site.warp, flag));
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
        if let Some(op) = block.facts.op(site.place).filter(|_| kind == Kind::Write) {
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
        let mut unseen = site.lanes;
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

fn is_contiguous(Access { site, event, .. }: &Access) -> bool {
    let start =
        |lane: usize| event.addresses[lane].wrapping_sub(lane as u64 * u64::from(event.size));
    site.lanes.count_ones() > 1
        && site.lanes & !mask_where(|lane| start(lane) == start(first(site.lanes))) == 0
}

/// One warp's access on its way through the shadow.
struct Visit<'a> {
    access: &'a Access<'a>,
    horizon: Horizon,
    serial: u64,
    time: u32,
    kind: Kind,
    rivals: u8,
    is_spread: bool,
    values: &'a [Lanes<u64>],
    suspects: &'a mut Vec<Suspect>,
}

impl Visit<'_> {
    /// Records the lowest of `lanes` for as long as they stay in this page. Returns the rest.
    fn page(&mut self, page: &mut Page, number: u64, mut lanes: Mask) -> Mask {
        let event = self.access.event;
        page.enter(&self.horizon);
        let has_transfers = page.transfers(self.horizon.floor.serial()).next().is_some();
        // Two readers of a word stand for all.
        let mut previous = [u64::MAX; 2];
        while lanes != 0 {
            let (lane, address) = (first(lanes), event.addresses[first(lanes)]);
            if address / PAGE != number {
                break;
            }
            lanes &= lanes - 1;
            if has_transfers {
                self.transfers(page, lane, address);
            }
            if previous == [address; 2] && self.kind != Kind::Write {
                continue;
            }
            previous = [previous[1], address];
            for offset in (0..event.size).step_by(WORD as usize) {
                let word = ((address + u64::from(offset)) % PAGE / WORD) as usize;
                if self.kind != Kind::Read || !page.is_quiet(word) {
                    self.word(page, word, lane, offset);
                }
            }
        }
        lanes
    }

    #[inline(always)]
    fn word(&mut self, page: &mut Page, word: usize, lane: usize, offset: u32) {
        let Access { site, event, index, facts, .. } = *self.access;
        let (address, length) =
            (event.addresses[lane] + u64::from(offset), event.size.min(WORD as u32));
        let byte = (address % WORD) as u32;
        let bytes = (((1 << length) - 1) & !(facts.unused >> offset) as u8) << byte;
        let lead = if self.is_spread { (byte / length) as usize } else { 0 };
        let who =
            Who::new(self.serial, self.time, (site.warp * WARP_SIZE + lane).wrapping_sub(lead));
        let new = Record::new(
            who,
            index.try_into().unwrap_or(u16::MAX),
            self.kind,
            bytes,
            self.is_spread,
        );
        let repeats = !self.values.is_empty() && self.store(lane, offset, length);
        page.visit(word, new, self.rivals, &self.horizon, |old| {
            if !(repeats && old.kind() == Kind::Write) {
                let byte = (old.bytes() & bytes).trailing_zeros();
                let address = address - address % WORD + u64::from(byte);
                self.suspects.push(Suspect { lane, address, kind: self.kind, old });
            }
        });
    }

    /// Makes a part of the store ahead of the interpreter, while its record is locked, and says
    /// whether memory held that value already: threads that all write the same do not conflict.
    #[inline(always)]
    fn store(&self, lane: usize, offset: u32, length: u32) -> bool {
        let event = self.access.event;
        let width = event.size >> self.values.len().ilog2();
        let value = (0..length).step_by(width as usize).fold(0, |word, byte| {
            let element = self.values[((offset + byte) >> width.ilog2()) as usize][lane];
            let element = element & u64::MAX >> (64 - 8 * width);
            word | (element >> (8 * (offset & (width - 1))) << (8 * byte)) as u32
        });
        let value = value & u32::MAX >> (32 - 8 * length);
        event.exchange(event.addresses[lane] + u64::from(offset), length, value) == Some(value)
    }

    fn transfers(&mut self, page: &Page, lane: usize, address: u64) {
        let addresses = address..address + u64::from(self.access.event.size);
        for span in rivals(page, &addresses, self.kind, self.horizon.floor.serial()) {
            let address = address.max(span.addresses.start);
            self.suspects.push(Suspect { lane, address, kind: self.kind, old: span.record() });
        }
    }
}

impl Span {
    fn record(&self) -> Record {
        Record::new(Who::new(self.serial, 0, 0), 0, self.kind, 0, false)
    }
}

/// The transfers in a page, at or above a serial number, that conflict with an access.
fn rivals<'a>(
    page: &'a Page,
    addresses: &'a Range<u64>,
    kind: Kind,
    floor: u64,
) -> impl Iterator<Item = &'a Span> {
    page.transfers(floor).filter(move |span| {
        let overlaps = span.addresses.start < addresses.end && addresses.start < span.addresses.end;
        overlaps && (kind.writes() || span.kind.writes())
    })
}

/// Checks and records one side of a copy or a fill.
pub fn check_transfer(
    checker: &Checker,
    activity: &Activity,
    region: &Region,
    rows: impl Iterator<Item = Range<u64>>,
    effect: Effect,
) {
    let serial = activity.serials.start;
    if serial >= Who::SERIALS {
        return;
    }
    let kind = if effect == Effect::Read { Kind::Read } else { Kind::Write };
    let (mut acquitted, mut culprit) = (serial..serial + 1, None);
    for row in rows {
        for number in row.start / PAGE..row.end.div_ceil(PAGE) {
            let addresses = row.start.max(number * PAGE)..row.end.min((number + 1) * PAGE);
            let page = &mut *lock(region.shadow().page(number));
            let spans = rivals(page, &addresses, kind, activity.floor);
            let spans = spans.map(|it| (it.addresses.start.max(addresses.start), it.record()));
            let records = page.records(addresses.clone(), Who::new(activity.floor, 0, 0));
            let suspects = records.filter(|(_, old)| kind.writes() || old.kind().writes());
            for (address, old) in spans.chain(suspects) {
                if culprit.is_none() && !acquitted.contains(&old.who.serial()) {
                    match checker.timeline.activity_of(old.who.serial()) {
                        Some(other) if activity.follows(&other) => {
                            acquitted = other.serials.clone()
                        }
                        Some(other) if other.serials != activity.serials => {
                            culprit = Some((other, address, old))
                        }
                        _ => {}
                    }
                }
            }
            page.add_transfer(Span { addresses, serial, kind }, activity.floor, activity.settled);
        }
    }
    if let Some((other, address, old)) = culprit {
        verdict::report_transfer(checker, (activity, kind), (&other, old), region, address);
    }
}
