//! Runs a block's warps in compiled code, and takes them back when it cannot go on.

use std::cell::Cell;
use std::sync::Arc;

use cleave_ptx::ir::{Place, Terminator};

use super::barrier::Arrival;
use super::callbacks::{CALLBACKS, Host};
use super::monitor::Monitor;
use super::path::State;
use super::runnable::RunnableGrid;
use super::warp::{ITERATIONS_TO_JUDGE, Pause};
use super::{Block, SHARED_SLACK, handover};
use crate::jit::frame::{Frame, IDLE, START};
use crate::jit::plan::{Assumptions, Reason};
use crate::jit::profile::Seen;
use crate::jit::{Code, Specialisation};
use crate::lanes::{Registers, SLOT_SIZE, has, members};
use crate::memory::Window;
use crate::{Fault, Grid};

/// How many compiled micro-ops one unit of fuel buys.
const SPEEDUP: i64 = 8;
/// The work that an unplanned exit counts as, besides the ops that follow it.
const EXIT_COST: i64 = 200;
/// Work is reported in batches, since the counter is shared between cores.
const WORK_BATCH: i64 = 4096;
/// The blocks to sample: at first, after each batch of work, and after a guard fails.
const FIRST_SAMPLES: u32 = 256;
const LATER_SAMPLES: u32 = 4;

/// A block's side of a [`Specialisation`].
pub struct Tier {
    specialisation: Arc<Specialisation>,
    generation: u32,
    code: Option<Arc<Code>>,
    frame: Frame,
    scalars: Vec<u64>,
    /// The linear index that `frame.block` stands for.
    index: u64,
    unreported_work: i64,
    samples: Cell<u32>,
    /// The windows outside the arena that the grid has used.
    windows: Vec<(Window, bool)>,
}

impl Tier {
    /// Readies all warps at the start of compiled code. Returns whether there is any.
    #[inline]
    pub fn start(&mut self, grid: &Grid, index: u64) -> bool {
        if self.is_stale() {
            self.update(grid);
        }
        // Blocks mostly come in order, and a division would cost as much as a short block.
        if index == self.index + 1 && self.frame.block[0] + 1 < self.frame.grid[0] {
            self.frame.block[0] += 1;
        } else {
            self.frame.block = grid.block_at(index);
        }
        self.index = index;
        self.frame.entries.fill(START);
        self.code.is_some()
    }

    #[inline]
    fn is_stale(&self) -> bool {
        self.generation != self.specialisation.generation()
    }

    fn update(&mut self, grid: &Grid) {
        self.generation = self.specialisation.generation();
        self.code = self.specialisation.code();
        let words = self.code.as_ref().map_or(0, |code| code.scalars.words);
        self.scalars.resize(words * grid.warp_count(), 0);
        self.frame.scalars = self.scalars.as_mut_ptr() as u64;
    }

    pub fn monitor(&mut self, warp: usize) -> Monitor<'_> {
        let Specialisation { profile, layout, .. } = &*self.specialisation;
        let code =
            self.code.as_deref().map(|code| (code, &mut self.scalars[warp * code.scalars.words..]));
        Monitor { profile, layout, code, samples: &self.samples }
    }

    pub fn note_interpreted(&mut self, ops: i64) {
        self.specialisation.jit.counting().inspect(|counts| counts.interpreted.add(ops as u64));
        self.unreported_work += ops;
        if self.unreported_work >= WORK_BATCH {
            self.specialisation.note_work(std::mem::take(&mut self.unreported_work));
            self.samples.set(self.samples.get().max(LATER_SAMPLES));
        }
    }

    /// Learns from an exit at `place`.
    fn note_exit(&mut self, reason: Reason, place: Place) {
        self.specialisation.jit.counting().inspect(|counts| counts.exits(reason).add(1));
        if reason == Reason::Guard {
            let failed = Place { index: self.frame.failed_op as usize, ..place };
            self.specialisation.profile.note_op(failed, Seen::IRREGULAR);
            self.samples.set(self.samples.get().max(LATER_SAMPLES));
        }
        if matches!(reason, Reason::Guard | Reason::Stub) {
            self.unreported_work += EXIT_COST;
        }
    }
}

impl Block {
    /// Points the frame at a new grid and at the block's buffers.
    pub(super) fn prepare_tier(&mut self, grid: &RunnableGrid) {
        let is_current = |tier: &Tier| {
            grid.specialisation.as_ref().is_some_and(|new| Arc::ptr_eq(new, &tier.specialisation))
        };
        if let Some(old) = self.tier.take_if(|tier| !is_current(tier)) {
            // Small kernels that take turns must get hot too.
            old.specialisation.note_work(old.unreported_work);
        }
        let Some(specialisation) = &grid.specialisation else { return };
        let tier = self.tier.get_or_insert_with(|| {
            let (generation, code, frame, scalars, index, unreported_work) = Default::default();
            let is_new = specialisation.generation() == 0 && specialisation.profile.ops_seen() == 0;
            let samples = Cell::new(if is_new { FIRST_SAMPLES } else { 0 });
            let specialisation = specialisation.clone();
            Box::new(Tier {
                specialisation,
                generation,
                code,
                frame,
                scalars,
                index,
                unreported_work,
                samples,
                windows: Vec::new(),
            })
        });
        let image = &grid.kernel.image;
        let window = grid.resources.memory.window();
        tier.index = 0;
        tier.windows.clear();
        tier.frame = Frame {
            registers: self.registers.as_mut_ptr() as u64,
            local: self.local.as_mut_ptr() as u64,
            shared: self.shared[SHARED_SLACK..].as_mut_ptr() as u64,
            parameters: grid.parameters.as_ptr() as u64,
            constants: image.constants,
            constant_bank: image.constant_bank,
            variables: image.addresses.as_ptr() as u64,
            window_mask: window.mask,
            window_base: window.base,
            local_limit: grid.local_limit.into(),
            shared_limit: grid.shared_limit.into(),
            constant_limit: image.constant_limit(),
            parameter_limit: (grid.parameters.len() * SLOT_SIZE) as u64,
            grid: grid.launch.grid,
            dynamic_shared: grid.launch.dynamic_shared,
            callbacks: Some(&CALLBACKS),
            ..Frame::default()
        };
        tier.update(grid);
    }

