//! Hooks through which a checker watches a grid run. Without one, each costs a test of a pointer.

use cleave_ptx::ir::{BlockId, LocationId, Order, Scope, Space};

use crate::Grid;
pub use crate::lanes::{Lanes, Mask};

pub trait GridObserver: Send + Sync {
    /// The observer for the block with this linear index. It is dropped when the block ends.
    fn start_block(&self, grid: &Grid, index: u64) -> Box<dyn BlockObserver>;
}

/// Some lanes of a warp, at one micro-op.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub warp: usize,
    pub lanes: Mask,
    pub block: BlockId,
    /// The op's index in its block; one past the last for the terminator.
    pub index: usize,
    pub location: Option<LocationId>,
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
    /// Bytes for each lane.
    pub size: u32,
    pub order: Order,
    pub scope: Scope,
}

pub trait BlockObserver: Send {
    /// Called before an access is validated or made. Returns the lanes that are to make it: in the
    /// others a read gives zero and a write is dropped.
    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask;

    fn fence(&mut self, grid: &Grid, site: Site, scope: Scope);

    /// The site's lanes ran a warp collective with `present`, having asked for `named`.
    fn warp_sync(&mut self, grid: &Grid, site: Site, named: Mask, present: Mask);

    fn reach_barrier(&mut self, grid: &Grid, site: Site, name: u32);

    /// The barrier completed: `arrived` are the warps that reached it, whether they waited or not.
    fn release_barrier(&mut self, grid: &Grid, name: u32, arrived: Mask);

    fn exit(&mut self, grid: &Grid, site: Site);
}
