//! `mov`, with packing and unpacking, and `cvt`.

use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{self, Convert, Or, RoundToIntegral, Shl, Shr};
use crate::ir::{Condition, Operand, Rounding, Type};
use crate::scalar::{Kind, Scalar};
use crate::syntax::Operand as Syntax;

pub fn copy(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.take_from(&[("v2", ()), ("v4", ())]);
    // A 128-bit register is a vector of two halves.
    let scalar = if instr.take("b128") { Scalar::U64 } else { instr.scalar(|_| true)? };
    let [d, x] = instr.operands()?;
    match (&b.elements(d)?[..], &b.elements(x)?[..]) {
        (results, sources) if results.len() == sources.len() => {
            for (result, source) in results.iter().zip(sources) {
                let value = b.read_low(source, scalar)?;
                b.write(result, scalar, value)?;
            }
            Ok(())
        }
        ([whole], parts) => pack(b, scalar, whole, parts),
        (parts, [whole]) => unpack(b, scalar, whole, parts),
        _ => Err(Failure::Unsupported),
    }
}

fn part_type(whole: Scalar, parts: &[Syntax]) -> Lowered<Scalar> {
    match (whole.bits, parts.len()) {
        (16, 2) | (32 | 64, 2 | 4) => Ok(Scalar::new(Kind::Bits, whole.bits / parts.len() as u32)),
        _ => invalid("the parts do not make up the whole"),
    }
}

fn pack(b: &mut Builder, scalar: Scalar, whole: &Syntax, parts: &[Syntax]) -> Lowered {
    let (ty, part_type) = (scalar.ty().unsigned(), part_type(scalar, parts)?);
    let mut packed = Operand::ZERO;
    for (index, part) in (0..).zip(parts) {
        let value = b.read(part, part_type)?;
        let value = b.resize(Type::U32, ty, value);
        packed = if index == 0 {
            value
        } else {
            let placed = b.op_imm(Shl, ty, value, (index * part_type.bits).into());
            b.op(Or, ty, &[packed, placed])
        };
    }
    b.write(whole, scalar, packed)
}

fn unpack(b: &mut Builder, scalar: Scalar, whole: &Syntax, parts: &[Syntax]) -> Lowered {
    let (ty, part_type) = (scalar.ty().unsigned(), part_type(scalar, parts)?);
    let packed = b.read_low(whole, scalar)?;
    for (index, part) in (0..).zip(parts) {
        let position = u64::from(index * part_type.bits);
        let value = if index == 0 { packed } else { b.op_imm(Shr, ty, packed, position) };
        let value = b.resize(ty, Type::U32, value);
        b.write(part, part_type, value)?;
    }
    Ok(())
}

pub fn convert(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (to, from) = (instr.number()?, instr.number()?);
    let [d, x] = instr.operands()?;
    let (flush, saturate) = (instr.take("ftz"), instr.take("sat"));
    let x = b.read(x, from)?;
    let mut value = b.flush_if(flush && from == Scalar::F32, x);
    if from.kind == Kind::Float
        && let Some(rounding) = instr.rounding("i")
        && (to.kind == Kind::Float || rounding != Rounding::Zero)
    {
        value = b.op(RoundToIntegral(rounding), from.ty(), &[value]);
    }
    value = match (from.is_integer(), to.is_integer()) {
        (true, true) => {
            let value = if saturate { b.clamp_integer(value, from, to) } else { value };
            let value = b.resize(from.ty(), to.ty(), value);
            b.extend_narrow(value, to)
        }
        (false, true) => float_to_integer(b, value, from, to),
        (_, false) => {
            let rounding = instr.rounding("").unwrap_or(Rounding::Nearest);
            if from != to {
                value = b.op(Convert(from.ty(), rounding), to.ty(), &[value]);
            }
            value = b.flush_if(flush && to == Scalar::F32, value);
            if saturate { b.saturate(to.ty(), value) } else { value }
        }
    };
    b.write(d, to, value)
}

/// Truncates and clamps.
pub fn float_to_integer(b: &mut Builder, x: Operand, from: Scalar, to: Scalar) -> Operand {
    let value = b.op(Operator::Convert(from.ty(), Rounding::Zero), to.ty(), &[x]);
    let value = b.clamp_integer(value, Scalar::new(to.kind, to.bits.max(32)), to);
    if from.bits < 64 && to.bits < 64 {
        return value;
    }
    // With 64 bits on either side, NaN sets only the top bit.
    let top_bit = b.extend_narrow(Operand::Imm(1 << (to.bits - 1)), to);
    let is_nan = b.compare(Condition::UNORDERED, from.ty(), x, x);
    b.select(to.ty(), is_nan, top_bit, value)
}
