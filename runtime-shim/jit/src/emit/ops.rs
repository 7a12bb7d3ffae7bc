//! The ops of one block version, each done as its plan says.

use std::collections::HashMap;
use std::mem::offset_of;

use cleave_ptx::ir::{
    Class, Instruction, Intrinsic, Op, Operand, Operator, Product, Reg, Special, Type, WARP_SIZE,
};
use cleave_vm::jit::frame::{Callbacks, Frame};
use cleave_vm::jit::plan::{Exit, Guard, Method, OpPlan, Representation, Shape, Version, Written};
use inkwell::values::{InstructionOpcode, PhiValue};
use inkwell::{AtomicOrdering, IntPredicate};

use super::Emitter;
use super::llvm::{Label, Llvm, Val, built};
use super::places::Checked;
use super::value::{Hint, Indexed, State, Value, leaders};
use super::warp_loop::field;

pub struct BlockEmitter<'e, 'c, 'p> {
    pub emitter: &'e Emitter<'c, 'p>,
    pub llvm: &'e Llvm<'c, 'p>,
    pub state: State<'c>,
    pub instructions: &'p [Instruction],
    pub version: &'p Version,
    /// The op being emitted.
    pub index: usize,
    /// Where a guard that fails goes, and the index of its op.
    checkpoint: Option<(Label<'c>, PhiValue<'c>)>,
    /// The addresses of the ops that an earlier op's check has covered.
    pub checked: HashMap<usize, Checked<'c>>,
    /// The results of the loads that an earlier one has made along with its own.
    pub loaded: HashMap<usize, Vec<Val<'c>>>,
}

impl<'e, 'c, 'p> BlockEmitter<'e, 'c, 'p> {
    pub fn new(emitter: &'e Emitter<'c, 'p>, version: &'p Version, state: State<'c>) -> Self {
        let (llvm, instructions) = (&emitter.llvm, &emitter.program[version.block].instructions);
        Self {
            emitter,
            llvm,
            state,
            instructions,
            version,
            index: 0,
            checkpoint: None,
            checked: HashMap::new(),
            loaded: HashMap::new(),
        }
    }

