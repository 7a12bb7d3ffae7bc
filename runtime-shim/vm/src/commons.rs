//! What the blocks of a cluster have in common: shared memory, the cluster's barrier, the bulk copies
//! that have not ended, and an observer. One thread at a time runs them all.
//!
//! A bulk copy ends as late as it may: when it is waited for, when its block exits, or when no warp
//! can do anything else.

use std::collections::VecDeque;
use std::sync::Arc;

use cleave_ptx::ir::{WARP_SIZE, mbarrier};

use crate::copy::Copy;
use crate::debug::Debugger;
use crate::jit::frame::SLACK;
use crate::lanes::{Mask, SLOT_SIZE, Slot};
use crate::late::LateStores;
use crate::memory::Window;
use crate::observe::{BarrierPlace, BlockObserver};
use crate::{Fault, Grid};

/// Past this many pending copies, the oldest ends.
const MOST_PENDING: usize = 1024;

#[derive(Default)]
pub struct Commons {
    memory: Vec<Slot>,
    /// The bytes that a block may address.
    limit: u32,
    /// The blocks that have finished, a bit each.
    pub exited: u32,
    /// Each block's arrivals at the cluster's barrier.
    pub arrivals: Vec<Arrivals>,
    pending: VecDeque<Pending>,
    pub late: LateStores,
    /// The first among the accesses that the observer held back. It stops the device when the cluster ends.
    pub deferred_fault: Option<Box<Fault>>,
    pub debugger: Option<Arc<dyn Debugger>>,
    pub observer: Option<Box<dyn BlockObserver>>,
}

#[derive(Clone, Default)]
pub struct Arrivals {
    pub warps: Mask,
    /// Of each warp that has not arrived whole.
    pub lanes: [Mask; WARP_SIZE],
}

pub struct Pending {
    /// `None` if the observer held it back. Its barrier is told all the same.
    pub copy: Option<Copy>,
    pub length: u32,
    /// The rank and the thread that issued it.
    pub issuer: (usize, usize),
    pub barrier: Option<BarrierPlace>,
    /// The commits of that thread since.
    pub age: u32,
}

impl Commons {
    pub fn make_room(&mut self, grid: &Grid) {
        self.limit = grid.shared_limit;
        let slots = (grid.cluster_size() * (self.limit as usize + SLACK) + SLACK) / SLOT_SIZE;
        self.memory.resize_with(slots.max(self.memory.len()), Slot::default);
    }

    #[inline]
    pub fn start(&mut self) {
        self.exited = 0;
        self.arrivals.clear();
        self.pending.clear();
        self.late.clear();
        self.deferred_fault = None;
    }

    #[inline]
    pub fn needs_interpreter(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| observer.needs_interpreter())
    }

    /// Gives the host address of a block's shared memory.
    #[inline(always)]
    pub fn hosts(&mut self) -> impl Fn(usize) -> u64 + use<> {
        let (start, stride) =
            (self.memory.as_mut_ptr() as usize + SLACK, self.limit as usize + SLACK);
        move |rank| (start + rank * stride) as u64
    }

    #[inline(always)]
    pub fn window(&mut self, rank: usize) -> Window {
        Window::onto(0, self.limit.into(), self.hosts()(rank))
    }

    /// The state of a barrier whose place has been checked.
    pub fn barrier(&mut self, (rank, address): BarrierPlace) -> &mut u64 {
        let byte = SLACK + rank * (self.limit as usize + SLACK) + address as usize;
        // SAFETY: any bits are an integer.
        &mut unsafe { self.memory.align_to_mut::<u64>() }.1[byte / size_of::<u64>()]
    }

    /// # Safety
    /// The copy's runs can be read and written for as long as the grid runs, and those of a reduction
    /// are aligned.
    pub unsafe fn issue(&mut self, pending: Pending) {
        self.pending.push_back(pending);
        if self.pending.len() > MOST_PENDING {
            self.end_first(|_| true);
        }
    }

    /// Ends the oldest copy that is wanted, and says whether there was one.
    pub fn end_first(&mut self, is_wanted: impl Fn(&Pending) -> bool) -> bool {
        let found = self.pending.iter().position(is_wanted).and_then(|at| self.pending.remove(at));
        let Some(Pending { copy, length, barrier, .. }) = found else { return false };
        if let Some(copy) = copy {
            // SAFETY: `issue` was promised it.
            unsafe { copy.finish(self.hosts()) };
        }
        if let Some(place) = barrier {
            let state = self.barrier(place);
            *state = mbarrier::settle(
                state.wrapping_sub(u64::from(length).wrapping_mul(mbarrier::TRANSACTIONS)),
            );
            self.observer.iter_mut().for_each(|observer| observer.end_copy(place));
        }
        true
    }

    /// Ends copies until the phase is complete, and says whether it is.
    pub fn await_phase(&mut self, barrier: BarrierPlace, awaited: u64) -> bool {
        while (*self.barrier(barrier) ^ awaited) & mbarrier::PHASE == 0 {
            if !self.end_first(|pending| pending.barrier == Some(barrier)) {
                return false;
            }
        }
        true
    }

    /// `is_issuer` says which threads commit.
    pub fn commit(&mut self, is_issuer: impl Fn((usize, usize)) -> bool) {
        self.pending
            .iter_mut()
            .filter(|it| is_issuer(it.issuer))
            .for_each(|it| it.age = it.age.saturating_add(1));
    }

    pub fn await_groups(
        &mut self,
        is_issuer: impl Fn((usize, usize)) -> bool,
        newest: u32,
        only_reads: bool,
    ) {
        let is_own = |it: &Pending| it.barrier.is_none() && is_issuer(it.issuer);
        let is_due = |it: &Pending| is_own(it) && it.age > newest;
        // CuTe's tests wait for a store that they never commit, and a card has read it by then.
        let is_read = |it: &Pending| is_due(it) || (is_own(it) && newest == 0);
        let hosts = self.hosts();
        for copy in self.pending.iter_mut().filter(|it| is_read(it)).flat_map(|it| &mut it.copy) {
            // SAFETY: `issue` was promised it.
            unsafe { copy.read(&hosts) };
        }
        while !only_reads && self.end_first(is_due) {}
    }
}
