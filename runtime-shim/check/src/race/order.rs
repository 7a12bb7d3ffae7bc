//! The order between threads, as one block knows it.
//!
//! A block has one time, which ticks when any of its threads synchronises. What was done before
//! the last barrier or `__syncwarp` is told by time alone. All other order is in the clocks that
//! fences release and that reads of a flag acquire. The lanes of a warp share those clocks.

use std::collections::HashMap;

use cleave_ptx::ir::{Scope, Space, WARP_SIZE};

use super::clock::Clock;
use super::timeline::Timeline;
use crate::shadow::{WORD, Who};
use cleave_vm::Grid;
use cleave_vm::lanes::{Lanes, Mask, each, has, members};

#[derive(Default)]
pub struct Order {
    pub serial: u64,
    pub now: u32,
    pub barrier: u32,
    /// Whether the block has read a flag.
    pub has_looked: bool,
    /// The word from which an atomic last gave it a count.
    pub counter: Option<(Space, u64)>,
    /// Whether it has waited for the grid that its own depends on.
    pub has_awaited_grid: bool,
    /// Whether anything has been done at the present time.
    is_busy: bool,
    warps: Vec<Warp>,
    /// The barriers, of those that not all threads wait at, that some have reached.
    meetings: Vec<Meeting>,
    /// The flags that warps were about to read. Only after the read is it sure what they acquire.
    polled: Vec<(usize, Flag, Look)>,
}

/// How a flag is read, which decides what else it takes to acquire.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Acquiring,
    /// A fence.
    Relaxed,
    /// A fence or a barrier. With one atomic, NVIDIA's own reductions find the block that came last.
    Counting,
}

/// Sets apart what is known of a flag's word with no fence.
const UNFENCED: u64 = 1 << 63;

/// A space, the rank of the block that has the word or that sees it, and an address.
pub type Flag = (Space, usize, u64);
/// What has been released within a cluster at each flag's word.
pub type Flags = HashMap<Flag, Clock>;

#[derive(Default)]
struct Warp {
    live: Mask,
    /// The last time at which all its lanes met.
    met: u32,
    /// For each lane, the time up to which it has seen each other, once only some have met.
    seen: Option<Box<Lanes<Lanes<u32>>>>,
    clocks: Clocks,
}

#[derive(Clone, Default)]
pub struct Clocks {
    acquired: Clock,
    /// What the next write to a flag releases to this block, and to all others.
    fenced_in_block: Clock,
    fenced: Clock,
    /// What flags have shown, and a fence would acquire: those of this block, and all others.
    glimpsed_in_block: Clock,
    glimpsed: Clock,
    /// What a barrier acquires too.
    counted: Clock,
    /// For other blocks, the flags that have been seen and the last barrier before them. Their loads had
    /// ended by then, so their input may be overwritten, as CUB's single-pass algorithms do.
    pub has_read: Clock,
}

impl Clocks {
    /// As a barrier does.
    pub fn join(&mut self, other: &Self) {
        self.acquired.join(&other.acquired);
        self.fenced_in_block.join(&other.fenced_in_block);
        self.fenced.join(&other.fenced);
        self.glimpsed_in_block.join(&other.glimpsed_in_block);
        self.glimpsed.join(&other.glimpsed);
        self.acquired.join(&other.counted);
        self.has_read.join(&other.has_read);
    }
}

struct Meeting {
    name: u32,
    waiting: Mask,
    clocks: Clocks,
}

/// A clock has a time for threads, and to keep it small, for whole warps and blocks.
/// For asynchronous work, it has how much of it has ended.
#[derive(Clone, Copy)]
pub enum Party {
    Thread(usize),
    Warp(usize),
    Block,
    /// The copies that tell one of the block's `mbarrier`s.
    Barrier(usize),
    /// A thread's groups: of bulk copies that have read, that have written, and of products.
    Reads(usize),
    Writes(usize),
    Products(usize),
    /// A warp's groups of `cp.async`, by its first thread.
    Copies(usize),
}

impl Party {
    pub fn key(self, serial: u64) -> u64 {
        let (level, index) = match self {
            Self::Thread(thread) => (0, thread),
            Self::Warp(warp) => (1, warp),
            Self::Block => (2, 0),
            Self::Barrier(number) => (3, number),
            Self::Reads(thread) => (4, thread),
            Self::Writes(thread) => (5, thread),
            Self::Products(thread) => (6, thread),
            Self::Copies(thread) => (7, thread),
        };
        serial << 24 | level << 20 | index as u64
    }
}