    /// Returns the state at the terminator.
    pub fn emit(mut self) -> State<'c> {
        for (index, (instruction, step)) in
            self.instructions.iter().zip(&self.version.ops).enumerate()
        {
            self.index = index;
            self.step(&instruction.op, step);
            self.llvm.release_scratch();
        }
        self.llvm.forget_pins();
        self.state
    }

    fn step(&mut self, op: &Op, step: &OpPlan) {
        if let Some(exit) = &step.checkpoint {
            if step.method == Method::Interpreter {
                self.store_for_interpreter(op, exit);
            }
            self.take_checkpoint(exit);
        }
        let mut hint = None;
        let results: Vec<Vec<Val>> = match (op, step.method) {
            (_, Method::Known) => vec![Vec::new()],
            (_, Method::Interpreter) => {
                self.call_interpreter();
                vec![Vec::new(); step.results.len()]
            }
            (&Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(product), .. }, _) => {
                self.product(op, product);
                vec![Vec::new(); step.results.len()]
            }
            (&Op::Compute { operator, ty, args, .. }, method) => {
                let args = self.arguments(operator, ty, args);
                let computed = step.results[0].computed;
                hint = self.hint(operator, ty, &args).filter(|_| computed.shape == Shape::Varying);
                vec![self.compute(method, operator, ty, args, computed)]
            }
            (&Op::Special { special, .. }, _) => {
                vec![self.special(special, step.results[0].computed.shape)]
            }
            (Op::Load { dsts, access }, Method::Memory(addressing)) => {
                self.load(access, addressing, dsts.len(), step.results[0].computed.shape)
            }
            (Op::Store { values, access }, Method::Memory(addressing)) => {
                self.store(access, addressing, values);
                Vec::new()
            }
            (Op::LoadTiles { access, .. }, Method::Memory(addressing)) => {
                self.load_tiles(op, access, addressing)
            }
            (Op::StoreTiles { access, .. }, Method::Memory(addressing)) => {
                self.store_tiles(op, access, addressing);
                Vec::new()
            }
            // Only tools care about the groups and fences that the plan leaves here.
            (
                Op::CopyGroup(_)
                | Op::Intrinsic {
                    intrinsic: Intrinsic::FenceProxy | Intrinsic::AwaitGrid | Intrinsic::Mark(_),
                    ..
                },
                _,
            ) => Vec::new(),
            (Op::Atomic { access, .. }, Method::Memory(addressing)) => {
                vec![self.atomic(op, access, addressing)]
            }
            (Op::Fence(scope), _) => {
                // A block runs on one thread at a time.
                let is_local = *scope == cleave_ptx::ir::Scope::Block;
                built(self.llvm.builder.build_fence(
                    AtomicOrdering::SequentiallyConsistent,
                    is_local,
                    "",
                ));
                Vec::new()
            }
            _ => self.collective(op, step),
        };
        for ((reg, written), parts) in op.defs().zip(&step.results).zip(results) {
            let value = Value {
                hint,
                ..Value::new(self.emitter.program[reg].class, written.computed, parts)
            };
            self.write(reg, value, written);
        }
    }

    fn write(&mut self, reg: Reg, mut value: Value<'c>, written: &Written) {
        let (emitter, llvm) = (self.emitter, self.llvm);
        if let Some(form) = written.blended.filter(|form| form.shape == Shape::Varying) {
            let old = emitter.operand(&self.state, Operand::Reg(reg), value.class);
            let [new, old] = [&value, &old]
                .map(|side| if form.raw_nans { side.clone() } else { emitter.exact(side.clone()) });
            let blend = if value.class == Class::Pred {
                let (new, old) = (emitter.mask(&new), emitter.mask(&old));
                emitter.mask_lanes(
                    llvm.xor(old, llvm.and(llvm.xor(old, new), emitter.active_mask(&self.state))),
                )
            } else {
                emitter.where_active(&self.state, emitter.lanes(&new), emitter.lanes(&old))
            };
            value = Value::new(value.class, form, vec![blend]);
        }
        let form = value.form;
        self.state.registers.insert(reg, value);
        if written.goes_home {
            llvm.forget_pins();
            emitter.store_home(&self.state, reg, form);
            let stored = Value::new(
                emitter.program[reg].class,
                Representation { stored: true, ..form },
                Vec::new(),
            );
            self.state.registers.insert(reg, stored);
        }
    }

    fn product(&mut self, op: &Op, product: Product) {
        let (emitter, llvm) = (self.emitter, self.llvm);
        let elements = product
            .elements
            .into_iter()
            .zip(product.registers())
            .flat_map(|(it, count)| vec![it; count]);
        let mut homes = Vec::new();
        for (operand, element) in op.operands().zip(elements) {
            let form = operand.reg().map(|reg| (reg, self.state.registers[&reg].form));
            let varying = form.filter(|(reg, form)| {
                form.shape == Shape::Varying && !emitter.known.contains_key(reg)
            });
            if let Some((reg, form)) = varying {
                emitter.store_home(&self.state, reg, form);
                let stored = Representation { stored: true, ..form };
                self.state.registers.insert(reg, Value::new(element.class(), stored, Vec::new()));
            }
            homes.push(match varying {
                Some((reg, form)) if !form.raw_nans || element.is_whole_float() => {
                    emitter.home(reg, form.shape, 0)
                }
                _ => {
                    let copy = llvm.scratch();
                    llvm.store(copy, emitter.read(&self.state, operand, element.class()));
                    copy
                }
            });
        }
        homes.extend(op.defs().map(|reg| emitter.home(reg, Shape::Varying, 0)));
        llvm.multiply_matrices(product, &homes);
    }

    fn take_checkpoint(&mut self, exit: &Exit) {
        let (llvm, label) = (self.llvm, self.llvm.label("side_exit"));
        // The exit lists what is live, so this keeps the state from growing with the block.
        self.state.registers.retain(|reg, _| exit.assumptions.registers.contains_key(reg));
        let failed_op = llvm.within(label, || {
            let failed_op = llvm.phi(llvm.int(32));
            llvm.store(
                llvm.offset(self.emitter.warps.frame, offset_of!(Frame, failed_op)),
                failed_op.as_basic_value(),
            );
            self.emitter.leave(&self.state, exit);
            failed_op
        });
        self.checkpoint = Some((label, failed_op));
    }

    /// Goes on only if `condition` holds.
    pub fn guard(&self, condition: Val<'c>) {
        let (exit, failed_op) =
            self.checkpoint.expect("the plan puts a checkpoint before each guard");
        let next = self.llvm.label("guarded");
        self.llvm.feed(failed_op, self.llvm.constant(32, self.index as u64));
        self.llvm.branch(condition, next, exit, Some(true));
        self.llvm.place(next);
    }

    fn store_for_interpreter(&mut self, op: &Op, exit: &Exit) {
        let (emitter, live) = (self.emitter, &exit.assumptions.registers);
        live.iter().for_each(|(&reg, &form)| emitter.store_home(&self.state, reg, form));
        for (reg, value) in &mut self.state.registers {
            value.form.stored |= live.contains_key(reg);
        }
        for reg in op.uses().chain(op.defs().filter(|reg| live.contains_key(reg))) {
            emitter.store_home(&self.state, reg, Representation::exact(Shape::Varying));
        }
        for (&reg, &form) in live {
            self.state
                .registers
                .insert(reg, Value::new(emitter.program[reg].class, form, Vec::new()));
        }
    }

    fn call_interpreter(&self) {
        let llvm = self.llvm;
        let active = self.emitter.active_mask(&self.state);
        let live = llvm.or(active, self.emitter.waiting_mask(&self.state));
        let [block, index] =
            [self.version.block.index(), self.index].map(|number| llvm.constant(32, number as u64));
        let args = [block, index, active, live];
        let finished = self.emitter.warps.call(llvm, offset_of!(Callbacks, interpret), &args);
        self.guard(llvm.not(llvm.is_zero(finished)));
    }

    fn arguments(&self, operator: Operator, ty: Type, args: [Operand; 3]) -> Vec<Value<'c>> {
        let class = |index| operator.argument_type(ty, index).class();
        (0..operator.arity())
            .map(|index| self.emitter.operand(&self.state, args[index], class(index)))
            .collect()
    }

    fn compute(
        &self,
        method: Method,
        operator: Operator,
        ty: Type,
        args: Vec<Value<'c>>,
        result: Representation,
    ) -> Vec<Val<'c>> {
        use Operator::*;
        let (emitter, llvm) = (self.emitter, self.llvm);
        let ignores_nan_bits = match operator {
            Move | Select | FlushSubnormal => result.raw_nans,
            Neg | Abs => false,
            _ if method == Method::InOwnMode && llvm.flushes => false,
            _ => operator.argument_type(ty, 0).is_float(),
        };
        let args: Vec<Value> = (args.into_iter())
            .map(|arg| match arg.hint {
                _ if !ignores_nan_bits => emitter.exact(arg),
                Some(Hint::RawNans(raw_nans)) => Value { parts: vec![raw_nans], ..arg },
                _ => arg,
            })
            .collect();
        let lanes = || args.iter().map(|arg| emitter.lanes(arg)).collect::<Vec<_>>();
        match (method, operator, args[0].hint) {
            (Method::OnBases(guard), ..) => {
                guard.inspect(|&guard| self.guard(self.holds(guard, ty, &args)));
                let at =
                    |lane| args.iter().map(|arg| emitter.in_lane(arg, lane)).collect::<Vec<_>>();
                leaders(result.shape).map(|lane| llvm.apply(operator, ty, &at(lane))).collect()
            }
            (Method::RootOfNormals, ..) => {
                let lanes = lanes()[0];
                self.guard(emitter.in_all_active(&self.state, llvm.is_positive_normal(lanes)));
                vec![llvm.as_int(llvm.root_of_normal(lanes))]
            }
            (Method::InOwnMode, ..) => vec![llvm.apply_in_own_mode(operator, ty, &lanes())],
            (_, FlushSubnormal, _) if llvm.flushes && result.raw_nans && ty == Type::F32 => lanes(),
            (Method::FloorOntoConstant, ..) if llvm.extensions.avx512 => {
                let Directed(arithmetic, rounding) = operator else {
                    unreachable!("the plan says so")
                };
                vec![llvm.canonical(llvm.with_embedded_rounding(arithmetic, rounding, &lanes()))]
            }
            (Method::FloorOntoConstant, ..) => {
                vec![self.floor_onto_constant(&lanes(), args[2].form.shape)]
            }
            (_, Convert(..), Some(Hint::Indexed(Indexed { base, index, scale, .. })))
                if ty.bits() == 32 && !ty.is_float() =>
            {
                vec![llvm.add(
                    llvm.mul(index, u64::from(scale)),
                    llvm.splat(llvm.resize(base, 32, false), WARP_SIZE),
                )]
            }
            (_, Select, _) if args[2].form.shape.is_uniform() => {
                let lanes = lanes();
                vec![llvm.select(emitter.in_lane(&args[2], 0), lanes[0], lanes[1])]
            }
            _ => {
                let (args, is_sum) =
                    (lanes(), matches!(operator, Add | Fma | Flushing(_)) && ty.is_float());
                let result = llvm.apply(operator, ty, &args);
                if is_sum {
                    llvm.pin(result, &args);
                }
                vec![result]
            }
        }
    }

    fn holds(&self, guard: Guard, ty: Type, args: &[Value<'c>]) -> Val<'c> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        let (least, greatest) = args[0].form.shape.pattern().map_or((0, 0), |it| it.span());
        let stays_within = |lowest: Val<'c>, span: i64, bits: u32| {
            let low_bits = u64::MAX >> (64 - bits);
            llvm.compare(IntPredicate::ULE, llvm.and(lowest, low_bits), low_bits - span as u64)
        };
        let bases = args[0].parts.iter().copied();
        match guard {
            Guard::NoCarry { bits, bias } => llvm.all(bases.map(|base| {
                stays_within(
                    llvm.add(base, bias.wrapping_add_signed(least)),
                    greatest - least,
                    bits,
                )
            })),
            Guard::Clear { field } => {
                let bases = args.iter().flat_map(|arg| &arg.parts);
                llvm.all(bases.map(|&base| llvm.is_zero(llvm.and(base, field))))
            }
            Guard::SameQuotient => llvm.all(bases.flat_map(|base| {
                let (divisor, largest) =
                    (emitter.in_lane(&args[1], 0), ty.class().ones() >> u32::from(ty.is_signed()));
                let remainder = llvm.apply(Operator::Rem, ty, &[base, divisor]);
                let room =
                    llvm.call("usub.sat", &[divisor, llvm.constant_like(divisor, greatest as u64)]);
                [
                    llvm.compare(IntPredicate::ULT, remainder, room),
                    llvm.compare(IntPredicate::ULE, base, largest - greatest as u64),
                    llvm.compare(IntPredicate::ULE, divisor, largest),
                ]
            })),
        }
    }

    /// Within a factor of two of `c`, `c - nearest` is exact, so a second `fma` has the sign of the
    /// first one's error, even where it underflows to zero.
    fn floor_onto_constant(&self, args: &[Val<'c>], constant: Shape) -> Val<'c> {
        const OCTAVE: u64 = 1 << 23;
        let (llvm, Shape::Const(constant)) = (self.llvm, constant) else {
            unreachable!("the plan says so")
        };
        let [a, b, c] = [0, 1, 2].map(|index| llvm.as_float(args[index]));
        let nearest = llvm.call("fma", &[a, b, c]);
        let error = llvm.call("fma", &[a, b, llvm.binary(InstructionOpcode::FSub, c, nearest)]);
        let nearest = llvm.as_int(nearest);
        let is_close =
            llvm.compare(IntPredicate::ULT, llvm.sub(nearest, constant - OCTAVE), 2 * OCTAVE);
        self.guard(self.emitter.in_all_active(&self.state, is_close));
        llvm.add(nearest, llvm.ashr(llvm.as_int(error), 31))
    }

    fn special(&self, special: Special, shape: Shape) -> Vec<Val<'c>> {
        let (llvm, warps, layout) = (self.llvm, &self.emitter.warps, self.emitter.setting.layout);
        let word = |offset, index: u8| {
            llvm.load_invariant(
                llvm.int(32),
                llvm.offset(warps.frame, offset + 4 * usize::from(index)),
            )
        };
        let thread_index = |axis: usize, thread: Val<'c>| {
            let by = |opcode, value, divisor: u32| {
                llvm.binary(opcode, value, llvm.constant_like(value, divisor.into()))
            };
            let (inner, size) = layout.axis(axis);
            let along = by(InstructionOpcode::UDiv, thread, inner);
            size.map_or(along, |size| by(InstructionOpcode::URem, along, size))
        };
        let first_thread = || llvm.mul(llvm.resize(warps.number(), 32, false), WARP_SIZE as u64);
        vec![match special {
            _ if matches!(shape, Shape::Const(_)) => return Vec::new(),
            Special::Thread(axis) if shape == Shape::Varying => thread_index(
                axis.into(),
                llvm.add(
                    llvm.splat(first_thread(), WARP_SIZE),
                    llvm.constants(32, 0..WARP_SIZE as u64),
                ),
            ),
            Special::Thread(axis) => {
                let threads = leaders(shape).map(|lane| llvm.add(first_thread(), lane as u64));
                return threads.map(|thread| thread_index(axis.into(), thread)).collect();
            }
            Special::Lane => llvm.constant(32, 0),
            Special::Block(axis) => word(offset_of!(Frame, block), axis),
            Special::GridSize(axis) => word(offset_of!(Frame, grid), axis),
            Special::ClusterSize(axis) => word(offset_of!(Frame, cluster), axis),
            Special::Rank => word(offset_of!(Frame, rank), 0),
            Special::DynamicSharedSize => word(offset_of!(Frame, dynamic_shared), 0),
            Special::Warp => llvm.resize(warps.number(), 32, false),
            Special::ActiveMask => self.emitter.active_mask(&self.state),
            Special::ConstantBank => field!(llvm, warps.frame, constant_bank),
            Special::Workspace => field!(llvm, warps.frame, workspace),
            Special::BarrierVotes => {
                let votes = llvm.offset(warps.frame, offset_of!(Frame, votes));
                llvm.load(llvm.int(32), llvm.index(votes, warps.number(), 4))
            }
            Special::Variable(index) => {
                let table = llvm.to_pointer(field!(llvm, warps.frame, variables));
                llvm.load_invariant(
                    llvm.int(64),
                    llvm.offset(table, index.index() * size_of::<u64>()),
                )
            }
            other => unreachable!("the plan leaves {other:?} to the interpreter"),
        }]
    }
}
