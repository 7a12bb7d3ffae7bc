//! All that a tool sees of the device. Without a tool, each hook costs a test of a pointer.
//!
//! A [`Tool`] hears what the host asks for: allocations, launches, routines, copies and waits. For each launch
//! it may give a [`GridObserver`], whose [`BlockObserver`]s hear what blocks do, from the interpreter
//! and from compiled code alike. Every method has a default, so a tool writes only those it needs.

#![allow(unused_variables, reason = "the defaults ignore their arguments")]

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cleave_ptx::ir::{Access, BlockId, CopyGroup, Place, Scope, Space, Work};

pub use crate::interest::{Grants, Interest};
use crate::lanes::{Lanes, Mask, Registers};
use crate::memory::{Allocation, Memory, MemoryObserver, Window};
use crate::{Fault, Grid};

/// A tool's own record of when a task ends, relative to others. The device only carries it.
pub type Stamp = Option<Arc<dyn Any + Send + Sync>>;

pub trait Tool: MemoryObserver {
    /// Whether [`BlockObserver::instruction`] is wanted.
    fn counts_instructions(&self) -> bool {
        false
    }

    /// What this thread submits next goes to the stream with this number, or else to the default one.
    fn choose_stream(&self, number: Option<u64>) {}

    /// The start of a task that follows those with these stamps.
    fn stamp_after(&self, earlier: &mut dyn Iterator<Item = &Stamp>) -> Stamp {
        None
    }

    /// Work is to be submitted later that counts as one task from `start`. Returns the start of that
    /// work, and the end of the whole.
    fn scope(&self, start: Stamp) -> (Stamp, Stamp) {
        (start.clone(), start)
    }

    /// A launch is submitted. Returns its end, and who is to watch it.
    fn launch(
        self: Arc<Self>,
        grid: &Grid,
        start: Stamp,
    ) -> (Stamp, Option<Arc<dyn GridObserver>>) {
        (start, None)
    }

    /// A copy or a fill is submitted. Returns its end, and what to call when its turn comes.
    fn transfer(
        self: Arc<Self>,
        transfer: Transfer,
        start: Stamp,
    ) -> (Stamp, Box<dyn FnOnce() + Send>) {
        (start, Box::new(|| ()))
    }

    /// A routine of the library function `name` is submitted. Returns its end, and its observer.
    fn routine(
        self: Arc<Self>,
        name: &Arc<str>,
        start: Stamp,
    ) -> (Stamp, Option<Box<dyn RoutineObserver>>) {
        (start, None)
    }

    /// The program has been told that a task has finished.
    fn host_learns(&self, end: &Stamp) {}

    /// Whether the program may rely on a task having finished, given that it has.
    fn host_knows(&self, end: &Stamp) -> bool {
        true
    }

    /// The allocation is written where the tool cannot see: by the runtime, or by another process.
    fn written_unseen(&self, allocation: Allocation) {}

    fn refused(&self, request: Refused) {}

    /// A call is about to return. If the tool would then guard memory against the host, it gives a
    /// number that grows for as long as the device gets on with its work.
    fn progress(&self) -> Option<u64> {
        None
    }

    /// The device is idle, and stays so until [`Tool::unguard`]. Pages may be protected till then.
    fn guard(&self, memory: &Memory) {}

    fn unguard(&self, memory: &Memory) {}

    /// Host code has faulted. Returns whether the tool has dealt with it: by opening a guarded page,
    /// or for a device address by telling the user.
    fn claim_host_fault(&self, memory: &Memory, fault: HostFault) -> bool {
        false
    }

    /// A fault has stopped the device. Returns whether the tool has told the user.
    fn claim(&self, fault: &Fault) -> bool {
        false
    }

    /// All memory is about to be freed.
    fn resetting(&self) {}

