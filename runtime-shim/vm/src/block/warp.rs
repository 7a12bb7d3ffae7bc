//! A warp: a green thread of up to 32 lanes, which follow different paths where they diverge.
//!
//! The path at the lowest place in the program runs first, and paths that meet are merged, so lanes
//! reconverge as early as they can. A path that spins or sleeps steps aside for the others.

use cleave_ptx::ir::{
    BlockId, Intrinsic, Loop, Op, Operand, Place, Program, Terminator, Trap, WARP_SIZE,
};

use super::barrier::Arrival;
use super::monitor::Monitor;
use super::path::{Path, State};
use crate::FaultKind;
use crate::interpret::{Executor, Interrupt, LaneFault, nanoseconds};
use crate::jit::profile::Seen;
use crate::lanes::{Mask, first, members};

/// After this many time slices, and whenever they have doubled, even a path that does not seem to
/// poll lets the others run.
const PATIENCE: u32 = 64;
/// A loop spins once this many iterations in a row poll the same. A short one that happens to
/// reread a value must not cost the warp its convergence.
const SPIN_REPEATS: u32 = 16;
/// How many iterations of a polling loop the interpreter needs to see whether they repeat.
pub const ITERATIONS_TO_JUDGE: u32 = 3;

#[derive(Default)]
pub struct Warp {
    /// The lanes that have not exited.
    pub live: Mask,
    /// Where each of them is, the highest place first. The path being run is not here.
    pub paths: Vec<Path>,
    /// The count of true votes at the last barrier.
    pub votes: u32,
    /// The poll digest of the last iteration of a polling loop.
    last_digest: u64,
    repeats: u32,
    slices: u32,
    /// The block that `slices` counts for.
    block: u64,
    has_yielded: bool,
    /// How many chances to enter compiled code the warp is to pass up.
    pub cooldown: u32,
}

/// Why a warp stopped running.
pub enum Pause {
    Finished,
    /// Every live lane is at this barrier.
    Arrived(Arrival),
    /// Its lanes wait at different barriers, and so can never go on.
    Split,
    /// Or it leaves the rest of its turn to the others.
    OutOfFuel,
    /// It is ready to go on in compiled code, at this entry.
    Compiled(u32),
    /// It can only wait, for another thread or until this time.
    Idle {
        until: u64,
    },
    /// All its lanes wait at ops or barriers. It says whether any got there in this turn.
    Stalled {
        has_moved: bool,
    },
}

impl Warp {
    pub fn start(&mut self, lanes: Mask) {
        (self.live, self.last_digest, self.slices, self.cooldown) = (lanes, 0, 0, 0);
        self.paths.clear();
        self.add(BlockId(0).into(), lanes, State::Ready);
    }

    /// Compiled code starts a warp without telling it.
    pub fn belong_to(&mut self, block: u64) {
        if std::mem::replace(&mut self.block, block) != block {
            (self.slices, self.last_digest) = (0, 0);
        }
    }

    /// Goes on with lanes at these places, and no others.
    pub fn resume(&mut self, paths: Vec<(Place, Mask)>) {
        self.paths.clear();
        self.live = paths.iter().map(|path| path.1).sum();
        paths.into_iter().for_each(|(place, lanes)| self.add(place, lanes, State::Ready));
    }

