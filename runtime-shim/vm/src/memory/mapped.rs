//! Virtual memory, as the driver API has it: reserve addresses, make physical memory, map the one
//! onto the other, and allow access.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;

use super::allocation::{Allocation, Kind, Protection, Window};
use super::ledger::{Home, Ledger};
use super::system::{Reservation, is_memory_file, memory_file};
use super::{DEVICE_PAGE, Memory};

/// Every size, address and offset here is a multiple of this.
pub const GRANULARITY: u64 = DEVICE_PAGE;

const FILE_NAME: &std::ffi::CStr = c"cleave-physical";

/// Pages that have no address of their own. Another process can map them, given the file.
pub struct PhysicalMemory(pub File);

impl PhysicalMemory {
    pub fn new(size: u64) -> io::Result<Self> {
        check(size > 0 && size.is_multiple_of(GRANULARITY))?;
        let file = memory_file(FILE_NAME)?;
        cleave_base::guest::check_file_size(size)?;
        file.set_len(size)?;
        Ok(Self(file))
    }

    /// Those behind a descriptor that the program got from another process. It stays the program's.
    pub fn open(descriptor: i32) -> io::Result<Self> {
        let link = format!("/proc/self/fd/{descriptor}");
        check(is_memory_file(&link, FILE_NAME))?;
        File::options().read(true).write(true).open(link).map(Self)
    }
}

pub(super) fn check(is_valid: bool) -> io::Result<()> {
    if is_valid { Ok(()) } else { Err(ErrorKind::InvalidInput.into()) }
}

fn granules(address: u64, size: u64) -> io::Result<Range<u64>> {
    check(size > 0 && (address | size).is_multiple_of(GRANULARITY))?;
    Ok(address..address.checked_add(size).ok_or(ErrorKind::InvalidInput)?)
}

/// From a reserved address to its twin, where the bytes are.
fn distance_to_twin(reservation: &Reservation) -> u64 {
    (reservation.range().end - reservation.range().start) / 2
}

impl Memory {
    /// `alignment` is a power of two.
    pub fn reserve_addresses(&self, size: u64, alignment: u64) -> io::Result<u64> {
        granules(0, size)?;
        let reservation = Reservation::new(size.saturating_mul(2), alignment.max(GRANULARITY))?;
        let address = reservation.range().start;
        self.write().reserved.insert(address, reservation);
        Ok(address)
    }

    /// Gives up a reserved range in which nothing is mapped.
    ///
    /// # Safety
    /// No work that has used the range may be running.
    pub unsafe fn release_addresses(&self, address: u64) -> io::Result<()> {
        let mut ledger = self.write();
        check(ledger.reserved.get(&address).is_some_and(|found| !ledger.overlaps(&found.range())))?;
        ledger.reserved.remove(&address);
        Ok(())
    }

    /// The device cannot use the mapping until [`Memory::protect`] lets it.
    pub fn map(
        &self,
        address: u64,
        size: u64,
        memory: &PhysicalMemory,
        offset: u64,
    ) -> io::Result<()> {
        check(granules(offset, size)?.end <= memory.0.metadata()?.len())?;
        let mut ledger = self.write();
        let host = ledger.map_file(granules(address, size)?, &memory.0, offset)?;
        let allocation = Allocation { address, size, kind: Kind::Mapped };
        self.enter(&mut ledger, allocation, Home::Outside { host, protection: Protection::None });
        Ok(())
    }

    /// The range must be whole mappings, one after another. A kernel that is running may go on with
    /// the old protection.
    pub fn protect(&self, address: u64, size: u64, protection: Protection) -> io::Result<()> {
        let (range, mut ledger) = (granules(address, size)?, self.write());
        ledger.mappings(&range)?;
        for (_, entry) in ledger.entries.range_mut(range) {
            if let Home::Outside { protection: own, .. } = &mut entry.home {
                *own = protection;
            }
        }
        Ok(())
    }

    /// The range must be whole mappings, one after another.
    pub fn unmap(&self, address: u64, size: u64) -> io::Result<()> {
        let (range, mut ledger) = (granules(address, size)?, self.write());
        let mappings = ledger.mappings(&range)?;
        // A kernel that still has a window onto them finds zeros, and does not crash the process.
        let (reservation, twin) = ledger.twin_of(&range)?;
        reservation.map_zeros(twin)?;
        mappings.into_iter().for_each(|address| _ = self.remove(&mut ledger, address));
        Ok(())
    }
}

impl Ledger {
    pub fn reservation_at(&self, address: u64) -> Option<&Reservation> {
        let (_, reservation) = self.reserved.range(..=address).next_back()?;
        reservation.range().contains(&address).then_some(reservation)
    }

    /// Puts a part of a file behind free addresses of one reserved range. Returns where its bytes are.
    pub fn map_file(&self, pages: Range<u64>, file: &File, offset: u64) -> io::Result<u64> {
        check(!self.overlaps(&pages))?;
        let (reservation, twin) = self.twin_of(&pages)?;
        reservation.map_file(twin.clone(), file, offset).map(|()| twin.start)
    }

    /// The window of what lies at `address` outside the arena. Neighbouring mappings have one
    /// window, since an array may lie across them.
    pub fn outside_window(&self, address: u64, needed: Protection) -> Option<Window> {
        let entry = self.find(address)?;
        let mut window = entry.window(needed)?;
        let neighbour = |address| {
            let found = self.find(address).filter(|other| other.allocation.kind == Kind::Mapped)?;
            found.window(needed).filter(|_| entry.allocation.kind == Kind::Mapped)
        };
        // Each reserved range ends in its twin, so neighbours are always of the same one.
        while let Some(below) = neighbour(window.base - 1) {
            window = Window { length: below.length + window.length, ..below };
        }
        while let Some(above) = neighbour(window.base + window.length) {
            window.length += above.length;
        }
        Some(window)
    }

    fn twin_of(&self, range: &Range<u64>) -> io::Result<(&Reservation, Range<u64>)> {
        let reservation = self.reservation_at(range.start).ok_or(ErrorKind::InvalidInput)?;
        let distance = distance_to_twin(reservation);
        check(range.end <= reservation.range().start + distance)?;
        Ok((reservation, range.start + distance..range.end + distance))
    }

    /// The addresses of the mappings that make up exactly this range.
    fn mappings(&self, range: &Range<u64>) -> io::Result<Vec<u64>> {
        let (mut addresses, mut next) = (Vec::new(), range.start);
        while next < range.end {
            let found = self.entries.get(&next).map(|entry| entry.allocation);
            let mapping =
                found.filter(|found| found.kind == Kind::Mapped).ok_or(ErrorKind::InvalidInput)?;
            addresses.push(std::mem::replace(&mut next, mapping.end()));
        }
        check(next == range.end).map(|()| addresses)
    }
}