    /// The program is ending. Returns whether it may keep its exit status.
    fn finish(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub struct HostFault {
    pub address: u64,
    pub effect: Effect,
    /// The address of the instruction.
    pub code: usize,
}

/// A copy, or a fill if it has no source.
pub struct Transfer {
    /// The address of each row.
    pub to: Vec<u64>,
    pub from: Option<Vec<u64>>,
    /// Bytes in a row.
    pub width: u64,
}

/// An array that a routine is about to use.
pub struct Operand<'a> {
    /// As the function's documents call it.
    pub name: &'a str,
    pub reads: bool,
    pub writes: bool,
    pub extent: Range<u64>,
    /// The start and the end of each part of the extent that is used.
    pub runs: &'a [[u64; 2]],
}

pub trait RoutineObserver: Send + Sync {
    /// Returns whether the routine may go on.
    fn access(&self, operand: &Operand) -> bool;
}

/// What the host asked for, and got an error in place of.
#[derive(Clone, Copy)]
pub enum Refused<'a> {
    /// Any other call. It has the names of the function and of the error.
    Call {
        function: &'a str,
        error: &'a str,
        reason: &'a str,
    },
    /// A library's call, with an operand whose shape is impossible.
    Shape {
        reason: &'a str,
    },
    Free {
        address: u64,
    },
    Transfer {
        address: u64,
        length: u64,
    },
    /// A copy that leaves a variable of `size` bytes, which may be only a part of an allocation.
    VariableCopy {
        offset: u64,
        length: u64,
        size: u64,
    },
}

pub trait GridObserver: Send + Sync {
    /// The events that must arrive. Others may too, while the grid is interpreted.
    fn interest(&self) -> Interest;

    /// Whether the cluster with this index is to be observed at all.
    fn watches(&self, cluster: u64) -> bool {
        true
    }

    /// An observer for any number of the grid's clusters, one after another.
    fn block_observer(&self, grid: &Grid) -> Box<dyn BlockObserver>;
}

/// Some lanes of a warp, at one micro-op.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub warp: usize,
    pub lanes: Mask,
    pub place: Place,
    /// As they are before the op. Without [`Interest::values`], only its operands are up to date.
    pub registers: &'a Registers<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// An atomic read-modify-write.
    Update,
}

pub struct MemoryEvent<'a> {
    pub effect: Effect,
    /// Never generic: an access that spans spaces is reported once for each.
    pub space: Space,
    pub addresses: &'a Lanes<u64>,
    /// In shared memory, the rank of the block that has those addresses.
    pub owner: usize,
    /// Bytes for each lane.
    pub size: u32,
    /// As the op states it, with its order and scope.
    pub access: &'a Access,
    pub(crate) window: Window,
    pub(crate) memory: &'a Memory,
}

impl MemoryEvent<'_> {
    /// Makes a part of a store to global memory early, if it may be made.
    #[inline]
    pub fn store_early(&self, address: u64, bytes: &[u8]) {
        self.memory.store(address, bytes);
    }

    /// Makes a part of a store to shared or global memory early: 1, 2 or 4 aligned bytes. Returns
    /// what they held, or `None` if they may not be written.
    #[inline(always)]
    pub fn exchange(&self, address: u64, length: u32, value: u32) -> Option<u32> {
        let host = match self.space {
            _ if !address.is_multiple_of(length.into()) => None,
            Space::Shared => self.window.host_address(address, length.into()),
            Space::Global => (self.window.host_address(address, length.into()))
                .or_else(|| self.memory.host_address(address, length.into(), true)),
            _ => None,
        }?;
        macro_rules! exchange {
            ($type:ty) => {
                // SAFETY: the bytes are aligned, and lie in memory that the block may write.
                unsafe {
                    let old = (host as *const $type).read_volatile();
                    (host as *mut $type).write_volatile(value as $type);
                    Some(old.into())
                }
            };
        }
        match length {
            1 => exchange!(u8),
            2 => exchange!(u16),
            4 => exchange!(u32),
            _ => None,
        }
    }
}

/// An `mbarrier`: the rank of its block, and its address there.
pub type BarrierPlace = (usize, u32);

type Visitor<'a> = &'a mut dyn FnMut(&MemoryEvent);

