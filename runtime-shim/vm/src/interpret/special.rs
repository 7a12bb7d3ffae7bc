//! The values that depend on the launch or the thread.

use std::sync::LazyLock;
use std::time::Instant;

use cleave_ptx::ir::{Reg, Special, WARP_SIZE};

use super::Executor;
use crate::lanes::{Lanes, each};

/// The device's clock. It is never 0.
pub fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

impl Executor<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn special(&mut self, dst: Reg, special: Special) {
        let (grid, launch) = (self.around.grid, &self.around.grid.launch);
        let uniform: u64 = match special {
            Special::Thread(axis) => {
                return self.write_lanes(dst, self.thread_indices(axis.into()));
            }
            Special::Lane => return self.write_lanes(dst, each(|lane| lane as u32)),
            Special::BlockSize(axis) => launch.block[usize::from(axis)].into(),
            Special::Block(axis) => grid.block_at(self.around.block)[usize::from(axis)].into(),
            Special::GridSize(axis) => launch.grid[usize::from(axis)].into(),
            Special::ClusterSize(axis) => {
                launch.cluster.map_or(1, |size| size[usize::from(axis)].into())
            }
            Special::Rank => self.around.rank as u64,
            Special::HasClusters => launch.cluster.is_some().into(),
            Special::Warp => self.around.warp as u64,
            Special::ActiveMask => self.active.into(),
            Special::Multiprocessor => self.around.block % u64::from(launch.multiprocessors.max(1)),
            Special::Multiprocessors => launch.multiprocessors.into(),
            Special::GridId => grid.id,
            Special::Nanoseconds => nanoseconds(),
            Special::DynamicSharedSize => launch.dynamic_shared.into(),
            Special::DynamicSharedOffset => grid.program.dynamic_shared_offset.into(),
            Special::BarrierVotes => self.votes.into(),
            Special::Variable(index) => grid.kernel.image.addresses[index],
            Special::ConstantBank => grid.kernel.image.constant_bank,
            Special::Workspace => launch.workspace,
        };
        self.registers.write_raw(dst, self.written, [uniform; WARP_SIZE]);
    }

    #[inline(always)]
    fn write_lanes(&mut self, dst: Reg, values: Lanes<u32>) {
        self.registers.write(dst, self.written, values);
    }

    #[inline(always)]
    fn thread_indices(&self, axis: usize) -> Lanes<u32> {
        let [width, height, _] = self.around.grid.launch.block;
        let mut thread = self.around.grid.thread_at(self.around.warp, 0);
        if thread[0] + WARP_SIZE as u32 <= width {
            return each(|lane| thread[axis] + if axis == 0 { lane as u32 } else { 0 });
        }
        each(|_| {
            let (index, [x, y, z]) = (thread[axis], thread);
            thread = match (x + 1 == width, y + 1 == height) {
                (false, _) => [x + 1, y, z],
                (true, false) => [0, y + 1, z],
                (true, true) => [0, 0, z + 1],
            };
            index
        })
    }
}
