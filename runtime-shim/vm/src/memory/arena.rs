//! The address space behind device memory. Pages cost nothing until they are touched.

use std::ops::Range;
use std::{fs, io, ptr};

/// Smaller blocks keep their pages when freed, since programs tend to allocate them again.
const DISCARD_THRESHOLD: u64 = 32 << 20;
const PAGE: u64 = 4 << 10;
const HUGE_PAGE: u64 = 2 << 20;

pub struct Arena {
    mapping: Range<u64>,
    usable: Range<u64>,
}

impl Arena {
    /// Maps `wanted` bytes, or as many as `ulimit -v` and the overcommit policy allow, with both
    /// ends at multiples of `alignment`.
    pub fn reserve(wanted: u64, alignment: u64) -> io::Result<Self> {
        let mut length = wanted.min(address_space_limit() / 2);
        loop {
            length -= length % alignment;
            let mapped = length + alignment;
            let protection = libc::PROT_READ | libc::PROT_WRITE;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: a new anonymous mapping at an address of the kernel's choice aliases nothing.
            let start =
                unsafe { libc::mmap(ptr::null_mut(), mapped as usize, protection, flags, -1, 0) };
            if start != libc::MAP_FAILED {
                // SAFETY: this advice changes no contents, and the range is ours.
                unsafe { libc::madvise(start, mapped as usize, libc::MADV_HUGEPAGE) };
                let start = start as u64;
                let base = start.next_multiple_of(alignment);
                return Ok(Self { mapping: start..start + mapped, usable: base..base + length });
            }
            if length <= alignment {
                return Err(io::Error::last_os_error());
            }
            length /= 2;
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.usable.clone()
    }

    /// For an arena that will be used sparsely.
    pub fn use_small_pages(&self) {
        let Range { start, end } = self.mapping;
        // SAFETY: this advice changes no contents, and the range is ours.
        unsafe { libc::madvise(start as *mut _, (end - start) as usize, libc::MADV_NOHUGEPAGE) };
    }

    pub fn discard_if_large(&self, range: Range<u64>) {
        if range.end - range.start >= DISCARD_THRESHOLD {
            self.discard(
                range.start.next_multiple_of(HUGE_PAGE)..range.end - range.end % HUGE_PAGE,
            );
        }
    }

    /// Hands a free range's pages back to the system. They stay mapped, and read as zero.
    pub fn discard(&self, range: Range<u64>) {
        let (start, end) = (range.start.next_multiple_of(PAGE), range.end - range.end % PAGE);
        if start < end {
            // SAFETY: the pages lie inside a range of the arena that no allocation holds.
            unsafe { libc::madvise(start as *mut _, (end - start) as usize, libc::MADV_DONTNEED) };
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let Range { start, end } = self.mapping;
        // SAFETY: this is the mapping that `reserve` made, and its owner is going away.
        unsafe { libc::munmap(start as *mut _, (end - start) as usize) };
    }
}

/// The machine's memory, or the container's share of it.
pub fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let installed =
        unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    let container = fs::read_to_string("/sys/fs/cgroup/memory.max")
        .ok()
        .and_then(|text| text.trim().parse().ok());
    container.unwrap_or(u64::MAX).min(installed as u64)
}

fn address_space_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}
