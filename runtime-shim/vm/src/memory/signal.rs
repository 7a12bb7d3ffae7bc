//! The records of an event that several processes share.

use std::fs::{self, File};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;
use std::{io, thread};

use cleave_base::x86_64::PAGE;

use super::mapped::check;
use super::shared::SharedHandle;
use super::system::{Reservation, memory_file};

const FILE_NAME: &std::ffi::CStr = c"cleave-event";
/// Records in different streams may finish in any order, so each recent one has a slot.
const SLOTS: usize = 255;
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

#[repr(C)]
struct Records {
    latest: AtomicU64,
    slots: [Slot; SLOTS],
}

#[repr(C)]
struct Slot {
    finished: AtomicU64,
    process: AtomicU32,
}

/// Records are numbered from 1.
pub struct Signal {
    file: File,
    page: Reservation,
}

impl Signal {
    pub fn new() -> io::Result<Self> {
        let file = memory_file(FILE_NAME)?;
        cleave_base::guest::check_file_size(PAGE)?;
        file.set_len(PAGE)?;
        Self::map(file)
    }

    pub fn open(handle: SharedHandle) -> io::Result<Self> {
        let file = handle.open(FILE_NAME)?;
        check(file.metadata()?.len() == PAGE)?;
        Self::map(file)
    }

    fn map(file: File) -> io::Result<Self> {
        let page = Reservation::new(PAGE, PAGE)?;
        page.map_file(page.range(), &file, 0).map(|()| Self { file, page })
    }

    pub fn handle(&self) -> io::Result<SharedHandle> {
        SharedHandle::new(&self.file, 0, PAGE)
    }

    fn records(&self) -> &Records {
        const { assert!(size_of::<Records>() <= PAGE as usize) };
        // SAFETY: the page is open for as long as `self` lives, and atomics may hold any bits.
        unsafe { &*(self.page.range().start as *const Records) }
    }

    fn slot(&self, record: u64) -> &Slot {
        &self.records().slots[record as usize % SLOTS]
    }

    /// The number of a new record, which this process is to finish.
    pub fn begin(&self) -> u64 {
        let record = self.records().latest.fetch_add(1, Ordering::AcqRel) + 1;
        self.slot(record).process.store(std::process::id(), Ordering::Release);
        record
    }

    pub fn finish(&self, record: u64) {
        self.slot(record).finished.fetch_max(record, Ordering::AcqRel);
        self.slot(record).process.store(0, Ordering::Release);
    }

    /// The latest record, unless it has finished.
    pub fn pending(&self) -> Option<u64> {
        Some(self.records().latest.load(Ordering::Acquire)).filter(|&it| self.is_pending(it))
    }

    /// A process that has ended will finish nothing, and is not waited for.
    fn is_pending(&self, record: u64) -> bool {
        let Slot { finished, process } = self.slot(record);
        let process = process.load(Ordering::Acquire);
        finished.load(Ordering::Acquire) < record
            && (process == 0 || fs::read_link(format!("/proc/{process}/exe")).is_ok())
    }

    pub fn wait(&self, record: u64) {
        let mut pause = LONGEST_PAUSE / 64;
        while self.is_pending(record) {
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}
