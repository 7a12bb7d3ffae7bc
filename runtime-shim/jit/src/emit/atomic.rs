//! Atomic read-modify-writes. As in the interpreter, lanes take their turns from the lowest.

use cleave_ptx::ir::{Access, AtomicOp, Op, Operator, Space, Type, WARP_SIZE, mbarrier};
use cleave_vm::jit::pattern::Pattern;
use cleave_vm::jit::plan::Addressing;
use inkwell::AtomicOrdering::SequentiallyConsistent;
use inkwell::values::InstructionOpcode;
use inkwell::{AtomicRMWBinOp, IntPredicate};

use super::llvm::{Val, built};
use super::ops::BlockEmitter;
use super::places::{Addresses, Linear};

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Returns the old values, if the op has a result.
    pub fn atomic(&mut self, op: &Op, access: &Access, addressing: Addressing) -> Vec<Val<'c>> {
        let Op::Atomic { operator, ty, dst, args, .. } = *op else {
            unreachable!("the plan says so")
        };
        let (llvm, is_global) = (self.llvm, addressing.space == Space::Global);
        let args = args.map(|arg| self.emitter.read(&self.state, arg, ty.class()));
        self.access(access, addressing, |this, addresses| {
            if let Addresses::Linear(linear) = addresses
                && linear.pattern == Pattern::strided(access.width.into())
                && this.state.active.is_none()
            {
                return Vec::from_iter(dst.and(Some(this.atomic_on_neighbours(
                    op,
                    linear.bases[0],
                    is_global,
                    args,
                ))));
            }
            let ([arg, replacement], olds) =
                (args.map(|lanes| llvm.lane_values(lanes)), llvm.scratch());
            let keep =
                |lane, old| dst.inspect(|_| llvm.store(llvm.index(olds, lane, ty.bits() / 8), old));
            let change = |old, lane| {
                keep(lane, old);
                this.combine(operator, ty, is_global, [old, arg(lane), replacement(lane)])
            };
            match addresses {
                Addresses::Linear(Linear { bases, pattern: Pattern::UNIFORM, .. }) => {
                    this.update(bases[0], ty.bits(), is_global, |old| this.fold_lanes(old, change));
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
                            None => this.update(pointer(lane), ty.bits(), is_global, |old| {
                                change(old, lane)
                            }),
                        }
                    });
                }
            }
            dst.map(|_| llvm.load(llvm.vector(llvm.int(ty.bits()), WARP_SIZE), olds))
                .into_iter()
                .collect()
        })
    }

    /// A locked instruction takes as long for 16 bytes as for 4.
    fn atomic_on_neighbours(
        &self,
        op: &Op,
        base: Val<'c>,
        is_global: bool,
        args: [Val<'c>; 2],
    ) -> Val<'c> {
        let (llvm, &Op::Atomic { operator, ty, .. }) = (self.llvm, op) else {
            unreachable!("it is one")
        };
        if !is_global {
            let old = llvm.load(args[0].get_type(), base);
            llvm.store(base, self.combine(operator, ty, false, [old, args[0], args[1]]));
            return old;
        }
        let [first, second, olds] = [(); 3].map(|()| llvm.scratch());
        [first, second].into_iter().zip(args).for_each(|(buffer, arg)| llvm.store(buffer, arg));
        let in_pieces = |bits: u32| {
            let piece = llvm.vector(llvm.int(ty.bits()), (bits / ty.bits()) as usize);
            llvm.repeat([llvm.constant(64, 0)], |[start]| {
                let [first, second, olds, base] =
                    [first, second, olds, base].map(|it| llvm.index(it, start, 1));
                self.update(base, bits, true, |old| {
                    llvm.store(olds, old);
                    let args = [
                        llvm.reinterpret(old, piece),
                        llvm.load(piece, first),
                        llvm.load(piece, second),
                    ];
                    llvm.reinterpret(self.combine(operator, ty, true, args), llvm.int(bits))
                });
                let next = llvm.add(start, u64::from(bits / 8));
                (
                    llvm.compare(
                        IntPredicate::NE,
                        next,
                        WARP_SIZE as u64 * u64::from(ty.bits() / 8),
                    ),
                    [next],
                )
            });
            Vec::new()
        };
        let is_aligned =
            llvm.is_zero(llvm.and(llvm.cast(InstructionOpcode::PtrToInt, base, llvm.int(64)), 15));
        llvm.choose(is_aligned, None, || in_pieces(128), || in_pieces(ty.bits()));
        llvm.load(args[0].get_type(), olds)
    }

    fn update(
        &self,
        pointer: Val<'c>,
        bits: u32,
        is_global: bool,
        change: impl FnOnce(Val<'c>) -> Val<'c>,
    ) {
        let llvm = self.llvm;
        let old = llvm.load(llvm.int(bits), pointer);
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
        let llvm = self.llvm;
        let operator = match operator {
            AtomicOp::Add if ty.is_float() => {
                let flushes = is_global && ty == Type::F32;
                let flush = |value| {
                    if flushes { llvm.apply(Operator::FlushSubnormal, ty, &[value]) } else { value }
                };
                return flush(llvm.canonical(llvm.apply(
                    Operator::Add,
                    ty,
                    &[flush(old), flush(arg)],
                )));
            }
            AtomicOp::Arrive => {
                use mbarrier::{EXPECTED, PHASE, TRANSACTIONS};
                let state = llvm.add(old, arg);
                let is_complete =
                    llvm.is_zero(llvm.and(state, (EXPECTED - 1) | TRANSACTIONS.wrapping_neg()));
                let expected = llvm.lshr(llvm.and(state, PHASE - 1), u64::from(EXPECTED.ilog2()));
                return llvm.select(is_complete, llvm.add(llvm.xor(state, PHASE), expected), state);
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
        llvm.apply(operator, ty, &[old, arg])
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
