//! The device's memory: one reserved arena, plus the host ranges that a program registers.
//!
//! A device pointer is a real host address. Device code may touch an address only if it lies in
//! the [`Window`] or passes [`Memory::check`], so a wild pointer never reaches host data.

mod arena;
mod free_list;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::check::Checker;
use arena::Arena;
use free_list::FreeList;

/// The alignment of every allocation outside the device heap; textures need this much.
pub const ALIGNMENT: u64 = 512;
const HEAP_ALIGNMENT: u64 = 16;
const DEFAULT_HEAP_LIMIT: u64 = 8 << 20;
/// A GPU maps memory in pages of this size, so a small overrun does not fault there either.
const DEVICE_PAGE: u64 = 2 << 20;

/// Under the checker, an allocation has its own size unused on both sides, within these limits.
const GUARD: [u64; 2] = [16 << 10, 4 << 20];
const HEAP_GUARD: [u64; 2] = [64, 4 << 10];
/// Under the checker, freed addresses are not used again until this many more bytes were freed.
const QUARANTINE: u64 = 1 << 30;

/// What an allocation is for, which decides who may free it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `cudaMalloc` and its pitched forms.
    Device,
    /// `cudaMallocAsync`.
    Pooled,
    /// `cudaMallocManaged`.
    Managed,
    /// `cudaHostAlloc`.
    Pinned,
    /// `cudaHostRegister`: the only kind that lies outside the arena.
    Registered,
    /// The texels of a CUDA array.
    Array,
    /// A module's `__device__`, `__constant__` or `__managed__` variable.
    Variable,
    /// `malloc` in device code.
    Heap,
}

/// A live allocation, with the exact size that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
}

impl Allocation {
    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    pub fn contains(&self, address: u64, length: u64) -> bool {
        Window { base: self.address, length: self.size }.contains(address, length)
    }
}

/// A range that stays mapped for as long as its [`Memory`] lives.
///
/// The length is a multiple of 2 MiB, so a naturally aligned access is inside if its first byte is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Window {
    pub base: u64,
    pub length: u64,
}

impl Window {
    #[inline]
    pub fn contains(&self, address: u64, length: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset < self.length && length <= self.length - offset
    }
}

pub struct Memory {
    arena: Arena,
    capacity: u64,
    checker: Option<Arc<Checker>>,
    window_length: AtomicU64,
    ledger: RwLock<Ledger>,
}

struct Ledger {
    allocations: BTreeMap<u64, Entry>,
    free: FreeList,
    /// Freed spans that are held back, oldest first, and their total length.
    quarantine: (VecDeque<std::ops::Range<u64>>, u64),
    used: u64,
    heap_used: u64,
    heap_limit: u64,
}

struct Entry {
    allocation: Allocation,
    /// The part of the arena that the allocation occupies, with its padding and guards.
    span: std::ops::Range<u64>,
}

impl Memory {
    /// Reserves address space for as much memory as the machine has.
    pub fn new() -> io::Result<Self> {
        Self::with_checker(None)
    }

    /// Like [`Memory::new`]. A checker is told of every allocation and free, and they are kept
    /// apart in space and time, so that a stray access does not land in another allocation.
    pub fn with_checker(checker: Option<Arc<Checker>>) -> io::Result<Self> {
        let physical = arena::physical_memory();
        // Twice the capacity leaves room for fragmentation.
        let arena = Arena::reserve(2 * physical, DEVICE_PAGE)?;
        if checker.is_some() {
            arena.use_small_pages();
        }
        let ledger = Ledger {
            allocations: BTreeMap::new(),
            free: FreeList::new(arena.range()),
            quarantine: Default::default(),
            used: 0,
            heap_used: 0,
            heap_limit: DEFAULT_HEAP_LIMIT,
        };
        Ok(Self {
            capacity: physical.min(arena.range().end - arena.range().start),
            arena,
            checker,
            window_length: AtomicU64::new(0),
            ledger: RwLock::new(ledger),
        })
    }

    pub fn checker(&self) -> Option<&Arc<Checker>> {
        self.checker.as_ref()
    }

