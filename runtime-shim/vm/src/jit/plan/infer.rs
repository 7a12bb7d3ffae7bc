//! The shape of an operator's result, from the shapes of its arguments.
//!
//! Whenever the result is not varying, its bases are the operator applied to the arguments' bases.

use cleave_ptx::ir::{Class, Operator, Type, WARP_SIZE};

use super::{Guard, Layout, Shape};

type Strides = (i64, Option<i64>);

/// With `speculate`, the shape may depend on a guard.
pub fn result(
    layout: &Layout,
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
    if args.iter().all(|arg| arg.is_uniform()) {
        return (Shape::UNIFORM, None);
    }
    let is_integer = !ty.is_float() && class != Class::Pred;
    let regular = if is_integer || operator == Operator::Select {
        affine(layout, operator, ty, args)
    } else {
        None
    };
    let is_row_uniform = class != Class::Pred && args.iter().all(|arg| arg.is_row_uniform());
    match regular {
        Some(((stride, row_step), guard)) if guard.is_none() || (speculate && !is_row_uniform) => {
            (Shape::affine(class, stride, row_step), guard)
        }
        // Widening is what keeps a row's step on the way to an address.
        Some(((stride, row_step), guard))
            if speculate && matches!(operator, Operator::Convert(..)) =>
        {
            (Shape::affine(class, stride, row_step), guard)
        }
        _ if is_row_uniform => (Shape::ROW_UNIFORM, None),
        _ => (Shape::Varying, None),
    }
}

/// The constants that strides and frame addresses are made from. LLVM folds the rest.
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

fn affine(
    layout: &Layout,
    operator: Operator,
    ty: Type,
    args: [Shape; 3],
) -> Option<(Strides, Option<Guard>)> {
    use Operator::*;
    let (a, b) = (args[0].strides()?, args[1].strides()?);
    let combine = |f: fn(i64, i64) -> i64| (f(a.0, b.0), a.1.zip(b.1).map(|(x, y)| f(x, y)));
    let scale = |(stride, row_step): Strides, factor: u64| {
        let times = |step: i64| step.wrapping_mul(factor as i64);
        Some(((times(stride), row_step.map(times)), None))
    };
    let (least, greatest) = layout.span(a.0, a.1);
    match (operator, args[0], args[1]) {
        (Add, ..) => Some((combine(|x, y| x + y), None)),
        (Sub, ..) => Some((combine(|x, y| x - y), None)),
        (Mul, _, Shape::Const(factor)) => scale(a, factor),
        (Mul, Shape::Const(factor), _) => scale(b, factor),
        (Shl, _, Shape::Const(amount)) => scale(a, 1u64.unbounded_shl(amount as u32)),
        (Xor, _, Shape::Const(bits)) if bits == ty.class().ones() => scale(a, u64::MAX),
        (Select, ..) if args[2].is_uniform() => Some((args[0].join(args[1]).strides()?, None)),
        (Convert(from, _), ..) if !from.is_float() => {
            Some((a, (from.bits() < ty.bits()).then(|| no_wrap(from))))
        }
        (And | Or | Xor, _, Shape::Const(bits)) => {
            with_constant(operator, ty, a, greatest - least, bits)
        }
        (Shr, _, Shape::Const(amount)) if amount < ty.bits().into() => {
            let amount = amount as u32;
            if lowest_varying_bit(a) >= amount {
                Some(((a.0 >> amount, a.1.map(|step| step >> amount)), Some(no_wrap(ty))))
            } else {
                (bits_for(greatest - least) <= amount)
                    .then_some((flat(a), Some(Guard::NoCarry { bits: amount, bias: 0 })))
            }
        }
        (Or, ..) if (a.0 == 0) != (b.0 == 0) && a.0 + b.0 > 0 => {
            let bits = bits_for((a.0 + b.0) * (layout.row_length as i64 - 1));
            Some((
                combine(|x, y| x + y),
                Some(Guard::Disjoint { affine: usize::from(a.0 == 0), bits }),
            ))
        }
        (Div, _, divisor) if divisor.is_uniform() && least == 0 => {
            Some((flat(a), Some(Guard::SameQuotient)))
        }
        (Rem, _, divisor) if divisor.is_uniform() && least == 0 => {
            Some((a, Some(Guard::SameQuotient)))
        }
        _ => None,
    }
}

/// A bitwise operator that either keeps all the bits in which the lanes differ, or clears them.
fn with_constant(
    operator: Operator,
    ty: Type,
    steps: Strides,
    span: i64,
    constant: u64,
) -> Option<(Strides, Option<Guard>)> {
    let lowest = lowest_varying_bit(steps);
    let above = constant.checked_shr(lowest)?;
    let is_set = above & 1 == 1;
    let bits = (lowest + if is_set { above.trailing_ones() } else { above.trailing_zeros() })
        .min(ty.bits());
    let result = match (operator, is_set) {
        (Operator::And, true) | (Operator::Or | Operator::Xor, false) => steps,
        (Operator::And, false) | (Operator::Or, true) => flat(steps),
        _ => return None,
    };
    (bits_for(span) <= bits)
        .then_some((result, (bits < ty.bits()).then_some(Guard::NoCarry { bits, bias: 0 })))
}

/// The steps of a result that is the same in all the lanes that share a base.
fn flat((_, row_step): Strides) -> Strides {
    (0, row_step.map(|_| 0))
}

fn no_wrap(ty: Type) -> Guard {
    Guard::NoCarry { bits: ty.bits(), bias: u64::from(ty.is_signed()) << (ty.bits() - 1) }
}

fn lowest_varying_bit((stride, row_step): Strides) -> u32 {
    (stride | row_step.unwrap_or(0)).trailing_zeros()
}

fn bits_for(span: i64) -> u32 {
    i64::BITS - span.leading_zeros()
}

/// The shape of `threadIdx` along an axis.
pub fn thread_index(layout: &Layout, axis: usize) -> Shape {
    let [width, height, depth] = layout.block;
    let (row_length, rows) = (layout.row_length as u32, layout.rows() as u32);
    let rows_are_whole = width.is_multiple_of(row_length) || height * depth == 1;
    let planes_are_whole = (width * height).is_multiple_of(WARP_SIZE as u32);
    match axis {
        _ if layout.block[axis] == 1 => Shape::Const(0),
        2 if planes_are_whole => Shape::UNIFORM,
        _ if !rows_are_whole => Shape::Varying,
        0 => Shape::Affine { stride: 1, row_step: Some(0) },
        _ if rows == 1 => Shape::UNIFORM,
        1 if planes_are_whole || depth == 1 => Shape::Affine { stride: 0, row_step: Some(1) },
        _ => Shape::ROW_UNIFORM,
    }
}
