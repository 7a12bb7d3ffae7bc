//! Integer arithmetic, with saturation and carries.

use super::{Builder, Failure, Instr, Lowered};
use crate::ir::Operator::{self, Add, Max, Min, Mul, MulHigh, Or, Shr, Sub};
use crate::ir::{Condition, Dot, Operand, Type};
use crate::scalar::Scalar;

pub fn add_sub(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.integer()?;
    let [d, x, y] = instr.operands()?;
    let operator = if instr.opcode().starts_with("add") { Add } else { Sub };
    let args = [b.read_low(x, scalar)?, b.read_low(y, scalar)?];
    let sum = accumulate(b, instr, operator, scalar, args);
    b.write(d, scalar, sum)
}

/// Adds or subtracts under `.sat` and `.cc`, and with the carry if the opcode ends in `c`.
fn accumulate(
    b: &mut Builder,
    instr: &mut Instr,
    operator: Operator,
    scalar: Scalar,
    args @ [x, y]: [Operand; 2],
) -> Operand {
    if scalar == Scalar::S32 && instr.take("sat") {
        return b.saturating(operator, args);
    }
    let ty = scalar.ty().unsigned();
    let carries_out = scalar.bits >= 32 && instr.take("cc");
    let carry_in =
        instr.opcode().ends_with('c').then(|| b.resize(Type::U32, ty, Operand::Reg(b.carry)));
    let (mut total, mut carry_out) = (x, Operand::ZERO);
    for term in [Some(y), carry_in].into_iter().flatten() {
        let before = total;
        total = b.op(operator, ty, &[before, term]);
        if carries_out {
            let wrapped = if operator == Add { total } else { before };
            let overflowed = b.compare(Condition::LT, ty, wrapped, term);
            carry_out = b.op(Or, Type::Pred, &[carry_out, overflowed]);
        }
    }
    if carries_out {
        let flag = b.select(Type::U32, carry_out, Operand::Imm(1), Operand::ZERO);
        b.assign(b.carry, flag);
    }
    total
}

#[derive(Clone, Copy)]
enum Part {
    Low,
    High,
    Wide,
}

