//! Stream-ordered memory. Pools all draw on the one arena, and differ only in their accounts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cleave_vm::memory::Lease;
use cleave_vm::schedule::Task;

use crate::Address;
use crate::error::{Error, Result, ensure};
use crate::id::{PoolId, StreamId, Table};

pub struct Pools {
    pools: Table<PoolId, Pool>,
    default: PoolId,
    current: PoolId,
    /// The pool and the size of each allocation.
    allocations: BTreeMap<Address, (PoolId, u64)>,
    pending: Vec<PendingFree>,
}

#[derive(Default)]
pub struct Pool {
    pub release_threshold: u64,
    /// Three ways of reusing memory, which the program may forbid and read back.
    pub reuse_forbidden: [bool; 3],
    pub most_used: u64,
    pub most_reserved: u64,
    max_size: Option<u64>,
    used: u64,
    reserved: u64,
}

/// A free whose turn has not come. A later allocation in the same stream may take the memory over,
/// so that a host that runs ahead of the device does not hold memory for every iteration.
pub struct PendingFree {
    pub stream: StreamId,
    pub address: Address,
    pub size: u64,
    pub task: Task,
    /// Set by whichever comes first, the free or the reuse.
    pub settled: Arc<AtomicBool>,
}

impl Default for Pools {
    fn default() -> Self {
        let mut pools = Table::default();
        let default = pools.add(Pool::default());
        Self { pools, default, current: default, allocations: BTreeMap::new(), pending: Vec::new() }
    }
}

impl Pools {
    pub fn create(&mut self, max_size: Option<u64>) -> PoolId {
        self.pools.add(Pool { max_size, ..Pool::default() })
    }

    pub fn destroy(&mut self, pool: PoolId) -> Result {
        ensure(pool != self.default)?;
        if pool == self.current {
            self.current = self.default;
        }
        self.pools.take(pool).map(drop)
    }

    pub fn find(&mut self, pool: PoolId) -> Result<&mut Pool> {
        self.pools.find_mut(pool)
    }

    pub fn default_pool(&self) -> PoolId {
        self.default
    }

    pub fn current(&self) -> PoolId {
        self.current
    }

    pub fn set_current(&mut self, pool: PoolId) -> Result {
        self.pools.find(pool)?;
        self.current = pool;
        Ok(())
    }

    pub(crate) fn enter(&mut self, id: PoolId, address: Address, size: u64) -> Result {
        self.allocations.insert(address, (id, size));
        let pool = self.pools.find_mut(id)?;
        pool.used += size;
        pool.reserved = pool.reserved.max(pool.used);
        pool.most_used = pool.most_used.max(pool.used);
        pool.most_reserved = pool.most_reserved.max(pool.reserved);
        Ok(())
    }

    pub(crate) fn note_pending(&mut self, free: Option<PendingFree>) {
        self.pending.retain(|free| !free.task.is_finished());
        self.pending.extend(free);
    }

    pub(crate) fn owns(&self, address: Address) -> bool {
        self.allocations.contains_key(&address)
    }

    pub(crate) fn pending_frees(&self) -> Vec<Task> {
        self.pending.iter().map(|free| free.task.clone()).collect()
    }

    pub(crate) fn reuse(&mut self, stream: StreamId, size: u64) -> Option<Address> {
        let fits = |free: &PendingFree| free.stream == stream && free.size == size;
        let taken = self
            .pending
            .iter()
            .rposition(|free| fits(free) && !free.settled.swap(true, Ordering::AcqRel))?;
        Some(self.pending.swap_remove(taken).address)
    }

    /// Takes an allocation off the books, and returns its size.
    pub(crate) fn forget(&mut self, address: Address) -> Result<u64> {
        let (pool, size) = self.allocations.remove(&address).ok_or(Error::InvalidValue)?;
        if let Some(pool) = self.pools.get_mut(&pool) {
            pool.used -= size;
            pool.trim(pool.release_threshold);
        }
        Ok(size)
    }
}

impl Pool {
    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn reserved(&self) -> u64 {
        self.reserved
    }

    pub fn trim(&mut self, keep: u64) {
        self.reserved = self.reserved.min(keep).max(self.used);
    }

    pub(crate) fn has_room(&self, size: u64) -> bool {
        self.max_size.is_none_or(|max_size| size <= max_size.saturating_sub(self.used))
    }
}

/// What allocation nodes have handed out and nothing has freed.
#[derive(Default)]
pub struct GraphMemory {
    pub most_lent: u64,
    pub(crate) lent: BTreeMap<Address, Arc<Lease>>,
}

impl GraphMemory {
    pub fn lent_bytes(&self) -> u64 {
        self.lent.values().map(|lease| lease.allocation().size).sum()
    }

    pub(crate) fn lend(&mut self, lease: Arc<Lease>) {
        self.lent.insert(lease.address(), lease);
        self.most_lent = self.most_lent.max(self.lent_bytes());
    }
}
