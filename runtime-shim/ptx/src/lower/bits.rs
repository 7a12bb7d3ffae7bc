//! Logic, shifts and bit fields.

use super::compare::COMBINATIONS;
use super::operands::pair;
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{self, Add, And, Min, Or, Shl, Shr, Sub, Xor};
use crate::ir::{Condition, Operand, Type};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

const ONES: Operand = Operand::Imm(u64::MAX);

fn bits_or_predicate(scalar: Scalar) -> bool {
    scalar.is_integer() || scalar == Scalar::PRED
}

pub fn logic(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.scalar(bits_or_predicate)?;
    let [d, x, y] = instr.operands()?;
    let operator = match instr.opcode() {
        "and" => And,
        "or" => Or,
        _ => Xor,
    };
    let args = [b.read_low(x, scalar)?, b.read_low(y, scalar)?];
    let value = b.op(operator, scalar.ty(), &args);
    b.write(d, scalar, value)
}

pub fn unary(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.scalar(bits_or_predicate)?;
    let [d, x] = instr.operands()?;
    let (ty, x) = (scalar.ty(), b.read(x, scalar)?);
    let (value, result) = match instr.opcode() {
        "not" => (b.not(ty, x), scalar),
        "cnot" if scalar.is_integer() => {
            let is_zero = b.compare(Condition::EQ, ty, x, Operand::ZERO);
            (b.select(ty, is_zero, Operand::Imm(1), Operand::ZERO), scalar)
        }
        _ if scalar.bits < 32 => return Err(Failure::Unsupported),
        "popc" => (b.op(Operator::PopCount, ty, &[x]), Scalar::U32),
        "clz" => (b.op(Operator::LeadingZeros, ty, &[x]), Scalar::U32),
        _ => (b.op(Operator::BitReverse, ty, &[x]), scalar),
    };
    b.write(d, result, value)
}

pub fn lookup_table(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("b32", ())])?;
    let [results, x, y, z, Syntax::Integer(table), ..] = instr.all_operands() else {
        return invalid("the table must be a constant");
    };
    let inputs = b.read_all([x, y, z], Scalar::U32)?;
    let ([d, p], value) = (pair(results), truth_table(b, *table as u8, &inputs));
    if let Some(operator) = instr.take_from(&COMBINATIONS) {
        let is_set = b.compare(Condition::NE, Type::U32, value, Operand::ZERO);
        let other = b.read(instr.operand(5)?, Scalar::PRED)?;
        let outcome = b.op(operator, Type::Pred, &[is_set, other]);
        b.write(p, Scalar::PRED, outcome)?;
    }
    b.write(d, Scalar::U32, value)
}

/// Expands `f(x, rest…)` as `f(0, rest…) ^ (x & (f(0, rest…) ^ f(1, rest…)))`.
fn truth_table(b: &mut Builder, table: u8, inputs: &[Operand]) -> Operand {
    let [first, rest @ ..] = inputs else {
        return if table & 1 == 0 { Operand::ZERO } else { Operand::Imm(u32::MAX.into()) };
    };
    let half = 1 << rest.len();
    let rows = (1 << half) - 1;
    let (low, high) = (table & rows, (table >> half) & rows);
    let base = truth_table(b, low, rest);
    let change = match truth_table(b, low ^ high, rest) {
        Operand::ZERO => return base,
        Operand::Imm(0xffff_ffff) => *first,
        difference => b.op(And, Type::U32, &[*first, difference]),
    };
    if base == Operand::ZERO { change } else { b.op(Xor, Type::U32, &[change, base]) }
}

pub fn shift(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.integer()?;
    let [d, x, amount] = instr.operands()?;
    let (operator, x) = match instr.opcode() {
        "shl" => (Shl, b.read_low(x, scalar)?),
        _ => (Shr, b.read(x, scalar)?),
    };
    let amount = b.read(amount, Scalar::U32)?;
    let value = b.op(operator, scalar.ty(), &[x, amount]);
    b.write(d, scalar, value)
}

