//! Advice about managed memory. Host and device share one memory here, so nothing ever moves, and
//! advice is only kept to be read back.

use std::collections::HashMap;
use std::ops::Range;

use rangemap::RangeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    Device,
    Host,
    /// One NUMA node of the host.
    Node(u32),
}

/// What a hint is about. Its value is a location, or for a yes or a no, any location or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Advice {
    ReadMostly,
    PreferredLocation,
    AccessedBy(Location),
    LastPrefetch,
}

/// Those for one allocation, by offset.
#[derive(Default)]
pub struct Hints(HashMap<Advice, RangeMap<u64, Location>>);

impl Hints {
    pub fn add(&mut self, range: Range<u64>, advice: Advice, value: Option<Location>) {
        let values = self.0.entry(advice).or_default();
        match value {
            Some(value) => values.insert(range, value),
            None => values.remove(range),
        }
    }

    /// The value that all of the range has, if there is one.
    pub fn value(&self, range: Range<u64>, advice: Advice) -> Option<Location> {
        let (hinted, value) = self.0.get(&advice)?.get_key_value(&range.start)?;
        (range.end <= hinted.end).then_some(*value)
    }
}