    /// Runs until the warp must wait or `fuel` is spent. After a fault, `executor` says where.
    #[inline(always)]
    pub fn run(
        &mut self,
        executor: &mut Executor,
        mut monitor: Option<Monitor>,
        fuel: &mut i64,
    ) -> Result<Pause, LaneFault> {
        if self.lowest(|state| state == State::Ready).is_none() {
            self.wake();
        }
        for path in self.paths.iter_mut().filter(|path| path.state == State::Stalled) {
            path.state = State::Ready;
        }
        let mut has_moved = false;
        loop {
            self.complete_collectives(executor, false);
            if let Some(index) = self.lowest(|state| state == State::Ready) {
                if *fuel <= 0 {
                    self.end_slice(executor.poll_digest != 0);
                    return Ok(Pause::OutOfFuel);
                }
                if let Some(monitor) = &mut monitor
                    && monitor.has_entry(self.paths[index].place)
                    && !executor.needs_interpreter()
                {
                    if self.cooldown > 0 {
                        self.cooldown -= 1;
                    } else if let Some(entry) = monitor.enter(&self.paths, &executor.registers) {
                        return Ok(Pause::Compiled(entry));
                    }
                }
                let path = self.paths.remove(index);
                has_moved |= self.run_path(executor, monitor.as_ref(), path, fuel)?;
                if std::mem::take(&mut self.has_yielded) && *fuel > 0 {
                    return Ok(Pause::OutOfFuel);
                }
            } else if let Some(until) = self.paths.iter().filter_map(Path::rests_until).min() {
                return Ok(Pause::Idle { until });
            } else if self.lowest(|state| state == State::Stalled).is_some() {
                return Ok(Pause::Stalled { has_moved });
            } else if !self.complete_collectives(executor, true) {
                return Ok(self.arrival());
            }
        }
    }

    /// Moves every lane past the barrier that it waits at.
    pub fn pass_barrier(&mut self, votes: u32) {
        self.votes = votes;
        while let Some(index) = self.lowest(|state| matches!(state, State::AtBarrier { .. })) {
            if let Path { state: State::AtBarrier { next, .. }, lanes, .. } =
                self.paths.remove(index)
            {
                self.add(next.into(), lanes, State::Ready);
            }
        }
    }

    /// Puts lanes at a place, with any that are there already.
    pub fn add(&mut self, place: Place, lanes: Mask, state: State) {
        if lanes == 0 {
            return;
        }
        let index = self.paths.partition_point(|path| path.place > place);
        let here = self.paths[index..].iter_mut().take_while(|path| path.place == place);
        for path in here {
            let merged = match (path.state, state) {
                (State::Ready | State::Resting { until: 0 }, State::Ready) => State::Ready,
                (State::Stalled, State::Stalled) => State::Stalled,
                (State::Resting { until }, State::Resting { until: other }) => {
                    State::Resting { until: until.max(other) }
                }
                _ => continue,
            };
            (path.lanes, path.state) = (path.lanes | lanes, merged);
            return;
        }
        self.paths.insert(index, Path { place, lanes, state });
    }

    fn lowest(&self, wanted: impl Fn(State) -> bool) -> Option<usize> {
        self.paths.iter().rposition(|path| wanted(path.state))
    }

    fn wake(&mut self) {
        let is_due = |until| until == 0 || until <= nanoseconds();
        while let Some(index) =
            self.paths.iter().position(|path| path.rests_until().is_some_and(is_due))
        {
            let path = self.paths.remove(index);
            self.add(path.place, path.lanes, State::Ready);
        }
    }

    /// Lets other lanes have the next time slice, if those running may be waiting for them.
    pub fn end_slice(&mut self, polled: bool) {
        self.slices = self.slices.wrapping_add(1);
        if self.paths.len() > 1
            && (polled
                || self.last_digest != 0
                || (self.slices >= PATIENCE && self.slices.is_power_of_two()))
            && let Some(running) = self.lowest(|state| state == State::Ready)
        {
            self.paths[running].state = State::Resting { until: 0 };
        }
    }

    /// Moves the lanes that stall at an `mbarrier` on, as if their wait had timed out.
    pub fn time_out(&mut self, program: &Program) {
        let is_due = |path: &mut Path| {
            let op = program.op_at(path.place);
            path.state == State::Stalled
                && matches!(op, Some(Op::Intrinsic { intrinsic: Intrinsic::AwaitPhase { .. }, .. }))
        };
        for Path { place, lanes, .. } in Vec::from_iter(self.paths.extract_if(.., is_due)) {
            self.add(Place { index: place.index + 1, ..place }, lanes, State::Ready);
        }
    }