/// Takes `.clamp` or `.wrap` and `.b32`, and returns what limits a bit count to 32 or to 31.
fn count_limit(instr: &mut Instr) -> Lowered<fn(&mut Builder, Operand) -> Operand> {
    let clamp: fn(&mut Builder, Operand) -> Operand = |b, count| match count {
        Operand::Imm(count) => Operand::Imm(count.min(32)),
        _ => b.op_imm(Min, Type::U32, count, 32),
    };
    instr.require(&[("clamp", clamp), ("wrap", |b, count| b.field(count, 0, 5, false))])
}

pub fn funnel_shift(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let is_left = instr.require(&[("l", true), ("r", false)])?;
    let limit = count_limit(instr)?;
    instr.require(&[("b32", ())])?;
    let [d, low, high, amount] = instr.operands()?;
    let [low, high, amount] = b.read_all([low, high, amount], Scalar::U32)?;
    let amount = limit(b, amount);
    let rest = match amount {
        Operand::Imm(amount) => Operand::Imm(32 - amount),
        _ => b.op(Sub, Type::U32, &[Operand::Imm(32), amount]),
    };
    let (up, down) = if is_left { (amount, rest) } else { (rest, amount) };
    let parts = [b.op(Shl, Type::U32, &[high, up]), b.op(Shr, Type::U32, &[low, down])];
    let value = b.op(Or, Type::U32, &parts);
    b.write(d, Scalar::U32, value)
}

pub fn find(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.wide_integer()?;
    let [d, x] = instr.operands()?;
    let (ty, top, mut x) = (scalar.ty(), u64::from(scalar.bits - 1), b.read(x, scalar)?);
    if scalar.is_signed() {
        let sign = b.op_imm(Shr, ty, x, top);
        x = b.op(Xor, ty, &[x, sign]);
    }
    let zeros = b.op(Operator::LeadingZeros, ty, &[x]);
    let value = if instr.take("shiftamt") {
        let none = b.compare(Condition::EQ, ty, x, Operand::ZERO);
        b.select(Type::U32, none, ONES, zeros)
    } else {
        b.op(Sub, Type::U32, &[Operand::Imm(top), zeros])
    };
    b.write(d, Scalar::U32, value)
}

pub fn find_nth(b: &mut Builder, instr: &mut Instr) -> Lowered {
    use Type::{S32, U32};
    instr.require(&[("b32", ())])?;
    let [d, mask, base, offset] = instr.operands()?;
    let [mask, base, offset] = b.read_all([mask, base, offset], Scalar::U32)?;
    // Searching downwards is searching upwards in the mirror image.
    let is_down = b.compare(Condition::LT, S32, offset, Operand::ZERO);
    let mirror = b.select(U32, is_down, Operand::Imm(31), Operand::ZERO);
    let reversed = b.op(Operator::BitReverse, U32, &[mask]);
    let mask = b.select(U32, is_down, reversed, mask);
    let start = b.op(Xor, U32, &[base, mirror]);
    // An offset of zero looks for the first set bit among one.
    let stays = b.compare(Condition::EQ, U32, offset, Operand::ZERO);
    let reach = b.select(U32, stays, Operand::Imm(1), ONES);
    let reach = b.op(Shl, U32, &[reach, start]);
    let candidates = b.op(And, U32, &[mask, reach]);
    let wanted = b.distance(S32, offset, Operand::ZERO);
    let wanted = b.op_imm(Operator::Max, U32, wanted, 1);
    // The answer is the last position that has too few candidates below it.
    let mut position = Operand::ZERO;
    for step in [32, 16, 8, 4, 2, 1] {
        let further = b.op_imm(Add, U32, position, step);
        let below = low_bits(b, U32, further);
        let passed = b.op(And, U32, &[candidates, below]);
        let count = b.op(Operator::PopCount, U32, &[passed]);
        let is_too_few = b.compare(Condition::LT, U32, count, wanted);
        position = b.select(U32, is_too_few, further, position);
    }
    let is_found = b.compare(Condition::LT, U32, position, Operand::Imm(32));
    let position = b.op(Xor, U32, &[position, mirror]);
    let value = b.select(U32, is_found, position, ONES);
    b.write(d, Scalar::U32, value)
}

