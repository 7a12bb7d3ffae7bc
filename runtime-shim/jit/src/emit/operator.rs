//! The pure operators, on scalars or on vectors. None of them may produce poison, since lanes that
//! are not active hold anything.

use cleave_ptx::ir::{Condition, Field, Operator, Rounding, Type, WARP_SIZE};
use inkwell::values::InstructionOpcode::{self, *};
use inkwell::{FloatPredicate, IntPredicate};

use super::Emitter;
use super::llvm::{Val, bits_of};

/// Each ordered condition with its signed, unsigned, ordered and unordered predicates.
const PREDICATES: [(Condition, [IntPredicate; 2], [FloatPredicate; 2]); 6] = {
    use {FloatPredicate as F, IntPredicate as I};
    [
        (Condition::EQ, [I::EQ, I::EQ], [F::OEQ, F::UEQ]),
        (Condition::NE, [I::NE, I::NE], [F::ONE, F::UNE]),
        (Condition::LT, [I::SLT, I::ULT], [F::OLT, F::ULT]),
        (Condition::LE, [I::SLE, I::ULE], [F::OLE, F::ULE]),
        (Condition::GT, [I::SGT, I::UGT], [F::OGT, F::UGT]),
        (Condition::GE, [I::SGE, I::UGE], [F::OGE, F::UGE]),
    ]
};

