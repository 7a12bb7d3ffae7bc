//! Finds a kernel's block versions, by following the edges that the interpreter has seen.

use std::collections::{BTreeSet, HashMap};

use cleave_ptx::ir::{Barrier, BlockId, Op, Operand, Place, Program, Terminator, WARP_SIZE};

use super::ops::{self, OpPlanner};
use super::{
    Assumptions, Event, Exit, Flow, Lanes, Layout, Plan, Reason, Shape, Test, Version, VersionId,
};
use crate::interest::Interest;
use crate::jit::profile::{Profile, Seen};

/// For each block: two with a full mask and two without. The second of each pair is generic, in
/// that it widens to admit whatever the first does not.
pub const MAX_VERSIONS: usize = 4;
/// Edges grow with the square of the blocks at which lanes may wait. A plan that takes more than
/// this is far beyond what the JIT compiles, and could take minutes to finish.
const MOST_EDGES: usize = 100_000;

#[derive(Debug, thiserror::Error)]
#[error("the kernel has too many divergent paths to compile")]
pub struct TooManyPaths;

struct Planner<'a> {
    program: &'a Program,
    profile: &'a Profile,
    interest: Interest,
    /// Only the registers that addresses are computed from are worth a version of their own.
    feeds_address: Vec<bool>,
    /// The blocks that end in a barrier, and those that follow one.
    barriers: BTreeSet<BlockId>,
    after_barriers: BTreeSet<BlockId>,
    versions: Vec<Version>,
    by_block: HashMap<(BlockId, bool), Vec<VersionId>>,
    /// The versions that lead to each version; `None` is the kernel's start.
    sources: Vec<BTreeSet<Option<VersionId>>>,
    /// The versions whose assumptions have changed, lowest block first, so that loops settle early.
    stale: BTreeSet<(BlockId, VersionId)>,
    current: Option<VersionId>,
    /// The versions that `current` has been found to lead to in this visit.
    reached: Vec<VersionId>,
    /// Over all visits.
    edges: usize,
}

impl Plan {
    pub fn new(
        program: &Program,
        block: [u32; 3],
        interest: Interest,
        profile: &Profile,
    ) -> Result<Self, TooManyPaths> {
        let layout = Layout::new(block);
        let barriers =
            (0..).map(BlockId).zip(&program.blocks).filter_map(|(id, block)| {
                match block.terminator {
                    Terminator::Barrier { next, .. } => Some((id, next)),
                    _ => None,
                }
            });
        let (barriers, after_barriers) = barriers.unzip();
        let mut planner = Planner {
            program,
            profile,
            interest,
            feeds_address: address_sources(program),
            barriers,
            after_barriers,
            versions: Vec::new(),
            by_block: HashMap::new(),
            sources: Vec::new(),
            stale: BTreeSet::new(),
            current: None,
            reached: Vec::new(),
            edges: 0,
        };
        let full = layout.threads().is_multiple_of(WARP_SIZE as u32);
        let mut start =
            planner.arrive(&Assumptions { full, ..Assumptions::default() }, BlockId(0), true);
        let mut deaths = HashMap::new();
        while let Some((block, index)) = planner.stale.pop_first() {
            if planner.edges > MOST_EDGES {
                return Err(TooManyPaths);
            }
            let deaths = deaths.entry(block).or_insert_with(|| ops::deaths(program, block));
            let assumptions = planner.versions[index].assumptions.clone();
            let (steps, assumptions) =
                OpPlanner::new(program, &layout, profile, interest, assumptions)
                    .plan(block, deaths);
            (planner.current, planner.reached) = (Some(index), Vec::new());
            let flow = planner.terminator(assumptions, block);
            (planner.versions[index].ops, planner.versions[index].flow) = (steps, flow);
        }
        let versions = drop_unreachable(&mut start, planner.versions);
        let mut plan = Self { layout, start, versions, most_waiting: 0 };
        let assumed = plan.versions.iter().map(|version| &version.assumptions);
        let assumed = assumed.chain(plan.exits().into_iter().map(|exit| &exit.assumptions));
        plan.most_waiting = assumed.map(|assumptions| assumptions.waiting.len()).max().unwrap_or(0);
        Ok(plan)
    }
}

