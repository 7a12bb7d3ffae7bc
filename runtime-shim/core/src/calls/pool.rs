//! Allocating and freeing in stream order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cleave_vm::memory::{ALIGNMENT, Kind, Lease};
use cleave_vm::observe::Refused;
use cleave_vm::schedule::{Task, Work};

use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::id::{GraphId, NodeId, PoolId, StreamId};
use crate::objects::advice::Advice;
use crate::objects::operation::Operation;
use crate::objects::pool::{self, Block, Home, PendingFree};
use crate::runtime::Call;

/// Less keeps its pages, since a loop would fault them in again at each turn.
const WORTH_DISCARDING: u64 = 32 << 20;

impl Call<'_> {
    /// Allocating nothing gives a null pointer.
    pub fn allocate_in_order(
        &mut self,
        size: u64,
        pool: PoolId,
        stream: StreamId,
    ) -> Result<Address> {
        let (is_capturing, found) = (self.is_capturing(stream)?, self.pools.find(pool)?);
        let (home, has_room) = (found.home, found.has_room(size));
        if size == 0 {
            return Ok(0);
        }
        if is_capturing {
            home.check_for_graph()?;
            let (position, capture) = self.capture_of(stream)?;
            let (graph, dependencies) = (capture.graph, position.dependencies.clone());
            let lease = self.lease_for_graph(size, graph, dependencies.nodes())?;
            let address = lease.address();
            return self.enqueue(stream, Operation::Allocate(lease, size)).map(|()| address);
        }
        self.forbid_capturing(stream)?;
        require(has_room, Error::MemoryAllocation)?;
        let (memory, kind, room) = (self.memory(), home.kind(), self.room_for(size));
        // With gaps, each allocation is to have an address of its own.
        let (address, room) =
            match (!memory.has_gaps()).then(|| self.pools.reuse(stream, kind, size)).flatten() {
                Some(reused) => reused,
                None => (self.with_room(|| memory.allocate_with_room(size, room, kind))?, room),
            };
        memory.grow(address, size);
        self.pools.enter(address, Block { pool, kind, size, room })?;
        if let Home::Managed(preferred) = home {
            self.advise(address, size, Advice::PreferredLocation, preferred)?;
        }
        Ok(address)
    }

    pub(crate) fn forget_pooled(&mut self, address: Address) -> Result<Block> {
        self.pools.forget(address).inspect(|_| _ = self.hints.remove(&address))
    }

    fn room_for(&self, size: u64) -> u64 {
        if self.memory().has_gaps() { size } else { pool::room_for(size) }
    }

    /// The memory of an allocation node. It may be what a node that this one comes after has freed.
    pub fn lease_for_graph(
        &mut self,
        size: u64,
        graph: GraphId,
        dependencies: &[NodeId],
    ) -> Result<Arc<Lease>> {
        ensure(size > 0)?;
        let (memory, room) = (self.memory(), self.room_for(size));
        let rooms = pool::rooms_that_fit(size);
        match (!memory.has_gaps())
            .then(|| self.graphs.take_freed(graph, dependencies, rooms))
            .flatten()
        {
            Some(freed) => Ok(freed),
            None => self.with_room(|| memory.lease(room, ALIGNMENT, Kind::Pooled)).map(Arc::new),
        }
    }

    pub fn trim_pool(&mut self, pool: PoolId, keep: u64) -> Result {
        self.pools.find(pool)?.trim(keep);
        self.memory().discard_free();
        Ok(())
    }

    /// Waits as the program's own synchronisation does, after which pools give up their surplus.
    pub(crate) fn synchronize_with(&mut self, tasks: &[Task]) -> Result {
        let outcome = self.wait(tasks);
        if self.pools.release() >= WORTH_DISCARDING {
            self.memory().discard_free();
        }
        outcome
    }

    /// A graph may free only what an allocation node made.
    pub fn prepare_free(&self, address: Address) -> Result<Operation> {
        let is_pooled = self
            .memory()
            .find(address)
            .is_some_and(|found| (found.address, found.kind) == (address, Kind::Pooled));
        ensure(is_pooled && !self.pools.owns(address)).map(|()| Operation::Free(address))
    }

    pub fn free_in_order(&mut self, address: Address, stream: StreamId) -> Result {
        if self.is_capturing(stream)? || self.graph_memory.is_lent(address) {
            return self.enqueue(stream, self.prepare_free(address)?);
        }
        let memory = self.memory().clone();
        self.forbid_capturing(stream)?;
        let block = match memory.find(address) {
            Some(found) if found.address == address && found.kind == Kind::Device => None,
            _ => Some(
                self.forget_pooled(address).map_err(|_| self.refuse(Refused::Free { address }))?,
            ),
        };
        let kind = block.as_ref().map_or(Kind::Device, |block| block.kind);
        let settled = Arc::new(AtomicBool::new(false));
        let rival = settled.clone();
        let work = Work::Call(Box::new(move |_| {
            if !rival.swap(true, Ordering::AcqRel) {
                memory.free(address, &[kind]);
            }
        }));
        let task = self.enqueue_work(stream, work)?;
        if let Some(Block { room, .. }) = block {
            self.pools.note_pending((stream, kind, room, address), PendingFree { task, settled });
        }
        Ok(())
    }
}
