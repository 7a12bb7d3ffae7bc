//! The tensor cores' matrix products: `mma` and `wmma.mma`.

use super::{Builder, Failure, Instr, Lowered, invalid, sparse};
use crate::ir::{
    Class, Dimensions, Element, Intrinsic, Narrow, Product, Rounding, Term, Tiny, Type,
};
use crate::scalar::Scalar;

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

/// Takes `.sync.aligned` and a shape such as `.m16n8k16`. Single bits are counted in words.
pub fn take_shape(instr: &mut Instr, factor: Element) -> Lowered<[u16; 3]> {
    instr.require(&[("sync", ())])?;
    instr.take("aligned");
    let shape = instr.take_with(|name| {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        Some([
            m.parse().ok()?,
            n.parse().ok()?,
            k.parse::<u16>().ok()? / if factor == Element::Bits { 32 } else { 1 },
        ])
    });
    shape.ok_or(Failure::Unsupported)
}

pub fn dimensions(shape: [u16; 3], factor: Element) -> Lowered<Dimensions> {
    let [m @ ..=32, n @ ..=32, k @ ..=255] = shape else { return Err(Failure::Unsupported) };
    Ok(Dimensions { m: m as u8, n: n as u8, k: k as u8, run: factor.in_register() as u8 })
}

pub fn take_dimensions(instr: &mut Instr, factor: Element) -> Lowered<Dimensions> {
    dimensions(take_shape(instr, factor)?, factor)
}

/// Takes the modifiers that say how terms are summed. The elements are those of A, B, C and D.
pub fn take_product(
    instr: &mut Instr,
    elements @ [left, right, addend, result]: [Element; 4],
    dimensions: Dimensions,
) -> Lowered<Product> {
    let ty = left.sum_type();
    let term = match (left, ty) {
        (Element::Bits, _) if instr.take("popc") => {
            instr.require(&[("xor", Term::DifferingBits), ("and", Term::CommonBits)])?
        }
        (_, Type::F32) => Term::Single,
        (_, Type::F64) => Term::Double(instr.rounding("").unwrap_or(Rounding::Nearest)),
        _ => Term::Integer,
    };
    let is_sum = |element| matches!(element, HALF | WORD | Element::Single | Element::Double);
    let is_consistent = [result, right, addend].iter().all(|element| element.sum_type() == ty)
        && (left.bits() == right.bits() && is_sum(result) && is_sum(addend));
    if !is_consistent || !dimensions.fragments().iter().all(|fragment| fragment.has_whole_tiles()) {
        return Err(Failure::Unsupported);
    }
    let saturates = ty == Type::S32 && instr.take("satfinite");
    Ok(Product { dimensions, elements, term, saturates, is_async: false })
}

pub fn multiply(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let types: Vec<Element> = std::iter::from_fn(|| take_element(instr)).collect();
    let elements @ [left, .., result] = match types[..] {
        [result, addend] => [HALF, HALF, addend, result],
        [result, left, right, addend] => [left, right, addend, result],
        _ => return Err(Failure::Unsupported),
    };
    let dimensions = take_dimensions(instr, left)?;
    let product = take_product(instr, elements, dimensions)?;
    // A fragment is the same here, whichever way it lay in memory.
    while instr.take("row") || instr.take("col") {}

    let is_sparse = instr.take("sp") || instr.take("sp::ordered_metadata");
    let (d, sources, sparsity) = match instr.all_operands() {
        [d, a, b, c] if !is_sparse => (d, [a, b, c], None),
        [d, a, b, c, metadata, selector] if is_sparse && dimensions.m == 16 => {
            (d, [a, b, c], Some([metadata, selector]))
        }
        _ => return Err(Failure::Unsupported),
    };
    let mut args = Vec::new();
    for ((source, element), count) in sources.iter().zip(elements).zip(product.registers()) {
        let mut registers = b.read_vector(source, register_type(element))?;
        if let Some(sparsity) = sparsity.filter(|_| args.is_empty()) {
            if !matches!(registers.len(), 2 | 4) || element.class() != Class::B32 {
                return Err(Failure::Unsupported);
            }
            registers = sparse::spread(b, element, &registers, sparsity)?;
        }
        // `wmma` has more registers for halves than they fill, and the rest are copies.
        match registers.get(..count) {
            Some(registers) => args.extend(registers),
            None => return invalid("a fragment has too few registers"),
        }
    }
    b.converge_warp();
    let classes = vec![result.class(); product.registers()[3]];
    let values = b.intrinsic(Intrinsic::MultiplyMatrices(product), &classes, args);
    b.write_vector(d, register_type(result), &values)
}