impl Planner<'_> {
    fn terminator(&mut self, mut assumptions: Assumptions, block: BlockId) -> Flow {
        let place = Place { block, index: self.program[block].instructions.len() };
        let leave = |reason, assumptions: &Assumptions| {
            Flow::Leave(Exit { reason, place, assumptions: assumptions.clone() })
        };
        match self.program[block].terminator {
            Terminator::Exit => self.exit(assumptions),
            Terminator::Jump(header) if header <= block => {
                let mut flow = self.go(assumptions.clone(), header);
                if self.program[header].header.is_some_and(|header| header.polls) {
                    flow = test(Test::MayPoll, flow, leave(Reason::Polling, &assumptions));
                }
                test(Test::HasFuel, flow, leave(Reason::OutOfFuel, &assumptions))
            }
            Terminator::Jump(next) => self.go(assumptions, next),
            Terminator::Branch { condition, then, otherwise } => {
                let (shape, ways) = (
                    assumptions.shape_of(condition),
                    [(then, Lanes::Active), (otherwise, Lanes::None)],
                );
                if let Shape::Const(holds) = shape {
                    let (next, taken) = ways[usize::from(holds != 1)];
                    let flow = self.go(assumptions, next);
                    return self.report(Event::Branch(block, taken), flow);
                }
                let diverges = !shape.is_uniform() && self.profile.block(block).has(Seen::DIVERGED);
                let all_or_none = (assumptions.full || !diverges).then(|| {
                    Box::new(ways.map(|(next, taken)| {
                        let flow = self.go(assumptions.clone(), next);
                        self.report(Event::Branch(block, taken), flow)
                    }))
                });
                let some = (!shape.is_uniform()).then(|| match diverges {
                    true => {
                        let flow = self.split(assumptions, then, otherwise);
                        Box::new(self.report(Event::Branch(block, Lanes::Taken), flow))
                    }
                    false => Box::new(leave(Reason::Stub, &assumptions)),
                });
                Flow::Branch { condition, all_or_none, some }
            }
            Terminator::Barrier { barrier, next } => {
                let exit =
                    Exit { reason: Reason::Terminator, place, assumptions: assumptions.clone() };
                let is_alone = std::mem::take(&mut assumptions.waiting).is_empty();
                if !self.profile.block(next).has(Seen::entered(assumptions.full)) {
                    return Flow::Leave(exit);
                }
                assumptions.store_all();
                let after = self.version_for(&assumptions, next);
                let is_plain = !self.interest.synchronisation
                    && matches!(
                        barrier,
                        Barrier { name: Operand::ZERO, threads: None, vote: None, waits: true, .. }
                    );
                match (is_plain, is_alone) {
                    (true, true) => Flow::Barrier(after),
                    (true, false) => test(Test::Alone, Flow::Barrier(after), Flow::Leave(exit)),
                    (false, _) => Flow::Detour(exit, after),
                }
            }
            Terminator::Trap(_) => leave(Reason::Terminator, &assumptions),
        }
    }

    /// Sends all the active lanes to `next`.
    fn go(&mut self, mut assumptions: Assumptions, next: BlockId) -> Flow {
        if self.program[next].only_exits() {
            return self.exit(assumptions);
        }
        if assumptions.waiting.first().is_none_or(|&lowest| lowest > next) {
            return self.arrive(&assumptions, next, false);
        }
        assumptions.waiting.insert(next);
        Flow::Park {
            block: next,
            lanes: Lanes::Active,
            then: Box::new(self.resume(assumptions, &[next])),
        }
    }

    /// Sends some lanes each way. Under a partial mask either way may in fact get none.
    fn split(&mut self, mut assumptions: Assumptions, then: BlockId, otherwise: BlockId) -> Flow {
        let (exits, ways): (Vec<_>, Vec<_>) = [(then, Lanes::Taken), (otherwise, Lanes::NotTaken)]
            .into_iter()
            .partition(|&(next, _)| self.program[next].only_exits());
        assumptions.waiting.extend(ways.iter().map(|way| way.0));
        let occupied = if assumptions.full { vec![then, otherwise] } else { Vec::new() };
        let resume = self.resume(assumptions, &occupied);
        let parked = ways.into_iter().fold(resume, |then, (block, lanes)| Flow::Park {
            block,
            lanes,
            then: Box::new(then),
        });
        exits.into_iter().fold(parked, |then, (_, lanes)| self.report(Event::Exit(lanes), then))
    }

    /// The active lanes have nothing left to do.
    fn exit(&mut self, assumptions: Assumptions) -> Flow {
        let flow = self.resume(assumptions, &[]);
        self.report(Event::Exit(Lanes::Active), flow)
    }

    fn report(&self, event: Event, then: Flow) -> Flow {
        let is_wanted = match event {
            Event::Branch(..) => self.interest.branches,
            Event::Exit(_) => self.interest.synchronisation,
        };
        if is_wanted { Flow::Report(event, Box::new(then)) } else { then }
    }

    /// Goes on with the lanes at the lowest block. The `occupied` blocks surely have some.
    fn resume(&mut self, mut assumptions: Assumptions, occupied: &[BlockId]) -> Flow {
        assumptions.full = false;
        let Some(block) = assumptions.waiting.pop_first() else { return Flow::Finish };
        let may_be_full = occupied.iter().all(|&other| other == block);
        let then = Box::new(self.arrive(&assumptions, block, may_be_full));
        let otherwise =
            (!occupied.contains(&block)).then(|| Box::new(self.resume(assumptions, occupied)));
        Flow::Resume { block, then, otherwise }
    }

    fn arrive(&mut self, assumptions: &Assumptions, block: BlockId, may_be_full: bool) -> Flow {
        if may_be_full && !assumptions.full {
            let whole = Assumptions { full: true, waiting: BTreeSet::new(), ..assumptions.clone() };
            let then = self.arrive(&whole, block, false);
            return test(Test::Full, then, self.arrive(assumptions, block, false));
        }
        self.edges += 1;
        if self.profile.block(block).has(Seen::entered(assumptions.full)) {
            return Flow::Goto(self.version_for(assumptions, block));
        }
        let assumptions = assumptions.entering(self.program, block);
        Flow::Leave(Exit { reason: Reason::Stub, place: block.into(), assumptions })
    }

    fn version_for(&mut self, assumptions: &Assumptions, block: BlockId) -> VersionId {
        let (mut assumptions, header) =
            (assumptions.entering(self.program, block), self.program[block].header);
        // What a loop's barrier would store on every iteration is better stored once, before it.
        let loops_over_barrier =
            header.is_some_and(|header| self.barriers.range(block..header.latch).next().is_some());
        if loops_over_barrier || assumptions.overflows_machine(self.program) {
            assumptions.store_all();
        }
        let index = match self.existing_version(&assumptions, block) {
            Some(index) => {
                if self.versions[index].assumptions.widen(&assumptions, self.program) {
                    self.stale.insert((block, index));
                }
                index
            }
            None => {
                let index = VersionId::after(&self.versions);
                self.by_block.entry((block, assumptions.full)).or_default().push(index);
                let is_entry = header.is_some() || self.after_barriers.contains(&block);
                self.versions.push(Version {
                    block,
                    assumptions,
                    is_entry,
                    ops: Vec::new(),
                    flow: Flow::Finish,
                });
                self.sources.push(BTreeSet::new());
                self.stale.insert((block, index));
                index
            }
        };
        self.sources[index].insert(self.current);
        self.reached.push(index);
        index
    }

    fn existing_version(&self, assumptions: &Assumptions, block: BlockId) -> Option<VersionId> {
        let candidates = self.by_block.get(&(block, assumptions.full))?;
        let has_same_key = |&index: &VersionId| {
            self.versions[index].assumptions.registers.iter().all(|(reg, form)| {
                let theirs = assumptions.registers.get(reg).filter(|_| self.feeds_address[*reg]);
                theirs.is_none_or(|theirs| theirs.shape.strides() == form.shape.strides())
            })
        };
        // One that only an earlier visit of the current version led to is of no use to others.
        let is_left_over = |index: &VersionId| {
            self.sources[*index].iter().eq([&self.current]) && !self.reached.contains(index)
        };
        // Peeling a loop's first iteration would double its code for little gain.
        let is_back_edge =
            self.current.is_some_and(|current| block <= self.versions[current].block);
        let is_capped = is_back_edge || candidates.len() == MAX_VERSIONS / 2;
        let generic = candidates.last().copied().filter(|_| is_capped);
        let candidates = || candidates.iter().copied();
        candidates().find(has_same_key).or_else(|| candidates().find(is_left_over)).or(generic)
    }
}

