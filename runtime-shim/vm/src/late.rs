//! The stores of `cp.async`, which the interpreter holds back until they are waited for.

use std::collections::VecDeque;

use cleave_ptx::ir::WARP_SIZE;

use crate::lanes::{Lanes, Mask, members};

/// The most that one copies.
pub const WIDEST: usize = 16;
/// Past this many in a warp, the oldest is made.
const MOST_PENDING: usize = 256;

pub struct LateStore {
    /// Host addresses in the cluster's shared memory.
    pub pointers: Lanes<u64>,
    pub lanes: Mask,
    pub bytes: Lanes<[u8; WIDEST]>,
    pub size: usize,
    /// The commits since. Any lane's counts for the whole warp, as it does on a GPU.
    pub age: u32,
}

/// By rank, and then by warp.
#[derive(Default)]
pub struct LateStores(Vec<VecDeque<LateStore>>);

impl LateStores {
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// # Safety
    /// The lanes' pointers can be written until [`Self::clear`].
    pub unsafe fn add(&mut self, (rank, warp): (usize, usize), store: LateStore) {
        let index = rank * WARP_SIZE + warp;
        self.0.resize_with(self.0.len().max(index + 1), VecDeque::new);
        self.0[index].push_back(store);
        if self.0[index].len() > MOST_PENDING {
            self.0[index].pop_front().into_iter().for_each(make);
        }
    }

    pub fn commit(&mut self, (rank, warp): (usize, usize)) {
        let pending = self.0.get_mut(rank * WARP_SIZE + warp).into_iter().flatten();
        pending.for_each(|store| store.age = store.age.saturating_add(1));
    }

    /// Makes a warp's stores that have at least this age.
    #[inline]
    pub fn finish(&mut self, (rank, warp): (usize, usize), age: u32) {
        if let Some(pending) = self.0.get_mut(rank * WARP_SIZE + warp) {
            pending.drain(..pending.partition_point(|store| store.age >= age)).for_each(make);
        }
    }
}

fn make(LateStore { pointers, lanes, bytes, size, .. }: LateStore) {
    for lane in members(lanes) {
        // SAFETY: `add` was promised it.
        unsafe { (pointers[lane] as *mut u8).copy_from(bytes[lane][..size].as_ptr(), size) };
    }
}