    /// The part of the arena in use now. Its base never changes. An old copy stays safe to use,
    /// but misses later allocations: ask [`Memory::check`] before calling an address illegal.
    #[inline]
    pub fn window(&self) -> Window {
        Window {
            base: self.arena.range().start,
            length: self.window_length.load(Ordering::Acquire),
        }
    }

    /// Whether device code may touch these bytes.
    pub fn check(&self, address: u64, length: u64) -> bool {
        self.window().contains(address, length)
            || self.find(address).is_some_and(|found| found.contains(address, length))
    }

    /// Allocates `size` bytes of unspecified content; `None` means out of memory.
    pub fn allocate(&self, size: u64, kind: Kind) -> Option<u64> {
        self.allocate_aligned(
            size,
            if kind == Kind::Heap { HEAP_ALIGNMENT } else { ALIGNMENT },
            kind,
        )
    }

    /// Like [`Memory::allocate`], at a multiple of `alignment`, a power of two.
    pub fn allocate_aligned(&self, size: u64, alignment: u64, kind: Kind) -> Option<u64> {
        let [least, most] = if kind == Kind::Heap { HEAP_GUARD } else { GUARD };
        let guard =
            self.checker().map_or(0, |_| size.clamp(least, most).next_multiple_of(alignment));
        let length = size.max(1).checked_next_multiple_of(alignment)?.checked_add(2 * guard)?;
        let mut ledger = self.write();
        let heap_full =
            kind == Kind::Heap && size > ledger.heap_limit.saturating_sub(ledger.heap_used);
        if heap_full || length > self.capacity - ledger.used {
            return None;
        }
        let start = ledger.free.take(length, alignment)?;
        let allocation = Allocation { address: start + guard, size, kind };
        ledger.used += length;
        if kind == Kind::Heap {
            ledger.heap_used += size;
        }
        ledger
            .allocations
            .insert(allocation.address, Entry { allocation, span: start..start + length });
        self.fit_window(&ledger);
        self.checker.iter().for_each(|checker| checker.allocated(allocation));
        Some(allocation.address)
    }

    /// Opens a host range to device code. Fails if it overlaps the arena or another such range.
    ///
    /// # Safety
    /// The range must stay mapped until it is freed.
    pub unsafe fn register(&self, address: u64, size: u64) -> bool {
        let Some(end) = address.checked_add(size) else { return false };
        let arena = self.arena.range();
        let mut ledger = self.write();
        let below = ledger.allocations.range(..end).next_back();
        if below.is_some_and(|(_, entry)| entry.allocation.end() > address)
            || (address < arena.end && end > arena.start)
        {
            return false;
        }
        let allocation = Allocation { address, size, kind: Kind::Registered };
        ledger.allocations.insert(address, Entry { allocation, span: 0..0 });
        self.checker.iter().for_each(|checker| checker.allocated(allocation));
        true
    }

    /// Frees the allocation that starts at `address`, if there is one and it is of one of `kinds`.
    pub fn free(&self, address: u64, kinds: &[Kind]) -> Option<Allocation> {
        let mut ledger = self.write();
        if !kinds.contains(&ledger.allocations.get(&address)?.allocation.kind) {
            return None;
        }
        let Entry { allocation, span } = ledger.allocations.remove(&address)?;
        self.checker.iter().for_each(|checker| checker.freed(allocation));
        if allocation.kind == Kind::Heap {
            ledger.heap_used -= allocation.size;
        }
        if allocation.kind != Kind::Registered {
            ledger.used -= span.end - span.start;
            match self.checker {
                Some(_) => self.quarantine(&mut ledger, span),
                None => {
                    self.arena.discard_if_large(span.clone());
                    ledger.free.give(span);
                }
            }
            self.fit_window(&ledger);
        }
        Some(allocation)
    }

