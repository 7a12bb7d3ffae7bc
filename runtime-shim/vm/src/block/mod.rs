//! A resident block: its memory, and the turns that its warps take.

mod barrier;
mod callbacks;
mod handover;
mod meter;
mod monitor;
mod path;
mod runnable;
mod tier;
mod warp;

use std::fmt::Write;
use std::time::Duration;

use cleave_ptx::ir::{Location, Place, WARP_SIZE};

use crate::fault::Triple;
use crate::interpret::{Executor, LaneFault, Surroundings, nanoseconds};
use crate::jit::frame::SLACK;
use crate::lanes::{FULL, Mask, Registers, SLOT_SIZE, Slot, first, has, members};
use crate::observe::BlockObserver;
use crate::shuffle::Shuffle;
use crate::{Fault, FaultKind, Grid};
use barrier::Barriers;
use path::State;
pub use runnable::RunnableGrid;
use tier::Tier;
use warp::{Pause, Warp};

/// Fuel for a millisecond or two. One unit is a micro-op across a warp.
pub const QUANTUM: i64 = 200_000;
/// The fuel that a warp may use before the next has its turn.
const SLICE: i64 = 20_000;
/// The most that it may use under a seed, which is meant to interleave warps finely.
const SHUFFLED_SLICE: u64 = 200;
/// A shorter sleep is not worth a timer.
const SHORTEST_SLEEP: u64 = 50_000;
/// The slots on each side of shared memory.
const SHARED_SLACK: usize = SLACK / SLOT_SIZE;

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

/// The state of one block. It can be started again and again, on any grid, and keeps its buffers.
#[derive(Default)]
pub struct Block {
    grid_id: u64,
    index: u64,
    warps: Vec<Warp>,
    registers: Vec<Slot>,
    shared: Vec<Slot>,
    /// Interleaved, as on a GPU: a slot holds the same word of each lane's local memory.
    local: Vec<Slot>,
    barriers: Barriers,
    observer: Option<Box<dyn BlockObserver>>,
    /// The warps that have not finished.
    live: Mask,
    /// Those of them that are not held at a barrier.
    ready: Mask,
    /// The warp whose turn is next, if it is ready.
    turn: u32,
    shuffle: Option<Shuffle>,
    /// The warps that are in compiled code's form, and not in `warps`.
    compiled: Mask,
    tier: Option<Box<Tier>>,
}

impl Block {
    pub fn start(&mut self, grid: &RunnableGrid, index: u64) {
        if self.grid_id != grid.id {
            self.make_room(grid);
        }
        let index = grid.seed.map_or(index, |seed| Shuffle::block(seed, index, grid.block_count()));
        self.shuffle = grid.seed.map(|seed| Shuffle::new(seed, index));
        (self.index, self.turn) = (index, 0);
        self.live = all_warps(grid);
        self.ready = self.live;
        self.barriers.clear();
        let has_code = self.tier.as_mut().is_some_and(|tier| tier.start(grid, index));
        self.compiled = if has_code { self.live } else { 0 };
        members(self.live & !self.compiled)
            .for_each(|warp| self.warps[warp].start(grid.lanes_of(warp)));
        if let Some(observer) = &mut self.observer {
            observer.start(grid, index);
        }
    }

    fn make_room(&mut self, grid: &RunnableGrid) {
        fn grow<T: Default>(buffer: &mut Vec<T>, length: usize) {
            buffer.resize_with(length.max(buffer.len()), T::default);
        }
        self.grid_id = grid.id;
        self.observer = grid.observer.as_ref().map(|observer| observer.block_observer(grid));
        grow(&mut self.warps, grid.warp_count());
        grow(&mut self.registers, grid.warp_count() * grid.program.slots as usize);
        grow(&mut self.shared, grid.shared_limit as usize / SLOT_SIZE + 2 * SHARED_SLACK);
        grow(&mut self.local, grid.warp_count() * local_slots(grid));
        self.prepare_tier(grid);
    }

    /// Runs the block that was started on `grid`, and subtracts what it uses from `fuel`.
    pub fn run(&mut self, grid: &Grid, fuel: &mut i64) -> Outcome {
        assert_eq!(self.grid_id, grid.id, "a block runs on the grid that it was started on");
        self.adopt_new_code(grid);
        // The warps that could only wait since another last got anywhere, and until when.
        let (mut idle, mut wake_time): (Mask, u64) = (0, u64::MAX);
        while self.ready & !idle != 0 {
            if let Some(shuffle) = &mut self.shuffle {
                self.turn = shuffle.below(grid.warp_count() as u64) as u32;
            }
            let later = self.ready & FULL.unbounded_shl(self.turn);
            let number = first(if later != 0 { later } else { self.ready });
            self.turn = number as u32 + 1;
            let paused = match has(self.compiled, number) {
                true => self.run_compiled(grid, number, fuel),
                false => self.interpret(grid, number, fuel),
            };
            match paused {
                Ok(Some(Pause::Idle { until })) => {
                    (idle, wake_time) = (idle | 1 << number, wake_time.min(until))
                }
                Ok(pause) => {
                    (idle, wake_time) = (0, u64::MAX);
                    pause.into_iter().for_each(|pause| self.settle(number, pause));
                    self.release_barriers(grid);
                }
                Err(fault) => return Outcome::Faulted(fault),
            }
            if *fuel <= 0 && self.ready & !idle != 0 {
                return Outcome::Preempted { spun: false };
            }
        }
        if self.live == 0 {
            Outcome::Finished
        } else if self.ready == 0 {
            self.leave_compiled(grid);
            Outcome::Faulted(self.deadlock(grid))
        } else {
            match wake_time.saturating_sub(nanoseconds()) {
                ..SHORTEST_SLEEP => Outcome::Preempted { spun: true },
                left => Outcome::Sleeping(Duration::from_nanos(left)),
            }
        }
    }

