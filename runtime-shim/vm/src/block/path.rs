//! Some lanes of a warp that are at the same place.

use cleave_ptx::ir::{BlockId, Collective, Place};

use super::barrier::Arrival;
use crate::lanes::Mask;

#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub place: Place,
    pub lanes: Mask,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Runs when no other path is ready, and not before this time.
    Resting {
        until: u64,
    },
    /// Its op is tried again in each turn.
    Stalled,
    /// Waits for the other lanes among `named`.
    AtCollective {
        kind: Collective,
        named: Mask,
    },
    AtBarrier {
        arrival: Arrival,
        next: BlockId,
    },
}

impl Path {
    pub fn rests_until(&self) -> Option<u64> {
        let State::Resting { until } = self.state else { return None };
        Some(until)
    }
}
