//! Atomic read-modify-writes. As in the interpreter, lanes take their turns from the lowest.

use cleave_ptx::ir::{Access, AtomicOp, Op, Operator, Space, Type, WARP_SIZE};
use cleave_vm::jit::plan::Addressing;
use inkwell::AtomicOrdering::SequentiallyConsistent;
use inkwell::{AtomicRMWBinOp, IntPredicate};

use super::address::Addresses;
use super::llvm::{Val, built};
use super::ops::BlockEmitter;

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Returns the old values, if the op has a result.
    pub fn atomic(&mut self, op: &Op, access: &Access, addressing: Addressing) -> Vec<Val<'c>> {
        let Op::Atomic { operator, ty, dst, args, .. } = *op else {
            unreachable!("the plan says so")
        };
        let (llvm, is_global) = (self.llvm, addressing.space == Space::Global);
        let args = args.map(|arg| self.emitter.read(&self.state, arg, ty.class()));
        self.access(access, addressing, 1, |this, addresses| {
            let ([arg, replacement], olds) =
                (args.map(|lanes| llvm.lane_values(lanes)), llvm.scratch());
            let keep =
                |lane, old| dst.inspect(|_| llvm.store(llvm.index(olds, lane, ty.bits() / 8), old));
            let change = |old, lane| {
                keep(lane, old);
                this.combine(operator, ty, is_global, [old, arg(lane), replacement(lane)])
            };
            match addresses {
                Addresses::Runs { bases, stride: 0 } if bases.len() == 1 => {
                    this.update(bases[0], ty, is_global, |old| this.fold_lanes(old, change));
                }
                _ => {
                    let pointer = this.lane_pointers(addresses);
                    this.each_lane(|lane| {
                        match single_instruction(operator, ty).filter(|_| is_global) {
                            Some(opcode) => {
                                let (pointer, arg) = (
                                    pointer(lane).into_pointer_value(),
                                    arg(lane).into_int_value(),
                                );
                                keep(
                                    lane,
                                    built(llvm.builder.build_atomicrmw(
                                        opcode,
                                        pointer,
                                        arg,
                                        SequentiallyConsistent,
                                    ))
                                    .into(),
                                );
                            }
                            None => {
                                this.update(pointer(lane), ty, is_global, |old| change(old, lane))
                            }
                        }
                    });
                }
            }
            dst.map(|_| llvm.load(llvm.vector(llvm.int(ty.bits()), WARP_SIZE), olds))
                .into_iter()
                .collect()
        })
    }

    fn update(
        &self,
        pointer: Val<'c>,
        ty: Type,
        is_global: bool,
        change: impl FnOnce(Val<'c>) -> Val<'c>,
    ) {
        let llvm = self.llvm;
        let old = llvm.load(llvm.int(ty.bits()), pointer);
        if !is_global {
            // Only the thread that runs this block can see it.
            return llvm.store(pointer, change(old));
        }
        llvm.repeat([old], |[old]| {
            let (pointer, order) = (pointer.into_pointer_value(), SequentiallyConsistent);
            let outcome =
                built(llvm.builder.build_cmpxchg(pointer, old, change(old), order, order));
            let [found, succeeded] =
                [0, 1].map(|field| built(llvm.builder.build_extract_value(outcome, field, "")));
            (llvm.not(succeeded), [found])
        });
    }

    fn combine(
        &self,
        operator: AtomicOp,
        ty: Type,
        is_global: bool,
        [old, arg, replacement]: [Val<'c>; 3],
    ) -> Val<'c> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        let operator = match operator {
            AtomicOp::Add if ty.is_float() => {
                let flushes = is_global && ty == Type::F32;
                let flush = |value| {
                    if flushes {
                        emitter.apply(Operator::FlushSubnormal, ty, &[value])
                    } else {
                        value
                    }
                };
                return flush(emitter.canonical(emitter.apply(
                    Operator::Add,
                    ty,
                    &[flush(old), flush(arg)],
                )));
            }
            AtomicOp::Exchange => return arg,
            AtomicOp::CompareExchange => {
                return llvm.select(llvm.compare(IntPredicate::EQ, old, arg), replacement, old);
            }
            AtomicOp::Increment => {
                return llvm.select(llvm.compare(IntPredicate::ULT, old, arg), llvm.add(old, 1), 0);
            }
            AtomicOp::Decrement => return llvm.call("umin", &[llvm.sub(old, 1), arg]),
            AtomicOp::Add => Operator::Add,
            AtomicOp::Min => Operator::Min,
            AtomicOp::Max => Operator::Max,
            AtomicOp::And => Operator::And,
            AtomicOp::Or => Operator::Or,
            AtomicOp::Xor => Operator::Xor,
            other => unreachable!("the plan leaves {other:?} to the interpreter"),
        };
        emitter.apply(operator, ty, &[old, arg])
    }
}

fn single_instruction(operator: AtomicOp, ty: Type) -> Option<AtomicRMWBinOp> {
    match operator {
        AtomicOp::Add if !ty.is_float() => Some(AtomicRMWBinOp::Add),
        AtomicOp::And => Some(AtomicRMWBinOp::And),
        AtomicOp::Or => Some(AtomicRMWBinOp::Or),
        AtomicOp::Xor => Some(AtomicRMWBinOp::Xor),
        AtomicOp::Exchange => Some(AtomicRMWBinOp::Xchg),
        _ => None,
    }
}
