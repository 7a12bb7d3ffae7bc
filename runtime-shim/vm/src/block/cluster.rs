//! What the scheduler runs: a cluster's blocks, which take turns on one thread. Compiled code reads,
//! blends and writes back shared memory, which would lose a neighbour's store from another core.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::runnable::RunnableGrid;
use super::{Block, Turn, grow};
use crate::commons::Commons;
use crate::interpret::nanoseconds;
use crate::lanes::members;
use crate::observe::BlockObserver;
use crate::shuffle::Shuffle;
use crate::{Fault, Grid};

/// Fuel for a millisecond or two. One unit is a micro-op across a warp.
pub const QUANTUM: i64 = 200_000;
/// A shorter sleep is not worth a timer.
const SHORTEST_SLEEP: u64 = 50_000;
/// A wait may have a time limit, so threads count as deadlocked only when they have all come back to
/// the same waits this often, and for this many nanoseconds.
const HOPELESS: (u32, u64) = (500, 2_000_000_000);
/// While others sleep, waits time out only this seldom, so that all threads come to wait at once.
const ROUNDS_BESIDE_SLEEPERS: u32 = 64;

#[derive(Debug)]
pub enum Outcome {
    Finished,
    /// `spun` says that every warp is waiting for memory to change.
    Preempted {
        spun: bool,
    },
    Sleeping(Duration),
    Faulted(Box<Fault>),
}

/// It can be started again and again, on any grid, and keeps its buffers.
#[derive(Default)]
pub struct Cluster {
    grid_id: u64,
    blocks: Vec<Block>,
    commons: Commons,
    /// The observer, while a cluster runs that it does not watch.
    idle_observer: Option<Box<dyn BlockObserver>>,
    /// The block whose turn is next.
    turn: usize,
    /// A hash of where all threads last waited at once, how often they have since, and from when.
    standstill: Option<(u64, u32, u64)>,
    idle_rounds: u32,
}

impl Cluster {
    #[inline]
    pub fn start(&mut self, grid: &RunnableGrid, index: u64) {
        let size = grid.cluster_size();
        if self.grid_id != grid.id {
            self.make_room(grid);
        }
        let first =
            grid.seed.map_or(index, |seed| Shuffle::block(seed, index, grid.cluster_count()))
                * size as u64;
        self.turn =
            grid.seed.map_or(0, |seed| Shuffle::new(seed, !first).below(size as u64) as usize);
        self.standstill = None;
        self.commons.start();
        if grid
            .observer
            .as_ref()
            .is_some_and(|it| it.watches(index) != self.commons.observer.is_some())
        {
            std::mem::swap(&mut self.commons.observer, &mut self.idle_observer);
        }
        (first..).zip(&mut self.blocks[..size]).for_each(|(index, block)| block.start(grid, index));
        self.commons.observer.iter_mut().for_each(|observer| observer.start(grid, first));
    }

    fn make_room(&mut self, grid: &RunnableGrid) {
        self.grid_id = grid.id;
        self.commons.make_room(grid);
        (self.idle_observer, self.commons.debugger) = (None, grid.debugger.clone());
        self.commons.observer =
            grid.observer.as_ref().map(|observer| observer.block_observer(grid));
        grow(&mut self.blocks, grid.cluster_size());
        for (rank, block) in self.blocks[..grid.cluster_size()].iter_mut().enumerate() {
            block.make_room(grid, rank, self.commons.hosts()(rank));
        }
    }

    /// Runs the cluster that was started on `grid`, and subtracts what it uses from `fuel`.
    pub fn run(&mut self, grid: &Grid, fuel: &mut i64) -> Outcome {
        let outcome = self.take_turns(grid, fuel);
        if let Outcome::Faulted(fault) = &outcome
            && let Some(debugger) = self.commons.debugger.clone()
        {
            for (rank, block) in self.blocks[..grid.cluster_size()].iter_mut().enumerate() {
                block.halt(grid, &*debugger, fault, self.commons.hosts()(rank));
            }
        }
        outcome
    }