impl Order {
    pub fn start(&mut self, grid: &Grid, serial: u64) {
        (self.serial, self.now, self.barrier, self.is_busy) = (serial, 0, 0, false);
        (self.has_looked, self.has_awaited_grid, self.counter) = (false, false, None);
        self.warps.clear();
        let warps = (0..grid.warp_count())
            .map(|warp| Warp { live: grid.lanes_of(warp), ..Warp::default() });
        self.warps.extend(warps);
        self.meetings.clear();
        self.polled.clear();
    }

    pub fn is_exhausted(&self) -> bool {
        self.serial >= Who::SERIALS || self.now >= Who::TIMES
    }

    /// Returns the last time at which all of the warp met.
    pub fn begin_access(&mut self, warp: usize) -> u32 {
        self.is_busy = true;
        self.warps[warp].met.max(self.barrier)
    }

    /// A time that is later than all that has been done.
    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(std::mem::take(&mut self.is_busy).into());
        self.now
    }

    /// Whether what a thread did at some time is before what a lane does now.
    pub fn is_before(
        &self,
        serial: u64,
        time: u32,
        thread: usize,
        (warp, lane): (usize, usize),
    ) -> bool {
        let (own, other) = (&self.warps[warp], thread % WARP_SIZE);
        let is_seen = || {
            other == lane
                || time < own.met
                || own.seen.as_ref().is_some_and(|it| time < it[lane][other])
        };
        let parties = [Party::Block, Party::Warp(thread / WARP_SIZE), Party::Thread(thread)];
        (serial == self.serial
            && (time < self.barrier || (thread / WARP_SIZE == warp && is_seen())))
            || parties.into_iter().any(|party| time < own.clocks.acquired.time(party.key(serial)))
    }

    /// Whether it would be before, had the warp fenced after the flags that it has read.
    pub fn is_glimpsed(&self, serial: u64, time: u32, thread: usize, warp: usize) -> bool {
        let Clocks { glimpsed_in_block, glimpsed, .. } = &self.warps[warp].clocks;
        let keys = [Party::Block, Party::Warp(thread / WARP_SIZE), Party::Thread(thread)]
            .map(|it| it.key(serial));
        keys.into_iter().any(|key| time < glimpsed.time(key).max(glimpsed_in_block.time(key)))
    }

    /// `feeder` is the reading thread, if its flag depends on the read.
    pub fn knows_of_read(
        &self,
        serial: u64,
        time: u32,
        feeder: Option<usize>,
        warp: usize,
    ) -> bool {
        let mut parties = [Party::Block].into_iter().chain(feeder.map(Party::Thread));
        parties.any(|party| time < self.warps[warp].clocks.has_read.time(party.key(serial)))
    }

    pub fn exit(&mut self, warp: usize, lanes: Mask) {
        self.warps[warp].live &= !lanes;
    }

    pub fn meet(&mut self, warp: usize, lanes: Mask) {
        let (now, warp) = (self.tick(), &mut self.warps[warp]);
        if warp.live & !lanes == 0 {
            warp.met = now;
            return;
        }
        let seen = warp.seen.get_or_insert_default();
        let own = each(|lane| if has(lanes, lane) { now } else { 0 });
        let pooled =
            members(lanes).fold(own, |all, lane| each(|other| all[other].max(seen[lane][other])));
        members(lanes).for_each(|lane| seen[lane] = pooled);
    }

    /// All that is before what these lanes do next.
    pub fn past(&mut self, number: usize, lanes: Mask) -> Clock {
        let (now, warp) = (self.tick(), &self.warps[number]);
        let mut clock = warp.clocks.acquired.clone();
        let is_whole = warp.live & !lanes == 0;
        clock.advance(Party::Block.key(self.serial), self.barrier);
        clock.advance(Party::Warp(number).key(self.serial), if is_whole { now } else { warp.met });
        for other in (0..WARP_SIZE).filter(|_| !is_whole) {
            let seen =
                warp.seen.iter().flat_map(|seen| members(lanes).map(|lane| seen[lane][other]));
            let time = if has(lanes, other) { now } else { seen.max().unwrap_or(0) };
            clock.advance(Party::Thread(number * WARP_SIZE + other).key(self.serial), time);
        }
        clock
    }

    pub fn fence(&mut self, warp: usize, lanes: Mask, scope: Scope) {
        let Clocks { acquired, glimpsed_in_block, glimpsed, .. } = &mut self.warps[warp].clocks;
        acquired.join(glimpsed_in_block);
        if scope > Scope::Block {
            acquired.join(glimpsed);
        }
        let (past, clocks) = (self.past(warp, lanes), &mut self.warps[warp].clocks);
        clocks.fenced_in_block.join(&past);
        if scope > Scope::Block {
            clocks.fenced.join(&past);
        }
    }

    pub fn has_fenced(&self, warp: usize) -> bool {
        !self.warps[warp].clocks.fenced_in_block.is_empty()
    }

    /// The warp writes a flag, atomically or as a volatile.
    pub fn release(
        &mut self,
        (timeline, flags): (&Timeline, &mut Flags),
        warp: usize,
        (space, rank, address): Flag,
        scope: Scope,
    ) {
        let (clocks, word) = (&self.warps[warp].clocks, address / WORD);
        flags.entry((space, rank, word)).or_default().join(&clocks.fenced_in_block);
        if space == Space::Global && scope > Scope::Block && !clocks.fenced.is_empty() {
            timeline.release(word, &clocks.fenced);
        }
    }

    /// One lane stores a flag in global memory, with or without a fence.
    pub fn announce_reads(
        &mut self,
        timeline: &Timeline,
        (warp, lane): (usize, usize),
        address: u64,
    ) {
        let mut clock = self.warps[warp].clocks.has_read.clone();
        clock.advance(Party::Block.key(self.serial), self.barrier);
        clock.advance(Party::Thread(warp * WARP_SIZE + lane).key(self.serial), self.tick());
        timeline.release(UNFENCED | (address / WORD), &clock);
    }

    /// The warp is about to read a flag.
    pub fn poll(&mut self, warp: usize, (space, rank, address): Flag, look: Look) {
        let poll = (warp, (space, rank, address / WORD), look);
        self.has_looked = true;
        if look == Look::Counting {
            self.counter = Some((space, address / WORD));
        }
        if self.polled.last() != Some(&poll) {
            self.polled.push(poll);
        }
    }

    /// Takes in what the flags that were polled have released.
    #[inline]
    pub fn catch_up(&mut self, timeline: &Timeline, flags: &Flags) {
        while let Some((warp, flag @ (space, _, word), look)) = self.polled.pop() {
            let (clocks, mut far) = (&mut self.warps[warp].clocks, Clock::default());
            let near = flags.get(&flag).cloned().unwrap_or_default();
            if space == Space::Global {
                timeline.acquire(word, &mut far);
                timeline.acquire(UNFENCED | word, &mut clocks.has_read);
            }
            for (released, glimpsed) in
                [(near, &mut clocks.glimpsed_in_block), (far, &mut clocks.glimpsed)]
            {
                if look == Look::Acquiring { &mut clocks.acquired } else { glimpsed }
                    .join(&released);
                if look == Look::Counting {
                    clocks.counted.join(&released);
                }
            }
        }
    }

    /// What lanes bring to a barrier. Unless it `releases`, that is only what they have fenced.
    pub fn offer(&mut self, warp: usize, lanes: Mask, releases: bool) -> Clocks {
        let acquired = if releases {
            self.past(warp, lanes)
        } else {
            self.warps[warp].clocks.fenced_in_block.clone()
        };
        Clocks { acquired, ..self.warps[warp].clocks.clone() }
    }

    pub fn accept(&mut self, warp: usize, offered: &Clocks) {
        self.warps[warp].clocks.join(offered);
    }

    pub fn acquired(&mut self, warp: usize) -> &mut Clock {
        &mut self.warps[warp].clocks.acquired
    }

    pub fn knows(&self, warp: usize, key: u64, time: u32) -> bool {
        time <= self.warps[warp].clocks.acquired.time(key)
    }

    /// Lanes reach a barrier that has a thread count.
    pub fn arrive(&mut self, name: u32, warp: usize, lanes: Mask, waits: bool) {
        let clocks = self.offer(warp, lanes, true);
        self.meetings.push(Meeting { name, waiting: Mask::from(waits) << warp, clocks });
    }

    pub fn complete_barrier(&mut self, name: u32) {
        let (mut pooled, mut waiting) = (Clocks::default(), None);
        for meeting in self.meetings.extract_if(.., |meeting| meeting.name == name) {
            pooled.join(&meeting.clocks);
            *waiting.get_or_insert(0) |= meeting.waiting;
        }
        if waiting.is_none() {
            self.barrier = self.tick();
            self.warps.iter().for_each(|warp| pooled.join(&warp.clocks));
        }
        for (number, warp) in self.warps.iter_mut().enumerate() {
            if waiting.is_none_or(|waiting| has(waiting, number)) {
                warp.clocks.join(&pooled);
            }
        }
    }
}
