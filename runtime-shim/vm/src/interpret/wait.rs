//! Waits for asynchronous work, and for the other blocks of a cluster.

use cleave_ptx::ir::{CopyGroup, Queue, WARP_SIZE};

use super::{Executor, Interrupt, LaneFault};
use crate::commons::Arrivals;
use crate::lanes::{Lanes, has, members};

impl Executor<'_> {
    pub(super) fn copy_group(&mut self, group: CopyGroup) {
        self.notify(self.active, |observer, grid, site| observer.copy_group(grid, site, group));
        let (own, active) = ((self.around.rank, self.around.warp), self.active);
        let is_issuer = |(rank, thread): (usize, usize)| {
            (rank, thread / WARP_SIZE) == own && has(active, thread % WARP_SIZE)
        };
        match group {
            CopyGroup::Commit { queue: Queue::BulkCopies } => self.around.commons.commit(is_issuer),
            CopyGroup::Wait { queue: Queue::BulkCopies, pending, only_reads } => {
                self.around.commons.await_groups(is_issuer, pending, only_reads)
            }
            CopyGroup::Commit { queue: Queue::Copies } => self.around.commons.late.commit(own),
            CopyGroup::Wait { queue: Queue::Copies, pending, .. } => {
                self.around.commons.late.finish(own, pending.saturating_add(1))
            }
            _ => {}
        }
    }

    /// The lanes stall only if none of them can go on.
    pub(super) fn await_phase(
        &mut self,
        stalls: bool,
        [barriers, phases]: [Lanes<u64>; 2],
    ) -> Result<(), Interrupt> {
        let (mut may_go_on, mut last) = (!stalls, None);
        for lane in members(self.active) {
            if last.replace((barriers[lane], phases[lane])) != Some((barriers[lane], phases[lane]))
            {
                let place = self
                    .barrier_place(barriers[lane] as u32)
                    .map_err(|kind| LaneFault { lane, kind })?;
                may_go_on |= self.around.commons.await_phase(place, phases[lane]);
            }
        }
        if may_go_on { Ok(()) } else { Err(Interrupt::Stall) }
    }

    pub(super) fn arrive_in_cluster(&mut self, releases: bool) {
        self.notify(self.active, |observer, grid, site| {
            observer.arrive_in_cluster(grid, site, releases)
        });
        let (warp, all) = (self.around.warp, &mut self.around.commons.arrivals);
        all.resize_with(self.around.grid.cluster_size(), Arrivals::default);
        let Arrivals { warps, lanes } = &mut all[self.around.rank];
        lanes[warp] |= self.active;
        *warps |= u32::from(self.live & !lanes[warp] == 0) << warp;
    }

    pub(super) fn await_cluster(&mut self) -> Result<(), Interrupt> {
        let own = self.around.commons.arrivals.get(self.around.rank);
        if own.is_some_and(|own| own.lanes[self.around.warp] != 0) {
            return Err(Interrupt::Stall);
        }
        self.notify(self.active, |observer, _, site| observer.pass_in_cluster(site));
        Ok(())
    }
}
