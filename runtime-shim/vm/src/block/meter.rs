//! Counts what a block's warps interpret, and tells the kernel's [`Specialisation`] in batches, since
//! its counters are shared between cores.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use cleave_ptx::ir::Place;

use crate::jit::Specialisation;
use crate::jit::plan::Reason;
use crate::jit::profile::Seen;
use crate::lanes::Mask;

/// The work that an unplanned exit counts as, besides the ops that follow it.
const EXIT_COST: i64 = 200;
/// In micro-ops.
const BATCH: i64 = 2048;
/// The blocks to sample: at first, after each batch of work, and after a guard fails.
const FIRST_SAMPLES: u32 = 256;
const LATER_SAMPLES: u32 = 2;

pub struct Meter {
    pub specialisation: Arc<Specialisation>,
    pub samples: Cell<u32>,
    /// For each region, what has not been reported.
    pub work: Vec<Cell<i64>>,
    unreported_ops: i64,
    /// The work and the blocks since the grid or the code was new, and the blocks that the grid has left.
    recent_work: i64,
    recent_blocks: i64,
    blocks_left: u64,
    /// Why each warp last left compiled code.
    reasons: [Option<Reason>; Mask::BITS as usize],
}

impl Meter {
    pub fn new(specialisation: Arc<Specialisation>) -> Self {
        let is_new = specialisation.generation() == 0 && specialisation.profile.ops_seen(0..1) == 0;
        Self {
            samples: Cell::new(if is_new { FIRST_SAMPLES } else { 0 }),
            work: specialisation.regions.all().map(|_| Cell::default()).collect(),
            specialisation,
            unreported_ops: 0,
            recent_work: 0,
            recent_blocks: 0,
            blocks_left: 0,
            reasons: Default::default(),
        }
    }

    /// For a new grid, or new code.
    pub fn forget_the_past(&mut self) {
        (self.recent_work, self.recent_blocks, self.reasons) = Default::default();
    }

    #[inline]
    pub fn start_block(&mut self, blocks_left: u64) {
        (self.recent_blocks, self.blocks_left) = (self.recent_blocks + 1, blocks_left);
    }

    /// The time, if statistics are wanted.
    #[inline]
    pub fn now(&self) -> Option<Instant> {
        self.specialisation.jit.counting().map(|_| Instant::now())
    }

    pub fn note_interpreted(&mut self, warp: usize, ops: i64, started: Option<Instant>) {
        if let Some((counts, started)) =
            self.specialisation.jit.counting().zip(started.filter(|_| ops > 0))
        {
            counts.interpreted_nanoseconds.add(started.elapsed().as_nanos() as u64);
            counts.interpreted.add(ops as u64);
            counts.note_cause(
                &self.specialisation.subject.name,
                cause(self.reasons[warp]),
                ops as u64,
            );
        }
        self.unreported_ops += ops;
        if self.unreported_ops >= BATCH {
            self.report();
            self.samples.set(self.samples.get().max(LATER_SAMPLES));
        }
    }

    #[inline]
    pub fn note_compiled(&self, ops: i64, started: Option<Instant>) {
        if let Some((counts, started)) = self.specialisation.jit.counting().zip(started) {
            counts.compiled_nanoseconds.add(started.elapsed().as_nanos() as u64);
            counts.compiled.add(ops as u64);
        }
    }

    /// The warp has come to a region that has no code.
    pub fn note_cold(&mut self, warp: usize) {
        self.reasons[warp] = None;
    }

    /// Learns from an exit at `place`.
    pub fn note_exit(&mut self, warp: usize, reason: Reason, place: Place, failed_op: usize) {
        let Specialisation { jit, profile, regions, .. } = &*self.specialisation;
        jit.counting().inspect(|counts| counts.exits(reason).add(1));
        self.reasons[warp] = Some(reason);
        if reason == Reason::Guard {
            for seen in [Seen::IRREGULAR, Seen::FAILED] {
                profile.note_op(Place { index: failed_op, ..place }, seen);
            }
            self.samples.set(self.samples.get().max(LATER_SAMPLES));
        }
        if matches!(reason, Reason::Guard | Reason::Stub) {
            *self.work[regions.of(place.block)].get_mut() += EXIT_COST;
            self.unreported_ops += EXIT_COST;
        }
    }

    fn report(&mut self) {
        let mut total = 0;
        for (work, heat) in self.work.iter().map(Cell::take).zip(&self.specialisation.heat) {
            if work != 0 {
                total += work;
                heat.fetch_add(work, Relaxed);
            }
        }
        (self.unreported_ops, self.recent_work) = (0, self.recent_work + total);
        let each = self.recent_work / self.recent_blocks.max(1);
        self.specialisation.note_work(total, each.saturating_mul(self.blocks_left as i64));
    }

    /// Small kernels that take turns must get hot too.
    pub fn finish(mut self) {
        self.blocks_left = 0;
        self.report();
    }
}

fn cause(reason: Option<Reason>) -> &'static str {
    match reason {
        None => "not compiled yet",
        Some(Reason::Stub) => "on a new path",
        Some(Reason::Guard) => "after a guard",
        Some(Reason::Interrupt) => "after an interrupted op",
        Some(Reason::Terminator) => "at a barrier or trap",
        Some(Reason::OutOfFuel) => "after preemption",
        Some(Reason::Polling) => "while polling",
        Some(Reason::Divergence) => "while too divergent",
    }
}
