//! `f32` and `f64` arithmetic, with flush-to-zero and saturation.

use super::{Builder, Failure, Instr, Lowered};
use crate::ir::Operator::{self, Abs, And, Div, Or};
use crate::ir::{Arithmetic, Condition, Operand, Rounding, Type};
use crate::scalar::Scalar;

/// `value` as an operand of the float type `ty`.
pub fn literal(ty: Type, value: f64) -> Operand {
    Operand::Imm(if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
}

impl Builder<'_> {
    /// Rounds to nearest.
    pub fn calculate(&mut self, what: Arithmetic, flush: bool, args: &[Operand]) -> Operand {
        let operator =
            if flush { Operator::Flushing(what) } else { what.rounded(Rounding::Nearest) };
        self.op(operator, Type::F32, args)
    }

    /// Flushes an `f32`.
    pub fn flush_if(&mut self, flush: bool, value: Operand) -> Operand {
        match value {
            _ if !flush => value,
            Operand::Imm(bits) if !f32::from_bits(bits as u32).is_subnormal() => value,
            _ => self.op(Operator::FlushSubnormal, Type::F32, &[value]),
        }
    }

    /// Clamps to [0, 1], with NaN as 0.
    pub fn saturate(&mut self, ty: Type, value: Operand) -> Operand {
        let one = literal(ty, 1.0);
        let is_positive = self.compare(Condition::GT, ty, value, Operand::ZERO);
        let value = self.select(ty, is_positive, value, Operand::ZERO);
        let is_below_one = self.compare(Condition::LT, ty, value, one);
        self.select(ty, is_below_one, value, one)
    }

    /// Replaces an `f32` by `bound` where `condition` holds between them. NaN stays.
    pub fn limit(&mut self, value: Operand, condition: Condition, bound: f64) -> Operand {
        let bound = literal(Type::F32, bound);
        let is_beyond = self.compare(condition, Type::F32, value, bound);
        self.select(Type::F32, is_beyond, bound, value)
    }

    /// `.relu` on an `f32`.
    pub fn rectify(&mut self, value: Operand) -> Operand {
        self.limit(value, Condition::LE, 0.0)
    }

    pub fn copy_sign(&mut self, ty: Type, magnitude: Operand, sign: Operand) -> Operand {
        let magnitude = self.op(Abs, ty, &[magnitude]);
        let sign = self.op(And, ty.unsigned(), &[sign, literal(ty, -0.0)]);
        self.op(Or, ty.unsigned(), &[magnitude, sign])
    }
}

/// An instruction's type, whether it flushes, and its sources, already flushed.
pub struct Sources {
    pub scalar: Scalar,
    pub flush: bool,
    pub args: Vec<Operand>,
}

impl Sources {
    pub fn read(b: &mut Builder, instr: &mut Instr, count: usize) -> Lowered<Self> {
        let mut sources = Self::unflushed(b, instr, count)?;
        sources.args.iter_mut().for_each(|arg| *arg = b.flush_if(sources.flush, *arg));
        Ok(sources)
    }

    pub fn unflushed(b: &mut Builder, instr: &mut Instr, count: usize) -> Lowered<Self> {
        let scalar = instr.float()?;
        let flush = scalar == Scalar::F32 && instr.take("ftz");
        if instr.all_operands().len() != count + 1 {
            return Err(Failure::Unsupported);
        }
        let mut args = Vec::new();
        for operand in &instr.all_operands()[1..] {
            args.push(b.read(operand, scalar)?);
        }
        Ok(Self { scalar, flush, args })
    }
}

pub fn arithmetic(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (arithmetic, count) = match instr.opcode() {
        "add" => (Arithmetic::Add, 2),
        "sub" => (Arithmetic::Sub, 2),
        "mul" => (Arithmetic::Mul, 2),
        "div" => (Arithmetic::Div, 2),
        "rcp" => (Arithmetic::Div, 1),
        "sqrt" => (Arithmetic::Sqrt, 1),
        _ => (Arithmetic::Fma, 3),
    };
    let Sources { scalar, flush, mut args } = Sources::unflushed(b, instr, count)?;
    let (ty, rounding) = (scalar.ty(), instr.rounding("").unwrap_or(Rounding::Nearest));
    let approximate = instr.take("approx");
    instr.take("full");
    let mut value = match instr.opcode() {
        "rcp" if ty == Type::F64 && approximate && instr.take("ftz") => {
            coarse(b, args[0], |b, x| b.op(Div, ty, &[literal(ty, 1.0), x]))
        }
        // The reciprocal of a divisor above 2^126 is flushed, so the quotient is zero.
        "div" if approximate && ty == Type::F32 => {
            let size = b.op(Abs, ty, &[args[1]]);
            let is_huge = b.compare(Condition::GT, ty, size, literal(ty, 2f64.powi(126)));
            let infinity = b.op(Operator::Mul, ty, &[args[1], literal(ty, f64::INFINITY)]);
            let divisor = b.select(ty, is_huge, infinity, args[1]);
            b.calculate(arithmetic, flush, &[args[0], divisor])
        }
        opcode => {
            if opcode == "rcp" {
                args.insert(0, literal(ty, 1.0));
            }
            if flush && rounding == Rounding::Nearest {
                b.calculate(arithmetic, flush, &args)
            } else {
                args.iter_mut().for_each(|arg| *arg = b.flush_if(flush, *arg));
                let rounded = b.op(arithmetic.rounded(rounding), ty, &args);
                b.flush_if(flush, rounded)
            }
        }
    };
    if instr.take("sat") {
        value = b.saturate(ty, value);
    }
    b.write(instr.operand(0)?, scalar, value)
}

