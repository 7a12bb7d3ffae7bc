//! A bit for each byte of some memory, set once the byte has been written.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

const BITS: u64 = u64::BITS as u64;

pub struct Written {
    words: Box<[AtomicU64]>,
    size: u64,
    /// Set when one transfer has written everything, which is how most inputs start.
    complete: AtomicBool,
}

impl Written {
    pub fn new(size: u64) -> Self {
        // Zeroed memory costs nothing until it is touched.
        let zeros = Box::into_raw(vec![0u64; size.div_ceil(BITS) as usize].into_boxed_slice());
        const { assert!(align_of::<AtomicU64>() == align_of::<u64>()) };
        // SAFETY: an `AtomicU64` has the size and the values of a `u64`, and here its alignment too.
        let words = unsafe { Box::from_raw(zeros as *mut [AtomicU64]) };
        Self { words, size, complete: AtomicBool::new(false) }
    }

    pub fn is_complete(&self) -> bool {
        self.complete.load(Relaxed)
    }

    pub fn clear(&mut self) {
        self.words.iter_mut().for_each(|word| *word.get_mut() = 0);
    }

    /// The bits from `offset` to the next multiple of 64.
    #[inline]
    pub fn from(&self, offset: u64) -> u64 {
        self.words[(offset / BITS) as usize].load(Relaxed) >> (offset % BITS)
    }

    /// Marks `size` bytes at each offset. No access straddles a multiple of 64.
    pub fn mark(&self, offsets: impl Iterator<Item = u64>, size: u32) {
        let flush = |(index, bits)| self.set(index, bits);
        flush(offsets.fold((0, 0), |(index, bits), offset| {
            let own = ones(size.into()) << (offset % BITS);
            if offset / BITS == index {
                return (index, bits | own);
            }
            flush((index, bits));
            (offset / BITS, own)
        }));
    }

    #[inline]
    pub fn mark_all(&self, range: Range<u64>) {
        pieces(range)
            .for_each(|(offset, length)| self.set(offset / BITS, ones(length) << (offset % BITS)));
    }

    #[inline]
    fn set(&self, index: u64, bits: u64) {
        if bits != 0 && bits & !self.words[index as usize].load(Relaxed) != 0 {
            self.words[index as usize].fetch_or(bits, Relaxed);
        }
    }

    pub fn has_none(&self, range: Range<u64>) -> bool {
        pieces(range).all(|(offset, length)| self.from(offset) & ones(length) == 0)
    }

    /// The offset of the first byte in `range` that has not been written.
    #[inline]
    pub fn first_gap(&self, range: Range<u64>) -> Option<u64> {
        pieces(range).find_map(|(offset, length)| {
            let run = u64::from(self.from(offset).trailing_ones());
            (run < length).then_some(offset + run)
        })
    }

    /// Gives `range` the bits at an offset in `source`, or else marks all of it.
    pub fn copy(&self, range: Range<u64>, source: Option<(&Self, u64)>) {
        let source = source.filter(|(source, _)| !source.is_complete());
        if source.is_some() || range == (0..self.size) {
            self.complete.store(source.is_none(), Relaxed);
        }
        for (offset, length) in pieces(range.clone()) {
            let bits = source.map_or(u64::MAX, |(source, start)| {
                let start = start + (offset - range.start);
                pieces(start..start + length)
                    .fold(0, |bits, (at, _)| bits | source.from(at) << (at - start))
            });
            let (shift, word) = (offset % BITS, &self.words[(offset / BITS) as usize]);
            let mask = ones(length) << shift;
            match mask {
                u64::MAX => word.store(bits, Relaxed),
                _ => {
                    _ = word.fetch_update(Relaxed, Relaxed, |old| {
                        Some(old & !mask | bits << shift & mask)
                    })
                }
            }
        }
    }
}

/// From 1 to 64 set bits.
#[inline]
pub fn ones(count: u64) -> u64 {
    u64::MAX >> (BITS - count)
}

/// The offset and length of each part of `range` that lies in one word.
#[inline]
fn pieces(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    (range.start / BITS..range.end.div_ceil(BITS)).map(move |word| {
        let start = range.start.max(word * BITS);
        (start, range.end.min((word + 1) * BITS) - start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_carries_bits_between_any_two_alignments() {
        let (source, target) = (Written::new(200), Written::new(200));
        source.mark([60, 64, 128].into_iter(), 4);
        target.copy(0..200, None);
        target.copy(10..110, Some((&source, 50)));
        let written = (0..200).filter(|&offset| target.from(offset) & 1 == 1);
        assert!(written.eq((0..10).chain(20..28).chain(88..92).chain(110..200)));
        assert!(!target.is_complete() && target.has_none(28..88) && !target.has_none(28..89));
    }
}
