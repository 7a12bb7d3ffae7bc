//! Shuffles, ballots and reductions.

use cleave_ptx::ir::{AtomicOp, Class, Collective, Op, Shuffle, WARP_SIZE};
use cleave_vm::jit::plan::{OpPlan, Shape};
use inkwell::IntPredicate;

use super::llvm::Val;
use super::ops::BlockEmitter;
use super::value::Value;

const LAST_LANE: u64 = WARP_SIZE as u64 - 1;

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Returns the parts of the result and of the flag.
    pub fn collective(&self, op: &Op, step: &OpPlan) -> Vec<Vec<Val<'c>>> {
        let Op::Collective { kind, value, args, members, .. } = *op else {
            unreachable!("the plan says so")
        };
        let (emitter, llvm, state) = (self.emitter, self.llvm, &self.state);
        let [offset, control, members] = [args[0], args[1], members]
            .map(|arg| emitter.exact(emitter.operand(state, arg, Class::B32)));
        let is_uniform = members.form.shape.is_uniform();
        if !state.waiting.is_empty() {
            let named = if is_uniform {
                emitter.in_lane(&members, 0)
            } else {
                let masks = emitter.lanes(&members);
                llvm.call(
                    "vector.reduce.or",
                    &[emitter.where_active(state, masks, llvm.constant_like(masks, 0))],
                )
            };
            self.guard(llvm.is_zero(llvm.and(named, emitter.waiting_mask(state))));
        }
        match kind {
            Collective::Ballot => {
                let ayes = llvm.and(
                    emitter.mask(&emitter.operand(state, value, Class::Pred)),
                    emitter.active_mask(state),
                );
                vec![vec![match is_uniform {
                    true => llvm.and(ayes, emitter.in_lane(&members, 0)),
                    false => llvm.and(llvm.splat(ayes, WARP_SIZE), emitter.lanes(&members)),
                }]]
            }
            Collective::Reduce(operator, ty) => {
                let (name, neutral) = match (operator, ty.is_signed()) {
                    (AtomicOp::Add, _) => ("add", 0),
                    (AtomicOp::Min, true) => ("smin", i32::MAX),
                    (AtomicOp::Min, false) => ("umin", -1),
                    (AtomicOp::Max, true) => ("smax", i32::MIN),
                    (AtomicOp::Max, false) => ("umax", 0),
                    (AtomicOp::And, _) => ("and", -1),
                    (AtomicOp::Or, _) => ("or", 0),
                    _ => ("xor", 0),
                };
                let group = llvm.and(emitter.in_lane(&members, 0), emitter.active_mask(state));
                let terms = llvm.select(
                    emitter.mask_lanes(group),
                    emitter.read(state, value, Class::B32),
                    neutral as u64,
                );
                let total = llvm.call(&format!("vector.reduce.{name}"), &[terms]);
                vec![vec![llvm.select(llvm.not(llvm.is_zero(group)), total, 0)]]
            }
            Collective::Shuffle(mode) => {
                let value = emitter.operand(state, value, Class::B32);
                let result = step.results[0].computed;
                let values =
                    emitter.lanes(&if result.raw_nans { value } else { emitter.exact(value) });
                let supplied = emitter.where_active(state, values, llvm.constant_like(values, 0));
                match result.shape {
                    Shape::Varying => self
                        .shuffle(mode, supplied, &offset, &control)
                        .map(|part| vec![part])
                        .into(),
                    _ => vec![vec![
                        llvm.extract(supplied, llvm.and(emitter.in_lane(&offset, 0), LAST_LANE)),
                    ]],
                }
            }
            _ => Vec::new(),
        }
    }

    /// Returns the values, and whether each lane's source was in range.
    fn shuffle(
        &self,
        mode: Shuffle,
        values: Val<'c>,
        offset: &Value<'c>,
        control: &Value<'c>,
    ) -> [Val<'c>; 2] {
        let (emitter, llvm) = (self.emitter, self.llvm);
        if let (Shape::Const(offset), Shape::Const(control)) =
            (offset.form.shape, control.form.shape)
        {
            let source = |lane: usize| mode.source_lane(lane as i32, offset as i32, control as i32);
            let picked = llvm
                .pick(values, (0..WARP_SIZE).map(|lane| source(lane).map_or(lane, usize::from)));
            return [
                picked,
                llvm.constants(1, (0..WARP_SIZE).map(|lane| source(lane).is_some().into())),
            ];
        }
        let (lane, control) = (llvm.constants(32, 0..WARP_SIZE as u64), emitter.lanes(control));
        let (offset, segment) = (
            llvm.and(emitter.lanes(offset), LAST_LANE),
            llvm.and(llvm.lshr(control, 8), LAST_LANE),
        );
        let in_own_segment =
            |within| llvm.or(llvm.and(lane, segment), llvm.and(within, llvm.not(segment)));
        let source = match mode {
            Shuffle::Up => llvm.sub(lane, offset),
            Shuffle::Down => llvm.add(lane, offset),
            Shuffle::Butterfly => llvm.xor(lane, offset),
            Shuffle::Index => in_own_segment(offset),
        };
        let side = if mode == Shuffle::Up { IntPredicate::SGE } else { IntPredicate::SLE };
        let in_range = llvm.compare(side, source, in_own_segment(llvm.and(control, LAST_LANE)));
        let buffer = llvm.scratch();
        llvm.store(buffer, values);
        let pointers = llvm.index(buffer, source, size_of::<u32>() as u32);
        let types = [values.get_type(), pointers.get_type()];
        [
            llvm.call_overloaded("masked.gather", &types, &[pointers, in_range, values])
                .expect("it loads"),
            in_range,
        ]
    }
}
