//! The books: which allocation lies where, and which parts of the arena are free.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::ops::Range;

use cleave_base::x86_64::PAGE;

use super::allocation::{Allocation, Protection, Window};
use super::free_list::FreeList;
use super::system::Reservation;

pub const DEFAULT_HEAP_LIMIT: u64 = 8 << 20;
/// Small allocations that the host can see are packed into slabs, and larger ones take whole pages.
/// So no page holds both kinds, and one kind's pages can be protected or shared without the other.
const SLAB: u64 = 256 << 10;
const LARGEST_IN_SLAB: u64 = SLAB / 8;

pub struct Ledger {
    /// By device address.
    pub entries: BTreeMap<u64, Entry>,
    /// The ranges that are reserved for mappings, by their start. Each has a twin right after it,
    /// where the bytes are.
    pub reserved: BTreeMap<u64, Reservation>,
    /// Holds the arena's pages that other processes may map.
    pub shared_file: Option<File>,
    /// The end of the part of the arena that has been opened.
    pub opened: u64,
    pub used: u64,
    pub heap_used: u64,
    pub heap_limit: u64,
    free: FreeList,
    free_in_slabs: FreeList,
    /// Freed spans that are held back, oldest first.
    quarantine: VecDeque<Span>,
    quarantined: u64,
}

pub struct Entry {
    pub allocation: Allocation,
    pub home: Home,
}

pub enum Home {
    Arena { span: Span, is_leased: bool, is_exported: bool },
    Outside { host: u64, protection: Protection },
}

/// The host addresses that an allocation occupies, with its padding and guards.
#[derive(Clone)]
pub struct Span {
    pub bytes: Range<u64>,
    is_in_slab: bool,
}

impl Span {
    pub fn length(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl Entry {
    /// Its window, if it lies outside the arena and allows that much.
    pub fn window(&self, needed: Protection) -> Option<Window> {
        let Home::Outside { host, protection } = self.home else { return None };
        (protection >= needed)
            .then(|| Window::onto(self.allocation.address, self.allocation.size, host))
    }
}

impl Ledger {
    pub fn new(arena: Range<u64>) -> Self {
        Self {
            entries: BTreeMap::new(),
            reserved: BTreeMap::new(),
            shared_file: None,
            opened: arena.start,
            used: 0,
            heap_used: 0,
            heap_limit: DEFAULT_HEAP_LIMIT,
            free: FreeList::new(arena),
            free_in_slabs: FreeList::new(0..0),
            quarantine: VecDeque::new(),
            quarantined: 0,
        }
    }

    pub fn high_water(&self) -> u64 {
        self.free.high_water()
    }

    /// What has been opened and is free.
    pub fn holes(&self) -> impl Iterator<Item = Range<u64>> {
        self.free.holes(self.opened)
    }

    /// The entry that holds the byte at `address`.
    pub fn find(&self, address: u64) -> Option<&Entry> {
        let (_, entry) = self.entries.range(..=address).next_back()?;
        (address < entry.allocation.end()).then_some(entry)
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        let below = self.entries.range(..range.end).next_back();
        below.is_some_and(|(_, entry)| entry.allocation.end() > range.start)
    }

    pub fn take(&mut self, length: u64, alignment: u64, is_host_visible: bool) -> Option<Span> {
        let is_in_slab = is_host_visible && length <= LARGEST_IN_SLAB && alignment <= PAGE;
        let unit = if is_host_visible && !is_in_slab { PAGE } else { 1 };
        let length = length.checked_next_multiple_of(unit)?;
        let start = match is_in_slab {
            true => self.free_in_slabs.take(length, alignment).or_else(|| {
                let slab = self.free.take(SLAB, PAGE)?;
                self.free_in_slabs.give(slab..slab + SLAB);
                self.free_in_slabs.take(length, alignment)
            }),
            false => self.free.take(length, alignment.max(unit)),
        }?;
        Some(Span { bytes: start..start + length, is_in_slab })
    }

    pub fn give(&mut self, span: Span) {
        if span.is_in_slab { &mut self.free_in_slabs } else { &mut self.free }.give(span.bytes);
    }

    /// Gives a span back only once `delay` more bytes have been freed.
    pub fn give_later(&mut self, span: Span, delay: u64) {
        while self.quarantined > delay
            && let Some(oldest) = self.quarantine.pop_front()
        {
            self.quarantined -= oldest.length();
            self.give(oldest);
        }
        self.quarantined += span.length();
        self.quarantine.push_back(span);
    }
}