impl<'c> Emitter<'c, '_> {
    /// Floats come and go as integers, and float arithmetic may give any NaN.
    pub fn apply(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let (llvm, a) = (&self.llvm, args[0]);
        match operator {
            _ if a.is_vector_value() && self.lacks_vector_form(operator, ty, args) => {
                self.lane_by_lane(operator, ty, args)
            }
            Operator::Move => a,
            Operator::Select => llvm.select(args[2], a, args[1]),
            Operator::Compare(condition) => self.compare(condition, ty, a, args[1]),
            Operator::Convert(from, _) => self.convert(from, ty, a),
            Operator::FlushSubnormal => {
                let exponent = if ty == Type::F32 {
                    f32::INFINITY.to_bits().into()
                } else {
                    f64::INFINITY.to_bits()
                };
                llvm.select(
                    llvm.is_zero(llvm.and(a, exponent)),
                    llvm.and(a, 1 << (ty.bits() - 1)),
                    a,
                )
            }
            Operator::FromHalf => llvm.as_int(llvm.cast(
                FPExt,
                llvm.as_float(llvm.resize(a, 16, false)),
                llvm.float(32),
            )),
            Operator::ToHalf => {
                let (single, nan) = (llvm.as_float(a), Type::NAN_32 >> 16);
                let half =
                    llvm.resize(llvm.as_int(llvm.cast(FPTrunc, single, llvm.float(16))), 32, false);
                llvm.select(
                    llvm.compare_floats(FloatPredicate::ORD, single, single),
                    half,
                    u64::from(nan),
                )
            }
            _ if ty.is_float() => {
                let args: Vec<Val> = args.iter().map(|&arg| llvm.as_float(arg)).collect();
                llvm.as_int(self.float(operator, &args))
            }
            _ => self.integer(operator, ty, args),
        }
    }

    fn lacks_vector_form(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> bool {
        let is_long = |ty: Type| !ty.is_float() && ty.bits() == 64;
        match operator {
            // LLVM multiplies in place of dividing by a constant, and shifts for a power of two.
            Operator::Div | Operator::Rem => is_long(ty) && !args[1].into_vector_value().is_const(),
            Operator::MulHigh => is_long(ty),
            // LLVM has a vector form of the one from unsigned integers to doubles.
            Operator::Convert(Type::U64, _) if ty == Type::F64 => false,
            Operator::Convert(from, _) => {
                !self.converts_long_vectors
                    && ((is_long(from) && ty.is_float()) || (from.is_float() && is_long(ty)))
            }
            _ => false,
        }
    }

    /// LLVM would write out the scalar code 32 times, which takes it long and gains little.
    fn lane_by_lane(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let (llvm, results) = (&self.llvm, self.llvm.scratch());
        let args: Vec<_> = args.iter().map(|&lanes| llvm.lane_values(lanes)).collect();
        llvm.repeat([llvm.constant(64, 0)], |[lane]| {
            let args: Vec<_> = args.iter().map(|arg| arg(lane)).collect();
            llvm.store(llvm.index(results, lane, ty.bits() / 8), self.apply(operator, ty, &args));
            let next = llvm.add(lane, 1);
            (llvm.compare(IntPredicate::ULT, next, WARP_SIZE as u64), [next])
        });
        llvm.load(llvm.vector(llvm.int(ty.bits()), WARP_SIZE), results)
    }

    fn float(&self, operator: Operator, args: &[Val<'c>]) -> Val<'c> {
        let llvm = &self.llvm;
        let binary = |opcode: InstructionOpcode| llvm.binary(opcode, args[0], args[1]);
        let intrinsic = match operator {
            Operator::Add => return binary(FAdd),
            Operator::Sub => return binary(FSub),
            Operator::Mul => return binary(FMul),
            Operator::Div => return binary(FDiv),
            Operator::Neg => return llvm.negate(args[0]),
            Operator::Abs => "fabs",
            Operator::Min => "minimumnum",
            Operator::Max => "maximumnum",
            Operator::Fma => "fma",
            Operator::Sqrt => "sqrt",
            Operator::RoundToIntegral(Rounding::Nearest) => "roundeven",
            Operator::RoundToIntegral(Rounding::Zero) => "trunc",
            Operator::RoundToIntegral(Rounding::Down) => "floor",
            Operator::RoundToIntegral(Rounding::Up) => "ceil",
            other => unreachable!("the plan leaves {other:?} to the interpreter"),
        };
        llvm.call(intrinsic, args)
    }

    fn integer(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let (llvm, a, b) = (&self.llvm, args[0], args[args.len().min(2) - 1]);
        let (bits, signed) = (ty.bits(), ty.is_signed());
        match operator {
            Operator::Add => llvm.add(a, b),
            Operator::Sub => llvm.sub(a, b),
            Operator::Mul => llvm.mul(a, b),
            Operator::And => llvm.and(a, b),
            Operator::Or => llvm.or(a, b),
            Operator::Xor => llvm.xor(a, b),
            Operator::Min => llvm.call(if signed { "smin" } else { "umin" }, args),
            Operator::Max => llvm.call(if signed { "smax" } else { "umax" }, args),
            Operator::MulHigh => {
                let product =
                    llvm.mul(llvm.resize(a, 2 * bits, signed), llvm.resize(b, 2 * bits, signed));
                llvm.resize(llvm.lshr(product, u64::from(bits)), bits, false)
            }
            Operator::Div => {
                llvm.select(llvm.not(llvm.is_zero(b)), self.quotient(a, b, signed), u64::MAX)
            }
            Operator::Rem => llvm.sub(a, llvm.mul(self.quotient(a, b, signed), b)),
            Operator::Shr if signed => {
                let amount = llvm.call("umin", &[b, llvm.constant_like(b, (bits - 1).into())]);
                llvm.ashr(a, llvm.resize(amount, bits, false))
            }
            Operator::Shl | Operator::Shr => {
                let opcode = if operator == Operator::Shl { Shl } else { LShr };
                let shifted = llvm.binary(opcode, a, llvm.resize(b, bits, false));
                llvm.select(llvm.compare(IntPredicate::ULT, b, u64::from(bits)), shifted, 0)
            }
            Operator::PopCount => llvm.resize(llvm.call("ctpop", args), 32, false),
            Operator::LeadingZeros => llvm.resize(llvm.count_zeros("ctlz", a), 32, false),
            Operator::BitReverse => llvm.call("bitreverse", args),
            Operator::Permute => self.permute(a, b, args[2]),
            Operator::Dot(dot) => dot.factors().fold(args[2], |sum, [left, right]| {
                llvm.add(sum, llvm.mul(self.field(a, left), self.field(b, right)))
            }),
            other => unreachable!("the plan leaves {other:?} to the interpreter"),
        }
    }

    /// Wraps on overflow, and divides by one in place of zero.
    fn quotient(&self, dividend: Val<'c>, divisor: Val<'c>, signed: bool) -> Val<'c> {
        let llvm = &self.llvm;
        let one = llvm.constant_like(divisor, 1);
        let negates = llvm.compare(IntPredicate::EQ, divisor, if signed { u64::MAX } else { 0 });
        let safe = llvm.select(llvm.or(llvm.is_zero(divisor), negates), one, divisor);
        let quotient = match safe {
            // No machine divides vectors of integers, but `f64` is exact for 32 bits.
            Val::VectorValue(lanes) if bits_of(safe) == 32 && !lanes.is_const() => {
                let (widen, narrow) = if signed { (SIToFP, FPToSI) } else { (UIToFP, FPToUI) };
                let [dividend, safe] =
                    [dividend, safe].map(|side| llvm.cast(widen, side, llvm.float(64)));
                llvm.cast(narrow, llvm.binary(FDiv, dividend, safe), llvm.int(32))
            }
            _ => llvm.binary(if signed { SDiv } else { UDiv }, dividend, safe),
        };
        if signed { llvm.select(negates, llvm.mul(quotient, u64::MAX), quotient) } else { quotient }
    }

    fn field(&self, word: Val<'c>, Field { position, length, signed }: Field) -> Val<'c> {
        let bits = self.llvm.resize(self.llvm.lshr(word, u64::from(position)), length, false);
        self.llvm.resize(bits, 32, signed)
    }

    fn permute(&self, low: Val<'c>, high: Val<'c>, selectors: Val<'c>) -> Val<'c> {
        let llvm = &self.llvm;
        (0..4).fold(llvm.constant_like(low, 0), |result, place| {
            let selector = llvm.lshr(selectors, 4 * place);
            let word = llvm.select(llvm.is_zero(llvm.and(selector, 4)), low, high);
            let byte = llvm.and(llvm.lshr(word, llvm.mul(llvm.and(selector, 3), 8)), 0xff);
            let sign = llvm.mul(llvm.lshr(byte, 7), 0xff);
            llvm.or(
                result,
                llvm.shl(llvm.select(llvm.is_zero(llvm.and(selector, 8)), byte, sign), 8 * place),
            )
        })
    }

    fn compare(&self, condition: Condition, ty: Type, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        let (llvm, unordered) = (&self.llvm, condition.includes(Condition::UNORDERED));
        let predicate = match PREDICATES.iter().find(|row| row.0 == condition.ordered()) {
            Some((_, integer, _)) if !ty.is_float() => {
                return llvm.compare(integer[usize::from(!ty.is_signed())], a, b);
            }
            Some((_, _, float)) => float[usize::from(unordered)],
            None if unordered => FloatPredicate::UNO,
            None => FloatPredicate::ORD,
        };
        llvm.compare_floats(predicate, llvm.as_float(a), llvm.as_float(b))
    }

    fn convert(&self, from: Type, to: Type, value: Val<'c>) -> Val<'c> {
        let llvm = &self.llvm;
        let (opcode, value) = match (from.is_float(), to.is_float()) {
            (false, false) => return llvm.resize(value, to.bits(), from.is_signed()),
            (true, false) => return self.truncate(llvm.as_float(value), to),
            (false, true) => (if from.is_signed() { SIToFP } else { UIToFP }, value),
            (true, true) => (if to == Type::F64 { FPExt } else { FPTrunc }, llvm.as_float(value)),
        };
        llvm.as_int(llvm.cast(opcode, value, llvm.float(to.bits())))
    }

    /// Spelled out, since LLVM turns its own saturating conversion of a vector into scalar code.
    fn truncate(&self, float: Val<'c>, to: Type) -> Val<'c> {
        let llvm = &self.llvm;
        let literal = |value: f64| {
            let bits = if bits_of(float) == 32 {
                (value as f32).to_bits().into()
            } else {
                value.to_bits()
            };
            llvm.as_float(llvm.constant_like(float, bits))
        };
        let greatest = to.class().ones() >> u32::from(to.is_signed());
        let limit = 2f64.powi(greatest.count_ones() as i32);
        let least = literal(if to.is_signed() { -limit } else { 0.0 });
        let raised =
            llvm.select(llvm.compare_floats(FloatPredicate::OGT, float, least), float, least);
        let whole =
            llvm.cast(if to.is_signed() { FPToSI } else { FPToUI }, raised, llvm.int(to.bits()));
        let clamped = llvm.select(
            llvm.compare_floats(FloatPredicate::ULT, float, literal(limit)),
            whole,
            greatest,
        );
        llvm.select(llvm.compare_floats(FloatPredicate::ORD, float, float), clamped, 0)
    }
}
