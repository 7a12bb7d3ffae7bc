//! Runs a block's warps in compiled code, and takes them back when it cannot go on.

use std::sync::Arc;

use cleave_base::x86_64::float_mode::with_flushing;
use cleave_ptx::ir::{BlockId, Place, Terminator};

use super::barrier::Arrival;
use super::callbacks::{CALLBACKS, Host, Results};
use super::meter::Meter;
use super::monitor::Monitor;
use super::path::State;
use super::runnable::RunnableGrid;
use super::warp::{ITERATIONS_TO_JUDGE, Pause};
use super::{Block, handover};
use crate::commons::Commons;
use crate::interest::Grants;
use crate::interpret::LaneFault;
use crate::jit::Code;
use crate::jit::frame::{ARRIVED, ELSEWHERE, Frame, IDLE, START, Scalars};
use crate::jit::plan::{Assumptions, Exit, Reason, VersionId};
use crate::lanes::{Mask, Registers, SLOT_SIZE, has, members};
use crate::memory::Window;
use crate::observe::Site;
use crate::{Fault, FaultKind, Grid};

/// How many compiled micro-ops one unit of fuel buys.
const SPEEDUP: i64 = 8;

/// A launch that stores this many bytes would only push its own input out of the caches.
const STREAMED: u64 = 16 << 20;

/// A block's side of a kernel's compiled code.
pub struct Tier {
    pub meter: Meter,
    generation: u32,
    code: Option<Arc<Code>>,
    frame: Frame,
    scalars: Vec<u64>,
    /// The linear index that `frame.block` stands for.
    index: u64,
    /// The windows outside the arena that the grid has used.
    windows: Vec<(Window, bool)>,
    /// For each access, the last range that the observer has granted it.
    grants: Vec<Window>,
    /// The compiled warps that wait at a barrier that is named or observed.
    arrivals: Vec<(usize, Place, Arrival)>,
}

impl Tier {
    /// Readies all warps at the start of compiled code. Returns whether there is any.
    #[inline]
    pub fn start(&mut self, grid: &Grid, index: u64) -> bool {
        if self.is_stale() {
            self.update(grid);
        }
        // Blocks mostly come in order, and a division would cost as much as a short block.
        if index == self.index + 1
            && grid.cluster_size() == 1
            && self.frame.block[0] + 1 < self.frame.grid[0]
        {
            self.frame.block[0] += 1;
        } else {
            self.frame.block = grid.block_at(index);
        }
        self.index = index;
        self.frame.entries.fill(START);
        self.arrivals.clear();
        if !self.grants.is_empty()
            && self.meter.specialisation.subject.interest.grants == Grants::QuietLoads
        {
            self.grants.fill(Window::default());
        }
        let stored = std::mem::take(&mut self.frame.stored);
        self.frame.streams |=
            u32::from(u64::from(stored).saturating_mul(grid.block_count()) >= STREAMED);
        self.meter.start_block(grid.block_count() - index - 1);
        self.code.as_ref().is_some_and(|code| code.functions[0].is_some())
    }

    /// Otherwise compiled code leaves out the waits of `cp.async`, and no store may be held back.
    fn sees_waits(&self) -> bool {
        self.meter.specialisation.subject.interest.synchronisation
    }

    #[inline]
    fn is_stale(&self) -> bool {
        self.generation != self.meter.specialisation.generation()
    }

    fn update(&mut self, grid: &Grid) {
        self.generation = self.meter.specialisation.generation();
        self.code = self.meter.specialisation.code();
        let words = if self.code.is_some() { Scalars::words(&grid.program) } else { 0 };
        self.scalars.resize(words * grid.warp_count(), 0);
        self.frame.scalars = self.scalars.as_mut_ptr() as u64;
        self.meter.forget_the_past();
    }

    pub fn monitor(&mut self, warp: usize) -> Monitor<'_> {
        let Meter { specialisation, samples, work, .. } = &self.meter;
        let start = warp * Scalars::words(&specialisation.subject.program);
        let code = self.code.as_deref().map(|code| (code, &mut self.scalars[start..]));
        Monitor { specialisation, profile: &specialisation.profile, code, samples, work }
    }

    pub fn pass_barrier(&mut self, warps: Mask, votes: u32) {
        members(warps).for_each(|warp| self.frame.votes[warp] = votes);
        self.arrivals.retain(|arrival| !has(warps, arrival.0));
    }
}

