//! What is remembered of the accesses to each word of memory.
//!
//! A word has room for three records, which is usually its last write and two readers that are far
//! apart. Forgetting a record can hide a race, but never invents one.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use cleave_ptx::ir::{Order, Scope, WARP_SIZE};

use cleave_base::x86_64::prefetch as fetch;
use cleave_vm::observe::{Effect, MemoryEvent};

pub const WORD: u64 = 4;
pub const PAGE: u64 = 1024;
const WORDS: usize = (PAGE / WORD) as usize;
const GROUP: usize = 1024;
const MOST_RECORDS: usize = 3;

/// A block's serial number, a time in that block and a thread, from the top bits down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who(u64);

impl Who {
    pub const SERIALS: u64 = 1 << 30;
    pub const TIMES: u32 = 1 << 24;
    const THREADS: u64 = 1 << 10;
    const PER_SERIAL: u64 = Self::TIMES as u64 * Self::THREADS;

    pub fn new(serial: u64, time: u32, thread: usize) -> Self {
        Self(
            serial * Self::PER_SERIAL
                + u64::from(time) * Self::THREADS
                + thread as u64 % Self::THREADS,
        )
    }

    pub fn serial(self) -> u64 {
        self.0 / Self::PER_SERIAL
    }

    pub fn time(self) -> u32 {
        (self.0 % Self::PER_SERIAL / Self::THREADS) as u32
    }

    pub fn thread(self) -> usize {
        (self.0 % Self::THREADS) as usize
    }