    fn quarantine(&self, ledger: &mut Ledger, span: std::ops::Range<u64>) {
        self.arena.discard(span.clone());
        let (spans, length) = &mut ledger.quarantine;
        while *length > QUARANTINE.min(self.capacity / 4)
            && let Some(oldest) = spans.pop_front()
        {
            *length -= oldest.end - oldest.start;
            ledger.free.give(oldest);
        }
        *length += span.end - span.start;
        spans.push_back(span);
    }

    /// The allocation that holds the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.at_or_below(address).filter(|found| address < found.end())
    }

    /// The allocation with the highest start not above `address`.
    pub fn at_or_below(&self, address: u64) -> Option<Allocation> {
        self.read().allocations.range(..=address).next_back().map(|(_, entry)| entry.allocation)
    }

    /// Every live allocation, by address.
    pub fn allocations(&self) -> Vec<Allocation> {
        self.read().allocations.values().map(|entry| entry.allocation).collect()
    }

    /// The whole reservation, allocated or not. No host object lies in it.
    pub fn arena(&self) -> Window {
        let range = self.arena.range();
        Window { base: range.start, length: range.end - range.start }
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn available(&self) -> u64 {
        self.capacity - self.read().used
    }

    /// How many bytes `malloc` in device code may hold at once.
    pub fn heap_limit(&self) -> u64 {
        self.read().heap_limit
    }

    pub fn set_heap_limit(&self, limit: Option<u64>) {
        self.write().heap_limit = limit.unwrap_or(DEFAULT_HEAP_LIMIT);
    }

    fn fit_window(&self, ledger: &Ledger) {
        let length = ledger.free.high_water() - self.arena.range().start;
        self.window_length.store(length.next_multiple_of(DEVICE_PAGE), Ordering::Release);
    }

    fn read(&self) -> RwLockReadGuard<'_, Ledger> {
        self.ledger.read().expect("no thread panics while it holds the ledger")
    }

    fn write(&self) -> RwLockWriteGuard<'_, Ledger> {
        self.ledger.write().expect("no thread panics while it holds the ledger")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_follows_the_highest_allocation() {
        let memory = Memory::new().unwrap();
        let small = memory.allocate(100, Kind::Device).unwrap();
        let large = memory.allocate(64 << 20, Kind::Device).unwrap();
        assert!(memory.check(large + (64 << 20) - 4, 4));
        assert!(!memory.check(large + (128 << 20), 4));
        assert!(!memory.check(0, 1));
        memory.free(large, &[Kind::Device]).unwrap();
        assert_eq!(memory.window(), Window { base: small, length: DEVICE_PAGE });
    }

    #[test]
    fn only_the_start_of_an_allocation_of_the_right_kind_is_freed() {
        let memory = Memory::new().unwrap();
        let address = memory.allocate(100, Kind::Pinned).unwrap();
        assert_eq!(memory.find(address + 99).map(|found| found.size), Some(100));
        assert_eq!(memory.find(address + 100), None);
        assert_eq!(memory.free(address + 1, &[Kind::Pinned]), None);
        assert_eq!(memory.free(address, &[Kind::Device]), None);
        assert!(memory.free(address, &[Kind::Pinned]).is_some());
        assert_eq!(memory.available(), memory.capacity());
    }

    #[test]
    fn running_out_is_not_fatal() {
        let memory = Memory::new().unwrap();
        assert_eq!(memory.allocate(u64::MAX, Kind::Device), None);
        assert_eq!(memory.allocate(memory.capacity() + 1, Kind::Device), None);
        assert!(memory.allocate(DEFAULT_HEAP_LIMIT, Kind::Heap).is_some());
        assert_eq!(memory.allocate(1, Kind::Heap), None);
    }

    #[test]
    fn a_registered_range_is_open_to_the_byte() {
        let memory = Memory::new().unwrap();
        let host = [0u8; 64];
        let address = host.as_ptr() as u64;
        // SAFETY: `host` outlives every use of `memory`.
        let (first, overlapping) =
            unsafe { (memory.register(address, 64), memory.register(address + 63, 1)) };
        assert!(first && !overlapping);
        assert!(memory.check(address + 60, 4));
        assert!(!memory.check(address + 61, 4));
    }
}
