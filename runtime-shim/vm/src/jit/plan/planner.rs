//! Finds a kernel's block versions, by following the edges that the interpreter has seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use cleave_ptx::ir::Intrinsic::{AwaitCluster, AwaitPhase};
use cleave_ptx::ir::{
    Barrier, BlockId, Op, Operand, Operator, Place, Program, Terminator, WARP_SIZE,
};

use super::ops::{self, Context, OpPlanner};
use super::{
    Assumptions, Event, Exit, Flow, KnownRegisters, Lanes, Layout, MAX_VERSIONS, MOST_WAITING,
    Part, Plan, Reason, Setting, Shape, Test, Version, VersionId,
};
use crate::interest::Interest;
use crate::jit::profile::{Profile, Seen};
use crate::jit::regions::Regions;
use crate::jit::switches::{Switch, Switches};

/// An op that has to change the processor's mode costs about as much as flushing this many by hand.
const FLUSHES_FOR_A_SWITCH: usize = 12;

struct Planner<'a> {
    program: &'a Program,
    regions: &'a Regions,
    profile: &'a Profile,
    interest: Interest,
    /// Only the registers that addresses are computed from are worth a version of their own.
    feeds_address: Vec<bool>,
    /// The blocks that end in a barrier.
    barriers: BTreeSet<BlockId>,
    /// Those that follow one, a wait, or a block of another region.
    resumed: BTreeSet<BlockId>,
    versions: BTreeMap<VersionId, Version>,
    /// The versions that lead to each version; `None` is the kernel's start.
    sources: HashMap<VersionId, BTreeSet<Option<VersionId>>>,
    /// The versions whose assumptions have changed, lowest block first, so that loops settle early.
    stale: BTreeSet<VersionId>,
    current: Option<VersionId>,
    /// The versions that `current` has been found to lead to in this visit.
    reached: Vec<VersionId>,
}

impl Plan {
    pub fn new(
        program: &Program,
        regions: &Regions,
        (layout, interest, switches): (Layout, Interest, Switches),
        known: Arc<KnownRegisters>,
        profile: &Profile,
    ) -> Self {
        let flushes = switches.has(Switch::Flushing) && gains_by_flushing(program, profile);
        let setting = Setting { layout, switches, flushes };
        let (barriers, resumed, versions, sources, stale, current, reached) = Default::default();
        let feeds_address = address_sources(program);
        let mut planner = Planner {
            program,
            regions,
            profile,
            interest,
            feeds_address,
            barriers,
            resumed,
            versions,
            sources,
            stale,
            current,
            reached,
        };
        planner.find_boundaries();
        let full = layout.threads().is_multiple_of(WARP_SIZE as u32);
        let start =
            planner.arrive(&Assumptions { full, ..Assumptions::default() }, BlockId(0), true);
        let (context, mut deaths) =
            (Context::new(program, profile, &known, setting, interest), HashMap::new());
        while let Some(id) = planner.stale.pop_first() {
            let block = id.block();
            let deaths = deaths.entry(block).or_insert_with(|| ops::deaths(program, block));
            let assumptions = planner.versions[&id].assumptions.clone();
            let (ops, assumptions) = OpPlanner::new(&context, assumptions).plan(block, deaths);
            (planner.current, planner.reached) = (Some(id), Vec::new());
            let flow = planner.terminator(assumptions, block);
            planner
                .versions
                .entry(id)
                .and_modify(|version| (version.ops, version.flow) = (ops, flow));
        }
        Self { setting, parts: into_parts(regions, start, planner.versions), known }
    }
}

fn gains_by_flushing(program: &Program, profile: &Profile) -> bool {
    let is_seen = |&id: &BlockId| profile.block(id) != Seen::NOTHING;
    let seen = || {
        BlockId::all(program.blocks.len()).filter(is_seen).flat_map(|id| &program[id].instructions)
    };
    let flushing =
        seen().filter(|it| matches!(it.op, Op::Compute { operator: Operator::Flushing(_), .. }));
    flushing.count() > FLUSHES_FOR_A_SWITCH * seen().filter(|it| it.needs_subnormals()).count()
}

