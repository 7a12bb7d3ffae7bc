//! Loads, stores, atomics and address conversion.

use super::{Body, Builder, FRAME_ALIGNMENT, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{Add, And, Sub};
use crate::ir::{
    Access, AtomicOp, Condition, Op, Operand, Order, Scope, Space, Special, Type, window,
};
use crate::scalar::{Kind, Scalar};
use crate::syntax::Operand as Syntax;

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

pub fn take_space(b: &Builder, instr: &mut Instr) -> Space {
    let space = instr.take_with(|modifier| match modifier.split("::").next()? {
        "global" => Some(Space::Global),
        "shared" => Some(Space::Shared),
        "local" => Some(Space::Local),
        "const" => Some(Space::Constant),
        "param" => Some(if b.function.is_kernel { Space::Param } else { Space::Local }),
        _ => None,
    });
    space.unwrap_or(Space::Generic)
}

/// Takes the space, ordering, scope and cache hints, and resolves the address.
pub fn take_access(
    b: &mut Builder,
    instr: &mut Instr,
    address: &Syntax,
    scalar: Scalar,
) -> Lowered<Access> {
    let space = take_space(b, instr);
    let order = instr.take_from(&[
        ("weak", Order::Weak),
        ("volatile", Order::Volatile),
        ("cv", Order::Volatile),
        ("relaxed", Order::Relaxed),
        ("acquire", Order::Acquire),
        ("release", Order::Release),
        ("acq_rel", Order::AcquireRelease),
    ]);
    let is_hint = |modifier: &str| {
        matches!(modifier, "nc" | "ca" | "cg" | "cs" | "lu" | "wb" | "wt" | "mmio")
            || modifier.starts_with("L1::")
            || modifier.starts_with("L2::")
    };
    while instr.take_with(|modifier| is_hint(modifier).then_some(())).is_some() {}
    let (space, base, offset) = b.address(address, space)?;
    let (order, scope) = (order.unwrap_or(Order::Weak), instr.scope().unwrap_or(Scope::Device));
    Ok(Access { space, base, offset, width: scalar.bytes() as u8, order, scope })
}

/// Takes the type and the vector length, and lists the operand's elements.
fn take_elements<'s>(
    b: &mut Builder,
    instr: &mut Instr,
    operand: &Syntax<'s>,
) -> Lowered<(Scalar, Vec<Syntax<'s>>)> {
    let (scalar, count) = match instr.take("b128") {
        true => (Scalar::U64, 2),
        false => (
            instr.scalar(|scalar| scalar != Scalar::PRED)?,
            instr.take_from(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1),
        ),
    };
    let elements = b.elements(operand)?;
    if elements.len() != count {
        return invalid(format!("expected {count} elements"));
    }
    Ok((scalar, elements))
}

pub fn load(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (scalar, results) = take_elements(b, instr, instr.operand(0)?)?;
    let access = take_access(b, instr, instr.operand(1)?, scalar)?;
    let dsts: Vec<_> = results.iter().map(|_| b.temporary(scalar.class())).collect();
    b.emit(Op::Load { dsts: dsts.clone(), access });
    for (result, loaded) in results.iter().zip(dsts.into_iter().map(Operand::Reg)) {
        let value = if scalar.is_signed() { b.extend_narrow(loaded, scalar) } else { loaded };
        b.write(result, scalar, value)?;
    }
    Ok(())
}

pub fn store(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (scalar, sources) = take_elements(b, instr, instr.operand(1)?)?;
    let access = writable(take_access(b, instr, instr.operand(0)?, scalar)?)?;
    let values = sources.iter().map(|source| b.read_low(source, scalar)).collect::<Lowered<_>>()?;
    b.emit(Op::Store { values, access });
    Ok(())
}

fn writable(access: Access) -> Lowered<Access> {
    match access.space {
        Space::Param | Space::Constant => invalid("this state space is read-only"),
        _ => Ok(access),
    }
}