pub fn reciprocal_root(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("approx", ())])?;
    let Sources { scalar, args, .. } = Sources::read(b, instr, 1)?;
    let ty = scalar.ty();
    let compute = |b: &mut Builder, x| {
        let root = b.op(Operator::Sqrt, ty, &[x]);
        b.op(Div, ty, &[literal(ty, 1.0), root])
    };
    let value = match ty {
        Type::F32 => b.op(Operator::ReciprocalRoot, ty, &args),
        _ if instr.take("ftz") => coarse(b, args[0], compute),
        _ => compute(b, args[0]),
    };
    b.write(instr.operand(0)?, scalar, value)
}

/// The `.approx.ftz.f64` instructions work on the upper 32 bits alone.
fn coarse(b: &mut Builder, x: Operand, f: impl Fn(&mut Builder, Operand) -> Operand) -> Operand {
    let upper = |b: &mut Builder, value| {
        let kept = b.op_imm(And, Type::U64, value, u64::MAX << 32);
        b.op(Operator::FlushSubnormal, Type::F64, &[kept])
    };
    let x = upper(b, x);
    let result = f(b, x);
    let result = upper(b, result);
    let is_nan = b.compare(Condition::UNORDERED, Type::F64, result, result);
    b.select(Type::U64, is_nan, Operand::Imm(u64::from(Type::NAN_32) << 32), result)
}

/// `min` or `max`, with its modifiers.
#[derive(Clone, Copy)]
pub struct Extreme {
    operator: Operator,
    /// `.xorsign.abs`
    compares_magnitudes: bool,
    keeps_nan: bool,
}

impl Extreme {
    pub fn take(instr: &mut Instr) -> Self {
        Self {
            operator: if instr.opcode() == "min" { Operator::Min } else { Operator::Max },
            compares_magnitudes: instr.take("xorsign") && instr.take("abs"),
            keeps_nan: !instr.has("f64") && instr.take("NaN"),
        }
    }

    pub fn of(self, b: &mut Builder, ty: Type, args @ [x, y]: [Operand; 2]) -> Operand {
        let value = if self.compares_magnitudes {
            let magnitudes = args.map(|arg| b.op(Abs, ty, &[arg]));
            let magnitude = b.op(self.operator, ty, &magnitudes);
            let sign = b.op(Operator::Xor, ty.unsigned(), &args);
            let signed = b.copy_sign(ty, magnitude, sign);
            let is_nan = b.compare(Condition::UNORDERED, ty, magnitude, magnitude);
            b.select(ty, is_nan, magnitude, signed)
        } else {
            b.op(self.operator, ty, &args)
        };
        if !self.keeps_nan {
            return value;
        }
        let has_nan = b.compare(Condition::UNORDERED, ty, x, y);
        b.select(ty, has_nan, Operand::Imm(Type::NAN_32.into()), value)
    }
}

pub fn min_max(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let extreme = Extreme::take(instr);
    let Sources { scalar, args, .. } = Sources::read(b, instr, 2)?;
    let value = extreme.of(b, scalar.ty(), [args[0], args[1]]);
    b.write(instr.operand(0)?, scalar, value)
}

pub fn sign(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let Sources { scalar, args, .. } = Sources::read(b, instr, 1)?;
    let operator = if instr.opcode() == "neg" { Operator::Neg } else { Abs };
    let value = b.op(operator, scalar.ty(), &args);
    b.write(instr.operand(0)?, scalar, value)
}

pub fn copy_sign(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let Sources { scalar, args, .. } = Sources::read(b, instr, 2)?;
    let value = b.copy_sign(scalar.ty(), args[1], args[0]);
    b.write(instr.operand(0)?, scalar, value)
}

pub fn test(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let Sources { scalar, args, .. } = Sources::read(b, instr, 1)?;
    let ty = scalar.ty();
    let least_normal = if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let size = b.op(Abs, ty, &args);
    let is = |b: &mut Builder, condition, bound| b.compare(condition, ty, size, literal(ty, bound));
    let against_infinity = instr.take_from(&[
        ("finite", Condition::LT),
        ("infinite", Condition::EQ),
        ("number", Condition::LE),
        ("notanumber", Condition::UNORDERED),
    ]);
    let value = if let Some(condition) = against_infinity {
        is(b, condition, f64::INFINITY)
    } else {
        let bounds = [is(b, Condition::GT, 0.0), is(b, Condition::LT, least_normal)];
        let subnormal = b.op(And, Type::Pred, &bounds);
        // Zero counts as normal.
        if instr.require(&[("normal", true), ("subnormal", false)])? {
            let finite = is(b, Condition::LT, f64::INFINITY);
            b.op(Operator::Xor, Type::Pred, &[finite, subnormal])
        } else {
            subnormal
        }
    };
    b.write(instr.operand(0)?, Scalar::PRED, value)
}
