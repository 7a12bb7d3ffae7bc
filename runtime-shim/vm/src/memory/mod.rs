//! The device's memory.
//!
//! Allocations lie in one arena, which is reserved whole and opened only as far as it is used. One
//! that the host may touch is known by its real address. Any other is known by that address in the
//! arena's *mirror*, where nothing is mapped: the host faults there, and the device clears one bit.
//!
//! Registered, [`mapped`] and [`shared`] memory lies outside the arena, each range behind a
//! [`Window`] of its own. Device code reaches memory only through windows, so a wild pointer never
//! finds host data.

mod allocation;
mod arena;
mod free_list;
mod ledger;
mod mapped;
mod shared;
mod signal;
mod system;
mod update;

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use cleave_base::x86_64::{HUGE_PAGE, PAGE};

pub use allocation::{Allocation, Kind, MemoryObserver, Protection, Window};
use arena::Arena;
use ledger::{DEFAULT_HEAP_LIMIT, Entry, Home, Ledger};
pub use mapped::{GRANULARITY, PhysicalMemory};
pub use shared::SharedHandle;
pub use signal::Signal;
pub(crate) use system::memory_file;
pub(crate) use update::update_atomically;

/// The alignment of every allocation outside the device heap; textures need this much.
pub const ALIGNMENT: u64 = 512;
const HEAP_ALIGNMENT: u64 = 16;
/// A GPU maps memory in pages of this size, so a small overrun does not fault there either.
const DEVICE_PAGE: u64 = 2 << 20;
/// Smaller blocks keep their pages when freed, since programs tend to allocate them again.
const DISCARD_THRESHOLD: u64 = 32 << 20;

/// With gaps, an allocation has its own size unused on both sides, within these limits.
const GUARD: [u64; 2] = [16 << 10, 4 << 20];
const HEAP_GUARD: [u64; 2] = [64, 4 << 10];
/// With gaps, freed addresses are not used again until this many more bytes were freed.
const QUARANTINE: u64 = 1 << 30;

pub struct Memory {
    arena: Arena,
    capacity: u64,
    observer: Option<Arc<dyn MemoryObserver>>,
    window_length: AtomicU64,
    ledger: RwLock<Ledger>,
}

/// An allocation that is freed when this is dropped, and in no other way.
pub struct Lease {
    memory: Arc<Memory>,
    allocation: Allocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterError {
    /// The range is not all the program's own memory.
    Invalid,
    AlreadyRegistered,
}

impl Memory {
    /// Reserves address space for as much memory as the machine has.
    pub fn new(observer: Option<Arc<dyn MemoryObserver>>) -> io::Result<Self> {
        let physical = system::physical_memory();
        // Twice the capacity leaves room for fragmentation.
        let arena = Arena::reserve(2 * physical)?;
        let memory = Self {
            capacity: physical.min(arena.usable.end - arena.usable.start),
            ledger: RwLock::new(Ledger::new(arena.usable.clone())),
            arena,
            observer,
            window_length: AtomicU64::new(0),
        };
        memory.arena.reservation.prefer_huge_pages(memory.arena.usable.clone(), !memory.has_gaps());
        Ok(memory)
    }

    /// Lets a debugger read through device pointers. Call it before anything is allocated.
    pub fn show_to_debugger(&self) -> io::Result<()> {
        if self.arena.mirror == 0 { Ok(()) } else { self.arena.reservation.join_halves() }
    }

    /// Limits what anyone may do with pages of the arena that have been opened.
    pub fn protect_pages(&self, pages: Range<u64>, protection: Protection) -> io::Result<()> {
        self.arena.reservation.protect(pages, protection)
    }

    /// See [`MemoryObserver::wants_gaps`].
    pub fn has_gaps(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.wants_gaps())
    }

    /// The part of the arena in use now. Its length is a multiple of 2 MiB, and only that changes.
    /// An old copy stays safe to use, but misses later allocations.
    #[inline]
    pub fn window(&self) -> Window {
        let (base, length) = (self.arena.usable.start, self.window_length.load(Ordering::Acquire));
        Window { mask: !self.arena.mirror, base, length, host: base }
    }

    /// A window through which the device may read or write these bytes, if there is one.
    pub fn window_around(&self, address: u64, length: u64, writes: bool) -> Option<Window> {
        let holds = |window: &Window| window.contains(address, length);
        let needed = if writes { Protection::ReadWrite } else { Protection::Read };
        let outside = || self.read().outside_window(address, needed);
        Some(self.window()).filter(holds).or_else(|| outside().filter(holds))
    }

    /// Where the bytes really are, for code that works on the device's behalf.
    pub fn host_address(&self, address: u64, length: u64, writes: bool) -> Option<u64> {
        self.window_around(address, length, writes)?.host_address(address, length)
    }

