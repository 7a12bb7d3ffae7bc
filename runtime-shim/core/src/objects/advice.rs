//! Advice about managed memory. Host and device share one memory here, so nothing ever moves, and
//! advice is only kept to be read back.

use std::ops::Range;

use crate::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Device,
    Host,
}

/// What a hint is about. Its value is a location, or for a yes or a no, any location or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    ReadMostly,
    PreferredLocation,
    AccessedBy(Location),
    LastPrefetch,
}

/// Those for one allocation, oldest first.
#[derive(Default)]
pub struct Hints(Vec<(Range<Address>, Advice, Option<Location>)>);

impl Hints {
    pub fn add(&mut self, range: Range<Address>, advice: Advice, value: Option<Location>) {
        self.0.retain(|(old, about, _)| {
            *about != advice || old.start < range.start || old.end > range.end
        });
        self.0.push((range, advice, value));
    }

    /// The latest hint that touches the range decides, if it covers all of it.
    pub fn value(&self, range: Range<Address>, advice: Advice) -> Option<Location> {
        let (latest, _, value) = (self.0.iter()).rfind(|(hinted, about, _)| {
            *about == advice && hinted.start < range.end && range.start < hinted.end
        })?;
        value.filter(|_| latest.start <= range.start && range.end <= latest.end)
    }
}
