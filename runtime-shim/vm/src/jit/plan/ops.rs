//! Decides how each op of a block version is done, and tracks the assumptions through it.

use std::collections::{HashMap, HashSet};

use cleave_ptx::ir::{
    Access, Arithmetic, AtomicOp, BlockId, Collective, Instruction, Intrinsic, Op, Operand,
    Operator, Order, Place, Program, Queue, Reg, Rounding, Shuffle, Space, Special, Term, Type,
};

use super::assumptions::MOST_VECTORS;
use super::quiet::quiet_blocks;
use super::reuse::Reuse;
use super::{
    Addressing, Assumptions, Exit, KnownRegisters, MOST_BASES, Method, OpPlan, Reason,
    Representation, Setting, Shape, Written, assured_size, infer,
};
use crate::interest::{Grants, Interest};
use crate::jit::pattern::{Pattern, bits_where};
use crate::jit::profile::{Profile, Seen};
use crate::jit::switches::Switch;

/// A checkpoint keeps its values alive, so a long block takes a new one now and then.
const CHECKPOINT_REACH: usize = 96;
/// Loaded values stay scalars only where whole rows of a block share them.
const ROW_BITS: u8 = 0b11000;

/// What is the same for all blocks.
pub struct Context<'a> {
    program: &'a Program,
    profile: &'a Profile,
    known: &'a KnownRegisters,
    setting: Setting,
    interest: Interest,
    thread_index: [Shape; 3],
    reuse: Reuse,
    /// Where the observer grants, a number for each access.
    grants: HashMap<Place, u32>,
}

impl<'a> Context<'a> {
    pub fn new(
        program: &'a Program,
        profile: &'a Profile,
        known: &'a KnownRegisters,
        setting: Setting,
        interest: Interest,
    ) -> Self {
        let thread_index = [0, 1, 2].map(|axis| setting.layout.thread_index(axis));
        Self {
            grants: number_grants(program, profile, interest.grants),
            program,
            profile,
            known,
            setting,
            interest,
            thread_index,
            reuse: Reuse::new(program),
        }
    }
}

fn number_grants(program: &Program, profile: &Profile, grants: Grants) -> HashMap<Place, u32> {
    let accesses = BlockId::all(if grants == Grants::None { 0 } else { program.blocks.len() })
        .flat_map(|block| {
            let ops = program[block].instructions.iter().enumerate();
            ops.filter_map(move |(index, it)| it.op.access().map(|_| Place { block, index }))
        });
    let mut numbers: HashMap<Place, u32> = accesses.zip(0..).collect();
    if grants == Grants::QuietLoads {
        let mut is_quiet = quiet_blocks(program);
        let is_shared = |place| {
            program.op_at(place).and_then(Op::access).is_some_and(|it| it.space == Space::Shared)
        };
        numbers.retain(|&place, _| is_shared(place));
        // Where one was refused, so would its neighbours be.
        numbers
            .keys()
            .for_each(|&place| is_quiet[place.block] &= !profile.op(place).has(Seen::FAILED));
        numbers.retain(|place, _| is_quiet[place.block]);
    }
    numbers
}

pub struct OpPlanner<'a> {
    context: &'a Context<'a>,
    program: &'a Program,
    assumptions: Assumptions,
    /// The op that has the checkpoint in force, if the ops since can be repeated.
    checkpoint: Option<usize>,
    has_loaded: bool,
}

/// For each op of the block, the registers that it uses or writes for the last time.
pub fn deaths(program: &Program, block: BlockId) -> Vec<Vec<Reg>> {
    let instructions = &program[block].instructions;
    let mut live: HashSet<Reg> =
        program.live_before(block, instructions.len()).into_iter().collect();
    let mut deaths = vec![Vec::new(); instructions.len()];
    for (instruction, dying) in instructions.iter().zip(&mut deaths).rev() {
        let op = &instruction.op;
        dying.extend(op.defs().chain(op.uses()).filter(|reg| !live.contains(reg)));
        op.defs().for_each(|reg| _ = live.remove(&reg));
        live.extend(op.uses());
    }
    deaths
}

impl Assumptions {
    pub fn form(&self, operand: Operand) -> Representation {
        match operand {
            Operand::Reg(reg) => self.registers[&reg],
            Operand::Imm(bits) => Representation::exact(Shape::Const(bits)),
        }
    }