    /// Copies `bytes` to the device. Returns whether they may be written there.
    pub fn store(&self, address: u64, bytes: &[u8]) -> bool {
        let host = self.host_address(address, bytes.len() as u64, true);
        // SAFETY: the window holds that many bytes.
        host.map(|host| unsafe { (host as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) })
            .is_some()
    }

    pub fn load(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let host = self.host_address(address, length as u64, false)?;
        let mut bytes = vec![0; length];
        // SAFETY: the window holds that many bytes.
        unsafe { (host as *const u8).copy_to(bytes.as_mut_ptr(), length) };
        Some(bytes)
    }

    /// Allocates `size` bytes of unspecified content; `None` means out of memory.
    pub fn allocate(&self, size: u64, kind: Kind) -> Option<u64> {
        let alignment = if kind == Kind::Heap { HEAP_ALIGNMENT } else { ALIGNMENT };
        self.place(size, alignment, kind, false).map(|allocation| allocation.address)
    }

    /// Memory that can [grow](Self::grow) to `room` bytes where it is.
    pub fn allocate_with_room(&self, size: u64, room: u64, kind: Kind) -> Option<u64> {
        let address = self.allocate(room, kind)?;
        self.write().entries.get_mut(&address)?.allocation.size = size;
        Some(address)
    }

    pub fn grow(&self, address: u64, size: u64) {
        if let Some(Entry { allocation, home: Home::Arena { span, .. } }) =
            self.write().entries.get_mut(&address)
        {
            allocation.size = allocation.size.max(size.min(span.length()));
        }
    }

    /// Gives the system back the pages of what is free.
    pub fn discard_free(&self) {
        // The lock keeps them free meanwhile.
        let ledger = self.read();
        for pages in ledger.holes().filter_map(|hole| system::inner(&hole, HUGE_PAGE)) {
            self.arena.reservation.discard(pages);
        }
    }

    /// An allocation for the runtime's own use, at a multiple of `alignment`, a power of two.
    pub fn lease(self: &Arc<Self>, size: u64, alignment: u64, kind: Kind) -> Option<Lease> {
        let allocation = self.place(size, alignment.max(ALIGNMENT), kind, true)?;
        Some(Lease { memory: self.clone(), allocation })
    }

    fn place(&self, size: u64, alignment: u64, kind: Kind, is_leased: bool) -> Option<Allocation> {
        let [least, most] = if kind == Kind::Heap { HEAP_GUARD } else { GUARD };
        let guard =
            if self.has_gaps() { size.clamp(least, most).next_multiple_of(alignment) } else { 0 };
        let length = size.max(1).checked_next_multiple_of(alignment)?.checked_add(2 * guard)?;
        let mut ledger = self.write();
        let heap_full =
            kind == Kind::Heap && size > ledger.heap_limit.saturating_sub(ledger.heap_used);
        if heap_full || length > self.capacity.saturating_sub(ledger.used) {
            return None;
        }
        let span = ledger.take(length, alignment, kind.is_host_visible())?;
        if self.fit_window(&mut ledger).is_err() {
            ledger.give(span);
            return None;
        }
        ledger.used += span.length();
        if kind == Kind::Heap {
            ledger.heap_used += size;
        }
        let mirror = if kind.is_host_visible() { 0 } else { self.arena.mirror };
        let allocation = Allocation { address: (span.bytes.start + guard) | mirror, size, kind };
        self.enter(&mut ledger, allocation, Home::Arena { span, is_leased, is_exported: false });
        Some(allocation)
    }

    /// Opens a range of the program's memory to device code.
    ///
    /// # Safety
    /// The range must stay mapped with that protection until it is freed and no kernel is running.
    pub unsafe fn register(
        &self,
        address: u64,
        size: u64,
        protection: Protection,
    ) -> Result<(), RegisterError> {
        let range = address..address.checked_add(size).ok_or(RegisterError::Invalid)?;
        if size == 0
            || self.is_reserved(address)
            || self.is_reserved(range.end - 1)
            || !system::is_mapped(&range)
        {
            return Err(RegisterError::Invalid);
        }
        let mut ledger = self.write();
        if ledger.overlaps(&range) {
            return Err(RegisterError::AlreadyRegistered);
        }
        let allocation = Allocation { address, size, kind: Kind::Registered };
        self.enter(&mut ledger, allocation, Home::Outside { host: address, protection });
        Ok(())
    }

