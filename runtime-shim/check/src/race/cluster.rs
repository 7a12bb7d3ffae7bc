//! The order between the blocks of a cluster: its barrier, and that a block outlives the others' use
//! of its shared memory.

use std::collections::BTreeMap;
use std::mem;

use cleave_ptx::ir::{Place, WARP_SIZE};
use cleave_vm::lanes::first;
use cleave_vm::observe::Site;

use super::Races;
use super::order::Clocks;
use crate::block::CheckedBlock;
use crate::report::{Note, Rule};

#[derive(Default)]
pub struct Neighbours {
    /// What has been brought to the barrier, and what its last phase gave.
    arriving: Clocks,
    released: Clocks,
    /// By the owner, and the visitor's rank and warp: the time, lane and place of the last access.
    visits: BTreeMap<[usize; 3], (u32, usize, Place)>,
}

impl Races {
    pub fn arrive_in_cluster(&mut self, block: &CheckedBlock, site: Site, releases: bool) {
        let offered = self.order(block).offer(site.warp, site.lanes, releases);
        self.neighbours.arriving.join(&offered);
        // Even a relaxed arrival comes after them.
        self.neighbours.visits.retain(|&[_, rank, warp], _| (rank, warp) != (self.rank, site.warp));
    }

    pub fn release_cluster(&mut self) {
        self.neighbours.released = mem::take(&mut self.neighbours.arriving);
    }

    pub fn pass_in_cluster(&mut self, site: Site) {
        self.orders[self.rank].accept(site.warp, &self.neighbours.released);
    }

    pub(super) fn note_visit(&mut self, owner: usize, site: Site) {
        let visit = (self.orders[self.rank].now, first(site.lanes), site.place);
        self.neighbours.visits.insert([owner, self.rank, site.warp], visit);
    }

    pub(super) fn check_visitors(&self, block: &CheckedBlock) {
        let visits = self.neighbours.visits.iter().filter(|visit| visit.0[0] == self.rank);
        for (&[owner, rank, warp], &(time, lane, place)) in visits {
            let (serial, thread) = (self.orders[rank].serial, warp * WARP_SIZE + lane);
            let has_seen = |own| self.orders[owner].is_before(serial, time, thread, (own, 0));
            if !(0..block.grid.warp_count()).any(has_seen) {
                block.report(Rule::ExitedBlock, [place; 2], 1, || {
                    let hint = Note::plain("let the cluster meet, as with cluster.sync(), before any block exits");
                    let title = format!("use of the shared memory of block {owner} of the cluster, which may have exited");
                    (title, vec![block.neighbour(rank).culprit(warp, lane, place), hint])
                });
            }
        }
    }
}