    pub fn shape_of(&self, operand: Operand) -> Shape {
        self.form(operand).shape
    }
}

impl<'a> OpPlanner<'a> {
    pub fn new(context: &'a Context<'a>, assumptions: Assumptions) -> Self {
        Self { context, program: context.program, assumptions, checkpoint: None, has_loaded: false }
    }

    /// Returns the plan of each op, and the assumptions at the terminator.
    pub fn plan(mut self, block: BlockId, deaths: &[Vec<Reg>]) -> (Vec<OpPlan>, Assumptions) {
        let (mut steps, finished) = (Vec::new(), self.finished_values(block, deaths));
        for (index, instruction) in self.program[block].instructions.iter().enumerate() {
            let mut step = self.step(instruction, Place { block, index });
            for (reg, written) in instruction.op.defs().zip(&mut step.results) {
                written.goes_home = finished.get(&reg) == Some(&index) && self.send_home(reg);
            }
            steps.push(step);
            for &reg in &deaths[index] {
                if !self.assumptions.is_awaited(self.program, reg) {
                    self.assumptions.registers.remove(&reg);
                }
            }
        }
        (steps, self.assumptions)
    }

    /// Where a block makes more vectors for later ones than can be carried there, the op after which
    /// it leaves each alone. LLVM would spill such a value, and then copy it to its home.
    fn finished_values(&self, block: BlockId, deaths: &[Vec<Reg>]) -> HashMap<Reg, usize> {
        let mut finished = HashMap::new();
        for (index, instruction) in self.program[block].instructions.iter().enumerate() {
            instruction.op.uses().for_each(|reg| _ = finished.remove(&reg));
            finished.extend(instruction.op.defs().map(|reg| (reg, index)));
            deaths[index].iter().for_each(|reg| _ = finished.remove(reg));
        }
        let is_float = |index: usize| matches!(self.program[block].instructions[index].op, Op::Compute { ty, .. } if ty.is_float());
        if finished.values().filter(|&&index| is_float(index)).count() <= MOST_VECTORS as usize {
            finished.clear();
        }
        finished
    }

    fn send_home(&mut self, reg: Reg) -> bool {
        let form = self.assumptions.registers.get_mut(&reg).expect("it was just written");
        let goes = form.shape == Shape::Varying && !form.stored;
        if goes {
            // The checkpoint counts on what the home held.
            (form.stored, self.checkpoint) = (true, None);
        }
        goes
    }

    fn step(&mut self, instruction: &Instruction, place: Place) -> OpPlan {
        let op = &instruction.op;
        if let Some((reg, known)) =
            op.defs().next().and_then(|reg| self.context.known.get_key_value(&reg))
        {
            let computed = Representation { stored: true, ..Representation::exact(known.shape) };
            self.assumptions.registers.insert(*reg, computed);
            let results = vec![Written { computed, blended: None, goes_home: false }];
            return OpPlan { method: Method::Known, checkpoint: None, results };
        }
        let Some((method, computed)) = self.choose(instruction, place) else {
            return self.interpreted(op, place);
        };
        let can_fail = match method {
            Method::OnBases(guard) => guard.is_some(),
            Method::OnLanes => {
                matches!(op, Op::Collective { .. }) && !self.assumptions.waiting.is_empty()
            }
            Method::Memory(addressing) => addressing
                .extent
                .is_none_or(|extent| extent > assured_size(self.program, addressing.space)),
            Method::InOwnMode | Method::Product => false,
            _ => true,
        };
        let mut checkpoint = None;
        if can_fail && self.checkpoint.is_none_or(|at| place.index - at > CHECKPOINT_REACH) {
            (self.checkpoint, self.has_loaded) = (Some(place.index), false);
            checkpoint =
                Some(Exit { reason: Reason::Guard, place, assumptions: self.assumptions.clone() });
        }
        match op {
            Op::Load { access, .. } | Op::LoadTiles { access, .. } => {
                self.has_loaded |= access.space != Space::Param
            }
            // A plain store can be repeated, unless it may have changed what a load would give.
            Op::Store { access, .. } if access.order == Order::Weak && !self.has_loaded => {}
            Op::Store { .. } | Op::StoreTiles { .. } | Op::Atomic { .. } | Op::Fence(_) => {
                self.checkpoint = None
            }
            _ if method == Method::Product => {
                // The homes that it writes may be those of other registers at the checkpoint.
                self.checkpoint = None;
                for reg in op.uses() {
                    let form = self.assumptions.registers.get_mut(&reg).expect("it is live");
                    form.stored |= form.shape == Shape::Varying;
                }
            }
            _ => {}
        }
        let results = op.defs().map(|reg| self.write(reg, computed)).collect();
        OpPlan { method, checkpoint, results }
    }

