//! Hooks through which a checker watches a grid run. Without one, each costs a test of a pointer.

use cleave_ptx::ir::{Order, Scope, Space};

use crate::Grid;
use crate::lanes::{Lanes, Mask, Registers};
use crate::warp::Place;

pub trait GridObserver: Send + Sync {
    /// An observer for any number of the grid's blocks, one after another.
    fn block_observer(&self, grid: &Grid) -> Box<dyn BlockObserver>;
}

/// Some lanes of a warp, at one micro-op.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub warp: usize,
    pub lanes: Mask,
    pub place: Place,
    /// As they are before the op.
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
    /// The host address of the space's address 0.
    pub host: u64,
    /// Bytes for each lane.
    pub size: u32,
    pub order: Order,
    pub scope: Scope,
}

pub trait BlockObserver: Send {
    /// The block with this linear index starts.
    fn start(&mut self, grid: &Grid, index: u64);

    /// Whether [`BlockObserver::step`] is wanted. It is asked again after every other call.
    fn follows_values(&self) -> bool;

    /// Called before each op and each terminator.
    fn step(&mut self, grid: &Grid, site: Site);

    /// Called before an access is made. Returns the lanes that are to make it: in the others a read
    /// gives zero and a write is dropped.
    fn access(&mut self, grid: &Grid, site: Site, event: &MemoryEvent) -> Mask;

    fn fence(&mut self, grid: &Grid, site: Site, scope: Scope);

    /// The site's lanes run a warp collective with `present`, having asked for `named`.
    fn warp_sync(&mut self, grid: &Grid, site: Site, named: Mask, present: Mask);

    fn reach_barrier(&mut self, grid: &Grid, site: Site, name: u32);

    fn release_barrier(&mut self, grid: &Grid, name: u32);

    /// The site's one lane got `address` from `malloc`.
    fn allocated(&mut self, grid: &Grid, site: Site, address: u64);

    /// The site's one lane is about to pass `address` to `free`.
    fn freeing(&mut self, grid: &Grid, site: Site, address: u64);

    fn exit(&mut self, grid: &Grid, site: Site);
}
