//! The tensor cores' matrix products: `mma` and `wmma.mma`.

use super::narrow::{TF32_DROPPED_BITS, Tiny};
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::And;
use crate::ir::{Fragment, Narrow, Operand, Product, Rounding, Service, Term, Type};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

/// The type of a matrix's elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Integer {
        bits: u32,
        signed: bool,
    },
    /// 32 single bits, which are handled as one element.
    Bits,
    Tiny(Tiny),
    Narrow(Narrow),
    Tensor,
    Single,
    Double,
}

const HALF: Element = Element::Narrow(Narrow::Half);
const WORD: Element = Element::Integer { bits: 32, signed: true };

impl Element {
    pub fn take(instr: &mut Instr) -> Option<Self> {
        instr.take_from(&[
            ("u4", Self::Integer { bits: 4, signed: false }),
            ("s4", Self::Integer { bits: 4, signed: true }),
            ("u8", Self::Integer { bits: 8, signed: false }),
            ("s8", Self::Integer { bits: 8, signed: true }),
            ("s32", WORD),
            ("b1", Self::Bits),
            ("e4m3", Self::Tiny(Tiny::E4M3)),
            ("e5m2", Self::Tiny(Tiny::E5M2)),
            ("f16", HALF),
            ("bf16", Self::Narrow(Narrow::BFloat)),
            ("tf32", Self::Tensor),
            ("f32", Self::Single),
            ("f64", Self::Double),
        ])
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Tiny(_) => 8,
            Self::Narrow(_) => 16,
            Self::Bits | Self::Tensor | Self::Single => 32,
            Self::Double => 64,
        }
    }

    pub fn in_register(self) -> u32 {
        32u32.div_ceil(self.bits())
    }

    pub fn register_type(self) -> Scalar {
        if self == Self::Double { Scalar::U64 } else { Scalar::U32 }
    }

    /// The type that products of these are summed in.
    fn sum_type(self) -> Type {
        match self {
            Self::Integer { .. } | Self::Bits => Type::S32,
            Self::Double => Type::F64,
            _ => Type::F32,
        }
    }

    /// A fragment's elements, each in a register of its own and of the sum's type.
    fn read(self, b: &mut Builder, operand: &Syntax, fragment: Fragment) -> Lowered<Vec<Operand>> {
        let registers = b.read_vector(operand, self.register_type())?;
        // `wmma` has more registers for halves than they fill, and the rest are copies.
        let Some(registers) = registers.get(..fragment.elements() / self.in_register() as usize)
        else {
            return invalid("a fragment has too few registers");
        };
        let mut elements = Vec::new();
        for &register in registers {
            for bits in b.split(register, self.in_register(), self.bits()) {
                elements.push(match self {
                    Self::Integer { bits: length @ ..32, signed } => {
                        b.field(bits, 0, length, signed)
                    }
                    Self::Tiny(format) => b.widen_tiny(format, bits),
                    Self::Narrow(format) => b.widen(format, bits),
                    Self::Tensor => b.op_imm(And, Type::U32, bits, u64::MAX << TF32_DROPPED_BITS),
                    _ => bits,
                });
            }
        }
        Ok(elements)
    }
}

/// Takes `.sync.aligned` and a shape such as `.m16n8k16`, for factors of the given type.
pub fn take_shape(instr: &mut Instr, factor: Element, term: Term) -> Lowered<Product> {
    instr.require(&[("sync", ())])?;
    instr.take("aligned");
    let product = instr.take_with(|name| {
        let (m, rest) = name.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        let k = k.parse::<u16>().ok()? / if factor == Element::Bits { 32 } else { 1 };
        let run = factor.in_register() as u8;
        Some(Product { m: m.parse().ok()?, n: n.parse().ok()?, k: k.try_into().ok()?, run, term })
    });
    product.filter(|shape| shape.m.max(shape.n) <= 32).ok_or(Failure::Unsupported)
}

pub fn multiply(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let types: Vec<Element> = std::iter::from_fn(|| Element::take(instr)).collect();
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
    let product = take_shape(instr, left, term)?;
    let fragments @ [.., sums] = product.fragments();
    let is_sum = |element| matches!(element, HALF | WORD | Element::Single | Element::Double);
    let is_consistent = [result, right, addend].iter().all(|element| element.sum_type() == ty)
        && (left.bits() == right.bits() && is_sum(result) && is_sum(addend));
    if !is_consistent || !fragments.iter().all(|fragment| fragment.has_whole_tiles()) {
        return Err(Failure::Unsupported);
    }
    // A fragment is the same here, whichever way it lay in memory.
    while instr.take("row") || instr.take("col") {}

    // The sparse forms have further operands.
    let [d, sources @ ..]: &[Syntax; 4] = instr.operands().or(Err(Failure::Unsupported))?;
    let mut args = left.read(b, &sources[0], fragments[0])?;
    args.extend(right.read(b, &sources[1], fragments[1])?);
    let addends = addend.read(b, &sources[2], sums)?;
    // The products alone cannot overflow, so C is added to them afterwards.
    let saturate = ty == Type::S32 && instr.take("satfinite");
    args.extend(addends.iter().map(|&value| if saturate { Operand::ZERO } else { value }));
    b.converge_warp();
    let classes = vec![ty.class(); sums.elements()];
    let mut values = b.service(Service::MultiplyMatrices(product), &classes, args);
    if saturate {
        for (value, addend) in values.iter_mut().zip(addends) {
            *value = b.saturating(crate::ir::Operator::Add, [*value, addend]);
        }
    } else if result == HALF {
        values
            .iter_mut()
            .for_each(|value| *value = b.narrow(Narrow::Half, Rounding::Nearest, *value));
        values = values.chunks(2).map(|pair| b.join(pair, 16)).collect();
    }
    b.write_vector(d, result.register_type(), &values)
}