    /// Returns why the warp paused, unless it went on into compiled code.
    fn interpret(
        &mut self,
        grid: &Grid,
        number: usize,
        fuel: &mut i64,
    ) -> Result<Option<Pause>, Box<Fault>> {
        let (program, slots, local) =
            (&*grid.program, grid.program.slots as usize, local_slots(grid));
        let registers =
            Registers { program, slots: &mut self.registers[number * slots..][..slots] };
        let surroundings = Surroundings {
            grid,
            block: self.index,
            warp: number,
            shared: &mut self.shared[SHARED_SLACK..],
            local: &mut self.local[number * local..][..local],
            observer: self.observer.as_deref_mut(),
        };
        let mut executor = Executor::new(registers, surroundings);
        let granted = self.shuffle.as_mut().map_or(SLICE, |it| 1 + it.below(SHUFFLED_SLICE) as i64);
        let mut slice = granted;
        let started = self.tier.as_ref().and_then(|tier| tier.meter.now());
        let monitor = self.tier.as_mut().map(|tier| tier.monitor(number));
        let result = self.warps[number].run(&mut executor, monitor, &mut slice);
        *fuel -= granted - slice;
        let place = executor.place;
        self.tier
            .iter_mut()
            .for_each(|tier| tier.meter.note_interpreted(number, granted - slice, started));
        match result {
            Ok(Pause::Compiled(entry)) => self.enter_compiled(grid, number, entry, fuel),
            Ok(pause) => Ok(Some(pause)),
            Err(fault) => Err(self.fault(grid, number, place, fault)),
        }
    }

    /// Records why a warp paused.
    fn settle(&mut self, number: usize, pause: Pause) {
        let bit = 1 << number;
        match pause {
            Pause::Idle { .. } | Pause::OutOfFuel | Pause::Compiled(_) => {}
            Pause::Split => self.ready &= !bit,
            Pause::Finished => (self.live, self.ready) = (self.live & !bit, self.ready & !bit),
            Pause::Arrived(arrival) => {
                self.barriers.arrive(number, arrival);
                match arrival.waits {
                    true => self.ready &= !bit,
                    false => self.warps[number].pass_barrier(0),
                }
            }
        }
    }

    #[inline]
    fn release_barriers(&mut self, grid: &Grid) {
        while let Some(barrier) =
            self.barriers.take_complete(self.live, all_warps(grid) & !self.live)
        {
            members(barrier.waiting & !self.compiled)
                .for_each(|warp| self.warps[warp].pass_barrier(barrier.votes));
            self.tier.iter_mut().for_each(|tier| tier.pass_barrier(barrier.waiting, barrier.votes));
            self.ready |= barrier.waiting;
            // On a GPU they all leave at once, and real kernels count on thread 0 not being late.
            if barrier.waiting == self.live {
                self.turn = 0;
            }
            if let Some(observer) = &mut self.observer {
                observer.release_barrier(grid, barrier.name);
            }
        }
    }

    fn fault(&self, grid: &Grid, warp: usize, place: Place, fault: LaneFault) -> Box<Fault> {
        Box::new(Fault {
            kind: fault.kind,
            kernel: grid.kernel.name().into(),
            block: grid.block_at(self.index),
            thread: grid.thread_at(warp, fault.lane),
            location: source_of(grid, place).cloned(),
        })
    }

    /// Lists the waiting threads, as runs of neighbours that wait at the same place.
    fn deadlock(&self, grid: &Grid) -> Box<Fault> {
        let wait_of = |thread: usize| {
            let mut paths = self.warps[thread / WARP_SIZE].paths.iter();
            let path = paths.find(|path| path.lanes & (1 << (thread % WARP_SIZE)) != 0)?;
            let State::AtBarrier { arrival, .. } = path.state else { return None };
            Some((path.place, arrival.name, arrival.warps))
        };
        let threads: Vec<usize> = (0..grid.threads as usize).collect();
        let mut report = String::new();
        for run in threads.chunk_by(|&a, &b| wait_of(a) == wait_of(b)) {
            let Some((place, name, warps)) = wait_of(run[0]) else { continue };
            let [from, to] =
                [run[0], run[run.len() - 1]].map(|thread| Triple(grid.thread_at(0, thread)));
            let expected =
                warps.map_or("all".into(), |warps| (warps as usize * WARP_SIZE).to_string());
            _ = write!(
                report,
                "\n  threads {from} to {to} wait at barrier {name} for {expected} threads"
            );
            if let Some(at) = source_of(grid, place) {
                _ = write!(report, ", at {}:{}", at.file, at.line);
            }
        }
        let warp = first(self.live);
        let path = self.warps[warp].paths[0];
        let fault = LaneFault { lane: first(path.lanes), kind: FaultKind::Deadlock(report) };
        self.fault(grid, warp, path.place, fault)
    }
}

fn all_warps(grid: &Grid) -> Mask {
    !FULL.unbounded_shl(grid.warp_count() as u32)
}

fn local_slots(grid: &Grid) -> usize {
    grid.local_limit as usize / size_of::<u32>()
}

fn source_of(grid: &Grid, place: Place) -> Option<&Location> {
    grid.program.location_at(place).map(|id| &grid.program.locations[id])
}