/// A bulk copy to one destination, as it is issued.
pub struct CopyEvent<'a> {
    /// What it tells when it ends. Without one, it joins its thread's next group.
    pub barrier: Option<BarrierPlace>,
    /// Passes on each aligned piece that it reads and writes, as an access by the site's one lane.
    pub accesses: &'a dyn Fn(Visitor),
}

pub trait BlockObserver: Send {
    /// The cluster starts whose first block has this index, as [`Grid::block_at`] takes it.
    fn start(&mut self, grid: &Grid, index: u64) {}

    /// What follows is done by the cluster's block of this rank.
    fn switch(&mut self, rank: usize) {}

    /// That block's last thread has exited.
    fn finish(&mut self, grid: &Grid) {}

    /// Whether [`BlockObserver::step`] is wanted. It is asked again after every other call.
    fn follows_values(&self) -> bool {
        false
    }

    /// Whether its cluster must be interpreted from now on. It is asked again likewise.
    fn needs_interpreter(&self) -> bool {
        self.follows_values()
    }

    /// Under [`Interest::grants`]: the range around an address within which the op at `place` may
    /// make aligned accesses unseen.
    fn grant(
        &mut self,
        grid: &Grid,
        place: Place,
        space: Space,
        address: u64,
    ) -> Option<Range<u64>> {
        None
    }

    /// A PTX instruction starts. `argument` is that of its mark.
    fn instruction(&mut self, site: Site, work: Work, argument: cleave_ptx::ir::Operand) {}

    /// The lane of this warp that the tool has reported since it was last asked, for a debugger.
    fn take_culprit(&mut self, warp: usize) -> Option<usize> {
        None
    }

    /// Called before each op and each terminator.
    fn step(&mut self, grid: &Grid, site: Site) {}

    /// Called before an access is made. Returns the lanes that are to make it: in the others a read
    /// gives zero and a write is dropped. An illegal address is a fault all the same.
    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask {
        site.lanes
    }

    fn fence(&mut self, grid: &Grid, site: Site, scope: Scope) {}

    fn copy_group(&mut self, grid: &Grid, site: Site, group: CopyGroup) {}

    /// Returns whether the copy is to be made.
    fn start_copy(&mut self, grid: &Grid, site: Site, copy: &CopyEvent) -> bool {
        let mut is_admitted = true;
        (copy.accesses)(&mut |event| is_admitted &= self.access(grid, site, event) != 0);
        is_admitted
    }

    /// The oldest copy that is to tell this barrier has ended.
    fn end_copy(&mut self, barrier: BarrierPlace) {}

    fn fence_proxy(&mut self, grid: &Grid, site: Site) {}

    /// The site's lanes are about to read the result of a product that they have not waited for.
    fn read_early(&mut self, grid: &Grid, site: Site) {}

    /// They wait for the grid that theirs depends on.
    fn await_grid(&mut self, site: Site) {}

    fn arrive_in_cluster(&mut self, grid: &Grid, site: Site, releases: bool) {}

    /// All have arrived.
    fn release_cluster(&mut self) {}

    /// The site's lanes have waited for that.
    fn pass_in_cluster(&mut self, site: Site) {}

    /// The site's lanes run a warp collective with `present`, having asked for `named`.
    fn warp_sync(&mut self, grid: &Grid, site: Site, named: Mask, present: Mask) {}

    fn reach_barrier(&mut self, grid: &Grid, site: Site, name: u32) {}

    fn release_barrier(&mut self, grid: &Grid, name: u32) {}

    /// Of the `lanes` at the branch that ends `block`, those in `taken` go its first way.
    fn branch(&mut self, grid: &Grid, warp: usize, block: BlockId, lanes: Mask, taken: Mask) {}

    /// The site's one lane got `address` from `malloc`.
    fn allocated(&mut self, grid: &Grid, site: Site, address: u64) {}

    /// The site's one lane is about to pass `address` to `free`.
    fn freeing(&mut self, grid: &Grid, site: Site, address: u64) {}

    fn exit(&mut self, grid: &Grid, warp: usize, lanes: Mask) {}
}
