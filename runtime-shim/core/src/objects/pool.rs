//! Stream-ordered memory. Pools all draw on the one arena, and differ only in their accounts.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cleave_vm::memory::{Kind, Lease};
use cleave_vm::schedule::Task;

use super::advice::Location;
use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::id::{PoolId, StreamId, Table};

#[derive(Default)]
pub struct Pools {
    pools: Table<PoolId, Pool>,
    defaults: BTreeMap<Home, PoolId>,
    /// Where it is not the default.
    current: BTreeMap<Home, PoolId>,
    allocations: BTreeMap<Address, Block>,
    /// By stream, kind, room and address.
    pending: BTreeMap<(StreamId, Kind, u64, Address), PendingFree>,
    /// How many there may be before those that have had their turn are cleared out.
    most_pending: usize,
}

/// Where a pool's memory is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    Pinned(Location),
    /// With where it is preferred.
    Managed(Option<Location>),
}

impl Home {
    pub const DEVICE: Self = Self::Pinned(Location::Device);

    pub fn check_for_graph(self) -> Result {
        require(self == Self::DEVICE, Error::Lacks("a graph's allocation outside device memory"))
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::DEVICE => Kind::Pooled,
            Self::Pinned(_) => Kind::Pinned,
            Self::Managed(_) => Kind::Managed,
        }
    }
}

pub struct Block {
    pub pool: PoolId,
    pub kind: Kind,
    pub size: u64,
    /// The most that a later allocation may have in its place.
    pub room: u64,
}

/// The room for an allocation of this size: one of four steps to each power of two, so that a buffer
/// that grows a little each time can mostly stay where it is.
pub fn room_for(size: u64) -> u64 {
    const ROUNDED_FROM: u64 = 64 << 10;
    let step = if size < ROUNDED_FROM { 1 } else { 1 << (size.ilog2() - 2) };
    size.checked_next_multiple_of(step).unwrap_or(size)
}

/// The rooms that an allocation may take over without wasting most of one.
pub fn rooms_that_fit(size: u64) -> RangeInclusive<u64> {
    size..=size.saturating_mul(2)
}

pub struct Pool {
    pub home: Home,
    /// Whether the program has let the device use it. That is kept to be read back.
    pub is_open_to_device: bool,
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
    pub task: Task,
    /// Set by whichever comes first, the free or the reuse.
    pub settled: Arc<AtomicBool>,
}

impl Pools {
    pub fn create(&mut self, home: Home, max_size: Option<u64>) -> PoolId {
        let (release_threshold, reuse_forbidden, most_used, most_reserved, used, reserved) =
            Default::default();
        self.pools.add(Pool {
            home,
            is_open_to_device: home.kind() != Kind::Pinned,
            release_threshold,
            reuse_forbidden,
            most_used,
            most_reserved,
            max_size,
            used,
            reserved,
        })
    }

    pub fn destroy(&mut self, pool: PoolId) -> Result {
        ensure(self.defaults.values().all(|&default| default != pool))?;
        self.current.retain(|_, current| *current != pool);
        self.pools.take(pool).map(drop)
    }

    pub fn find(&mut self, pool: PoolId) -> Result<&mut Pool> {
        self.pools.find_mut(pool)
    }

    pub fn default_pool(&mut self, home: Home) -> PoolId {
        self.defaults.get(&home).copied().unwrap_or_else(|| {
            let made = self.create(home, None);
            self.defaults.insert(home, made);
            made
        })
    }

    pub fn current(&mut self, home: Home) -> PoolId {
        self.current.get(&home).copied().unwrap_or_else(|| self.default_pool(home))
    }

    pub fn set_current(&mut self, home: Home, pool: PoolId) -> Result {
        ensure(self.pools.find(pool)?.home == home)?;
        self.current.insert(home, pool);
        Ok(())
    }

    pub(crate) fn enter(&mut self, address: Address, block: Block) -> Result {
        let pool = self.pools.find_mut(block.pool)?;
        pool.used += block.size;
        self.allocations.insert(address, block);
        pool.reserved = pool.reserved.max(pool.used);
        pool.most_used = pool.most_used.max(pool.used);
        pool.most_reserved = pool.most_reserved.max(pool.reserved);
        Ok(())
    }

    pub(crate) fn note_pending(&mut self, key: (StreamId, Kind, u64, Address), free: PendingFree) {
        if self.pending.len() > self.most_pending {
            self.pending.retain(|_, free| !free.task.is_finished());
            self.most_pending = 2 * self.pending.len();
        }
        self.pending.insert(key, free);
    }

    pub(crate) fn owns(&self, address: Address) -> bool {
        self.allocations.contains_key(&address)
    }

    pub(crate) fn pending_frees(&self) -> Vec<Task> {
        self.pending.values().map(|free| free.task.clone()).collect()
    }

    /// Returns the address and its room.
    pub(crate) fn reuse(
        &mut self,
        stream: StreamId,
        kind: Kind,
        size: u64,
    ) -> Option<(Address, u64)> {
        let (least, most) = rooms_that_fit(size).into_inner();
        loop {
            let (&key @ (.., room, address), _) = self
                .pending
                .range((stream, kind, least, 0)..=(stream, kind, most, Address::MAX))
                .next()?;
            if !self.pending.remove(&key)?.settled.swap(true, Ordering::AcqRel) {
                return Some((address, room));
            }
        }
    }

    /// Takes an allocation off the books.
    pub(crate) fn forget(&mut self, address: Address) -> Result<Block> {
        let block = self.allocations.remove(&address).ok_or(Error::InvalidValue)?;
        self.pools.get_mut(&block.pool).into_iter().for_each(|pool| pool.used -= block.size);
        Ok(block)
    }

    /// What each does when the host waits. Returns the bytes that they give up.
    pub(crate) fn release(&mut self) -> u64 {
        self.pools.values_mut().map(|pool| pool.trim(pool.release_threshold)).sum()
    }
}

impl Pool {
    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn reserved(&self) -> u64 {
        self.reserved
    }

    /// Returns the bytes that it gives up.
    pub(crate) fn trim(&mut self, keep: u64) -> u64 {
        let kept = self.reserved.min(keep).max(self.used);
        std::mem::replace(&mut self.reserved, kept).saturating_sub(kept)
    }

    pub(crate) fn has_room(&self, size: u64) -> bool {
        self.max_size.is_none_or(|max_size| size <= max_size.saturating_sub(self.used))
    }
}

/// What allocation nodes have handed out and nothing has freed.
#[derive(Default)]
pub struct GraphMemory {
    pub most_lent: u64,
    lent: BTreeMap<Address, Arc<Lease>>,
    lent_bytes: u64,
}

impl GraphMemory {
    pub fn lent_bytes(&self) -> u64 {
        self.lent_bytes
    }

    pub(crate) fn is_lent(&self, address: Address) -> bool {
        self.lent.contains_key(&address)
    }

    pub(crate) fn lend(&mut self, lease: Arc<Lease>) {
        self.take_back(lease.address());
        self.lent_bytes += lease.allocation().size;
        self.most_lent = self.most_lent.max(self.lent_bytes);
        self.lent.insert(lease.address(), lease);
    }

    pub(crate) fn take_back(&mut self, address: Address) -> Option<Arc<Lease>> {
        self.lent.remove(&address).inspect(|lease| self.lent_bytes -= lease.allocation().size)
    }
}
