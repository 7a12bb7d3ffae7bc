//! The video instructions: integer arithmetic on the bytes and halves of words.

use super::compare::CONDITIONS;
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{Add, And, Max, Min, Mul, Or, Shl, Shr, Sub};
use crate::ir::Type::{S32, S64, U32, U64};
use crate::ir::{Condition, Operand, Type};
use crate::scalar::{Kind, Scalar};
use crate::syntax::Operand as Syntax;

/// What is done to each pair of values.
#[derive(Clone, Copy)]
enum Action {
    Plain(crate::ir::Operator),
    Distance,
    Average,
    Test(Condition),
}

impl Action {
    /// Takes the action and the types of the result and the two sources.
    fn take(instr: &mut Instr) -> Lowered<(Self, [Scalar; 3])> {
        let action = match instr.opcode().trim_end_matches(['2', '4']) {
            "vadd" => Self::Plain(Add),
            "vsub" => Self::Plain(Sub),
            "vmin" => Self::Plain(Min),
            "vmax" => Self::Plain(Max),
            "vshl" => Self::Plain(Shl),
            "vshr" => Self::Plain(Shr),
            "vabsdiff" => Self::Distance,
            "vavrg" => Self::Average,
            _ => Self::Test(instr.require(&CONDITIONS[..6])?),
        };
        let result = if let Self::Test(_) = action { Scalar::U32 } else { word_type(instr)? };
        Ok((action, [result, word_type(instr)?, word_type(instr)?]))
    }

    /// `ty` is signed, and wide enough for the exact result.
    fn apply(self, b: &mut Builder, ty: Type, args @ [x, y]: [Operand; 2]) -> Operand {
        match self {
            Self::Plain(operator) => b.op(operator, ty, &args),
            Self::Distance => b.distance(ty, x, y),
            Self::Average => {
                // Halves are rounded away from zero.
                let sum = b.op(Add, ty, &args);
                let is_negative = b.compare(Condition::LT, ty, sum, Operand::ZERO);
                let raised = b.op_imm(Add, ty, sum, 1);
                let sum = b.select(ty, is_negative, sum, raised);
                b.op_imm(Shr, ty, sum, 1)
            }
            Self::Test(condition) => {
                let holds = b.compare(condition, ty, x, y);
                b.select(ty, holds, Operand::Imm(1), Operand::ZERO)
            }
        }
    }
}

fn word_type(instr: &mut Instr) -> Lowered<Scalar> {
    instr.require(&[("u32", Scalar::U32), ("s32", Scalar::S32)])
}

/// A register, and the bytes or halves that a suffix such as `.b3210` or `.h1` selects.
struct Selection<'s> {
    register: Syntax<'s>,
    /// The size of each part.
    bits: u32,
    /// The parts' indices, the last written first.
    indices: Vec<u32>,
}

impl<'s> Selection<'s> {
    /// Without a suffix it selects the `usual` parts.
    fn of(operand: &Syntax<'s>, bits: u32, usual: std::ops::Range<u32>) -> Lowered<Self> {
        let Syntax::Component(name, suffix) = *operand else {
            return Ok(Self { register: operand.clone(), bits, indices: usual.collect() });
        };
        let (part_bits, digits) = match suffix.split_at_checked(1) {
            Some(("b", digits)) => (8, digits),
            Some(("h", digits)) => (16, digits),
            _ => (0, ""),
        };
        // The vector forms choose from both sources, and the scalar ones from one.
        let choices = if bits == 32 { 32 } else { 64 };
        let index = |digit: char| digit.to_digit(10).filter(|index| index * part_bits < choices);
        match digits.chars().rev().map(index).collect::<Option<Vec<u32>>>() {
            Some(indices) if !indices.is_empty() && (bits == 32 || bits == part_bits) => {
                Ok(Self { register: Syntax::Name(name), bits: part_bits, indices })
            }
            _ => invalid(format!("`.{suffix}` selects nothing here")),
        }
    }

    fn single(operand: &Syntax<'s>) -> Lowered<Self> {
        Self::of(operand, 32, 0..1)
    }
}

/// The part of an operand that a scalar instruction selects, extended to 64 bits.
fn read_part(b: &mut Builder, operand: &Syntax, scalar: Scalar) -> Lowered<Operand> {
    let Selection { register, bits, indices } = Selection::single(operand)?;
    let word = b.read(&register, scalar)?;
    let part = b.field(word, indices[0] * bits, bits, scalar.is_signed());
    Ok(b.resize(scalar.ty(), S64, part))
}

/// Replaces the part of `word` at `index` by the lowest bits of `value`.
fn merge(b: &mut Builder, word: Operand, value: Operand, index: u32, bits: u32) -> Operand {
    let mask = u64::from(u32::MAX >> (32 - bits)) << (index * bits);
    let placed = b.op_imm(Shl, U32, value, (index * bits).into());
    let parts = [b.op_imm(And, U32, placed, mask), b.op_imm(And, U32, word, !mask)];
    b.op(Or, U32, &parts)
}

