//! Allocations that another process maps.
//!
//! Exporting one moves its pages into a sparse file in memory, at their offset in the arena, so that
//! its address does not change. The importer opens that file through `/proc`.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use cleave_base::x86_64::PAGE;

use super::Memory;
use super::allocation::{Allocation, Kind, Protection};
use super::ledger::{Home, Ledger};
use super::mapped::{GRANULARITY, check};
use super::system::{self, is_memory_file, memory_file, outer_pages};

const FILE_NAME: &CStr = c"cleave-shared";

/// All that another process needs, as plain numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SharedHandle {
    pub process: u32,
    descriptor: i32,
    /// Tells the file from a later one with the same descriptor.
    inode: u64,
    offset: u64,
    size: u64,
}

impl SharedHandle {
    pub(super) fn new(file: &File, offset: u64, size: u64) -> io::Result<Self> {
        let (descriptor, inode) = (file.as_raw_fd(), file.metadata()?.ino());
        Ok(Self { process: std::process::id(), descriptor, inode, offset, size })
    }

    /// A handle is the program's own bytes, so it opens only a file in memory that has this name.
    pub(super) fn open(self, name: &CStr) -> io::Result<File> {
        let path = format!("/proc/{}/fd/{}", self.process, self.descriptor);
        check(is_memory_file(&path, name))?;
        let file = File::options().read(true).write(true).open(path)?;
        let (metadata, end) = (file.metadata()?, self.offset.saturating_add(self.size));
        check(metadata.ino() == self.inode && self.size > 0 && end <= metadata.len()).map(|()| file)
    }

    pub fn to_bytes(self) -> [u8; 64] {
        let words = [
            self.process.into(),
            self.descriptor as u64,
            self.inode,
            self.offset,
            self.size,
            0,
            0,
            0,
        ];
        std::array::from_fn(|at| words[at / 8].to_le_bytes()[at % 8])
    }

    pub fn from_bytes(bytes: [u8; 64]) -> Self {
        let [process, descriptor, inode, offset, size] =
            std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]));
        Self { process: process as u32, descriptor: descriptor as i32, inode, offset, size }
    }
}

impl Memory {
    /// Shares the [`Kind::Device`] allocation around `address`. What work writes to it or to its
    /// neighbours during the call may be lost.
    pub fn export(&self, address: u64) -> io::Result<SharedHandle> {
        let ledger = &mut *self.write();
        let found = ledger.find(address).map(|entry| entry.allocation);
        let allocation =
            found.filter(|found| found.kind == Kind::Device).ok_or(ErrorKind::InvalidInput)?;
        let file = match &mut ledger.shared_file {
            Some(file) => file,
            none => none.insert(memory_file(FILE_NAME)?),
        };
        let host = allocation.address & !self.arena.mirror;
        if let Some(Home::Arena { is_exported: is_exported @ false, .. }) =
            ledger.entries.get_mut(&allocation.address).map(|entry| &mut entry.home)
        {
            let pages = outer_pages(&(host..host + allocation.size));
            // SAFETY: the pages are open, and hold nothing that the host's own code can reach.
            let bytes = unsafe {
                std::slice::from_raw_parts(
                    pages.start as *const u8,
                    (pages.end - pages.start) as usize,
                )
            };
            cleave_base::guest::check_file_size(self.offset_in_file(pages.end))?;
            file.write_all_at(bytes, self.offset_in_file(pages.start))?;
            self.arena.reservation.map_file(
                pages.clone(),
                file,
                self.offset_in_file(pages.start),
            )?;
            *is_exported = true;
        }
        SharedHandle::new(file, self.offset_in_file(host), allocation.size)
    }

    /// Makes the pages of a freed export private again, but for those that it shared with neighbours.
    pub(super) fn withdraw(&self, ledger: &Ledger, span: &Range<u64>) {
        if let Some((pages, file)) = system::inner(span, PAGE).zip(ledger.shared_file.as_ref())
            && self.arena.reservation.map_zeros(pages.clone()).is_ok()
        {
            self.arena.reservation.prefer_huge_pages(pages.clone(), !self.has_gaps());
            system::punch_hole(
                file,
                self.offset_in_file(pages.start)..self.offset_in_file(pages.end),
            );
        }
    }

    fn offset_in_file(&self, host: u64) -> u64 {
        host - self.arena.usable.start
    }

    /// Maps what another process exported, and returns its address here.
    pub fn import(&self, handle: SharedHandle) -> io::Result<u64> {
        let (file, SharedHandle { offset, size, .. }) = (handle.open(FILE_NAME)?, handle);
        let pages = outer_pages(&(offset..offset + size));
        let length = pages.end - pages.start;
        let start = self.reserve_addresses(length.next_multiple_of(GRANULARITY), GRANULARITY)?;
        let mut ledger = self.write();
        let mapped = ledger.map_file(start..start + length, &file, pages.start);
        let host = mapped.inspect_err(|_| _ = ledger.reserved.remove(&start))? + offset % PAGE;
        let allocation = Allocation { address: start + offset % PAGE, size, kind: Kind::Imported };
        self.enter(
            &mut ledger,
            allocation,
            Home::Outside { host, protection: Protection::ReadWrite },
        );
        Ok(allocation.address)
    }

    /// Undoes [`Memory::import`].
    ///
    /// # Safety
    /// No work that has used the memory may be running.
    pub unsafe fn close_import(&self, address: u64) -> io::Result<()> {
        let mut ledger = self.write();
        check(
            ledger
                .entries
                .get(&address)
                .is_some_and(|entry| entry.allocation.kind == Kind::Imported),
        )?;
        self.remove(&mut ledger, address);
        ledger.reserved.remove(&(address - address % PAGE));
        Ok(())
    }
}