pub fn multiply(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let part = instr.require(&[("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)])?;
    let scalar = instr.integer()?;
    let (ty, wide) = (scalar.ty(), if scalar.is_signed() { Type::S64 } else { Type::U64 });
    let mut args = b.read_all([instr.operand(1)?, instr.operand(2)?], scalar)?;
    let is_24 = instr.opcode().ends_with("24");
    if is_24 {
        if scalar.bits != 32 {
            return Err(Failure::Unsupported);
        }
        args = args.map(|arg| b.field(arg, 0, 24, scalar.is_signed()));
    }
    let wide_product = |b: &mut Builder| {
        let args = args.map(|arg| b.resize(ty, wide, arg));
        b.op(Mul, wide, &args)
    };
    let (product, result) = match (part, scalar.bits) {
        (Part::Low, _) => (b.op(Mul, ty, &args), scalar),
        (Part::High, _) if is_24 => {
            let product = wide_product(b);
            let high = b.op_imm(Shr, wide, product, 16);
            (b.resize(wide, ty, high), scalar)
        }
        (Part::High, 16) => {
            let product = b.op(Mul, ty, &args);
            (b.op_imm(Shr, ty, product, 16), scalar)
        }
        (Part::High, 32 | 64) => (b.op(MulHigh, ty, &args), scalar),
        (Part::Wide, 16) => (b.op(Mul, ty, &args), Scalar::new(scalar.kind, 32)),
        (Part::Wide, 32) => (wide_product(b), Scalar::new(scalar.kind, 64)),
        _ => return Err(Failure::Unsupported),
    };
    let value = if instr.opcode().starts_with("mad") {
        let addend = b.read_low(instr.operand(3)?, result)?;
        accumulate(b, instr, Add, result, [product, addend])
    } else {
        product
    };
    b.write(instr.operand(0)?, result, value)
}

pub fn binary(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.integer()?;
    let [d, x, y] = instr.operands()?;
    let args = b.read_all([x, y], scalar)?;
    let mut value = b.op(operator_of(instr), scalar.ty(), &args);
    if instr.take("relu") {
        value = b.op_imm(Max, scalar.ty(), value, 0);
    }
    b.write(d, scalar, value)
}

/// `add`, `min` and `max` on both halves of a word.
pub fn paired(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let signed = instr.require(&[("u16x2", false), ("s16x2", true)])?;
    let (operator, rectify) = (operator_of(instr), instr.take("relu"));
    let [d, x, y] = instr.operands()?;
    let words = b.read_all([x, y], Scalar::U32)?;
    let halves = [0, 16].map(|position| {
        let args = words.map(|word| b.field(word, position, 16, signed));
        let value = b.op(operator, Type::S32, &args);
        let value = if rectify { b.op_imm(Max, Type::S32, value, 0) } else { value };
        b.field(value, 0, 16, false)
    });
    let value = b.join(&halves, 16);
    b.write(d, Scalar::U32, value)
}

fn operator_of(instr: &Instr) -> Operator {
    match instr.opcode() {
        "add" => Add,
        "div" => Operator::Div,
        "rem" => Operator::Rem,
        "min" => Min,
        _ => Max,
    }
}

pub fn sign(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.scalar(Scalar::is_signed)?;
    let [d, x] = instr.operands()?;
    let x = b.read(x, scalar)?;
    let mut value = b.op(Sub, scalar.ty(), &[Operand::ZERO, x]);
    if instr.opcode() == "abs" {
        value = b.op(Max, scalar.ty(), &[x, value]);
    }
    b.write(d, scalar, value)
}

pub fn sum_of_differences(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.integer()?;
    let [d, x, y, z] = instr.operands()?;
    let [x, y, z] = b.read_all([x, y, z], scalar)?;
    let distance = b.distance(scalar.ty(), x, y);
    let sum = b.op(Add, scalar.ty(), &[distance, z]);
    b.write(d, scalar, sum)
}

pub fn dot_product(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (terms, first_byte) = match instr.opcode() {
        "dp4a" => (4, 0),
        _ => (2, instr.require(&[("lo", 0), ("hi", 2)])?),
    };
    let signed = [instr.integer()?.is_signed(), instr.integer()?.is_signed()];
    let [d, x, y, z] = instr.operands()?;
    let args = b.read_all([x, y, z], Scalar::U32)?;
    let sum = b.op(Operator::Dot(Dot { terms, first_byte, signed }), Type::U32, &args);
    b.write(d, Scalar::U32, sum)
}

impl Builder<'_> {
    /// The sum or difference of two `S32`s, clamped to their range.
    pub fn saturating(&mut self, operator: Operator, args: [Operand; 2]) -> Operand {
        let wide = args.map(|arg| self.resize(Type::S32, Type::S64, arg));
        let exact = self.op(operator, Type::S64, &wide);
        let clamped = self.clamp_integer(exact, Scalar::S64, Scalar::S32);
        self.resize(Type::S64, Type::S32, clamped)
    }

    pub fn distance(&mut self, ty: Type, x: Operand, y: Operand) -> Operand {
        let ends = [Max, Min].map(|end| self.op(end, ty, &[x, y]));
        self.op(Sub, ty, &ends)
    }

    /// Clamps an extended value of type `from` to the range of `to`, without resizing it.
    pub fn clamp_integer(&mut self, mut value: Operand, from: Scalar, to: Scalar) -> Operand {
        let (held, wanted) = (from.range(), to.range());
        if wanted.0 > held.0 {
            value = self.op_imm(Max, from.ty(), value, wanted.0 as u64);
        }
        if wanted.1 < held.1 {
            value = self.op_imm(Min, from.ty(), value, wanted.1 as u64);
        }
        value
    }
}