pub fn scalar(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (action, [result, left, right]) = Action::take(instr)?;
    let target = Selection::single(instr.operand(0)?)?;
    let x = read_part(b, instr.operand(1)?, left)?;
    let mut y = read_part(b, instr.operand(2)?, right)?;
    if let Action::Plain(Shl | Shr) = action {
        let (operator, bound) = instr.require(&[("clamp", (Min, 32)), ("wrap", (And, 31))])?;
        let amount = b.op_imm(operator, S64, y, bound);
        y = b.resize(S64, U32, amount);
    }
    let mut value = action.apply(b, S64, [x, y]);
    if let Action::Plain(Shl) = action {
        // The intermediate result has 34 bits.
        value = b.op_imm(Shl, S64, value, 30);
        value = b.op_imm(Shr, S64, value, 30);
    }
    if instr.take("sat") {
        value = b.clamp_integer(value, Scalar::S64, Scalar::new(result.kind, target.bits));
    }
    if let Some(operator) = instr.take_from(&[("add", Add), ("min", Min), ("max", Max)]) {
        let z = read_part(b, instr.operand(3)?, result)?;
        value = b.op(operator, S64, &[value, z]);
    }
    value = b.resize(S64, U32, value);
    if target.bits < 32 {
        let z = b.read(instr.operand(3)?, Scalar::U32)?;
        value = merge(b, z, value, target.indices[0], target.bits);
    }
    b.write(&target.register, Scalar::U32, value)
}

pub fn multiply_add(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (_, left, right) = (word_type(instr)?, word_type(instr)?, word_type(instr)?);
    let [d, sources @ ..]: &[Syntax; 4] = instr.operands()?;
    let [(x, minus_x), (y, minus_y), (z, minus_z)] =
        sources.each_ref().map(|source| match source {
            Syntax::Negated(inner) => (&**inner, true),
            plain => (plain, false),
        });
    let has_signed_factor = left.is_signed() || right.is_signed();
    let is_signed = has_signed_factor || minus_x != minus_y || minus_z;
    let (result, wide) =
        if is_signed { (Scalar::S32, Scalar::S64) } else { (Scalar::U32, Scalar::U64) };
    let factors = [read_part(b, x, left)?, read_part(b, y, right)?];
    let mut product = b.op(Mul, U64, &factors);
    let saturate = instr.take("sat");
    if saturate && is_signed && !has_signed_factor {
        // A product this large saturates all the same, and now leaves room for a sign.
        product = b.op_imm(Min, U64, product, 1 << 62);
    }
    let addend = read_part(b, z, result)?;
    let mut value = Operand::Imm(instr.take("po").into());
    for (term, is_negated) in [(product, minus_x != minus_y), (addend, minus_z)] {
        value = b.op(if is_negated { Sub } else { Add }, U64, &[value, term]);
    }
    if let Some(amount) = instr.take_from(&[("shr7", 7), ("shr15", 15)]) {
        value = b.op_imm(Shr, wide.ty(), value, amount);
    }
    if saturate {
        value = b.clamp_integer(value, wide, result);
    }
    let value = b.resize(U64, U32, value);
    b.write(d, Scalar::U32, value)
}

pub fn vector(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (action, [result, left, right]) = Action::take(instr)?;
    let (count, bits) = if instr.opcode().ends_with('2') { (2, 16) } else { (4, 8) };
    let [d, x, y, z] = instr.operands()?;
    let target = Selection::of(d, bits, 0..count)?;
    let (x, y) = (Selection::of(x, bits, 0..count)?, Selection::of(y, bits, count..2 * count)?);
    let [low, high, mut word] = b.read_all([&x.register, &y.register, z], Scalar::U32)?;
    let (saturate, accumulate) = (instr.take("sat"), instr.take("add"));
    for &place in &target.indices {
        let mut part = |source: &Selection, scalar: Scalar| {
            let index = *source.indices.get(place as usize).filter(|_| place < count)?;
            let holder = if index < count { low } else { high };
            Some(b.field(holder, index % count * bits, bits, scalar.kind == Kind::Signed))
        };
        let args = part(&x, left).zip(part(&y, right)).ok_or(Failure::Unsupported)?;
        let mut value = action.apply(b, S32, args.into());
        if saturate {
            value = b.clamp_integer(value, Scalar::S32, Scalar::new(result.kind, bits));
        }
        word = if accumulate {
            b.op(Add, U32, &[word, value])
        } else {
            merge(b, word, value, place, bits)
        };
    }
    b.write(&target.register, Scalar::U32, word)
}
