//! Address space and pages, as the operating system gives them.

use std::ffi::CStr;
use std::fs::{self, File};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::{io, ptr};

use cleave_base::x86_64::PAGE;
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, c_int, c_void};

use super::Protection;

const READ_WRITE: c_int = libc::PROT_READ | libc::PROT_WRITE;
const ZEROS: c_int = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/// Addresses that nothing else can take. They cost nothing, and fault, until they are opened.
///
/// Only its owner makes references into it, so its methods are safe. They take whole pages.
pub struct Reservation(Range<u64>);

impl Reservation {
    /// Both numbers are multiples of a page.
    pub fn new(length: u64, alignment: u64) -> io::Result<Self> {
        let padded = length.checked_add(alignment - PAGE).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: a new mapping at an address of the kernel's choice aliases nothing.
        let start = mapped(unsafe {
            libc::mmap(ptr::null_mut(), padded as usize, libc::PROT_NONE, ZEROS, -1, 0)
        })?;
        let aligned = start.next_multiple_of(alignment);
        drop([Self(start..aligned), Self(aligned + length..start + padded)]);
        Ok(Self(aligned..aligned + length))
    }

    pub fn range(&self) -> Range<u64> {
        self.0.clone()
    }

    pub fn open(&self, pages: Range<u64>) -> io::Result<()> {
        self.protect(pages, Protection::ReadWrite)
    }

    pub fn protect(&self, pages: Range<u64>, protection: Protection) -> io::Result<()> {
        let (start, length) = self.part(pages);
        let bits = match protection {
            Protection::None => libc::PROT_NONE,
            Protection::Read => libc::PROT_READ,
            Protection::ReadWrite => READ_WRITE,
        };
        // SAFETY: the pages are ours.
        match unsafe { libc::mprotect(start, length, bits) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Gives both halves the same pages. They still fault until they are opened, but not for a debugger.
    pub fn join_halves(&self) -> io::Result<()> {
        let (half, flags) = (
            (self.0.end - self.0.start) / 2,
            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
        );
        let [(lower, length), (upper, _)] =
            [0, half].map(|it| self.part(self.0.start + it..self.0.start + it + half));
        // SAFETY: the pages are ours, and closed.
        unsafe {
            mapped(libc::mmap(lower, length, libc::PROT_NONE, flags, -1, 0))?;
            mapped(libc::mremap(lower, 0, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, upper))
                .map(drop)
        }
    }

    /// Hands the pages back to the system. They stay open.
    pub fn discard(&self, pages: Range<u64>) {
        self.advise(pages, libc::MADV_DONTNEED);
    }

    pub fn prefer_huge_pages(&self, pages: Range<u64>, prefers: bool) {
        self.advise(pages, if prefers { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE });
    }

    /// Opens the pages onto a file, from `offset` on.
    pub fn map_file(&self, pages: Range<u64>, file: &File, offset: u64) -> io::Result<()> {
        self.replace(pages, MAP_SHARED, file.as_raw_fd(), offset)
    }

    /// Opens the pages onto zeros of their own.
    pub fn map_zeros(&self, pages: Range<u64>) -> io::Result<()> {
        self.replace(pages, ZEROS, -1, 0)
    }

    fn replace(&self, pages: Range<u64>, flags: c_int, file: c_int, offset: u64) -> io::Result<()> {
        let (start, length) = self.part(pages);
        // SAFETY: the pages are ours, and stay open for whoever has their addresses.
        mapped(unsafe {
            libc::mmap(start, length, READ_WRITE, flags | MAP_FIXED, file, offset as i64)
        })
        .map(drop)
    }

    fn advise(&self, pages: Range<u64>, advice: c_int) {
        let (start, length) = self.part(pages);
        // SAFETY: the pages are ours.
        unsafe { libc::madvise(start, length, advice) };
    }

    fn part(&self, Range { start, end }: Range<u64>) -> (*mut c_void, usize) {
        assert!(self.0.start <= start && start <= end && end <= self.0.end);
        (start as *mut c_void, (end - start) as usize)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            let (start, length) = self.part(self.range());
            // SAFETY: the pages are ours, and their owner is going away.
            unsafe { libc::munmap(start, length) };
        }
    }
}

fn mapped(start: *mut c_void) -> io::Result<u64> {
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as u64) }
}

/// The whole units that lie inside `range`, if there are any.
pub fn inner(range: &Range<u64>, unit: u64) -> Option<Range<u64>> {
    Some(range.start.next_multiple_of(unit)..range.end - range.end % unit)
        .filter(|it| !it.is_empty())
}

/// The pages that `range` touches.
pub fn outer_pages(range: &Range<u64>) -> Range<u64> {
    range.start - range.start % PAGE..range.end.next_multiple_of(PAGE)
}

/// An empty file that lives in memory.
/// It is a clone, which never takes the place of a standard stream that the program has closed.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name ends in a zero byte.
    match unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        descriptor => {
            // SAFETY: the descriptor is new, and nothing else owns it.
            unsafe { <File as std::os::fd::FromRawFd>::from_raw_fd(descriptor) }.try_clone()
        }
    }
}

/// Whether a link in `/proc` leads to such a file, of this name.
pub fn is_memory_file(link: &str, name: &CStr) -> bool {
    let expected = format!("/memfd:{} (deleted)", name.to_string_lossy());
    fs::read_link(link).is_ok_and(|target| target.as_os_str() == expected.as_str())
}

/// Frees the memory behind a part of such a file.
pub fn punch_hole(file: &File, Range { start, end }: Range<u64>) {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: this only changes the file.
    unsafe { libc::fallocate(file.as_raw_fd(), mode, start as i64, (end - start) as i64) };
}

/// Whether the process has something mapped at every one of these addresses.
pub fn is_mapped(range: &Range<u64>) -> bool {
    let start = range.start - range.start % PAGE;
    // SAFETY: with `MS_ASYNC` this does nothing but fail on a range with a hole.
    unsafe { libc::msync(start as *mut _, (range.end - start) as usize, libc::MS_ASYNC) == 0 }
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

pub fn address_space_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}