    #[inline]
    fn distance(self, other: Self) -> Distance {
        match self.0 ^ other.0 {
            Self::PER_SERIAL.. => Distance::Blocks,
            bits if bits % Self::THREADS >= WARP_SIZE as u64 => Distance::Warps,
            bits if bits % Self::THREADS != 0 => Distance::Lanes,
            _ => Distance::None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Distance {
    None,
    Lanes,
    Warps,
    Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    VolatileRead,
    VolatileWrite,
    AtomicRead,
    AtomicWrite,
    /// Atomic only among the threads of its block.
    BlockAtomicWrite,
}

impl Kind {
    const ALL: [Self; 8] = {
        use Kind::*;
        [Read, Write, VolatileRead, VolatileWrite, AtomicRead, AtomicWrite, BlockAtomicWrite, Read]
    };

    pub fn of(event: &MemoryEvent, peeks: bool) -> Self {
        match (event.effect, event.access.order) {
            (Effect::Read, Order::Weak) if !peeks => Self::Read,
            (Effect::Write, Order::Weak) => Self::Write,
            (Effect::Read, Order::Volatile) => Self::VolatileRead,
            (Effect::Write, Order::Volatile) => Self::VolatileWrite,
            (Effect::Read, _) => Self::AtomicRead,
            _ if event.access.scope == Scope::Block => Self::BlockAtomicWrite,
            _ => Self::AtomicWrite,
        }
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::VolatileRead | Self::AtomicRead)
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    pub fn is_volatile(self) -> bool {
        matches!(self, Self::VolatileRead | Self::VolatileWrite)
    }

    /// The kinds with which it can race, a bit each.
    pub fn rivals(self) -> u8 {
        let can_race = |other: &Self| {
            let is_narrow = self == Self::BlockAtomicWrite || *other == Self::BlockAtomicWrite;
            let needs_lockstep = self.is_volatile() && other.is_volatile();
            (self.writes() || other.writes())
                && (self.is_plain() || other.is_plain() || is_narrow || needs_lockstep)
        };
        Self::ALL.into_iter().filter(can_race).fold(0, |bits, other| bits | 1 << other as u8)
    }
}

/// Packed, which keeps the shadow within ten times the memory.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
pub struct Record {
    pub who: Who,
    /// The index of the op among its kernel's accesses.
    pub access: u16,
    /// From the bottom: four bits for the word's bytes, three for the kind, and `SPREAD`.
    flags: u8,
}

impl Record {
    const BYTES: u8 = 0xf;
    /// Neighbouring threads each made a narrow access, and `who` has the one at byte 0.
    const SPREAD: u8 = 0x80;

    #[inline]
    pub fn new(who: Who, access: u16, kind: Kind, bytes: u8, is_spread: bool) -> Self {
        Self {
            who,
            access,
            flags: bytes | (kind as u8) << 4 | if is_spread { Self::SPREAD } else { 0 },
        }
    }

    pub fn bytes(self) -> u8 {
        self.flags & Self::BYTES
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[usize::from(self.flags >> 4 & 7)]
    }

    /// The thread that touched a byte, given the size of its access.
    pub fn thread_at(self, byte: u32, size: u32) -> usize {
        let step = if self.flags & Self::SPREAD == 0 { 0 } else { byte / size.max(1) };
        (self.who.thread() + step as usize) % Who::THREADS as usize
    }

    #[inline]
    fn differs_only_in_bytes(self, other: Self) -> bool {
        ({ self.who }, self.access, self.flags | Self::BYTES)
            == (other.who, other.access, other.flags | Self::BYTES)
    }
}

/// What a warp knows to be before it without consulting a clock.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// Records below this can race with nothing.
    pub dead: Who,
    /// Records below this are before the whole launch; in shared memory, the whole block.
    pub floor: Who,
    /// The times of its block's last barrier, and its own last `__syncwarp`.
    pub barrier: u32,
    pub warp_sync: u32,
    /// The greatest distance between two threads that can reach the memory.
    pub widest: Distance,
}

impl Horizon {
    #[inline(always)]
    fn orders(&self, old: Record, new: Record) -> bool {
        let (who, is_exact) = (old.who, (old.flags | new.flags) & Record::SPREAD == 0);
        who < self.floor
            || match who.distance(new.who) {
                Distance::Blocks => false,
                Distance::None if is_exact => true,
                Distance::Lanes if is_exact => who.time() < self.warp_sync,
                _ => who.time() < self.barrier,
            }
    }
}

/// The part of a copy or fill that lies in one page.
#[derive(Clone)]
pub struct Span {
    pub addresses: Range<u64>,
    pub serial: u64,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Page {
    /// Each has a record for every word. They are added as some word needs them.
    planes: [Option<Box<[Record; WORDS]>>; MOST_RECORDS],
    transfers: Vec<Span>,
    /// The highest serial number among them, which saves most accesses a cache miss.
    newest_transfer: u64,
    /// The words at which a read has nothing to find and nothing to add, under `quiet_floor`.
    quiet: [u64; WORDS / 64],
    quiet_floor: Who,
}

impl Page {
    /// Prepares for visits under `horizon`.
    pub fn enter(&mut self, horizon: &Horizon) {
        if self.quiet_floor != horizon.floor {
            (self.quiet_floor, self.quiet) = (horizon.floor, Default::default());
        }
    }

    /// The transfers at or above a serial number.
    #[inline]
    pub fn transfers(&self, floor: u64) -> impl Iterator<Item = &Span> {
        let all = if self.newest_transfer >= floor { &self.transfers[..] } else { &[] };
        all.iter().filter(move |span| span.serial >= floor)
    }

    /// Adds a transfer, and forgets those that it replaces or that can race with nothing.
    pub fn add_transfer(&mut self, new: Span, floor: u64, settled: u64) {
        self.transfers.retain(|old| {
            let is_covered = new.addresses.start <= old.addresses.start
                && old.addresses.end <= new.addresses.end;
            let is_replaced =
                is_covered && (new.kind.writes() || (!old.kind.writes() && old.serial < floor));
            old.serial >= settled && !is_replaced
        });
        self.newest_transfer = self.newest_transfer.max(new.serial);
        // Most pages never have a second.
        self.transfers.reserve_exact(self.transfers.is_empty().into());
        self.transfers.push(new);
    }

    #[inline(always)]
    pub fn is_quiet(&self, word: usize) -> bool {
        self.quiet[word / 64] >> (word % 64) & 1 != 0
    }

    /// Records an access, and passes on the earlier ones of `rivals` that may be unordered with it.
    #[inline(always)]
    pub fn visit(
        &mut self,
        word: usize,
        new: Record,
        rivals: u8,
        horizon: &Horizon,
        mut suspect: impl FnMut(Record),
    ) {
        let (mut vacant, mut spare, mut is_merged, mut has_rival) = (None, None, false, false);
        // Unordered records that stand for the new one as well as it would itself.
        let (mut first_peer, mut second_peer): (Option<Who>, _) = (None, None);
        for (index, plane) in self.planes.iter_mut().map_while(Option::as_mut).enumerate() {
            let (old, slot) = (plane[word], &mut plane[word]);
            if { old.who } < horizon.dead {
                vacant = vacant.or(Some(index));
                continue;
            }
            if old.differs_only_in_bytes(new) {
                (slot.flags, is_merged) = (old.flags | new.flags, true);
                continue;
            }
            let (overlap, is_ordered) = (old.bytes() & new.bytes(), horizon.orders(old, new));
            let is_rival = overlap != 0 && rivals >> old.kind() as u8 & 1 != 0;
            has_rival |= is_rival && { old.who } >= horizon.floor;
            if is_rival && !is_ordered {
                suspect(old);
            }
            if new.kind() == Kind::Write || (is_ordered && old.kind() == new.kind()) {
                slot.flags &= !overlap;
            }
            if slot.bytes() == 0 {
                (*slot, vacant) = (Record::default(), vacant.or(Some(index)));
            } else if is_ordered {
                spare = Some(index);
            } else if old.kind() == new.kind()
                && overlap == new.bytes()
                && new.kind() != Kind::Write
            {
                second_peer = first_peer.map(|first| (index, first.distance(old.who), old.bytes()));
                first_peer = first_peer.or(Some(old.who));
            }
        }
        self.quiet[word / 64] &= !(1 << (word % 64));
        let home = match first_peer.zip(second_peer) {
            _ if is_merged => None,
            Some((first, (index, distance, _))) if first.distance(new.who) > distance => {
                Some(index)
            }
            Some((_, (_, distance, bytes))) => {
                let is_quiet = distance == horizon.widest
                    && bytes & new.bytes() == Record::BYTES
                    && new.kind() == Kind::Read
                    && !has_rival;
                self.quiet[word / 64] |= u64::from(is_quiet) << (word % 64);
                None
            }
            None => {
                vacant.or_else(|| self.add_plane()).or(spare).or(new.kind().writes().then_some(0))
            }
        };
        if let Some(plane) = home.and_then(|index| self.planes[index].as_mut()) {
            plane[word] = new;
        }
    }

    #[inline]
    fn add_plane(&mut self) -> Option<usize> {
        let index = self.planes.iter().position(Option::is_none)?;
        self.planes[index] = Some(new_plane());
        Some(index)
    }

    /// The records at or above `floor` that touch `addresses`, each with the first such address.
    pub fn records(
        &self,
        addresses: Range<u64>,
        floor: Who,
    ) -> impl Iterator<Item = (u64, Record)> {
        self.planes.iter().flatten().flat_map(move |plane| {
            let addresses = addresses.clone();
            (addresses.start / WORD..addresses.end.div_ceil(WORD)).filter_map(move |word| {
                let record = Some(plane[word as usize % WORDS]).filter(|it| { it.who } >= floor)?;
                let touched = (0..WORD).filter(|byte| record.bytes() >> byte & 1 != 0);
                Some((
                    touched.map(|byte| word * WORD + byte).find(|it| addresses.contains(it))?,
                    record,
                ))
            })
        })
    }
}

#[cold]
fn new_plane() -> Box<[Record; WORDS]> {
    Box::new([Record::default(); WORDS])
}

/// The pages of an allocation, in groups that are made when first used.
pub struct Shadow {
    pages: Range<u64>,
    groups: Box<[OnceLock<Group>]>,
}

type Group = Box<[Mutex<Page>]>;

impl Shadow {
    pub fn new(addresses: Range<u64>) -> Self {
        let pages = addresses.start / PAGE..addresses.end.div_ceil(PAGE);
        Self { groups: pages.clone().step_by(GROUP).map(|_| OnceLock::new()).collect(), pages }
    }

    pub fn page(&self, number: u64) -> &Mutex<Page> {
        let index = (number - self.pages.start) as usize;
        let make = || self.pages.clone().take(GROUP).map(|_| Mutex::default()).collect();
        &self.groups[index / GROUP].get_or_init(make)[index % GROUP]
    }

    /// Fetches the records of scattered addresses side by side, where visits would wait for each.
    pub fn prefetch(&self, addresses: impl Iterator<Item = u64> + Clone) {
        addresses.clone().for_each(|address| fetch(self.page(address / PAGE)));
        for address in addresses {
            if let Ok(page) = self.page(address / PAGE).try_lock() {
                let word = (address % PAGE / WORD) as usize;
                page.planes.iter().flatten().for_each(|plane| fetch(&plane[word]));
            }
        }
    }
}
