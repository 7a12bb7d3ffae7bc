//! What a debugger sees of the device: the marks of kernels built with `-G`, thread by thread.

use cleave_ptx::ir::{Mark, WARP_SIZE};

use crate::Grid;
use crate::lanes::Slot;

pub trait Debugger: Send + Sync {
    /// The thread goes on when this returns.
    fn mark(&self, thread: &mut Thread, mark: Mark, argument: u64);

    /// The thread has faulted, or a tool has reported it.
    fn halt(&self, thread: &mut Thread);
}

pub struct Thread<'a> {
    pub grid: &'a Grid,
    /// The linear indices of its block, and of itself in that.
    pub block: u64,
    pub number: usize,
    /// The host address of its block's shared memory.
    pub shared: u64,
    /// Its warp's.
    pub(crate) local: &'a mut [Slot],
}

impl Thread<'_> {
    /// Differs from that of every other thread of the process.
    pub fn identity(&self) -> (u64, u64, usize) {
        (self.grid.id, self.block, self.number)
    }

    /// The words of its local memory.
    pub fn local(&mut self) -> impl Iterator<Item = &mut u32> {
        self.local.iter_mut().map(|slot| &mut slot.0[self.number % WARP_SIZE])
    }

    pub fn parameters(&self) -> impl Iterator<Item = u32> {
        self.grid.parameters.iter().flat_map(|slot| slot.0)
    }
}
