//! The shape of an operator's result, from the shapes of its arguments.
//!
//! Whenever the result is not varying, each of its bases is the operator applied to the arguments in
//! that base's lane.

use cleave_ptx::ir::{Class, Operator, Type};

use super::{Guard, Shape};
use crate::jit::pattern::Pattern;

type Inferred = Option<(Pattern, Option<Guard>)>;

/// With `speculate`, the shape may depend on a guard.
pub fn result(
    operator: Operator,
    ty: Type,
    args: [Shape; 3],
    speculate: bool,
) -> (Shape, Option<Guard>) {
    let class = operator.result_type(ty).class();
    if operator == Operator::Move {
        return (args[0], None);
    }
    if let Some(bits) = fold(operator, ty, args) {
        return (Shape::Const(bits & class.ones()), None);
    }
    let varying_bits = args
        .iter()
        .fold(0, |bits, arg| bits | arg.pattern().unwrap_or(Pattern::SCATTERED).varying_bits());
    if varying_bits == 0 {
        return (Shape::UNIFORM, None);
    }
    if class == Class::Pred {
        return (Shape::Varying, None);
    }
    // Any operator can be applied to each group of lanes that agree.
    let by_groups = Shape::linear(Pattern::UNIFORM.splitting(varying_bits));
    let is_integer = !ty.is_float() && !operator.argument_type(ty, 0).is_float();
    match (is_integer || operator == Operator::Select).then(|| linear(operator, ty, args)).flatten()
    {
        Some((_, Some(Guard::SameQuotient))) if by_groups != Shape::Varying => (by_groups, None),
        Some((pattern, guard)) if guard.is_none() || speculate => match Shape::linear(pattern) {
            Shape::Varying => (by_groups, None),
            shape => (shape, guard),
        },
        _ => (by_groups, None),
    }
}

/// The constants that steps and frame addresses are made from. LLVM folds the rest.
fn fold(operator: Operator, ty: Type, args: [Shape; 3]) -> Option<u64> {
    let [Shape::Const(a), Shape::Const(b), _] = args else { return None };
    match operator {
        _ if ty.is_float() => None,
        Operator::Add => Some(a.wrapping_add(b)),
        Operator::Sub => Some(a.wrapping_sub(b)),
        Operator::Mul => Some(a.wrapping_mul(b)),
        Operator::And => Some(a & b),
        Operator::Or => Some(a | b),
        Operator::Shl => Some(a.unbounded_shl(b as u32)),
        Operator::Shr if !ty.is_signed() => Some(a.unbounded_shr(b as u32)),
        Operator::Convert(Type::S32, _) => Some(a as i32 as u64),
        Operator::Convert(from, _) if !from.is_float() => Some(a),
        _ => None,
    }
}

fn linear(operator: Operator, ty: Type, args: [Shape; 3]) -> Inferred {
    use Operator::*;
    let (a, b) = (args[0].pattern()?, args[1].pattern()?);
    let combine =
        |sign: i64| Pattern::new(a.split | b.split, |bit| a.step(bit) + sign * b.step(bit));
    let scale = |pattern: Pattern, factor: u64| {
        let unused = 64 - ty.bits();
        Some((pattern.map(|step| step.wrapping_mul(factor as i64) << unused >> unused), None))
    };
    let (least, greatest) = a.span();
    match (operator, args[0], args[1]) {
        (Add, ..) => Some((combine(1), None)),
        (Sub, ..) => Some((combine(-1), None)),
        (Mul, _, Shape::Const(factor)) => scale(a, factor),
        (Mul, Shape::Const(factor), _) => scale(b, factor),
        (Shl, _, Shape::Const(amount)) => scale(a, 1u64.unbounded_shl(amount as u32)),
        (Xor, _, Shape::Const(bits)) if bits == ty.class().ones() => scale(a, u64::MAX),
        (Select, ..) if args[2].is_uniform() => Some((a.join(b), None)),
        _ if least == greatest && b.span() == (0, 0) => None,
        (Convert(from, _), ..) => Some((a, (from.bits() < ty.bits()).then(|| no_wrap(from)))),
        (And | Or | Xor, _, Shape::Const(bits)) => {
            keeping_or_clearing(operator, ty, a, bits).or_else(|| by_bits(operator, a, bits))
        }
        (Shr, _, Shape::Const(amount)) if amount < ty.bits().into() => {
            let (amount, shifted) = (amount as u32, a.map(|step| step >> amount));
            if lowest_varying_bit(a) >= amount {
                Some((shifted, Some(no_wrap(ty))))
            } else if bits_for(greatest - least) <= amount {
                Some((flat(a), Some(Guard::NoCarry { bits: amount, bias: 0 })))
            } else {
                Some((shifted, Some(Guard::Clear { field: a.field()? })))
            }
        }
        (And | Or | Xor, Shape::Const(_), _) => None,
        (Or | Xor, ..) if a.field()? & b.field()? == 0 => {
            Some((combine(1), Some(Guard::Clear { field: a.field()? | b.field()? })))
        }
        (Div | Rem, _, divisor) if divisor.is_uniform() && least == 0 => {
            Some((if operator == Div { flat(a) } else { a }, Some(Guard::SameQuotient)))
        }
        _ => None,
    }
}

/// A bitwise operator that either keeps all the bits in which the lanes differ, or clears them.
fn keeping_or_clearing(operator: Operator, ty: Type, pattern: Pattern, constant: u64) -> Inferred {
    let (lowest, (least, greatest)) = (lowest_varying_bit(pattern), pattern.span());
    let above = constant.checked_shr(lowest)?;
    let is_set = above & 1 == 1;
    let bits = (lowest + if is_set { above.trailing_ones() } else { above.trailing_zeros() })
        .min(ty.bits());
    let result = match (operator, is_set) {
        (Operator::And, true) | (Operator::Or | Operator::Xor, false) => pattern,
        (Operator::And, false) | (Operator::Or, true) => flat(pattern),
        _ => return None,
    };
    (bits_for(greatest - least) <= bits)
        .then_some((result, (bits < ty.bits()).then_some(Guard::NoCarry { bits, bias: 0 })))
}

/// Any other, as in `lane % 8`, acts on each step.
fn by_bits(operator: Operator, pattern: Pattern, constant: u64) -> Inferred {
    let result = pattern.map(|step| {
        let covered = step & constant as i64;
        match operator {
            Operator::And => covered,
            Operator::Or => step - covered,
            _ => step - 2 * covered,
        }
    });
    Some((result, Some(Guard::Clear { field: pattern.field()? })))
}

/// A result that is the same in all the lanes that share a base.
fn flat(pattern: Pattern) -> Pattern {
    pattern.map(|_| 0)
}

fn no_wrap(ty: Type) -> Guard {
    Guard::NoCarry { bits: ty.bits(), bias: u64::from(ty.is_signed()) << (ty.bits() - 1) }
}

fn lowest_varying_bit(pattern: Pattern) -> u32 {
    pattern.steps.iter().fold(0, |all, &step| all | i64::from(step)).trailing_zeros()
}

fn bits_for(span: i64) -> u32 {
    i64::BITS - span.leading_zeros()
}