    /// Switches to the newest code in the middle of a block.
    #[inline]
    pub(super) fn adopt_new_code(&mut self, grid: &Grid) {
        if self.tier.as_ref().is_some_and(|tier| tier.is_stale()) {
            self.leave_compiled(grid);
            self.tier.iter_mut().for_each(|tier| tier.update(grid));
        }
    }

    /// Gives every compiled warp back to the interpreter.
    pub(super) fn leave_compiled(&mut self, grid: &Grid) {
        let Some((code, entries)) =
            self.tier.as_ref().and_then(|tier| Some((tier.code.clone()?, tier.frame.entries)))
        else {
            return;
        };
        for number in members(self.compiled) {
            let Some(version) = entries[number].checked_sub(1) else {
                self.warps[number].start(grid.lanes_of(number));
                continue;
            };
            let version = &code.plan.versions[version as usize];
            self.take_back(grid, &code, number, version.block.into(), &version.assumptions);
            if !has(self.ready, number) {
                let path = &mut self.warps[number].paths[0];
                path.state = State::AtBarrier { arrival: Arrival::PLAIN, next: version.block };
            }
        }
        self.compiled = 0;
    }

    fn take_back(
        &mut self,
        grid: &Grid,
        code: &Code,
        number: usize,
        place: Place,
        assumptions: &Assumptions,
    ) {
        let Some(tier) = &self.tier else { return };
        let (program, slots) = (&*grid.program, grid.program.slots as usize);
        let mut registers =
            Registers { program, slots: &mut self.registers[number * slots..][..slots] };
        let scalars = &tier.scalars[number * code.scalars.words..];
        self.warps[number].resume(handover::leave(
            code,
            place,
            assumptions,
            scalars,
            &mut registers,
        ));
        self.compiled &= !(1 << number);
    }

    pub(super) fn enter_compiled(
        &mut self,
        grid: &Grid,
        number: usize,
        entry: u32,
        fuel: &mut i64,
    ) -> Result<Option<Pause>, Box<Fault>> {
        self.tier.iter_mut().for_each(|tier| tier.frame.entries[number] = entry);
        self.compiled |= 1 << number;
        self.run_compiled(grid, number, fuel)
    }

    /// Runs all the compiled warps that are ready, from `first` on.
    #[inline]
    pub(super) fn run_compiled(
        &mut self,
        grid: &Grid,
        first: usize,
        fuel: &mut i64,
    ) -> Result<Option<Pause>, Box<Fault>> {
        let Some(Tier { code: Some(code), frame, specialisation, windows, .. }) =
            self.tier.as_deref_mut()
        else {
            unreachable!("a warp is in compiled form only while there is code")
        };
        let observer = self.observer.as_deref_mut();
        let mut host =
            Host { grid, index: self.index, warps: &self.warps, observer, windows, fault: None };
        let (sent, budget) = (self.ready & self.compiled, (*fuel).max(1).saturating_mul(SPEEDUP));
        (frame.warp, frame.ready, frame.arrived, frame.live) = (first as u32, sent, 0, self.live);
        (frame.fuel, frame.host) = (budget, &raw mut host as usize);
        frame.window_length = grid.resources.memory.window().length;
        // SAFETY: the frame describes this block's buffers and this grid, and the code was compiled
        // for the grid's kernel and block shape.
        let exit = unsafe { (code.function)(frame) };

        let used = budget - frame.fuel;
        *fuel -= used / SPEEDUP + 1;
        specialisation.jit.counting().inspect(|counts| counts.compiled.add(used as u64));
        (self.live, self.compiled) = (frame.live, self.compiled & frame.live);
        self.ready &= frame.live & !frame.arrived;
        members(frame.arrived).for_each(|warp| self.barriers.arrive(warp, Arrival::PLAIN));
        if exit == IDLE {
            return Ok(None);
        }
        let (number, code) = (frame.warp as usize, code.clone());
        match host.fault {
            Some((place, fault)) => Err(self.fault(grid, number, place, fault)),
            None => Ok(self.take_exit(grid, &code, number, exit as usize)),
        }
    }

    fn take_exit(&mut self, grid: &Grid, code: &Code, number: usize, exit: usize) -> Option<Pause> {
        let exit = &code.exits[exit];
        self.take_back(grid, code, number, exit.place, &exit.assumptions);
        self.tier.as_mut()?.note_exit(exit.reason, exit.place);
        let warp = &mut self.warps[number];
        // Entering again at the very place would only take the same exit.
        let is_at_entry = exit.place.index == 0 && !code.entries[exit.place.block].is_empty();
        warp.cooldown =
            if exit.reason == Reason::Polling { ITERATIONS_TO_JUDGE } else { is_at_entry.into() };
        if let (Reason::OutOfFuel, Terminator::Jump(header)) =
            (exit.reason, grid.program[exit.place.block].terminator)
        {
            warp.end_slice(grid.program[header].header.is_some_and(|header| header.polls));
        }
        None
    }
}
