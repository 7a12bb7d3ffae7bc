//! Loads, stores and address conversion.

use super::{Body, Builder, Instr, Lowered, invalid};
use crate::ir::Operator::{Add, And, Sub};
use crate::ir::{
    Access, Condition, Op, Operand, Order, Scope, Space, Special, Type, cluster, window,
};
use crate::module::FRAME_ALIGNMENT;
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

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
    instr.ignore_cache_hints();
    let (space, base, offset) = b.address(address, space)?;
    let (order, scope) = (order.unwrap_or(Order::Weak), instr.scope().unwrap_or(Scope::Device));
    Ok(Access { space, base, offset, width: scalar.bytes() as u8, order, scope, is_async: false })
}

/// Takes the type and the vector length, and lists the operand's elements.
pub fn take_elements<'s>(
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
    for (result, loaded) in results.iter().zip(b.load(access, results.len())) {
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

pub fn writable(access: Access) -> Lowered<Access> {
    match access.space {
        Space::Param | Space::Constant => invalid("this state space is read-only"),
        _ => Ok(access),
    }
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
    let is_own_shared = instr.has("shared") || instr.has("shared::cta");
    let space = if instr.take("param") { Space::Param } else { take_space(b, instr) };
    let [d, x] = instr.operands()?;
    let x = b.read(x, Scalar::U64)?;
    let within = |b: &mut Builder, space| {
        let size = match space {
            Space::Constant => b.module.constant_size,
            _ if is_own_shared => cluster::STRIDE.into(),
            _ => 1 << 32,
        };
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

/// A cache policy is opaque, and every access ignores it.
pub fn create_policy(b: &mut Builder, instr: &mut Instr) -> Lowered {
    b.write(instr.operand(0)?, Scalar::U64, Operand::ZERO)?;
    instr.ignore_modifiers()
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

impl Builder<'_> {
    /// Loads `count` elements into new registers.
    pub fn load(&mut self, access: Access, count: usize) -> Vec<Operand> {
        let dsts: Vec<_> =
            (0..count).map(|_| self.temporary(access.element_type().class())).collect();
        self.emit(Op::Load { dsts: dsts.clone(), access });
        dsts.into_iter().map(Operand::Reg).collect()
    }

    pub fn effective_address(&mut self, access: Access) -> Operand {
        self.op_imm(Add, access.space.address_type(), access.base, access.offset as u64)
    }

    /// For an access to shared memory. A generic address has the shared one in its lower half.
    pub fn shared_address(&mut self, access: Access) -> Operand {
        let address = self.effective_address(access);
        self.resize(access.space.address_type(), Type::U32, address)
    }

    pub fn generic_address(&mut self, access: Access) -> Operand {
        let address = self.effective_address(access);
        let parts = [
            self.resize(access.space.address_type(), Type::U64, address),
            window_base(self, access.space),
        ];
        self.op(Add, Type::U64, &parts)
    }

    /// The access `distance` bytes further on, a `U32`.
    pub fn displaced(&mut self, access: Access, distance: Operand) -> Access {
        let ty = access.space.address_type();
        let distance = self.resize(Type::U32, ty, distance);
        Access { base: self.op(Add, ty, &[access.base, distance]), ..access }
    }

    /// For `count` elements that are accessed one by one, but must be aligned as a whole.
    pub fn check_alignment(&mut self, access: Access, count: usize) -> Lowered {
        if count == 1 {
            return Ok(());
        }
        let (ty, address) = (access.space.address_type(), self.effective_address(access));
        let excess = self.op_imm(And, ty, address, u64::from(access.width) * count as u64 - 1);
        let is_misaligned = self.compare(Condition::NE, ty, excess, Operand::ZERO);
        // Loading them all at once makes the fault.
        self.only_if(is_misaligned, |b| {
            b.load(access, count);
            Ok(())
        })
    }
}