    /// Runs one path until it splits, waits, or gets to where another should go first. Returns false
    /// if its first op stalled.
    #[inline(always)]
    fn run_path(
        &mut self,
        executor: &mut Executor,
        monitor: Option<&Monitor>,
        path: Path,
        fuel: &mut i64,
    ) -> Result<bool, LaneFault> {
        let program = executor.registers.program;
        let (Path { mut place, lanes, .. }, mut is_first) = (path, true);
        executor.activate(lanes, self.live, self.votes);
        loop {
            let block = &program[place.block];
            *fuel -= (block.instructions.len() - place.index) as i64 + 1;
            let ran = match monitor {
                Some(monitor) => monitor.run_block(executor, place, lanes),
                None => executor.run_block(place, block.instructions.len()),
            };
            match ran {
                Ok(()) => {}
                Err(Interrupt::Fault(fault)) => return Err(fault),
                Err(Interrupt::Collective { kind, named }) => {
                    self.add(executor.place, lanes, State::AtCollective { kind, named });
                    return Ok(true);
                }
                Err(Interrupt::Stall) => {
                    *fuel += (block.instructions.len() - executor.place.index) as i64;
                    self.add(executor.place, lanes, State::Stalled);
                    return Ok(!is_first || executor.place != place);
                }
                Err(Interrupt::Sleep { until }) => {
                    let after = Place { index: executor.place.index + 1, ..place };
                    self.add(after, lanes, State::Resting { until });
                    return Ok(true);
                }
            }
            let Some(next) = self.follow(executor, block.terminator, lanes)? else {
                if let (Some(monitor), Terminator::Branch { .. }) = (monitor, block.terminator) {
                    monitor.profile.note_block(place.block, Seen::DIVERGED);
                }
                return Ok(true);
            };
            let is_back_edge = next <= place.block;
            (place, is_first) = (next.into(), false);
            if is_back_edge && self.is_spinning(executor, program[next].header) {
                self.add(place, lanes, State::Resting { until: 0 });
                return Ok(true);
            }
            if is_back_edge && program[next].header.is_some_and(|header| header.yields) {
                self.has_yielded = true;
                self.add(place, lanes, State::Ready);
                return Ok(true);
            }
            let must_yield = self.paths.last().is_some_and(|other| other.place <= place)
                || monitor.is_some_and(|monitor| monitor.has_entry(place));
            if must_yield || (is_back_edge && *fuel <= 0) {
                self.add(place, lanes, State::Ready);
                return Ok(true);
            }
        }
    }

    /// Runs a terminator. Returns the next block if all the lanes go on to it together.
    #[inline(always)]
    fn follow(
        &mut self,
        executor: &mut Executor,
        terminator: Terminator,
        lanes: Mask,
    ) -> Result<Option<BlockId>, LaneFault> {
        match terminator {
            Terminator::Jump(next) => return Ok(Some(next)),
            Terminator::Branch { condition, then, otherwise } => {
                let taken = executor.registers.predicate(condition) & lanes;
                executor.notify(lanes, |observer, grid, site| {
                    observer.branch(grid, site.warp, site.place.block, lanes, taken)
                });
                if taken == lanes || taken == 0 {
                    return Ok(Some(if taken == 0 { otherwise } else { then }));
                }
                for (next, lanes) in [(then, taken), (otherwise, lanes & !taken)] {
                    match executor.registers.program[next].only_exits() {
                        true => self.exit(executor, lanes),
                        false => self.add(next.into(), lanes, State::Ready),
                    }
                }
            }
            Terminator::Barrier { barrier, next } => {
                let uniform =
                    |operand: Operand| executor.registers.read::<u32>(operand)[first(lanes)];
                let (name, threads) = (uniform(barrier.name), barrier.threads.map(uniform));
                let ayes =
                    barrier.vote.map_or(0, |vote| executor.registers.predicate(vote) & lanes);
                let arrival = Arrival::new(name, threads, ayes.count_ones(), barrier.waits)
                    .ok_or(LaneFault { lane: first(lanes), kind: FaultKind::InvalidBarrier })?;
                executor
                    .notify(lanes, |observer, grid, site| observer.reach_barrier(grid, site, name));
                self.add(executor.place, lanes, State::AtBarrier { arrival, next });
            }
            Terminator::Exit => self.exit(executor, lanes),
            Terminator::Trap(trap) => {
                let kind = match trap {
                    Trap::Explicit => FaultKind::Trap,
                    Trap::InvalidTarget => FaultKind::InvalidTarget,
                };
                return Err(LaneFault { lane: first(lanes), kind });
            }
        }
        Ok(None)
    }

