//! The tensor cores' matrix products: `mma` and `wmma.mma`.

use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::{Dimensions, Element, Intrinsic, Narrow, Product, Rounding, Term, Tiny, Type};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

const HALF: Element = Element::Narrow(Narrow::Half);
const WORD: Element = Element::Integer { bits: 32, signed: true };

pub fn take_element(instr: &mut Instr) -> Option<Element> {
    instr.take_from(&[
        ("u4", Element::Integer { bits: 4, signed: false }),
        ("s4", Element::Integer { bits: 4, signed: true }),
        ("u8", Element::Integer { bits: 8, signed: false }),
        ("s8", Element::Integer { bits: 8, signed: true }),
        ("s32", WORD),
        ("b1", Element::Bits),
        ("e4m3", Element::Tiny(Tiny::E4M3)),
        ("e5m2", Element::Tiny(Tiny::E5M2)),
        ("f16", HALF),
        ("bf16", Element::Narrow(Narrow::BFloat)),
        ("tf32", Element::Tensor),
        ("f32", Element::Single),
        ("f64", Element::Double),
    ])
}

pub fn register_type(element: Element) -> Scalar {
    if element == Element::Double { Scalar::U64 } else { Scalar::U32 }
}

/// Takes `.sync.aligned` and a shape such as `.m16n8k16`, for factors of the given type.
pub fn take_dimensions(instr: &mut Instr, factor: Element) -> Lowered<Dimensions> {
    instr.require(&[("sync", ())])?;
    instr.take("aligned");
    let dimensions = instr.take_with(|name| {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        let k = k.parse::<u16>().ok()? / if factor == Element::Bits { 32 } else { 1 };
        let run = factor.in_register() as u8;
        Some(Dimensions { m: m.parse().ok()?, n: n.parse().ok()?, k: k.try_into().ok()?, run })
    });
    dimensions.filter(|shape| shape.m.max(shape.n) <= 32).ok_or(Failure::Unsupported)
}

pub fn multiply(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let types: Vec<Element> = std::iter::from_fn(|| take_element(instr)).collect();
    let [result, left, right, addend] = match types[..] {
        [result, addend] => [result, HALF, HALF, addend],
        [result, left, right, addend] => [result, left, right, addend],
        _ => return Err(Failure::Unsupported),
    };
    let ty = left.sum_type();
    let term = match (left, ty) {
        (Element::Bits, _) if instr.take("popc") => {
            instr.require(&[("xor", Term::DifferingBits), ("and", Term::CommonBits)])?
        }
        (_, Type::F32) => Term::Single,
        (_, Type::F64) => Term::Double(instr.rounding("").unwrap_or(Rounding::Nearest)),
        _ => Term::Integer,
    };
    let dimensions = take_dimensions(instr, left)?;
    let is_sum = |element| matches!(element, HALF | WORD | Element::Single | Element::Double);
    let is_consistent = [result, right, addend].iter().all(|element| element.sum_type() == ty)
        && (left.bits() == right.bits() && is_sum(result) && is_sum(addend));
    if !is_consistent || !dimensions.fragments().iter().all(|fragment| fragment.has_whole_tiles()) {
        return Err(Failure::Unsupported);
    }
    // A fragment is the same here, whichever way it lay in memory.
    while instr.take("row") || instr.take("col") {}

    // The sparse forms have further operands.
    let [d, sources @ ..]: &[Syntax; 4] = instr.operands().or(Err(Failure::Unsupported))?;
    let saturates = ty == Type::S32 && instr.take("satfinite");
    let product = Product { dimensions, elements: [left, right, addend, result], term, saturates };
    let mut args = Vec::new();
    for ((source, element), count) in sources.iter().zip(product.elements).zip(product.registers())
    {
        // `wmma` has more registers for halves than they fill, and the rest are copies.
        match b.read_vector(source, register_type(element))?.get(..count) {
            Some(registers) => args.extend(registers),
            None => return invalid("a fragment has too few registers"),
        }
    }
    b.converge_warp();
    let classes = vec![result.class(); product.registers()[3]];
    let values = b.intrinsic(Intrinsic::MultiplyMatrices(product), &classes, args);
    b.write_vector(d, register_type(result), &values)
}
