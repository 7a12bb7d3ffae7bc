//! Decides how each op of a block version is done, and tracks the assumptions through it.

use std::collections::HashSet;

use cleave_ptx::ir::{
    Access, Arithmetic, AtomicOp, BlockId, Collective, MAX_LOCAL_SIZE, Op, Operand, Operator,
    Order, Place, Program, Reg, Rounding, Shuffle, Space, Special, Type,
};

use super::{
    Addressing, Assumptions, Exit, Layout, Method, OpPlan, Reason, Representation, Shape, Written,
    infer,
};
use crate::interest::Interest;
use crate::jit::profile::{Profile, Seen};

/// A checkpoint keeps its values alive, so a long block takes a new one now and then.
const CHECKPOINT_REACH: usize = 96;

pub struct OpPlanner<'a> {
    program: &'a Program,
    layout: &'a Layout,
    profile: &'a Profile,
    interest: Interest,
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
    pub fn new(
        program: &'a Program,
        layout: &'a Layout,
        profile: &'a Profile,
        interest: Interest,
        assumptions: Assumptions,
    ) -> Self {
        Self {
            program,
            layout,
            profile,
            interest,
            assumptions,
            checkpoint: None,
            has_loaded: false,
        }
    }

    /// Returns the plan of each op, and the assumptions at the terminator.
    pub fn plan(mut self, block: BlockId, deaths: &[Vec<Reg>]) -> (Vec<OpPlan>, Assumptions) {
        let mut steps = Vec::new();
        for (index, instruction) in self.program[block].instructions.iter().enumerate() {
            steps.push(self.step(&instruction.op, Place { block, index }));
            for &reg in &deaths[index] {
                if !self.assumptions.is_awaited(self.program, reg) {
                    self.assumptions.registers.remove(&reg);
                }
            }
        }
        (steps, self.assumptions)
    }

    fn step(&mut self, op: &Op, place: Place) -> OpPlan {
        let Some((method, computed)) = self.choose(op, self.profile.op(place)) else {
            return self.interpreted(op, place);
        };
        let can_fail = match method {
            Method::OnBases(guard) => guard.is_some(),
            Method::OnLanes => {
                matches!(op, Op::Collective { .. }) && !self.assumptions.waiting.is_empty()
            }
            Method::Memory(addressing) => !addressing.is_in_frame,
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
        Written { computed, blended }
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
            Written { computed, blended: None }
        });
        OpPlan { method: Method::Interpreter, checkpoint, results: results.collect() }
    }

    /// How to compile the op and what that gives, or `None` to leave it to the interpreter.
    fn choose(&self, op: &Op, seen: Seen) -> Option<(Method, Representation)> {
        let plain = |shape| Some((Method::OnLanes, Representation::exact(shape)));
        match *op {
            _ if self.interest.accesses && op.access().is_some() => None,
            Op::Fence(_) | Op::CopyGroup(_) | Op::Collective { .. }
                if self.interest.synchronisation =>
            {
                None
            }
            Op::LoadTiles { ref access, .. } | Op::StoreTiles { ref access, .. } => {
                // How the rows lie hardly matters, so the access has only the general way.
                let (method, _) =
                    self.memory(access, op.access_size() / 4, Seen::IRREGULAR, true)?;
                self.assumptions.full.then_some((method, Representation::exact(Shape::Varying)))
            }
            Op::Compute { operator, ty, args, .. } => self.compute(operator, ty, args, seen),
            Op::Special { special, .. } => plain(self.special(special)?),
            Op::Load { ref dsts, ref access } => self.memory(access, dsts.len(), seen, true),
            Op::Store { ref values, ref access } => self.memory(access, values.len(), seen, false),
            Op::Atomic { operator, ref access, .. } => {
                use AtomicOp::*;
                let (Add | Min | Max | And | Or | Xor | Increment | Decrement | Exchange
                | CompareExchange) = operator
                else {
                    return None;
                };
                let (method, _) = self.memory(access, 1, seen, false)?;
                let is_local = matches!(method, Method::Memory(at) if at.space == Space::Local);
                (!is_local && access.width >= 4)
                    .then_some((method, Representation::exact(Shape::Varying)))
            }
            Op::Fence(_) | Op::CopyGroup(_) => plain(Shape::Varying),
            Op::Collective { kind, flag, value, args, members, .. } => {
                let is_uniform = |operand| self.assumptions.shape_of(operand).is_uniform();
                let broadcasts =
                    is_uniform(args[0]) && args[1] == Operand::Imm(31) && flag.is_none();
                match kind {
                    Collective::Ballot if is_uniform(members) => plain(Shape::UNIFORM),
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
        seen: Seen,
    ) -> Option<(Method, Representation)> {
        use Operator::*;
        let form = args.map(|arg| self.assumptions.form(arg));
        let shapes = form.map(|form| form.shape);
        let speculate = !seen.has(Seen::IRREGULAR);
        let raw_nans = match operator {
            Move | FlushSubnormal => form[0].raw_nans,
            Select => form[0].join(form[1], ty.class()).raw_nans,
            Compare(_) | Neg | Abs | ToHalf => false,
            Convert(from, _) => ty.is_float() && from.is_float(),
            _ => ty.is_float(),
        };
        match operator {
            Directed(Arithmetic::Fma, Rounding::Down | Rounding::Zero) if ty == Type::F32 => {
                let is_large = |bits| (1.0..1e30).contains(&f32::from_bits(bits as u32));
                let applies =
                    speculate && matches!(shapes[2], Shape::Const(bits) if is_large(bits));
                return applies
                    .then_some((Method::FloorOntoConstant, Representation::exact(Shape::Varying)));
            }
            Convert(_, rounding) if ty.is_float() && rounding != Rounding::Nearest => return None,
            Move | Select | Compare(_) | Add | Sub | Mul | Div | Min | Max | Convert(..)
            | MulHigh | Rem | And | Or | Xor | Shl | Shr | PopCount | LeadingZeros | BitReverse
            | Permute | Dot(_) | Neg | Abs | FlushSubnormal | Fma | Sqrt | RoundToIntegral(_)
            | FromHalf | ToHalf => {}
            _ => return None,
        }
        let (shape, guard) = infer::result(self.layout, operator, ty, shapes, speculate);
        let method = if shape == Shape::Varying { Method::OnLanes } else { Method::OnBases(guard) };
        Some((method, Representation { shape, raw_nans, stored: false }))
    }

    fn special(&self, special: Special) -> Option<Shape> {
        Some(match special {
            Special::Thread(axis) => infer::thread_index(self.layout, axis.into()),
            Special::Lane => self.layout.linear(1),
            Special::BlockSize(axis) => Shape::Const(self.layout.block[usize::from(axis)].into()),
            Special::ActiveMask if self.assumptions.full => Shape::Const(u32::MAX.into()),
            Special::Block(_) | Special::GridSize(_) | Special::Warp | Special::ActiveMask => {
                Shape::UNIFORM
            }
            Special::Variable(_) | Special::ConstantBank | Special::DynamicSharedSize => {
                Shape::UNIFORM
            }
            _ => return None,
        })
    }

    fn memory(
        &self,
        access: &Access,
        count: usize,
        seen: Seen,
        is_load: bool,
    ) -> Option<(Method, Representation)> {
        let space =
            seen.space_of(access.space).filter(|&space| is_load || space != Space::Param)?;
        let size = i64::from(access.width) * count as i64;
        let address = self.assumptions.shape_of(access.base);
        let is_aligned = |step: i64| step % size == 0;
        let steps_are_aligned = address
            .strides()
            .is_none_or(|(stride, row_step)| is_aligned(stride) && row_step.is_none_or(is_aligned));
        // Another thread may count on a vector moving in one piece, as the interpreter moves it.
        let must_not_tear = count > 1 && access.order != Order::Weak && space == Space::Global;
        if !steps_are_aligned || must_not_tear {
            return None;
        }
        let (uniform, contiguous) = (seen.has(Seen::UNIFORM), seen.has(Seen::CONTIGUOUS));
        let scattered = seen.has(Seen::IRREGULAR) || !(uniform || contiguous);
        let frame_size = i64::from(self.program.local_size.min(MAX_LOCAL_SIZE));
        let fits = |start: i64| is_aligned(start) && (0..=frame_size - size).contains(&start);
        let is_in_frame = access.space == Space::Local
            && matches!(address, Shape::Const(base) if fits((base as i64).saturating_add(access.offset)));
        let shape = match address {
            _ if space == Space::Local => Shape::Varying,
            _ if address.is_uniform() => Shape::UNIFORM,
            _ if address.is_row_uniform() => Shape::ROW_UNIFORM,
            _ => Shape::Varying,
        };
        Some((
            Method::Memory(Addressing {
                space,
                uniform,
                contiguous,
                scattered,
                is_in_frame,
                may_be_outside: seen.has(Seen::OUTSIDE),
            }),
            Representation::exact(shape),
        ))
    }
}
