//! Best-fit allocation of address ranges. The books are kept outside the ranges themselves, where
//! a stray store from device code cannot damage them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub struct FreeList {
    /// Everything from its start upwards is free.
    untouched: Range<u64>,
    /// The holes below `untouched`, as start to end.
    by_start: BTreeMap<u64, u64>,
    /// The same holes, as (length, start).
    by_length: BTreeSet<(u64, u64)>,
}

impl FreeList {
    pub fn new(range: Range<u64>) -> Self {
        Self { untouched: range, by_start: BTreeMap::new(), by_length: BTreeSet::new() }
    }

    /// The end of the highest range that is taken.
    pub fn high_water(&self) -> u64 {
        self.untouched.start
    }

    /// The free ranges below `end`.
    pub fn holes(&self, end: u64) -> impl Iterator<Item = Range<u64>> {
        self.by_start
            .iter()
            .map(|(&start, &end)| start..end)
            .chain(std::iter::once(self.high_water()..end))
    }

    pub fn take(&mut self, length: u64, alignment: u64) -> Option<u64> {
        // The best fit may be misaligned; a hole that is longer by the alignment always serves.
        let hole = [length, length.checked_add(alignment)?].into_iter().find_map(|least| {
            let &(size, start) = self.by_length.range((least, 0)..).next()?;
            (start.next_multiple_of(alignment) + length <= start + size)
                .then_some(start..start + size)
        });
        let from = hole.as_ref().unwrap_or(&self.untouched).clone();
        let start = from.start.next_multiple_of(alignment);
        let end = start.checked_add(length).filter(|&end| end <= from.end)?;
        if hole.is_some() {
            self.remove(from.clone());
            self.insert(end..from.end);
        } else {
            self.untouched.start = end;
        }
        self.insert(from.start..start);
        Some(start)
    }

    pub fn give(&mut self, mut range: Range<u64>) {
        if let Some((&start, &end)) = self.by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        if range.end == self.untouched.start {
            self.untouched.start = range.start;
        } else {
            self.insert(range);
        }
    }

    fn insert(&mut self, hole: Range<u64>) {
        if !hole.is_empty() {
            self.by_start.insert(hole.start, hole.end);
            self.by_length.insert((hole.end - hole.start, hole.start));
        }
    }

    fn remove(&mut self, hole: Range<u64>) {
        self.by_start.remove(&hole.start);
        self.by_length.remove(&(hole.end - hole.start, hole.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_reused_and_merge_back_into_one_range() {
        let mut list = FreeList::new(0..4096);
        let taken = [(16, 16), (512, 512), (16, 16), (1024, 512)].map(|(length, alignment)| {
            let start = list.take(length, alignment).unwrap();
            start..start + length
        });
        assert_eq!(taken, [0..16, 512..1024, 16..32, 1024..2048]);
        assert_eq!(list.take(2049, 1), None);
        for range in taken {
            list.give(range);
        }
        assert_eq!(list.take(4096, 512), Some(0));
    }
}
