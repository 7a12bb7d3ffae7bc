//! `cvt`.

use super::half::Halves;
use super::{Builder, Failure, Instr, Lowered, float::literal};
use crate::ir::Operator::{And, Convert, RoundToIntegral, Xor};
use crate::ir::Type::{F32, F64, U32};
use crate::ir::{Condition, Element, Narrow, Operand, Rounding, Tiny};
use crate::scalar::{Kind, Scalar};

const TINY_PAIRS: [(&str, Tiny); 2] = [("e4m3x2", Tiny::E4M3), ("e5m2x2", Tiny::E5M2)];
const B16: Scalar = Scalar::new(Kind::Bits, 16);

pub fn convert(b: &mut Builder, instr: &mut Instr) -> Lowered {
    if instr.take("pack") {
        return pack_integers(b, instr);
    } else if instr.take("tf32") {
        return to_tf32(b, instr);
    } else if let Some(format) = instr.take_from(&TINY_PAIRS) {
        instr.require(&[("rn", ())])?;
        let lowering = if instr.take("satfinite") { to_tiny } else { from_tiny };
        return lowering(b, instr, format);
    }
    let to = instr.scalar(|scalar| scalar != Scalar::PRED)?;
    let mut from = instr.scalar(|scalar| scalar != Scalar::PRED && !scalar.is_pair())?;
    let (flush, saturate) = (instr.take("ftz"), instr.take("sat"));
    let x = b.read(instr.operand(1)?, from)?;
    let mut value = b.flush_if(flush && from == Scalar::F32, x);
    if let Some(format) = from.narrow() {
        (value, from) = (b.widen(format, value), Scalar::F32);
    }
    if from.kind == Kind::Float
        && let Some(rounding) = instr.rounding("i")
        && (!to.is_integer() || rounding != Rounding::Zero)
    {
        value = b.op(RoundToIntegral(rounding), from.ty(), &[value]);
    }
    value = if let Some(format) = to.narrow() {
        let mut values = vec![single_for_narrowing(b, value, from, format)];
        if to.is_pair() {
            values.insert(0, b.read(instr.operand(2)?, Scalar::F32)?);
        }
        if saturate {
            values[0] = b.saturate(F32, values[0]);
        }
        to_halves(b, instr, format, values)
    } else if !to.is_integer() {
        let rounding = instr.rounding("").unwrap_or(Rounding::Nearest);
        if from != to {
            value = b.op(Convert(from.ty(), rounding), to.ty(), &[value]);
        }
        value = b.flush_if(flush && to == Scalar::F32, value);
        if saturate { b.saturate(to.ty(), value) } else { value }
    } else if from.is_integer() {
        let value = if saturate { b.clamp_integer(value, from, to) } else { value };
        let value = b.resize(from.ty(), to.ty(), value);
        b.extend_narrow(value, to)
    } else {
        float_to_integer(b, value, from, to)
    };
    b.write(instr.operand(0)?, to, value)
}

/// Truncates and clamps.
fn float_to_integer(b: &mut Builder, x: Operand, from: Scalar, to: Scalar) -> Operand {
    let value = b.op(Convert(from.ty(), Rounding::Zero), to.ty(), &[x]);
    let value = b.clamp_integer(value, Scalar::new(to.kind, to.bits.max(32)), to);
    if from.bits < 64 && to.bits < 64 {
        return value;
    }
    // With 64 bits on either side, NaN sets only the top bit.
    let top_bit = b.extend_narrow(Operand::Imm(1 << (to.bits - 1)), to);
    let is_nan = b.compare(Condition::UNORDERED, from.ty(), x, x);
    b.select(to.ty(), is_nan, top_bit, value)
}

/// An `f32` that rounds to `format` as `x` itself would, in any direction.
fn single_for_narrowing(b: &mut Builder, x: Operand, from: Scalar, format: Narrow) -> Operand {
    let (ty, convert) = (from.ty(), Convert(from.ty(), Rounding::Nearest));
    match ty {
        F32 => x,
        F64 => b.sum_rounded_to_odd(F64, x, literal(F64, -0.0)),
        // An integer too long for an `f32` is out of an `f16`'s range anyway.
        _ if format == Narrow::Half || from.bits < 32 => b.op(convert, F32, &[x]),
        _ => {
            let low = b.op_imm(And, ty, x, 0xffff);
            let high = b.op(Xor, ty, &[x, low]);
            let [high, low] = [high, low].map(|part| b.op(convert, F64, &[part]));
            b.sum_rounded_to_odd(F64, high, low)
        }
    }
}