    fn exit(&mut self, executor: &mut Executor, lanes: Mask) {
        self.live &= !lanes;
        executor.notify(lanes, |observer, grid, site| observer.exit(grid, site.warp, lanes));
    }

    /// Whether the last iterations have all polled the same values at the same addresses.
    fn is_spinning(&mut self, executor: &mut Executor, header: Option<Loop>) -> bool {
        if !header.is_some_and(|header| header.polls) {
            return false;
        }
        let digest = std::mem::take(&mut executor.poll_digest);
        if std::mem::replace(&mut self.last_digest, digest) == digest && digest != 0 {
            (self.repeats, self.cooldown) = (self.repeats.saturating_add(1), ITERATIONS_TO_JUDGE);
        } else {
            self.repeats = 0;
        }
        self.repeats >= SPIN_REPEATS
    }

    /// Runs the collectives whose lanes have all come, though perhaps by different paths. With
    /// `is_last_resort`, runs the lowest with whoever is there, as a GPU would in practice.
    #[inline(always)]
    fn complete_collectives(&mut self, executor: &mut Executor, is_last_resort: bool) -> bool {
        let mut completed = false;
        while let Some(group) = self.complete_group(is_last_resort && !completed) {
            self.run_collective(executor, group);
            completed = true;
        }
        completed
    }

    /// The lanes of the paths that can run a collective together.
    fn complete_group(&self, is_last_resort: bool) -> Option<Mask> {
        self.paths.iter().rev().find_map(|path| {
            let State::AtCollective { kind, named } = path.state else { return None };
            let partners = self.paths.iter().filter(|other| match other.state {
                State::AtCollective { kind: theirs, named: others } => {
                    theirs == kind && (others == named || (is_last_resort && others & named != 0))
                }
                _ => false,
            });
            let present = partners.fold(0, |lanes, other| lanes | other.lanes);
            (is_last_resort || named & self.live & !present == 0).then_some(present)
        })
    }

    fn run_collective(&mut self, executor: &mut Executor, present: Mask) {
        let program = executor.registers.program;
        let op_at = |place: Place| &program[place.block].instructions[place.index].op;
        let group: Vec<Path> =
            self.paths.extract_if(.., |path| path.lanes & present != 0).collect();
        let mut values = [0; WARP_SIZE];
        for path in &group {
            let Op::Collective { value, .. } = *op_at(path.place) else { continue };
            let own = executor.registers.read_raw(value);
            members(path.lanes).for_each(|lane| values[lane] = own[lane]);
        }
        for Path { place, lanes, .. } in group {
            executor.activate(lanes, self.live, self.votes);
            executor.place = place;
            executor.collective(op_at(place), &values, present);
            self.add(Place { index: place.index + 1, ..place }, lanes, State::Ready);
        }
    }

    /// What the warp waits for, when all its paths are at barriers.
    fn arrival(&self) -> Pause {
        let mut arrivals = self.paths.iter().filter_map(|path| match path.state {
            State::AtBarrier { arrival, .. } => Some(arrival),
            _ => None,
        });
        let Some(first) = arrivals.next() else { return Pause::Finished };
        let join = |all: Arrival, next: Arrival| {
            let (votes, waits) = (all.votes + next.votes, all.waits || next.waits);
            (all.name == next.name).then_some(Arrival { votes, waits, ..all })
        };
        arrivals.try_fold(first, join).map_or(Pause::Split, Pause::Arrived)
    }
}