fn test(test: Test, then: Flow, otherwise: Flow) -> Flow {
    Flow::If { test, then: Box::new(then), otherwise: Box::new(otherwise) }
}

/// For each register, whether some address is computed from it.
fn address_sources(program: &Program) -> Vec<bool> {
    let mut inputs = vec![Vec::new(); program.registers.len()];
    let mut pending = Vec::new();
    for instruction in program.blocks.iter().flat_map(|block| &block.instructions) {
        match &instruction.op {
            op @ Op::Compute { dst, ty, .. } if !ty.is_float() => inputs[*dst].extend(op.uses()),
            op => pending.extend(op.access().and_then(|access| access.base.reg())),
        }
    }
    let mut feeds = vec![false; inputs.len()];
    while let Some(reg) = pending.pop() {
        feeds[reg] = true;
        pending.append(&mut inputs[reg]);
    }
    feeds
}

/// Widening can leave versions that nothing leads to any more.
fn drop_unreachable(start: &mut Flow, versions: Vec<Version>) -> Vec<Version> {
    let (mut reachable, mut pending) = (BTreeSet::new(), start.targets());
    while let Some(index) = pending.pop() {
        if reachable.insert(index) {
            pending.extend(versions[index].flow.targets());
        }
    }
    let new_index: HashMap<_, _> = reachable.into_iter().zip((0..).map(VersionId)).collect();
    let kept =
        (0..).map(VersionId).zip(versions).filter(|(index, _)| new_index.contains_key(index));
    let mut kept: Vec<Version> = kept.map(|(_, version)| version).collect();
    let mut flows: Vec<&mut Flow> = kept.iter_mut().map(|version| &mut version.flow).collect();
    flows.push(start);
    while let Some(flow) = flows.pop() {
        match flow {
            Flow::Goto(index) | Flow::Barrier(index) | Flow::Detour(_, index) => {
                *index = new_index[index]
            }
            Flow::Branch { all_or_none, some, .. } => {
                flows.extend(
                    all_or_none.as_deref_mut().into_iter().flatten().chain(some.as_deref_mut()),
                );
            }
            Flow::Park { then, .. } | Flow::Report(_, then) => flows.push(then),
            Flow::Resume { then, otherwise, .. } => {
                flows.extend(otherwise.as_deref_mut().into_iter().chain([&mut **then]));
            }
            Flow::If { then, otherwise, .. } => flows.extend([&mut **then, &mut **otherwise]),
            Flow::Leave(_) | Flow::Finish => {}
        }
    }
    kept
}