    #[inline(always)]
    fn take_turns(&mut self, grid: &Grid, fuel: &mut i64) -> Outcome {
        assert_eq!(self.grid_id, grid.id, "a cluster runs on the grid that it was started on");
        let size = grid.cluster_size();
        loop {
            let (mut moved, mut stalled, mut earliest) = (false, false, None);
            for _ in 0..size {
                let rank = self.turn;
                self.turn = if rank + 1 == size { 0 } else { rank + 1 };
                if self.commons.exited >> rank & 1 != 0 {
                    continue;
                }
                self.commons.observer.iter_mut().for_each(|observer| observer.switch(rank));
                match self.blocks[rank].run(grid, &mut self.commons, fuel) {
                    Err(fault) => return Outcome::Faulted(fault),
                    Ok(Turn::OutOfFuel) => return Outcome::Preempted { spun: false },
                    Ok(Turn::Finished) => {
                        while self.commons.end_first(|pending| pending.issuer.0 == rank) {}
                        self.commons.observer.iter_mut().for_each(|observer| observer.finish(grid));
                        (self.commons.exited, moved) = (self.commons.exited | 1 << rank, true);
                    }
                    Ok(Turn::Waiting { has_moved, has_stalled, wake_time }) => {
                        (moved, stalled) = (moved || has_moved, stalled || has_stalled);
                        earliest = earliest.into_iter().chain(wake_time).min();
                    }
                }
            }
            if self.commons.exited.count_ones() as usize == size {
                return self
                    .commons
                    .deferred_fault
                    .take()
                    .map_or(Outcome::Finished, Outcome::Faulted);
            }
            let may_go_on = self.release_barrier()
                || (moved && (stalled || size > 1))
                || self.commons.end_first(|_| true);
            if !may_go_on {
                return self.wait(grid, stalled, earliest);
            }
            if *fuel <= 0 {
                return Outcome::Preempted { spun: false };
            }
        }
    }

    /// Returns whether all had arrived at the cluster's barrier.
    fn release_barrier(&mut self) -> bool {
        let Commons { arrivals, observer, .. } = &mut self.commons;
        let mut blocks = self.blocks.iter().zip(&*arrivals);
        let is_complete =
            !arrivals.is_empty() && blocks.all(|(block, arrived)| block.live & !arrived.warps == 0);
        if is_complete {
            arrivals.clear();
            observer.iter_mut().for_each(|observer| observer.release_cluster());
        }
        is_complete
    }

    /// No warp can go on. `wake_time` is that of the warps that spin or sleep, if any do.
    fn wait(&mut self, grid: &Grid, has_stalled: bool, wake_time: Option<u64>) -> Outcome {
        let is_hopeless = wake_time.is_none() && self.note_standstill(grid);
        let live = self.blocks[..grid.cluster_size()].iter_mut().filter(|block| block.live != 0);
        if is_hopeless {
            let reports = live.rev().map(|block| block.deadlock(grid, &mut self.commons));
            return Outcome::Faulted(reports.max_by_key(|report| report.0).expect("one is live").1);
        }
        self.idle_rounds = self.idle_rounds.wrapping_add(1);
        if has_stalled
            && (wake_time.is_none() || self.idle_rounds.is_multiple_of(ROUNDS_BESIDE_SLEEPERS))
        {
            for block in live {
                members(block.ready & !block.compiled)
                    .for_each(|warp| block.warps[warp].time_out(&grid.program));
            }
        }
        match wake_time.unwrap_or(0).saturating_sub(nanoseconds()) {
            ..SHORTEST_SLEEP => Outcome::Preempted { spun: true },
            left => Outcome::Sleeping(Duration::from_nanos(left)),
        }
    }

    /// Returns whether it has lasted too long.
    fn note_standstill(&mut self, grid: &Grid) -> bool {
        let mut hasher = DefaultHasher::new();
        for block in &self.blocks[..grid.cluster_size()] {
            block.ready.hash(&mut hasher);
            members(block.ready)
                .flat_map(|warp| &block.warps[warp].paths)
                .for_each(|path| path.place.hash(&mut hasher));
        }
        let (places, now) = (hasher.finish(), nanoseconds());
        let (_, count, since) =
            self.standstill.filter(|known| known.0 == places).unwrap_or((0, 0, now));
        self.standstill = Some((places, count.saturating_add(1), since));
        count >= HOPELESS.0 && now - since >= HOPELESS.1
    }
}
