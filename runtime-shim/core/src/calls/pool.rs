//! Allocating and freeing in stream order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cleave_vm::memory::{ALIGNMENT, Kind, Lease};
use cleave_vm::observe::Refused;
use cleave_vm::schedule::Work;

use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::id::{PoolId, StreamId};
use crate::objects::operation::Operation;
use crate::objects::pool::PendingFree;
use crate::runtime::Call;

impl Call<'_> {
    /// Allocating nothing gives a null pointer.
    pub fn allocate_in_order(
        &mut self,
        size: u64,
        pool: PoolId,
        stream: StreamId,
    ) -> Result<Address> {
        let (is_capturing, has_room) =
            (self.is_capturing(stream)?, self.pools.find(pool)?.has_room(size));
        if size == 0 {
            return Ok(0);
        }
        if is_capturing {
            let lease = self.lease_for_graph(size)?;
            return self
                .enqueue(stream, Operation::Allocate(lease.clone()))
                .map(|()| lease.address());
        }
        require(has_room, Error::MemoryAllocation)?;
        let memory = self.memory();
        // With gaps, each allocation is to have an address of its own.
        let address = match (!memory.has_gaps()).then(|| self.pools.reuse(stream, size)).flatten() {
            Some(reused) => reused,
            None => self.with_room(|| memory.allocate(size, Kind::Pooled))?,
        };
        self.pools.enter(pool, address, size).map(|()| address)
    }

    /// The memory of an allocation node.
    pub fn lease_for_graph(&mut self, size: u64) -> Result<Arc<Lease>> {
        ensure(size > 0)?;
        let memory = self.memory();
        self.with_room(|| memory.lease(size, ALIGNMENT, Kind::Pooled)).map(Arc::new)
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
        if self.is_capturing(stream)? || self.graph_memory.lent.contains_key(&address) {
            return self.enqueue(stream, self.prepare_free(address)?);
        }
        let memory = self.memory().clone();
        let size = match memory.find(address) {
            Some(found) if found.address == address && found.kind == Kind::Device => None,
            _ => Some(
                self.pools.forget(address).map_err(|_| self.refuse(Refused::Free { address }))?,
            ),
        };
        let settled = Arc::new(AtomicBool::new(false));
        let rival = settled.clone();
        let work = Work::Call(Box::new(move |_| {
            if !rival.swap(true, Ordering::AcqRel) {
                memory.free(address, &[Kind::Pooled, Kind::Device]);
            }
        }));
        let task = self.enqueue_work(stream, work)?;
        self.pools.note_pending(size.map(|size| PendingFree {
            stream,
            address,
            size,
            task,
            settled,
        }));
        Ok(())
    }
}
