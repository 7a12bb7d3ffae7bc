//! For each page of an allocation that the host can touch, the newest work that has used it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cleave_base::x86_64::PAGE;

pub struct Uses {
    addresses: Range<u64>,
    /// The serial numbers of a reader and of a writer.
    pages: Box<[[AtomicU64; 2]]>,
}

impl Uses {
    pub fn new(addresses: Range<u64>) -> Self {
        let pages = addresses.start / PAGE..addresses.end.div_ceil(PAGE);
        Self { addresses, pages: pages.map(|_| Default::default()).collect() }
    }

    #[inline]
    pub fn note(&self, address: u64, writes: bool, serial: u64) {
        let newest = &self.pages[(address / PAGE - self.addresses.start / PAGE) as usize]
            [usize::from(writes)];
        if newest.load(Relaxed) < serial {
            newest.store(serial, Relaxed);
        }
    }

    /// Leaves out a page that it only partly covers: a system call that fills the rest would fail.
    pub fn note_row(&self, Range { start, end }: Range<u64>, writes: bool, serial: u64) {
        let start =
            if start == self.addresses.start { start } else { start.next_multiple_of(PAGE) };
        let end = if end == self.addresses.end { end } else { end - end % PAGE };
        (start / PAGE..end.div_ceil(PAGE))
            .filter(|_| start < end)
            .for_each(|page| self.note(page * PAGE, writes, serial));
    }

    /// Each page's address, with its reader and its writer.
    pub fn newest(&self) -> impl Iterator<Item = (u64, [u64; 2])> {
        let pages = (self.addresses.start / PAGE..).zip(&self.pages);
        pages.map(|(page, serials)| (page * PAGE, serials.each_ref().map(|it| it.load(Relaxed))))
    }
}