/// A value whose lowest `count` bits are set.
fn low_bits(b: &mut Builder, ty: Type, count: Operand) -> Operand {
    if let Operand::Imm(count) = count {
        return Operand::Imm(!u64::MAX.unbounded_shl(count as u32));
    }
    let high = b.op(Shl, ty, &[ONES, count]);
    b.not(ty, high)
}

fn position_and_length(b: &mut Builder, operands: [&Syntax; 2]) -> Lowered<[Operand; 2]> {
    Ok(b.read_all(operands, Scalar::U32)?.map(|value| b.field(value, 0, 8, false)))
}

pub fn extract(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.wide_integer()?;
    let [d, x, position, length] = instr.operands()?;
    let (ty, x) = (scalar.ty(), b.read(x, scalar)?);
    let [position, length] = position_and_length(b, [position, length])?;
    let lowered = b.op(Shr, ty, &[x, position]);
    let value = keep_low(b, ty, lowered, length);
    b.write(d, scalar, value)
}

/// Keeps the lowest `length` bits, and extends them as `ty` says.
fn keep_low(b: &mut Builder, ty: Type, value: Operand, length: Operand) -> Operand {
    let mask = low_bits(b, ty, length);
    let kept = b.op(And, ty, &[value, mask]);
    if !ty.is_signed() {
        return kept;
    }
    let below_sign = b.op_imm(Shr, ty.unsigned(), mask, 1);
    let sign = b.op(Xor, ty, &[mask, below_sign]);
    let flipped = b.op(Xor, ty, &[kept, sign]);
    b.op(Sub, ty, &[flipped, sign])
}

pub fn insert(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.wide_integer()?;
    let [d, field, base, position, length] = instr.operands()?;
    let (ty, [field, base]) = (scalar.ty(), b.read_all([field, base], scalar)?);
    let [position, length] = position_and_length(b, [position, length])?;
    let mask = low_bits(b, ty, length);
    let [mask, field] = [mask, field].map(|value| b.op(Shl, ty, &[value, position]));
    let difference = b.op(Xor, ty, &[field, base]);
    let change = b.op(And, ty, &[difference, mask]);
    let value = b.op(Xor, ty, &[base, change]);
    b.write(d, scalar, value)
}

pub fn mask(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let limit = count_limit(instr)?;
    instr.require(&[("b32", ())])?;
    let [d, position, length] = instr.operands()?;
    let [position, length] = b.read_all([position, length], Scalar::U32)?.map(|n| limit(b, n));
    let end = b.op(Add, Type::U32, &[position, length]);
    let ends = [position, end].map(|count| low_bits(b, Type::U32, count));
    let value = b.op(Xor, Type::U32, &ends);
    b.write(d, Scalar::U32, value)
}

pub fn extend(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let limit = count_limit(instr)?;
    let scalar = instr.require(&[("u32", Scalar::U32), ("s32", Scalar::S32)])?;
    let [d, x, length] = instr.operands()?;
    let [x, length] = b.read_all([x, length], Scalar::U32)?;
    let length = limit(b, length);
    let value = keep_low(b, scalar.ty(), x, length);
    b.write(d, scalar, value)
}

/// Each mode's four selectors in the default mode's form, the first in the lowest 16 bits.
const PERMUTE_MODES: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

pub fn permute(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("b32", ())])?;
    let [d, low, high, selector] = instr.operands()?;
    let [low, high, mut selector] = b.read_all([low, high, selector], Scalar::U32)?;
    if let Some(selectors) = instr.take_from(&PERMUTE_MODES) {
        let choice = b.field(selector, 0, 2, false);
        let position = b.op_imm(Shl, Type::U32, choice, 4);
        let chosen = b.op(Shr, Type::U64, &[Operand::Imm(selectors), position]);
        selector = b.resize(Type::U64, Type::U32, chosen);
    }
    let value = b.op(Operator::Permute, Type::U32, &[low, high, selector]);
    b.write(d, Scalar::U32, value)
}
