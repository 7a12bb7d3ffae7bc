//! The pure operators, on scalars or on vectors. None of them may produce poison, since lanes that
//! are not active hold anything.

use cleave_ptx::ir::exp2::{BIASED, LIMITS, POLYNOMIAL};
use cleave_ptx::ir::reciprocal_root::{GUESS, OFFSET, SCALE};
use cleave_ptx::ir::{
    Arithmetic, Class, Condition, Dot, Field, Operator, Rounding, Type, WARP_SIZE,
};
use cleave_vm::jit::plan::canonical;
use inkwell::values::InstructionOpcode::{self, *};
use inkwell::{FloatPredicate, IntPredicate};

use super::llvm::{Llvm, Val, bits_of, length_of};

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

impl<'c> Llvm<'c, '_> {
    /// Floats come and go as integers, and float arithmetic may give any NaN.
    pub fn apply(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let a = args[0];
        match operator {
            _ if a.is_vector_value() && self.lacks_vector_form(operator, ty, args) => {
                self.lane_by_lane(operator, ty, args)
            }
            Operator::Move => a,
            Operator::Select => self.select(args[2], a, args[1]),
            Operator::Compare(condition) => self.test(condition, ty, a, args[1]),
            Operator::Convert(from, _) => self.convert(from, ty, a),
            Operator::FlushSubnormal => {
                let exponent = if ty == Type::F32 {
                    f32::INFINITY.to_bits().into()
                } else {
                    f64::INFINITY.to_bits()
                };
                self.select(
                    self.is_zero(self.and(a, exponent)),
                    self.and(a, 1 << (ty.bits() - 1)),
                    a,
                )
            }
            Operator::Flushing(arithmetic) => self.flushing(arithmetic, args),
            Operator::Exp2 => self.exp2(a),
            Operator::ReciprocalRoot => self.reciprocal_root(a),
            Operator::FromHalf => self.as_int(self.cast(
                FPExt,
                self.as_float(self.resize(a, 16, false)),
                self.float(32),
            )),
            Operator::ToHalf => {
                let (single, nan) = (self.as_float(a), Type::NAN_32 >> 16);
                let half =
                    self.resize(self.as_int(self.cast(FPTrunc, single, self.float(16))), 32, false);
                self.select(
                    self.compare_floats(FloatPredicate::ORD, single, single),
                    half,
                    u64::from(nan),
                )
            }
            _ if ty.is_float() => {
                let args: Vec<Val> = args.iter().map(|&arg| self.as_float(arg)).collect();
                self.as_int(self.arithmetic(operator, &args))
            }
            _ => self.integer(operator, ty, args),
        }
    }

    /// Replaces any NaN by the one that the IR prescribes.
    pub fn canonical(&self, bits: Val<'c>) -> Val<'c> {
        let (class, float) =
            (if bits_of(bits) == 32 { Class::B32 } else { Class::B64 }, self.as_float(bits));
        let is_number = self.compare_floats(FloatPredicate::ORD, float, float);
        self.select(is_number, bits, canonical(class, u64::MAX, false))
    }

    fn single_like(&self, other: Val<'c>, value: f32) -> Val<'c> {
        self.as_float(self.constant_like(other, value.to_bits().into()))
    }

    fn flushing(&self, arithmetic: Arithmetic, args: &[Val<'c>]) -> Val<'c> {
        let plain =
            |args: &[Val<'c>]| self.apply(arithmetic.rounded(Rounding::Nearest), Type::F32, args);
        if self.flushes {
            return plain(args);
        }
        let flush = |&bits: &Val<'c>| self.apply(Operator::FlushSubnormal, Type::F32, &[bits]);
        let mut args = Vec::from_iter(args.iter().map(flush));
        let result = plain(&args);
        if matches!(arithmetic, Arithmetic::Add | Arithmetic::Sub | Arithmetic::Sqrt) {
            return flush(&result);
        }
        // Twice the result is rounded to 24 bits wherever that decides.
        args.iter_mut()
            .step_by(2)
            .for_each(|arg| *arg = self.apply(Operator::Add, Type::F32, &[*arg, *arg]));
        let size = self.and(plain(&args), i32::MAX as u64);
        let is_tiny =
            self.compare(IntPredicate::ULT, size, u64::from((2.0 * f32::MIN_POSITIVE).to_bits()));
        self.select(is_tiny, self.and(result, 1 << 31), result)
    }

    fn exp2(&self, bits: Val<'c>) -> Val<'c> {
        let number = |value| self.single_like(bits, value);
        let limit = |x, (side, bound)| {
            self.select(self.compare_floats(side, x, number(bound)), number(bound), x)
        };
        let x = [FloatPredicate::OLT, FloatPredicate::OGT]
            .into_iter()
            .zip(LIMITS)
            .fold(self.as_float(bits), limit);
        let (whole, [first, rest @ ..]) = (self.call("floor", &[x]), POLYNOMIAL.map(number));
        let power = rest
            .into_iter()
            .fold(first, |sum, term| self.call("fma", &[sum, self.binary(FSub, x, whole), term]));
        let scale = self.shl(self.as_int(self.binary(FAdd, whole, number(BIASED))), 23);
        self.as_int(self.binary(FMul, power, self.as_float(scale)))
    }

    pub fn root_of_normal(&self, bits: Val<'c>) -> Val<'c> {
        let (x, number) = (self.as_float(bits), |value| self.single_like(bits, value));
        let (times, fma) =
            (|a, b| self.binary(FMul, a, b), |args: [Val<'c>; 3]| self.call("fma", &args));
        let less_square = |y, from| fma([times(x, y), self.negate(y), number(from)]);
        let y = self.as_float(self.sub(self.constant_like(bits, GUESS.into()), self.lshr(bits, 1)));
        let y = times(times(y, number(SCALE)), less_square(y, OFFSET));
        let error = less_square(y, 1.0);
        fma([times(y, error), fma([error, number(0.375), number(0.5)]), y])
    }

    pub fn is_positive_normal(&self, bits: Val<'c>) -> Val<'c> {
        let [least, beyond] = [f32::MIN_POSITIVE, f32::INFINITY].map(|it| u64::from(it.to_bits()));
        self.compare(IntPredicate::ULT, self.sub(bits, least), beyond - least)
    }

    fn reciprocal_root(&self, bits: Val<'c>) -> Val<'c> {
        let (refined, is_normal) = (self.root_of_normal(bits), self.is_positive_normal(bits));
        let (x, number) = (self.as_float(bits), |value| self.single_like(bits, value));
        let are_normal = if bits.is_vector_value() {
            self.call_overloaded("vector.reduce.and", &[is_normal.get_type()], &[is_normal])
        } else {
            Some(is_normal)
        };
        self.as_int(
            self.choose(
                are_normal.expect("it has a result"),
                Some(true),
                || vec![refined],
                || {
                    vec![self.select(
                        is_normal,
                        refined,
                        self.binary(FDiv, number(1.0), self.call("sqrt", &[x])),
                    )]
                },
            )[0],
        )
    }

    /// Adds the products of the fields of `a` and `b` to `sum`.
    fn dot(&self, dot: Dot, [a, b, sum]: [Val<'c>; 3]) -> Val<'c> {
        if dot.terms != 4 || !a.is_vector_value() || !self.extensions.avx2 {
            return dot.factors().fold(sum, |sum, [left, right]| {
                self.add(sum, self.mul(self.field(a, left), self.field(b, right)))
            });
        }
        let as_parts = |words, bits| {
            self.reinterpret(words, self.vector(self.int(bits), self.native_length(bits)))
        };
        let call = |name, args: &[Val<'c>]| {
            self.call_overloaded(name, &[], args).expect("it has a result")
        };
        self.by_pieces(&[a, b, sum], |args| {
            let (a, b, sum) = (args[0], args[1], args[2]);
            if self.extensions.vnni && dot.signed != [false; 2] {
                // It takes unsigned bytes and then signed ones.
                let add = |sum, a, b| {
                    call("x86.avx512.vpdpbusd.512", &[sum, as_parts(a, 8), as_parts(b, 8)])
                };
                let bias = self.constant_like(a, 0x8080_8080);
                return match dot.signed {
                    [false, _] => add(sum, a, b),
                    [_, false] => add(sum, b, a),
                    _ => self.sub(
                        add(sum, self.xor(a, bias), b),
                        add(self.constant_like(a, 0), bias, b),
                    ),
                };
            }
            let name = if self.extensions.avx512 {
                "x86.avx512.pmaddw.d.512"
            } else {
                "x86.avx2.pmadd.wd"
            };
            [8, 0].into_iter().fold(sum, |sum, raised: u64| {
                let bytes = [(a, dot.signed[0]), (b, dot.signed[1])].map(|(words, signed)| {
                    let high = self.shl(as_parts(words, 16), raised);
                    if signed { self.ashr(high, 8) } else { self.lshr(high, 8) }
                });
                self.add(sum, call(name, &bytes))
            })
        })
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
                !self.extensions.avx512
                    && ((is_long(from) && ty.is_float()) || (from.is_float() && is_long(ty)))
            }
            _ => false,
        }
    }

    /// LLVM would write out the scalar code 32 times, which takes it long and gains little.
    fn lane_by_lane(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let results = self.scratch();
        let args: Vec<_> = args.iter().map(|&lanes| self.lane_values(lanes)).collect();
        self.repeat([self.constant(64, 0)], |[lane]| {
            let args: Vec<_> = args.iter().map(|arg| arg(lane)).collect();
            self.store(self.index(results, lane, ty.bits() / 8), self.apply(operator, ty, &args));
            let next = self.add(lane, 1);
            (self.compare(IntPredicate::ULT, next, WARP_SIZE as u64), [next])
        });
        self.load(self.vector(self.int(ty.bits()), WARP_SIZE), results)
    }

    fn arithmetic(&self, operator: Operator, args: &[Val<'c>]) -> Val<'c> {
        let binary = |opcode: InstructionOpcode| self.binary(opcode, args[0], args[1]);
        let intrinsic = match operator {
            Operator::Add => return binary(FAdd),
            Operator::Sub => return binary(FSub),
            Operator::Mul => return binary(FMul),
            Operator::Div => return binary(FDiv),
            Operator::Neg => return self.negate(args[0]),
            Operator::Abs => "fabs",
            Operator::Min => "minimumnum",
            Operator::Max => "maximumnum",
            Operator::Fma => "fma",
            Operator::Sqrt => "sqrt",
            Operator::RoundToIntegral(Rounding::Nearest) => "roundeven",
            Operator::RoundToIntegral(Rounding::Zero) => "trunc",
            Operator::RoundToIntegral(Rounding::Down) => "floor",
            Operator::RoundToIntegral(Rounding::Up) => "ceil",
            other => unreachable!("{other:?} is no float operator"),
        };
        self.call(intrinsic, args)
    }

    fn integer(&self, operator: Operator, ty: Type, args: &[Val<'c>]) -> Val<'c> {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let (bits, signed) = (ty.bits(), ty.is_signed());
        match operator {
            Operator::Add => self.add(a, b),
            Operator::Sub => self.sub(a, b),
            Operator::Mul => self.mul(a, b),
            Operator::And => self.and(a, b),
            Operator::Or => self.or(a, b),
            Operator::Xor => self.xor(a, b),
            Operator::Min => self.call(if signed { "smin" } else { "umin" }, args),
            Operator::Max => self.call(if signed { "smax" } else { "umax" }, args),
            Operator::MulHigh if a.is_vector_value() => self.high_words(a, b, signed),
            Operator::MulHigh => {
                let product =
                    self.mul(self.resize(a, 2 * bits, signed), self.resize(b, 2 * bits, signed));
                self.resize(self.lshr(product, u64::from(bits)), bits, false)
            }
            Operator::Div => {
                self.select(self.not(self.is_zero(b)), self.quotient(a, b, signed), u64::MAX)
            }
            Operator::Rem => self.sub(a, self.mul(self.quotient(a, b, signed), b)),
            Operator::Shr if signed => {
                let amount = self.call("umin", &[b, self.constant_like(b, (bits - 1).into())]);
                self.ashr(a, self.resize(amount, bits, false))
            }
            Operator::Shl | Operator::Shr => {
                let opcode = if operator == Operator::Shl { Shl } else { LShr };
                let shifted = self.binary(opcode, a, self.resize(b, bits, false));
                self.select(self.compare(IntPredicate::ULT, b, u64::from(bits)), shifted, 0)
            }
            Operator::PopCount => self.resize(self.call("ctpop", args), 32, false),
            Operator::LeadingZeros => self.resize(self.count_zeros("ctlz", a), 32, false),
            Operator::BitReverse => self.call("bitreverse", args),
            Operator::Permute => self.permute(a, b, args[2]),
            Operator::Dot(dot) => self.dot(dot, [a, b, args[2]]),
            other => unreachable!("{other:?} is no integer operator"),
        }
    }

    /// Multiplies the even lanes and the odd ones where they lie, as the machine does.
    fn high_words(&self, a: Val<'c>, b: Val<'c>, signed: bool) -> Val<'c> {
        let length = length_of(a).expect("it is a vector");
        let [even, odd] = [32, 0].map(|raised: u64| {
            let [left, right] = [a, b].map(|words| {
                let pairs = self.reinterpret(words, self.vector(self.int(64), length / 2));
                let high = self.shl(pairs, raised);
                if signed { self.ashr(high, 32) } else { self.lshr(high, 32) }
            });
            self.reinterpret(self.mul(left, right), a.get_type())
        });
        self.shuffle(even, odd, (0..length).map(|lane| (lane | 1) + lane % 2 * length))
    }

    /// Wraps on overflow, and divides by one in place of zero.
    fn quotient(&self, dividend: Val<'c>, divisor: Val<'c>, signed: bool) -> Val<'c> {
        let one = self.constant_like(divisor, 1);
        let negates = self.compare(IntPredicate::EQ, divisor, if signed { u64::MAX } else { 0 });
        let safe = self.select(self.or(self.is_zero(divisor), negates), one, divisor);
        let quotient = match safe {
            // No machine divides vectors of integers, but `f64` is exact for 32 bits.
            Val::VectorValue(lanes) if bits_of(safe) == 32 && !lanes.is_const() => {
                let (widen, narrow) = if signed { (SIToFP, FPToSI) } else { (UIToFP, FPToUI) };
                let [dividend, safe] =
                    [dividend, safe].map(|side| self.cast(widen, side, self.float(64)));
                self.cast(narrow, self.binary(FDiv, dividend, safe), self.int(32))
            }
            _ => self.binary(if signed { SDiv } else { UDiv }, dividend, safe),
        };
        if signed { self.select(negates, self.mul(quotient, u64::MAX), quotient) } else { quotient }
    }

    fn field(&self, word: Val<'c>, Field { position, length, signed }: Field) -> Val<'c> {
        let bits = self.resize(self.lshr(word, u64::from(position)), length, false);
        self.resize(bits, 32, signed)
    }

    fn permute(&self, low: Val<'c>, high: Val<'c>, selectors: Val<'c>) -> Val<'c> {
        (0..4).fold(self.constant_like(low, 0), |result, place| {
            let selector = self.lshr(selectors, 4 * place);
            let word = self.select(self.is_zero(self.and(selector, 4)), low, high);
            let byte = self.and(self.lshr(word, self.mul(self.and(selector, 3), 8)), 0xff);
            let sign = self.mul(self.lshr(byte, 7), 0xff);
            self.or(
                result,
                self.shl(self.select(self.is_zero(self.and(selector, 8)), byte, sign), 8 * place),
            )
        })
    }

    fn test(&self, condition: Condition, ty: Type, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        let unordered = condition.includes(Condition::UNORDERED);
        let predicate = match PREDICATES.iter().find(|row| row.0 == condition.ordered()) {
            Some((_, integer, _)) if !ty.is_float() => {
                return self.compare(integer[usize::from(!ty.is_signed())], a, b);
            }
            Some((_, _, float)) => float[usize::from(unordered)],
            None if unordered => FloatPredicate::UNO,
            None => FloatPredicate::ORD,
        };
        self.compare_floats(predicate, self.as_float(a), self.as_float(b))
    }

    fn convert(&self, from: Type, to: Type, value: Val<'c>) -> Val<'c> {
        let (opcode, value) = match (from.is_float(), to.is_float()) {
            (false, false) => return self.resize(value, to.bits(), from.is_signed()),
            (true, false) => return self.truncate(self.as_float(value), to),
            (false, true) => (if from.is_signed() { SIToFP } else { UIToFP }, value),
            (true, true) => (if to == Type::F64 { FPExt } else { FPTrunc }, self.as_float(value)),
        };
        self.as_int(self.cast(opcode, value, self.float(to.bits())))
    }

    /// Spelled out, since LLVM turns its own saturating conversion of a vector into scalar code.
    fn truncate(&self, float: Val<'c>, to: Type) -> Val<'c> {
        let literal = |value: f64| {
            let bits = if bits_of(float) == 32 {
                (value as f32).to_bits().into()
            } else {
                value.to_bits()
            };
            self.as_float(self.constant_like(float, bits))
        };
        let greatest = to.class().ones() >> u32::from(to.is_signed());
        let limit = 2f64.powi(greatest.count_ones() as i32);
        let least = literal(if to.is_signed() { -limit } else { 0.0 });
        let raised =
            self.select(self.compare_floats(FloatPredicate::OGT, float, least), float, least);
        let whole =
            self.cast(if to.is_signed() { FPToSI } else { FPToUI }, raised, self.int(to.bits()));
        let clamped = self.select(
            self.compare_floats(FloatPredicate::ULT, float, literal(limit)),
            whole,
            greatest,
        );
        self.select(self.compare_floats(FloatPredicate::ORD, float, float), clamped, 0)
    }
}
