//! `atom` and `red`.

use super::memory::{take_access, take_elements, writable};
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::{Access, AtomicOp, Class, Intrinsic, Op, Operand, Order};
use crate::scalar::{Kind, Scalar};

pub const ATOMIC_OPS: [(&str, AtomicOp); 10] = [
    ("add", AtomicOp::Add),
    ("min", AtomicOp::Min),
    ("max", AtomicOp::Max),
    ("and", AtomicOp::And),
    ("or", AtomicOp::Or),
    ("xor", AtomicOp::Xor),
    ("inc", AtomicOp::Increment),
    ("dec", AtomicOp::Decrement),
    ("exch", AtomicOp::Exchange),
    ("cas", AtomicOp::CompareExchange),
];

/// Takes the operator, as it applies to values of type `scalar`.
pub fn take_operator(instr: &mut Instr, scalar: Scalar) -> Lowered<AtomicOp> {
    instr.take("noftz");
    Ok(match (instr.require(&ATOMIC_OPS)?, scalar.narrow()) {
        (AtomicOp::Add, Some(format)) => AtomicOp::AddHalves(format),
        (AtomicOp::Min, Some(format)) => AtomicOp::MinHalves(format),
        (AtomicOp::Max, Some(format)) => AtomicOp::MaxHalves(format),
        (swap @ (AtomicOp::CompareExchange | AtomicOp::Exchange), _) if scalar.bits >= 16 => swap,
        (AtomicOp::Add, _) if scalar.kind == Kind::Float => AtomicOp::Add,
        (operator, _) if scalar.is_integer() && scalar.bits >= 32 => operator,
        _ => return Err(Failure::Unsupported),
    })
}

pub fn atomic(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (has_result, is_wide) = (instr.opcode() == "atom", instr.has("b128"));
    let first = usize::from(has_result);
    let (scalar, _) = take_elements(b, instr, instr.operand(first + 1)?)?;
    let operator = take_operator(instr, scalar)?;
    let mut access = writable(take_access(b, instr, instr.operand(first)?, scalar)?)?;
    if access.order == Order::Weak {
        access.order = Order::Relaxed;
    }
    let mut values = b.read_vector(instr.operand(first + 1)?, scalar)?;
    values.iter_mut().for_each(|value| *value = b.extend_narrow(*value, scalar));
    let replacements = match operator {
        AtomicOp::CompareExchange => b.read_vector(instr.operand(first + 2)?, scalar)?,
        _ => vec![Operand::ZERO; values.len()],
    };
    if replacements.len() != values.len() {
        return invalid("the operands differ in length");
    }
    let olds = if is_wide {
        exchange_wide(b, operator, access, [values, replacements].concat())?
    } else {
        // Only each element of a vector is atomic.
        b.check_alignment(access, values.len())?;
        let mut olds = Vec::new();
        for args in values.into_iter().zip(replacements).map(Into::into) {
            let dst = has_result.then(|| b.temporary(scalar.class()));
            b.emit(Op::Atomic { operator, ty: scalar.ty(), dst, access, args });
            olds.extend(dst.map(Operand::Reg));
            access.offset = access.offset.wrapping_add(access.width.into());
        }
        olds
    };
    if has_result { b.write_vector(instr.operand(0)?, scalar, &olds) } else { Ok(()) }
}

fn exchange_wide(
    b: &mut Builder,
    operator: AtomicOp,
    access: Access,
    mut args: Vec<Operand>,
) -> Lowered<Vec<Operand>> {
    let compares = match operator {
        AtomicOp::CompareExchange => true,
        AtomicOp::Exchange => false,
        _ => return Err(Failure::Unsupported),
    };
    args.insert(0, b.effective_address(access));
    let Access { space, order, scope, .. } = access;
    Ok(b.intrinsic(
        Intrinsic::ExchangeWide { compares, space, order, scope },
        &[Class::B64; 2],
        args,
    ))
}