    /// Frees the allocation that starts at `address`, if there is one and it is of one of `kinds`.
    /// Mapped and imported memory has calls of its own.
    pub fn free(&self, address: u64, kinds: &[Kind]) -> Option<Allocation> {
        let mut ledger = self.write();
        let Entry { allocation, home } = ledger.entries.get(&address)?;
        let is_owned = matches!(home, Home::Arena { is_leased: true, .. })
            || matches!(allocation.kind, Kind::Mapped | Kind::Imported);
        (kinds.contains(&allocation.kind) && !is_owned)
            .then(|| self.remove(&mut ledger, address))?
    }

    /// Frees all that is not leased, and gives up every reserved range.
    ///
    /// # Safety
    /// No work may be running.
    pub unsafe fn reset(&self) {
        let mut ledger = self.write();
        let is_leased = |entry: &Entry| matches!(entry.home, Home::Arena { is_leased: true, .. });
        let unleased = ledger.entries.iter().filter(|(_, entry)| !is_leased(entry));
        for address in Vec::from_iter(unleased.map(|(&address, _)| address)) {
            self.remove(&mut ledger, address);
        }
        ledger.reserved.clear();
        ledger.heap_limit = DEFAULT_HEAP_LIMIT;
        drop(ledger);
        self.discard_free();
    }

    fn enter(&self, ledger: &mut Ledger, allocation: Allocation, home: Home) {
        ledger.entries.insert(allocation.address, Entry { allocation, home });
        self.observer.iter().for_each(|observer| observer.allocated(allocation));
    }

    fn remove(&self, ledger: &mut Ledger, address: u64) -> Option<Allocation> {
        let Entry { allocation, home } = ledger.entries.remove(&address)?;
        self.observer.iter().for_each(|observer| observer.freed(allocation));
        let Home::Arena { span, is_exported, .. } = home else { return Some(allocation) };
        ledger.used -= span.length();
        if allocation.kind == Kind::Heap {
            ledger.heap_used -= allocation.size;
        }
        if is_exported {
            self.withdraw(ledger, &span.bytes);
        }
        let discard = |unit| {
            system::inner(&span.bytes, unit).map(|pages| self.arena.reservation.discard(pages))
        };
        if self.has_gaps() {
            discard(PAGE);
            ledger.give_later(span, QUARANTINE.min(self.capacity / 4));
        } else {
            if span.length() >= DISCARD_THRESHOLD {
                discard(HUGE_PAGE);
            }
            ledger.give(span);
        }
        self.fit_window(ledger).expect("a smaller window opens nothing");
        Some(allocation)
    }

    /// The allocation that holds the byte at `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        self.read().find(address).map(|entry| entry.allocation)
    }

    /// Whether the address is the device's, allocated or not. No host object lies at one.
    pub fn is_reserved(&self, address: u64) -> bool {
        self.arena.reservation.range().contains(&address)
            || self.read().reservation_at(address).is_some()
    }

    /// Whether the address lies in the part of the arena that has been opened, and not in its mirror.
    pub fn is_open_to_host(&self, address: u64) -> bool {
        (self.arena.usable.start..self.read().opened).contains(&address)
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn available(&self) -> u64 {
        self.capacity.saturating_sub(self.read().used)
    }

    /// How many bytes `malloc` in device code may hold at once.
    pub fn heap_limit(&self) -> u64 {
        self.read().heap_limit
    }

    pub fn set_heap_limit(&self, limit: u64) {
        self.write().heap_limit = limit;
    }

    /// What has been opened stays open, for those who hold an old window.
    fn fit_window(&self, ledger: &mut Ledger) -> io::Result<()> {
        let end = ledger.high_water().next_multiple_of(DEVICE_PAGE);
        if end > ledger.opened {
            self.arena.reservation.open(ledger.opened..end)?;
            ledger.opened = end;
        }
        self.window_length.store(end - self.arena.usable.start, Ordering::Release);
        Ok(())
    }

    fn read(&self) -> RwLockReadGuard<'_, Ledger> {
        self.ledger.read().expect("no thread panics while it holds the ledger")
    }

    fn write(&self) -> RwLockWriteGuard<'_, Ledger> {
        self.ledger.write().expect("no thread panics while it holds the ledger")
    }
}

impl Lease {
    pub fn allocation(&self) -> Allocation {
        self.allocation
    }

    pub fn address(&self) -> u64 {
        self.allocation.address
    }

    /// Where the bytes really are.
    pub fn host_address(&self) -> u64 {
        self.address() & !self.memory.arena.mirror
    }

    pub fn fill_with_zeros(&self) {
        // SAFETY: the allocation has that many bytes, in the open part of the arena.
        unsafe { (self.host_address() as *mut u8).write_bytes(0, self.allocation.size as usize) };
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.memory.remove(&mut self.memory.write(), self.address());
    }
}
