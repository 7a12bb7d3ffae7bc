//! A block's sixteen barriers, and its warpgroups' own. A warp arrives as a whole, and counts as 32 threads.

use cleave_ptx::ir::{Barrier, WARP_SIZE};

use crate::lanes::Mask;

const BARRIER_COUNT: u32 = 16;

/// What a warp brings to a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub name: u32,
    /// How many warps take part; all that are alive, by default.
    pub warps: Option<u32>,
    pub votes: u32,
    pub waits: bool,
}

impl Arrival {
    /// `__syncthreads()`.
    pub const PLAIN: Self = Self { name: 0, warps: None, votes: 0, waits: true };

    /// `None` if there is no such barrier, or the threads are not whole warps.
    pub fn new(name: u32, threads: Option<u32>, votes: u32, waits: bool) -> Option<Self> {
        let is_valid = (name < BARRIER_COUNT
            || name.wrapping_sub(Barrier::WARPGROUPS) < BARRIER_COUNT)
            && threads.unwrap_or(0).is_multiple_of(WARP_SIZE as u32);
        is_valid.then_some(Self {
            name,
            warps: threads.map(|it| it / WARP_SIZE as u32),
            votes,
            waits,
        })
    }
}

/// A barrier that some warp has reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pending {
    pub name: u32,
    pub arrived: Mask,
    pub waiting: Mask,
    pub votes: u32,
    arrivals: u32,
    expected: Option<u32>,
}

#[derive(Default)]
pub struct Barriers(Vec<Pending>);

impl Barriers {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn arrive(&mut self, warp: usize, arrival: Arrival) {
        let index = self.0.iter().position(|pending| pending.name == arrival.name);
        let index = index.unwrap_or_else(|| {
            self.0.push(Pending { name: arrival.name, ..Pending::default() });
            self.0.len() - 1
        });
        let pending = &mut self.0[index];
        pending.arrived |= 1 << warp;
        pending.waiting |= Mask::from(arrival.waits) << warp;
        pending.arrivals += 1;
        pending.votes += arrival.votes;
        pending.expected = arrival.warps;
    }

    /// Removes a barrier that is complete, given the warps that are alive and those that exited.
    pub fn take_complete(&mut self, live: Mask, exited: Mask) -> Option<Pending> {
        let is_complete = |pending: &Pending| match pending.expected {
            None => live & !pending.arrived == 0,
            // Exited warps count only once nobody else could come.
            Some(expected) if live & !pending.waiting == 0 => {
                pending.arrivals + (exited & !pending.arrived).count_ones() >= expected
            }
            Some(expected) => pending.arrivals >= expected,
        };
        let index = self.0.iter().position(is_complete)?;
        Some(self.0.swap_remove(index))
    }
}