/// Applies `.relu`, and `.satfinite` for a format whose greatest finite value has these `f32` bits.
fn clamp(b: &mut Builder, instr: &mut Instr, values: &mut [Operand], greatest: u32) {
    let greatest = f64::from(f32::from_bits(greatest));
    if instr.take("relu") {
        values.iter_mut().for_each(|value| *value = b.rectify(*value));
    }
    if instr.take("satfinite") {
        for value in values {
            *value = b.limit(*value, Condition::GT, greatest);
            *value = b.limit(*value, Condition::LT, -greatest);
        }
    }
}

fn to_halves(b: &mut Builder, instr: &mut Instr, to: Narrow, mut values: Vec<Operand>) -> Operand {
    let rounding = instr.rounding("").unwrap_or(Rounding::Nearest);
    clamp(b, instr, &mut values, if to == Narrow::Half { 0x477f_e000 } else { 0x7f7f_0000 });
    values.iter_mut().for_each(|value| *value = b.narrow(to, rounding, *value));
    b.join(&values, 16)
}

fn to_tf32(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let roundings = [("rna", None), ("rn", Some(Rounding::Nearest)), ("rz", Some(Rounding::Zero))];
    let rounding = instr.require(&roundings)?;
    instr.require(&[("f32", ())])?;
    let [d, x] = instr.operands()?;
    let mut values = [b.read(x, Scalar::F32)?];
    clamp(b, instr, &mut values, 0x7f7f_e000);
    let value = b.drop_bits(values[0], Element::TF32_DROPPED_BITS, rounding);
    b.write(d, Scalar::U32, value)
}

fn to_tiny(b: &mut Builder, instr: &mut Instr, format: Tiny) -> Lowered {
    let mut values = match instr.take("f32") {
        true => b.read_all([instr.operand(2)?, instr.operand(1)?], Scalar::F32)?.into(),
        false => Halves::take(instr)?.read(b, instr.operand(1)?)?,
    };
    let rectify = instr.take("relu");
    for value in &mut values {
        let rectified = if rectify { b.rectify(*value) } else { *value };
        *value = b.narrow_tiny(format, rectified);
    }
    let pair = b.join(&values, 8);
    b.write(instr.operand(0)?, B16, pair)
}

fn from_tiny(b: &mut Builder, instr: &mut Instr, format: Tiny) -> Lowered {
    instr.require(&[("f16x2", ())])?;
    let [d, x] = instr.operands()?;
    let pair = b.read_low(x, B16)?;
    let values = b.split(pair, 2, 8).into_iter().map(|bits| b.widen_tiny(format, bits)).collect();
    let halves = to_halves(b, instr, Narrow::Half, values);
    b.write(d, Scalar::U32, halves)
}

fn pack_integers(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let to = instr.take_with(|name| {
        let (sign, bits @ ("2" | "4" | "8" | "16")) = name.split_at_checked(1)? else {
            return None;
        };
        let kind = if sign == "s" { Kind::Signed } else { Kind::Unsigned };
        Some(Scalar::new(kind, bits.parse().ok()?))
    });
    let to = to.filter(|_| instr.take("sat") && instr.take("s32")).ok_or(Failure::Unsupported)?;
    let sources = b.read_all([instr.operand(2)?, instr.operand(1)?], Scalar::S32)?;
    let mut parts = Vec::from(sources.map(|source| {
        let clamped = b.clamp_integer(source, Scalar::S32, to);
        b.op_imm(And, U32, clamped, (1 << to.bits) - 1)
    }));
    if to.bits < 16 && instr.take("b32") {
        parts.push(b.read(instr.operand(3)?, Scalar::U32)?);
    }
    let packed = b.join(&parts, to.bits);
    b.write(instr.operand(0)?, Scalar::U32, packed)
}