    fn write(&mut self, reg: Reg, computed: Representation) -> Written {
        let class = self.program[reg].class;
        let blended = self.assumptions.is_awaited(self.program, reg).then(|| {
            let either = self.assumptions.registers[&reg].join(computed, class);
            let is_same = matches!(either.shape, Shape::Const(_));
            Representation {
                shape: if is_same { either.shape } else { Shape::Varying },
                stored: false,
                ..either
            }
        });
        self.assumptions.registers.insert(reg, blended.unwrap_or(computed));
        Written { computed, blended, goes_home: false }
    }

    /// The interpreter reads and writes whole registers, in their slots.
    fn interpreted(&mut self, op: &Op, place: Place) -> OpPlan {
        self.assumptions.store_all();
        self.checkpoint = None;
        let checkpoint =
            Some(Exit { reason: Reason::Interrupt, place, assumptions: self.assumptions.clone() });
        let computed = Representation { stored: true, ..Representation::exact(Shape::Varying) };
        let results = op.defs().map(|reg| {
            self.assumptions.registers.insert(reg, computed);
            Written { computed, blended: None, goes_home: false }
        });
        OpPlan { method: Method::Interpreter, checkpoint, results: results.collect() }
    }

    /// How to compile the op and what that gives, or `None` to leave it to the interpreter.
    fn choose(&self, instruction: &Instruction, place: Place) -> Option<(Method, Representation)> {
        let (op, Context { interest, setting, .. }) = (&instruction.op, self.context);
        let plain = |shape| Some((Method::OnLanes, Representation::exact(shape)));
        let needs_own_mode = setting.flushes && instruction.needs_subnormals();
        match *op {
            _ if interest.accesses
                && op.access().is_some()
                && !self.context.grants.contains_key(&place) =>
            {
                None
            }
            Op::CopyGroup(group) if group.queue() == Queue::BulkCopies => None,
            Op::Fence(_)
            | Op::CopyGroup(_)
            | Op::Collective { .. }
            | Op::Intrinsic { intrinsic: Intrinsic::FenceProxy | Intrinsic::AwaitGrid, .. }
                if interest.synchronisation =>
            {
                None
            }
            Op::Compute { .. } if needs_own_mode => {
                Some((Method::InOwnMode, Representation::exact(Shape::Varying)))
            }
            _ if needs_own_mode => None,
            Op::Compute { operator, ty, args, .. } => Some(self.compute(operator, ty, args, place)),
            Op::Special { special, .. } => plain(self.special(special)?),
            Op::LoadTiles { ref access, .. } | Op::StoreTiles { ref access, .. } => {
                // Each row is moved on its own, however they lie.
                let addressing =
                    self.addressing(op, access, place).filter(|_| self.assumptions.full)?;
                let method =
                    Method::Memory(Addressing { pattern: None, is_irregular: true, ..addressing });
                Some((method, Representation::exact(Shape::Varying)))
            }
            Op::Load { ref access, .. } | Op::Store { ref access, .. } => {
                let addressing = self.addressing(op, access, place)?;
                let shape = match self
                    .assumptions
                    .shape_of(access.base)
                    .pattern()
                    .map(Pattern::varying_bits)
                {
                    _ if addressing.space == Space::Local => Shape::Varying,
                    Some(0) => Shape::UNIFORM,
                    Some(bits) if self.assumptions.full && bits & !ROW_BITS == 0 => {
                        Shape::Linear(Pattern::UNIFORM.splitting(bits))
                    }
                    _ => Shape::Varying,
                };
                Some((Method::Memory(addressing), Representation::exact(shape)))
            }
            Op::Atomic { operator, ref access, .. } => {
                use AtomicOp::{AddHalves, MaxHalves, MinHalves};
                let addressing = self.addressing(op, access, place)?;
                let is_of_halves = matches!(operator, AddHalves(_) | MinHalves(_) | MaxHalves(_));
                (addressing.space != Space::Local && access.width >= 4 && !is_of_halves)
                    .then_some((Method::Memory(addressing), Representation::exact(Shape::Varying)))
            }
            Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(product), .. } => {
                let is_directed =
                    matches!(product.term, Term::Double(mode) if mode != Rounding::Nearest);
                let raw_nans = product.elements[3].is_whole_float();
                let result = Representation { shape: Shape::Varying, raw_nans, stored: true };
                (self.assumptions.full && !is_directed).then_some((Method::Product, result))
            }
            Op::Intrinsic { intrinsic: Intrinsic::Mark(cleave_ptx::ir::Mark::Line), .. } => None,
            Op::Fence(_)
            | Op::CopyGroup(_)
            | Op::Intrinsic {
                intrinsic: Intrinsic::FenceProxy | Intrinsic::AwaitGrid | Intrinsic::Mark(_),
                ..
            } => plain(Shape::Varying),
            Op::Collective { kind, flag, value, args, members, .. } => {
                let is_uniform = |operand| self.assumptions.shape_of(operand).is_uniform();
                let broadcasts =
                    is_uniform(args[0]) && args[1] == Operand::Imm(31) && flag.is_none();
                match kind {
                    Collective::Ballot | Collective::Reduce(..) if is_uniform(members) => {
                        plain(Shape::UNIFORM)
                    }
                    Collective::Shuffle(mode) => {
                        let shape = if mode == Shuffle::Index && broadcasts {
                            Shape::UNIFORM
                        } else {
                            Shape::Varying
                        };
                        let raw_nans = flag.is_none() && self.assumptions.form(value).raw_nans;
                        Some((Method::OnLanes, Representation { shape, raw_nans, stored: false }))
                    }
                    Collective::Sync | Collective::Ballot => plain(Shape::Varying),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn compute(
        &self,
        operator: Operator,
        ty: Type,
        args: [Operand; 3],
        place: Place,
    ) -> (Method, Representation) {
        use Operator::*;
        let Context { profile, setting, .. } = self.context;
        let form = args.map(|arg| self.assumptions.form(arg));
        let shapes = form.map(|form| form.shape);
        let speculate =
            setting.switches.has(Switch::Shapes) && !profile.op(place).has(Seen::IRREGULAR);
        let raw_nans = match operator {
            Move | FlushSubnormal => form[0].raw_nans,
            Select => form[0].join(form[1], ty.class()).raw_nans,
            Compare(_) | Neg | Abs | ToHalf => false,
            Convert(from, _) => ty.is_float() && from.is_float(),
            _ => ty.is_float(),
        };
        let is_large = |bits| (1.0..1e30).contains(&f32::from_bits(bits as u32));
        match operator {
            Directed(Arithmetic::Fma, Rounding::Down | Rounding::Zero)
                if ty == Type::F32
                    && speculate
                    && matches!(shapes[2], Shape::Const(bits) if is_large(bits)) =>
            {
                (Method::FloorOntoConstant, Representation::exact(Shape::Varying))
            }
            Directed(_, rounding) | Convert(_, rounding)
                if ty.is_float() && rounding != Rounding::Nearest =>
            {
                let raw_nans = raw_nans && !setting.flushes;
                (
                    Method::InOwnMode,
                    Representation { shape: Shape::Varying, raw_nans, stored: false },
                )
            }
            _ => {
                let (shape, guard) = infer::result(operator, ty, shapes, speculate);
                let method = match shape {
                    Shape::Varying if operator == ReciprocalRoot && speculate => {
                        Method::RootOfNormals
                    }
                    Shape::Varying => Method::OnLanes,
                    _ => Method::OnBases(guard),
                };
                (method, Representation { shape, raw_nans, stored: false })
            }
        }
    }

    fn special(&self, special: Special) -> Option<Shape> {
        Some(match special {
            Special::Thread(axis) => self.context.thread_index[usize::from(axis)],
            Special::Lane => Shape::Linear(Pattern::strided(1)),
            Special::BlockSize(axis) => {
                Shape::Const(self.context.setting.layout.0[usize::from(axis)].into())
            }
            Special::ActiveMask if self.assumptions.full => Shape::Const(u32::MAX.into()),
            Special::Block(_) | Special::GridSize(_) | Special::Warp | Special::ActiveMask => {
                Shape::UNIFORM
            }
            Special::Variable(_)
            | Special::ConstantBank
            | Special::Workspace
            | Special::ClusterSize(_)
            | Special::Rank
            | Special::DynamicSharedSize
            | Special::BarrierVotes => Shape::UNIFORM,
            _ => return None,
        })
    }

    fn addressing(&self, op: &Op, access: &Access, place: Place) -> Option<Addressing> {
        let Context { profile, setting, .. } = self.context;
        let (seen, size) = (profile.op(place), op.access_size() as i64);
        let is_load = matches!(op, Op::Load { .. });
        let space =
            seen.space_of(access.space).filter(|&space| is_load || space != Space::Param)?;
        let address = self.assumptions.shape_of(access.base);
        let misaligned = |pattern: Pattern| bits_where(|bit| pattern.step(bit) % size != 0);
        // Another thread may count on a vector moving in one piece, as the interpreter moves it.
        let must_not_tear =
            size > access.width.into() && access.order != Order::Weak && space == Space::Global;
        if address.pattern().is_some_and(|pattern| misaligned(pattern) != 0)
            || must_not_tear
            || seen.has(Seen::REMOTE)
        {
            return None;
        }
        let most_groups = match self.assumptions.full {
            true if size > 4 => 16,
            true => 8,
            false => MOST_BASES,
        };
        let pattern = (profile.pattern(place, size as i32))
            .filter(|_| address == Shape::Varying && setting.switches.has(Switch::Patterns))
            .map(|pattern| pattern.splitting(misaligned(pattern)))
            .filter(|&pattern| {
                pattern.groups() <= most_groups
                    && (space != Space::Local || pattern == Pattern::UNIFORM)
            });
        let known = access.base.reg().and_then(|reg| self.context.known.get(&reg));
        let bases = match (known, address) {
            _ if access.space.address_type() != Type::U32 => Vec::new(),
            (Some(known), _) => known.warps.concat(),
            (_, Shape::Const(base)) => vec![base],
            _ => Vec::new(),
        };
        let end = |base: u64| {
            let start = i64::from(base as i32)
                .checked_add(access.offset)
                .filter(|start| *start >= 0 && start % size == 0)?;
            u32::try_from(start.checked_add(size)?).ok()
        };
        let ends: Option<Vec<u32>> = bases.into_iter().map(end).collect();
        let grant = self.context.grants.get(&place).copied().filter(|_| space != Space::Param);
        let ends = ends.filter(|ends| {
            grant.is_none()
                || (self.context.interest.grants == Grants::All
                    && space == Space::Shared
                    && self.are_in_one_variable(ends, size as u32))
        });
        let assured = assured_size(self.program, space);
        // Lanes that are never active here may point past the end.
        let extent = ends.and_then(|ends| ends.into_iter().max()).filter(|&extent| {
            extent <= assured || (self.assumptions.full && !seen.has(Seen::FAILED))
        });
        Some(Addressing {
            space,
            pattern,
            is_irregular: seen.has(Seen::IRREGULAR) || !setting.switches.has(Switch::Patterns),
            extent,
            may_stream: space == Space::Global
                && matches!(op, Op::Store { .. })
                && self.assumptions.full
                && setting.switches.has(Switch::Streaming)
                && self.context.reuse.is_only_written(access.base),
            prefetches: space == Space::Global
                && setting.switches.has(Switch::Prefetching)
                && self.context.reuse.is_worth_prefetching(place.block, access.base),
            may_be_outside: seen.has(Seen::OUTSIDE),
            grant: grant.filter(|_| extent.is_none()),
            shares_check: extent.is_none()
                && !seen.has(Seen::OUTSIDE)
                && !(grant.is_some() && seen.has(Seen::FAILED)),
        })
    }

    /// Whether accesses of this size that end there lie in one part of shared memory.
    fn are_in_one_variable(&self, ends: &[u32], size: u32) -> bool {
        let variables = self.program.shared_variables.iter().map(|it| it.bytes.clone());
        let mut parts =
            variables.chain(std::iter::once(self.program.dynamic_shared_offset..u32::MAX));
        parts.any(|part| ends.iter().all(|&end| part.start + size <= end && end <= part.end))
    }
}