impl Block {
    /// Points the frame at a new grid and at the block's buffers.
    pub(super) fn prepare_tier(&mut self, grid: &RunnableGrid, shared: u64) {
        let is_current = |tier: &Tier| {
            grid.specialisation
                .as_ref()
                .is_some_and(|new| Arc::ptr_eq(new, &tier.meter.specialisation))
        };
        if let Some(old) = self.tier.take_if(|tier| !is_current(tier)) {
            old.meter.finish();
        }
        let Some(specialisation) = &grid.specialisation else { return };
        let tier = self.tier.get_or_insert_with(|| {
            let (generation, code, frame, scalars, index, windows, grants, arrivals) =
                Default::default();
            let meter = Meter::new(specialisation.clone());
            Box::new(Tier {
                meter,
                generation,
                code,
                frame,
                scalars,
                index,
                windows,
                grants,
                arrivals,
            })
        });
        let image = &grid.kernel.image;
        let window = grid.resources.memory.window();
        tier.index = 0;
        tier.windows.clear();
        let (grants, ops) = (
            specialisation.subject.interest.grants != Grants::None,
            grid.program.blocks.iter().flat_map(|it| &it.instructions),
        );
        tier.grants.clear();
        tier.grants.extend(
            ops.take_while(|_| grants).filter_map(|it| it.op.access().map(|_| Window::default())),
        );
        // An observer must see an access to the padding.
        let shared_limit = if grants {
            grid.program.dynamic_shared_offset + grid.launch.dynamic_shared
        } else {
            grid.shared_limit
        };
        tier.frame = Frame {
            grants: tier.grants.as_mut_ptr() as u64,
            registers: self.registers.as_mut_ptr() as u64,
            local: self.local.as_mut_ptr() as u64,
            shared,
            parameters: grid.parameters.as_ptr() as u64,
            constants: image.constants,
            constant_bank: image.constant_bank,
            workspace: grid.launch.workspace,
            variables: image.addresses.as_ptr() as u64,
            window_mask: window.mask,
            window_base: window.base,
            local_limit: grid.local_limit.into(),
            shared_limit: shared_limit.into(),
            constant_limit: image.constant_limit(),
            parameter_limit: (grid.parameters.len() * SLOT_SIZE) as u64,
            grid: grid.launch.grid,
            dynamic_shared: grid.launch.dynamic_shared,
            cluster: grid.launch.cluster.unwrap_or([1; 3]),
            rank: self.rank as u32,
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
        members(self.compiled).for_each(|number| self.take_back_at_entry(grid, number));
    }

    fn take_back_at_entry(&mut self, grid: &Grid, number: usize) {
        let Some(Tier { code: Some(code), frame, arrivals, .. }) = self.tier.as_deref() else {
            unreachable!("a warp is in compiled form only while there is code")
        };
        self.compiled &= !(1 << number);
        let Some(id) = frame.entries[number].checked_sub(1).map(VersionId) else {
            return self.warps[number].start(grid.lanes_of(number));
        };
        let (code, next) = (code.clone(), id.block());
        let arrival = arrivals.iter().find(|arrival| arrival.0 == number);
        let (place, arrival) = arrival.map_or((next.into(), Arrival::PLAIN), |it| (it.1, it.2));
        self.take_back(grid, &code, number, next.into(), &code.version(id).assumptions);
        if !has(self.ready, number) {
            let path = &mut self.warps[number].paths[0];
            (path.place, path.state) = (place, State::AtBarrier { arrival, next });
        }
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
        let mut registers = Registers::of_warp(&grid.program, &mut self.registers, number);
        let scalars = &tier.scalars[number * Scalars::words(&grid.program)..];
        self.warps[number].resume(handover::leave(
            code,
            number,
            place,
            assumptions,
            scalars,
            &mut registers,
        ));
        self.warps[number].votes = tier.frame.votes[number];
        self.compiled &= !(1 << number);
    }

    pub(super) fn enter_compiled(
        &mut self,
        grid: &Grid,
        commons: &mut Commons,
        number: usize,
        entry: u32,
        fuel: &mut i64,
    ) -> Result<Option<Pause>, Box<Fault>> {
        self.tier.iter_mut().for_each(|tier| tier.frame.entries[number] = entry);
        if self.tier.as_ref().is_some_and(|tier| !tier.sees_waits()) {
            commons.late.finish((self.rank, number), 0);
        }
        self.compiled |= 1 << number;
        self.run_compiled(grid, commons, number, fuel)
    }

    /// Runs all the compiled warps that are ready, from `first` on.
    #[inline]
    pub(super) fn run_compiled(
        &mut self,
        grid: &Grid,
        commons: &mut Commons,
        first: usize,
        fuel: &mut i64,
    ) -> Result<Option<Pause>, Box<Fault>> {
        let sees_waits = self.tier.as_ref().is_some_and(|tier| tier.sees_waits());
        let Some(Tier { code: Some(code), frame, meter, windows, .. }) = self.tier.as_deref_mut()
        else {
            unreachable!("a warp is in compiled form only while there is code")
        };
        let flushes = code.plan.setting.flushes;
        let statistics = meter.specialisation.jit.counting();
        let (index, fault, results) = (self.index, None, None);
        let mut host =
            Host { grid, index, flushes, sees_waits, statistics, commons, windows, fault, results };
        let (sent, budget) = (self.ready & self.compiled, (*fuel).max(1).saturating_mul(SPEEDUP));
        (frame.warp, frame.ready, frame.given, frame.live) = (first as u32, sent, sent, self.live);
        (frame.fuel, frame.host) = (budget, &raw mut host as usize);
        frame.window_length = grid.resources.memory.window().length;
        let started = meter.now();
        let ending = with_flushing(flushes, true, || {
            while let Some(compiled) =
                &code.functions[code.region_with(frame.entries[frame.warp as usize])]
            {
                // SAFETY: the frame describes this block's buffers and this grid, and the code was
                // compiled for the grid's kernel and block shape.
                match unsafe { (compiled.function)(frame) } {
                    ELSEWHERE => {}
                    ending => return ending,
                }
            }
            ELSEWHERE
        });

        let (Host { fault, results, .. }, used) = (host, budget - frame.fuel);
        *fuel -= used / SPEEDUP + 1;
        meter.note_compiled(used, started);
        (self.live, self.compiled) = (frame.live, self.compiled & frame.live);
        let arrived = sent & frame.live & !frame.ready;
        self.ready &= frame.live & !arrived;
        members(arrived).for_each(|warp| self.barriers.arrive(warp, Arrival::PLAIN));
        if ending == IDLE {
            return Ok(None);
        }
        let number = frame.warp as usize;
        match (ending, fault) {
            (_, Some((place, fault))) => return Err(self.fault(grid, number, place, fault)),
            (ARRIVED, _) => self.arrive(grid, commons, number)?,
            (ELSEWHERE, _) => {
                meter.note_cold(number);
                self.take_back_at_entry(grid, number);
            }
            (exit, _) => {
                let code = code.clone();
                let compiled = code.functions[code.region_with(frame.entries[number])]
                    .as_ref()
                    .expect("it ran");
                self.take_exit(grid, &code, number, &compiled.exits[exit as usize]);
                results.into_iter().for_each(|results| self.skip_op(grid, number, results));
            }
        }
        Ok(None)
    }

    /// The warp stays in compiled form, with its entry after the barrier.
    fn arrive(
        &mut self,
        grid: &Grid,
        commons: &mut Commons,
        number: usize,
    ) -> Result<(), Box<Fault>> {
        let Some(tier) = &mut self.tier else { return Ok(()) };
        let [block, name, threads, votes, lanes] = tier.frame.arrival;
        let (block, ended) = (BlockId(block), &grid.program[BlockId(block)]);
        let place = Place { block, index: ended.instructions.len() };
        let Terminator::Barrier { barrier, .. } = ended.terminator else {
            unreachable!("it arrived")
        };
        let Some(arrival) =
            Arrival::new(name, barrier.threads.and(Some(threads)), votes, barrier.waits)
        else {
            return Err(self.fault(
                grid,
                number,
                place,
                LaneFault { lane: 0, kind: FaultKind::InvalidBarrier },
            ));
        };
        if let Some(observer) = &mut commons.observer {
            let registers = &Registers::of_warp(&grid.program, &mut self.registers, number);
            observer.reach_barrier(grid, Site { warp: number, lanes, place, registers }, name);
        }
        self.barriers.arrive(number, arrival);
        if arrival.waits {
            tier.arrivals.push((number, place, arrival));
            self.ready &= !(1 << number);
        }
        Ok(())
    }

    /// Moves a warp that has just been taken back past the op that it had run already.
    fn skip_op(&mut self, grid: &Grid, number: usize, Results { place, lanes, values }: Results) {
        let mut registers = Registers::of_warp(&grid.program, &mut self.registers, number);
        values.into_iter().for_each(|(reg, values)| registers.write_raw(reg, lanes, values));
        let warp = &mut self.warps[number];
        let paths = warp.paths.iter().map(|path| (path.place, path.lanes & !lanes));
        warp.resume(paths.chain([(Place { index: place.index + 1, ..place }, lanes)]).collect());
    }

    fn take_exit(&mut self, grid: &Grid, code: &Code, number: usize, exit: &Exit) {
        self.take_back(grid, code, number, exit.place, &exit.assumptions);
        if let Some(Tier { meter, frame, .. }) = self.tier.as_deref_mut() {
            meter.note_exit(number, exit.reason, exit.place, frame.failed_op as usize);
        }
        let warp = &mut self.warps[number];
        warp.belong_to(self.index);
        // Entering again at the very place would only take the same exit.
        let is_at_entry = exit.place.index == 0 && !code.entries[exit.place.block].is_empty();
        warp.cooldown =
            if exit.reason == Reason::Polling { ITERATIONS_TO_JUDGE } else { is_at_entry.into() };
        if let (Reason::OutOfFuel, Terminator::Jump(header)) =
            (exit.reason, grid.program[exit.place.block].terminator)
        {
            warp.end_slice(grid.program[header].header.is_some_and(|header| header.polls));
        }
    }
}
