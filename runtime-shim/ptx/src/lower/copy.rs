//! `mov`, with packing and unpacking.

use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{Or, Shl, Shr};
use crate::ir::{Operand, Type};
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