pub fn atomic(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (operator, scalar) = (instr.require(&ATOMIC_OPS)?, instr.number()?);
    let supported = match operator {
        AtomicOp::CompareExchange | AtomicOp::Exchange => true,
        AtomicOp::Add => scalar.bits >= 32,
        _ => scalar.bits >= 32 && scalar.kind != Kind::Float,
    };
    if !supported {
        return Err(Failure::Unsupported);
    }
    let first = usize::from(instr.opcode() == "atom");
    let mut access = writable(take_access(b, instr, instr.operand(first)?, scalar)?)?;
    if access.order == Order::Weak {
        access.order = Order::Relaxed;
    }
    let mut args = [b.read(instr.operand(first + 1)?, scalar)?, Operand::ZERO];
    if operator == AtomicOp::CompareExchange {
        args[1] = b.read(instr.operand(first + 2)?, scalar)?;
    }
    let dst = (first == 1).then(|| b.temporary(scalar.class()));
    b.emit(Op::Atomic { operator, ty: scalar.ty(), dst, access, args });
    dst.map_or(Ok(()), |old| b.write(instr.operand(0)?, scalar, Operand::Reg(old)))
}

/// The generic address of the space's offset 0.
fn window_base(b: &mut Builder, space: Space) -> Operand {
    match space {
        Space::Generic | Space::Global => Operand::ZERO,
        Space::Shared => Operand::Imm(window::SHARED),
        Space::Local => Operand::Imm(window::LOCAL),
        Space::Param => Operand::Imm(window::PARAM),
        Space::Constant => b.special(Special::ConstantBank),
    }
}

pub fn convert_address(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let operator = if instr.take("to") { Sub } else { Add };
    let space = take_space(b, instr);
    let scalar = instr.require(&[("u64", Scalar::U64)])?;
    let [d, x] = instr.operands()?;
    let x = b.read(x, scalar)?;
    let value = match window_base(b, space) {
        Operand::ZERO => x,
        base => b.op(operator, Type::U64, &[x, base]),
    };
    b.write(d, scalar, value)
}

pub fn is_in_space(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let space = if instr.take("param") { Space::Param } else { take_space(b, instr) };
    let [d, x] = instr.operands()?;
    let x = b.read(x, Scalar::U64)?;
    let within = |b: &mut Builder, space| {
        let size = if space == Space::Constant { b.module.constant_size } else { 1 << 32 };
        let base = window_base(b, space);
        let offset = b.op(Sub, Type::U64, &[x, base]);
        b.compare(Condition::LT, Type::U64, offset, Operand::Imm(size))
    };
    let mut value = Operand::Imm(1);
    if space == Space::Global {
        // The parameters' window counts as part of the global one.
        for other in [Space::Shared, Space::Local, Space::Constant] {
            let inside = within(b, other);
            value = b.select(Type::Pred, inside, Operand::ZERO, value);
        }
    } else {
        value = within(b, space);
    }
    b.write(d, Scalar::PRED, value)
}

pub fn stack(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.wide_integer()?;
    let (operand, top) = (instr.operand(0)?, Operand::Reg(Body::STACK_TOP));
    b.body.uses_alloca = true;
    let new_top = match instr.opcode() {
        "stacksave" => return b.write(operand, Scalar::U32, top),
        "stackrestore" => b.read(operand, Scalar::U32)?,
        _ => {
            let asked = match instr.all_operands().get(2) {
                Some(&Syntax::Integer(alignment)) => alignment as u64,
                _ => 0,
            };
            let slack = asked.max(FRAME_ALIGNMENT.into()) - 1;
            let raised = b.op_imm(Add, Type::U32, top, slack);
            let start = b.op_imm(And, Type::U32, raised, !slack);
            b.write(operand, Scalar::U32, start)?;
            let size = b.read(instr.operand(1)?, Scalar::U32)?;
            b.op(Add, Type::U32, &[start, size])
        }
    };
    b.assign(Body::STACK_TOP, new_top);
    Ok(())
}
