//! A resident block: its memory, and the turns that its warps take.

mod barrier;
mod callbacks;
mod cluster;
mod deadlock;
mod handover;
mod meter;
mod monitor;
mod path;
mod runnable;
mod tier;
mod warp;

use cleave_ptx::ir::{Place, WARP_SIZE};

use crate::commons::Commons;
use crate::debug::{Debugger, Thread};
use crate::interpret::{Executor, LaneFault, Surroundings};
use crate::lanes::{FULL, Mask, Registers, Slot, first, has, members};
use crate::shuffle::Shuffle;
use crate::{Fault, Grid};
use barrier::Barriers;
pub use cluster::{Cluster, Outcome, QUANTUM};
pub use runnable::RunnableGrid;
use tier::Tier;
use warp::{Pause, Warp};

/// The fuel that a warp may use before the next has its turn.
const SLICE: i64 = 20_000;
/// The most that it may use under a seed, which is meant to interleave warps finely.
const SHUFFLED_SLICE: u64 = 200;

/// Why a block stopped running.
enum Turn {
    Finished,
    OutOfFuel,
    /// Its warps can only wait: those that spin or sleep until `wake_time`, if there are any.
    Waiting {
        has_moved: bool,
        has_stalled: bool,
        wake_time: Option<u64>,
    },
}

/// The state of one block. It can be started again and again, on any grid, and keeps its buffers.
#[derive(Default)]
struct Block {
    index: u64,
    rank: usize,
    warps: Vec<Warp>,
    registers: Vec<Slot>,
    /// Interleaved, as on a GPU: a slot holds the same word of each lane's local memory.
    local: Vec<Slot>,
    barriers: Barriers,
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
    #[inline]
    fn start(&mut self, grid: &RunnableGrid, index: u64) {
        self.shuffle = grid.seed.map(|seed| Shuffle::new(seed, index));
        (self.index, self.turn) = (index, 0);
        self.live = all_warps(grid);
        self.ready = self.live;
        self.barriers.clear();
        let has_code = self.tier.as_mut().is_some_and(|tier| tier.start(grid, index));
        self.compiled = if has_code { self.live } else { 0 };
        members(self.live & !self.compiled)
            .for_each(|warp| self.warps[warp].start(grid.lanes_of(warp)));
    }

    /// `shared` is the host address of its shared memory.
    fn make_room(&mut self, grid: &RunnableGrid, rank: usize, shared: u64) {
        self.rank = rank;
        grow(&mut self.warps, grid.warp_count());
        grow(&mut self.registers, grid.warp_count() * grid.program.slots as usize);
        grow(&mut self.local, grid.warp_count() * local_slots(grid));
        self.prepare_tier(grid, shared);
    }

    /// Subtracts what it uses from `fuel`.
    #[inline]
    fn run(
        &mut self,
        grid: &Grid,
        commons: &mut Commons,
        fuel: &mut i64,
    ) -> Result<Turn, Box<Fault>> {
        self.adopt_new_code(grid);
        // The warps that could only wait since another last got anywhere, and until when.
        let (mut idle, mut stalled, mut wake_time): (Mask, Mask, u64) = (0, 0, u64::MAX);
        let mut has_moved = false;
        while self.ready & !(idle | stalled) != 0 {
            if let Some(shuffle) = &mut self.shuffle {
                self.turn = shuffle.below(grid.warp_count() as u64) as u32;
            }
            let eligible = self.ready & !stalled;
            let later = eligible & FULL.unbounded_shl(self.turn);
            let number = first(if later != 0 { later } else { eligible });
            self.turn = number as u32 + 1;
            if commons.needs_interpreter() {
                self.leave_compiled(grid);
            }
            let paused = match has(self.compiled, number) {
                true => self.run_compiled(grid, commons, number, fuel),
                false => self.interpret(grid, commons, number, fuel),
            };
            match paused? {
                Some(Pause::Idle { until }) => {
                    (idle, wake_time) = (idle | 1 << number, wake_time.min(until))
                }
                Some(Pause::Stalled { has_moved: false }) => stalled |= 1 << number,
                pause => {
                    (idle, stalled, wake_time, has_moved) = (0, 0, u64::MAX, true);
                    pause.into_iter().for_each(|pause| self.settle(number, pause));
                    self.release_barriers(grid, commons);
                }
            }
            if *fuel <= 0 && self.ready & !(idle | stalled) != 0 {
                return Ok(Turn::OutOfFuel);
            }
        }
        if self.live == 0 {
            Ok(Turn::Finished)
        } else if self.ready == 0 {
            Err(self.deadlock(grid, commons).1)
        } else {
            Ok(Turn::Waiting {
                has_moved,
                has_stalled: stalled != 0,
                wake_time: (idle != 0).then_some(wake_time),
            })
        }
    }

    /// Returns why the warp paused, unless it went on into compiled code.
    fn interpret(
        &mut self,
        grid: &Grid,
        commons: &mut Commons,
        number: usize,
        fuel: &mut i64,
    ) -> Result<Option<Pause>, Box<Fault>> {
        let local = local_slots(grid);
        let registers = Registers::of_warp(&grid.program, &mut self.registers, number);
        let surroundings = Surroundings {
            grid,
            block: self.index,
            rank: self.rank,
            warp: number,
            local: &mut self.local[number * local..][..local],
            commons,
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
            Ok(Pause::Compiled(entry)) => self.enter_compiled(grid, commons, number, entry, fuel),
            Ok(pause) => Ok(Some(pause)),
            Err(fault) => Err(self.fault(grid, number, place, fault)),
        }
    }

    /// Records why a warp paused.
    fn settle(&mut self, number: usize, pause: Pause) {
        let bit = 1 << number;
        match pause {
            Pause::Idle { .. } | Pause::Stalled { .. } | Pause::OutOfFuel | Pause::Compiled(_) => {}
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
    fn release_barriers(&mut self, grid: &Grid, commons: &mut Commons) {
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
            if let Some(observer) = &mut commons.observer {
                observer.release_barrier(grid, barrier.name);
            }
        }
    }

    /// Shows the thread of a fault to the debugger, if it is this block's.
    fn halt(&mut self, grid: &Grid, debugger: &dyn Debugger, fault: &Fault, shared: u64) {
        if grid.block_at(self.index) == fault.block {
            let ([x, y, z], [width, height, _]) = (fault.thread, grid.launch.block);
            let (number, slots) = (((z * height + y) * width + x) as usize, local_slots(grid));
            let local = &mut self.local[number / WARP_SIZE * slots..][..slots];
            debugger.halt(&mut Thread { grid, block: self.index, number, shared, local });
        }
    }

    fn fault(&self, grid: &Grid, warp: usize, place: Place, fault: LaneFault) -> Box<Fault> {
        grid.fault(fault.kind, self.index, (warp, fault.lane), place)
    }
}

fn all_warps(grid: &Grid) -> Mask {
    !FULL.unbounded_shl(grid.warp_count() as u32)
}

fn local_slots(grid: &Grid) -> usize {
    grid.local_limit as usize / size_of::<u32>()
}

fn grow<T: Default>(buffer: &mut Vec<T>, length: usize) {
    buffer.resize_with(length.max(buffer.len()), T::default);
}
