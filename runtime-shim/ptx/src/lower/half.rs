//! Arithmetic on `f16` and `bf16`, alone or in pairs.
//!
//! An `f32` has more than twice their digits, so a sum or a product can be rounded to it first and
//! still come out right. A fused multiply-add cannot.

use super::float::Extreme;
use super::{Builder, Failure, Instr, Lowered, approximate};
use crate::ir::Operator::{self, And, Convert, Mul, Xor};
use crate::ir::{Narrow, Operand, Rounding, Type};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

/// An instruction's 16-bit float type, and whether it flushes subnormals.
#[derive(Clone, Copy)]
pub struct Halves {
    scalar: Scalar,
    pub format: Narrow,
    flush: bool,
}

impl Halves {
    pub fn take(instr: &mut Instr) -> Lowered<Self> {
        let scalar = instr.scalar(|_| true)?;
        Self::of(scalar, instr.take("ftz")).ok_or(Failure::Unsupported)
    }

    pub fn of(scalar: Scalar, flush: bool) -> Option<Self> {
        Some(Self { scalar, format: scalar.narrow()?, flush })
    }

    fn flushed(self, b: &mut Builder, bits: Operand) -> Operand {
        if self.flush { b.flush_narrow(self.format, bits) } else { bits }
    }

    /// The operand's one or two values as `f32`s, the lower first.
    pub fn read(self, b: &mut Builder, operand: &Syntax) -> Lowered<Vec<Operand>> {
        let word = b.read_low(operand, self.scalar)?;
        let mut values = b.split(word, self.scalar.bits / 16, 16);
        for value in &mut values {
            let bits = self.flushed(b, *value);
            *value = b.widen(self.format, bits);
        }
        Ok(values)
    }

    /// Computes the instruction's result from its `N` sources, one half at a time.
    fn map<const N: usize>(
        self,
        b: &mut Builder,
        instr: &Instr,
        compute: impl Fn(&mut Builder, [Operand; N]) -> Operand,
    ) -> Lowered {
        let mut sources = Vec::new();
        for index in 1..=N {
            sources.push(self.read(b, instr.operand(index)?)?);
        }
        let result = |half: u32| {
            let value = compute(b, std::array::from_fn(|index| sources[index][half as usize]));
            let bits = b.narrow(self.format, Rounding::Nearest, value);
            self.flushed(b, bits)
        };
        let results: Vec<Operand> = (0..self.scalar.bits / 16).map(result).collect();
        let word = b.join(&results, 16);
        b.write(instr.operand(0)?, self.scalar, word)
    }
}

pub fn arithmetic(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let halves = Halves::take(instr)?;
    instr.take("rn");
    let (saturate, rectify) = (instr.take("sat"), instr.take("relu"));
    let clamp = |b: &mut Builder, value| match (saturate, rectify) {
        (true, _) => b.saturate(Type::F32, value),
        (_, true) => b.rectify(value),
        _ => value,
    };
    let operator = match instr.opcode() {
        "add" => Operator::Add,
        "sub" => Operator::Sub,
        "mul" => Mul,
        _ => {
            return halves.map(b, instr, |b, args| {
                let value = multiply_add(b, halves.format, args);
                clamp(b, value)
            });
        }
    };
    halves.map(b, instr, |b, args: [Operand; 2]| {
        let value = b.op(operator, Type::F32, &args);
        clamp(b, value)
    })
}

fn multiply_add(b: &mut Builder, format: Narrow, mut args: [Operand; 3]) -> Operand {
    // The product must be exact, and that of two `bf16`s can be out of an `f32`'s range.
    let ty = if format == Narrow::Half { Type::F32 } else { Type::F64 };
    if ty == Type::F64 {
        args = args.map(|arg| b.op(Convert(Type::F32, Rounding::Nearest), ty, &[arg]));
    }
    let product = b.op(Mul, ty, &args[..2]);
    b.sum_rounded_to_odd(ty, product, args[2])
}

pub fn min_max(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (halves, extreme) = (Halves::take(instr)?, Extreme::take(instr));
    halves.map(b, instr, |b, args| extreme.of(b, Type::F32, args))
}

pub fn sign(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (halves, negates) = (Halves::take(instr)?, instr.opcode() == "neg");
    if halves.flush {
        let operator = if negates { Operator::Neg } else { Operator::Abs };
        return halves.map(b, instr, |b, args: [Operand; 1]| b.op(operator, Type::F32, &args));
    }
    let [d, x] = instr.operands()?;
    let x = b.read_low(x, halves.scalar)?;
    let (operator, mask) = if negates { (Xor, 0x8000_8000) } else { (And, 0x7fff_7fff) };
    let value = b.op_imm(operator, Type::U32, x, mask);
    b.write(d, halves.scalar, value)
}

pub fn function(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("approx", ())])?;
    let compute = if instr.opcode() == "ex2" { approximate::exp2 } else { approximate::tanh };
    Halves::take(instr)?.map(b, instr, |b, [x]| compute(b, x))
}