impl Planner<'_> {
    fn find_boundaries(&mut self) {
        for (id, block) in (0..).map(BlockId).zip(&self.program.blocks) {
            let is_barrier = matches!(block.terminator, Terminator::Barrier { .. });
            self.barriers.extend(is_barrier.then_some(id));
            let may_stall = block.instructions.iter().any(|it| {
                matches!(
                    it.op,
                    Op::Intrinsic { intrinsic: AwaitPhase { stalls: true } | AwaitCluster, .. }
                )
            });
            let is_resumed = |&next: &BlockId| {
                is_barrier || may_stall || self.regions.of(next) != self.regions.of(id)
            };
            self.resumed.extend(block.terminator.successors().filter(is_resumed));
        }
    }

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
                let after = self.version_for(&assumptions, next).expect("no lanes wait");
                let flow = match barrier {
                    Barrier {
                        name: Operand::ZERO, threads: None, vote: None, waits: true, ..
                    } if !self.interest.synchronisation => Flow::Barrier(after),
                    _ => Flow::Arrive(block, barrier, after),
                };
                if is_alone { flow } else { test(Test::Alone, flow, Flow::Leave(exit)) }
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
        let yields = (self.program[block].header).is_some_and(|header| {
            header.yields && self.current.is_some_and(|from| from.block() == header.latch)
        });
        let reason = match self.profile.block(block).has(Seen::entered(assumptions.full)) {
            true => match self.version_for(assumptions, block) {
                Some(version) if yields => return Flow::Yield(version),
                Some(version) => return Flow::Goto(version),
                None => Reason::Divergence,
            },
            false => Reason::Stub,
        };
        let assumptions = assumptions.entering(self.program, block);
        Flow::Leave(Exit { reason, place: block.into(), assumptions })
    }

    /// `None` if lanes could then be waiting at too many blocks.
    fn version_for(&mut self, assumptions: &Assumptions, block: BlockId) -> Option<VersionId> {
        let (mut assumptions, header) =
            (assumptions.entering(self.program, block), self.program[block].header);
        // What a loop's barrier would store on every iteration is better stored once, before it.
        let loops_over_barrier =
            header.is_some_and(|header| self.barriers.range(block..header.latch).next().is_some());
        let crosses = self
            .current
            .is_some_and(|from| self.regions.of(from.block()) != self.regions.of(block));
        if loops_over_barrier || crosses || assumptions.overflows_machine(self.program) {
            assumptions.store_all();
        }
        let first = block.0 * MAX_VERSIONS as u32 + if assumptions.full { 0 } else { 2 };
        let mut candidates = vec![VersionId(first), VersionId(first + 1)];
        candidates.retain(|id| self.versions.contains_key(id));
        let existing = self.existing_version(&assumptions, &candidates);
        let there = existing.map_or(&assumptions, |id| &self.versions[&id].assumptions);
        if there.waiting.union(&assumptions.waiting).count() > MOST_WAITING {
            return None;
        }
        let id = existing.unwrap_or(VersionId(first + candidates.len() as u32));
        let is_entry = header.is_some() || crosses || self.resumed.contains(&block);
        let version = self.versions.entry(id).or_insert_with(|| {
            let assumptions = assumptions.clone();
            Version { block, assumptions, is_entry, ops: Vec::new(), flow: Flow::Finish }
        });
        version.is_entry |= is_entry;
        if existing.is_none() || version.assumptions.widen(&assumptions, self.program) {
            self.stale.insert(id);
        }
        self.sources.entry(id).or_default().insert(self.current);
        self.reached.push(id);
        Some(id)
    }

    fn existing_version(
        &self,
        assumptions: &Assumptions,
        candidates: &[VersionId],
    ) -> Option<VersionId> {
        let block = candidates.first()?.block();
        let has_same_key = |index: &VersionId| {
            self.versions[index].assumptions.registers.iter().all(|(reg, form)| {
                let theirs = assumptions.registers.get(reg).filter(|_| self.feeds_address[*reg]);
                theirs.is_none_or(|theirs| theirs.shape.pattern() == form.shape.pattern())
            })
        };
        // One that only an earlier visit of the current version led to is of no use to others.
        let is_left_over = |index: &VersionId| {
            self.sources[index].iter().eq([&self.current]) && !self.reached.contains(index)
        };
        // Peeling a loop's first iteration would double its code for little gain.
        let is_back_edge = self.current.is_some_and(|current| block <= current.block());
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

/// Widening can leave versions that nothing leads to any more, and those are dropped.
fn into_parts(
    regions: &Regions,
    start: Flow,
    mut versions: BTreeMap<VersionId, Version>,
) -> Vec<Part> {
    let mut parts: Vec<Part> = regions.all().map(|_| Part::default()).collect();
    let mut pending = start.targets();
    parts[0].start = Some(start);
    while let Some(id) = pending.pop() {
        if let Some(version) = versions.remove(&id) {
            pending.extend(version.flow.targets());
            parts[regions.of(id.block())].versions.insert(id, version);
        }
    }
    for region in regions.all() {
        let targets = parts[region].flows().flat_map(Flow::targets);
        let neighbours = targets.filter(|id| regions.of(id.block()) != region);
        let assumed = |id: VersionId| (id, parts[regions.of(id.block())].assumptions(id).clone());
        parts[region].neighbours = neighbours.map(assumed).collect();
    }
    parts
}
