//! The interpreter: runs one micro-op at a time, across the active lanes of a warp.

mod address;
mod atomic;
mod bulk;
mod collective;
mod image;
mod intrinsic;
mod located;
mod mark;
mod matrix;
mod printf;
mod runtime;
mod special;
mod tiles;
mod transfer;
mod wait;

use std::sync::atomic::{Ordering, fence};

use cleave_base::x86_64::vectorised;
use cleave_ptx::ir::{BlockId, Collective, Op, Place};

use crate::commons::Commons;
use crate::lanes::{FULL, Mask, Registers, Slot};
use crate::memory::Window;
use crate::observe::{BlockObserver, Site};
use crate::{FaultKind, Grid, compute};
pub use address::resolve;
pub use special::nanoseconds;

/// What a warp's ops can reach, besides its registers.
pub struct Surroundings<'a> {
    pub grid: &'a Grid,
    /// The block's linear index.
    pub block: u64,
    pub rank: usize,
    pub warp: usize,
    pub local: &'a mut [Slot],
    pub commons: &'a mut Commons,
}

/// Runs the ops of one warp.
pub struct Executor<'a> {
    pub registers: Registers<'a>,
    around: Surroundings<'a>,
    window: Window,
    /// The op being run.
    pub place: Place,
    active: Mask,
    live: Mask,
    /// The lanes that a result is written to: all of them if no other live lane is waiting.
    written: Mask,
    votes: u32,
    /// Whether the observer wants to hear of every op.
    stepping: bool,
    /// A hash of what volatile loads and atomics have read, and from where; 0 if there were none.
    pub poll_digest: u64,
}

/// Why the lanes cannot go on to the next op.
pub enum Interrupt {
    Fault(LaneFault),
    /// The op, not yet run, needs lanes that are elsewhere.
    Collective {
        kind: Collective,
        named: Mask,
    },
    /// The op must be tried again, once others have had a turn.
    Stall,
    /// The op has been run.
    Sleep {
        until: u64,
    },
}

pub struct LaneFault {
    pub lane: usize,
    pub kind: FaultKind,
}

impl From<LaneFault> for Interrupt {
    fn from(fault: LaneFault) -> Self {
        Self::Fault(fault)
    }
}

impl<'a> Executor<'a> {
    pub fn new(registers: Registers<'a>, around: Surroundings<'a>) -> Self {
        let (window, place) = (around.grid.resources.memory.window(), BlockId(0).into());
        Self {
            stepping: around
                .commons
                .observer
                .as_ref()
                .is_some_and(|observer| observer.follows_values()),
            registers,
            around,
            window,
            place,
            active: 0,
            live: 0,
            written: 0,
            votes: 0,
            poll_digest: 0,
        }
    }

    /// Chooses the lanes that the following ops run in.
    pub fn activate(&mut self, active: Mask, live: Mask, votes: u32) {
        (self.active, self.live, self.votes) = (active, live, votes);
        self.written = if active == live { FULL } else { active };
    }

    /// Runs from `start` up to the op at `end` of its block, or to the op that interrupts.
    #[inline]
    pub fn run_block(&mut self, start: Place, end: usize) -> Result<(), Interrupt> {
        vectorised(
            #[inline(always)]
            || self.run_ops(start, end),
        )
    }

    // What is hot is inlined here, so that it is compiled once for each instruction set. An
    // unoptimised build would give every inlined temporary its own stack space, so it does not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run_ops(&mut self, start: Place, end: usize) -> Result<(), Interrupt> {
        self.place = start;
        for instruction in &self.registers.program[start.block].instructions[start.index..end] {
            self.step();
            match &instruction.op {
                &Op::Compute { operator, ty, dst, args } => {
                    compute::run(&mut self.registers, self.written, operator, ty, dst, args);
                }
                &Op::Special { dst, special } => self.special(dst, special),
                Op::Load { dsts, access } => self.load(dsts, access)?,
                Op::Store { values, access } => self.store(values, access)?,
                op @ Op::LoadTiles { dsts, access, .. } => self.load_tiles(op, dsts, access)?,
                op @ Op::StoreTiles { access, .. } => self.store_tiles(op, access)?,
                &Op::CopyGroup(group) => self.copy_group(group),
                &Op::Atomic { operator, ty, dst, ref access, args } => {
                    self.atomic(operator, ty, dst, access, args)?;
                }
                &Op::Fence(scope) => {
                    fence(Ordering::SeqCst);
                    self.notify(self.active, |observer, grid, site| {
                        observer.fence(grid, site, scope)
                    });
                }
                op @ &Op::Collective { kind, value, members, .. } => {
                    let named = self.named_lanes(members);
                    if named & self.live & !self.active != 0 {
                        return Err(Interrupt::Collective { kind, named });
                    }
                    self.collective(op, &self.registers.read_raw(value), self.active);
                }
                Op::Intrinsic { intrinsic, dsts, args } => {
                    self.intrinsic(*intrinsic, dsts, args)?
                }
            }
            self.place.index += 1;
        }
        self.step();
        Ok(())
    }

    #[inline(always)]
    fn step(&mut self) {
        if self.stepping {
            self.notify(self.active, |observer, grid, site| observer.step(grid, site));
        }
    }

    /// Tells the observer, if there is one, what `lanes` are doing at the current op.
    #[inline(always)]
    pub fn notify<R>(
        &mut self,
        lanes: Mask,
        tell: impl FnOnce(&mut dyn BlockObserver, &Grid, Site) -> R,
    ) -> Option<R> {
        let observer = self.around.commons.observer.as_deref_mut()?;
        let (warp, place, registers) = (self.around.warp, self.place, &self.registers);
        let answer = tell(observer, self.around.grid, Site { warp, lanes, place, registers });
        self.stepping = observer.follows_values();
        Some(answer)
    }

    pub fn needs_interpreter(&self) -> bool {
        self.around.commons.needs_interpreter()
    }

    pub fn window(&self) -> Window {
        self.window
    }

    fn note_poll(&mut self, address: u64, values: u64) {
        let mixed = self.poll_digest.rotate_left(7) ^ address ^ values.rotate_left(32);
        self.poll_digest = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    }
}
