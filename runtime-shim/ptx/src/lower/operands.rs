//! Reads and writes an instruction's operands as values of a given type.

use super::symbols::Symbol;
use super::{Body, Builder, Lowered, invalid};
use crate::ir::{Class, Operand, Operator, Reg, Space, Special, Type, window};
use crate::module::constant_bits;
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

impl Builder<'_> {
    /// The operand's value. An integer of 8 or 16 bits is extended to 32 as its type says.
    pub fn read(&mut self, operand: &Syntax, scalar: Scalar) -> Lowered<Operand> {
        let value = self.read_low(operand, scalar)?;
        Ok(if scalar.is_integer() { self.extend_narrow(value, scalar) } else { value })
    }

    pub fn read_all<const N: usize>(
        &mut self,
        operands: [&Syntax; N],
        scalar: Scalar,
    ) -> Lowered<[Operand; N]> {
        let mut values = [Operand::ZERO; N];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.read(operand, scalar)?;
        }
        Ok(values)
    }

    /// The operand's value, with unspecified bits above the type's width.
    pub fn read_low(&mut self, operand: &Syntax, scalar: Scalar) -> Lowered<Operand> {
        if let Some(bits) = constant_bits(operand, scalar) {
            return Ok(Operand::Imm(bits & scalar.class().ones()));
        }
        if let Some(reg) = self.register(operand)? {
            return self.read_register(reg, scalar);
        }
        let (value, ty) = match *operand {
            Syntax::Not(ref inner) if scalar == Scalar::PRED => {
                let value = self.read_low(inner, scalar)?;
                return Ok(self.not(Type::Pred, value));
            }
            Syntax::Name(name) | Syntax::Offset(name, _) | Syntax::Component(name, _) => {
                self.named_value(name, operand)?
            }
            _ => return invalid("expected a register or a constant"),
        };
        if (ty == Type::Pred) != (scalar == Scalar::PRED) {
            return invalid("an operand has the wrong type");
        }
        Ok(self.resize(ty, scalar.ty().unsigned(), value))
    }

    /// A special register, or a symbol's address.
    fn named_value(&mut self, name: &str, operand: &Syntax) -> Lowered<(Operand, Type)> {
        let Some(symbol) = self.lookup(name)? else {
            let component = if let Syntax::Component(_, axis) = operand { *axis } else { "" };
            return self.special_register(name, component);
        };
        let (base, offset, ty) = self.address_of(&symbol)?;
        let offset =
            offset.wrapping_add(if let Syntax::Offset(_, more) = operand { *more } else { 0 });
        let value = match base {
            Operand::Imm(bits) => {
                Operand::Imm(bits.wrapping_add_signed(offset) & ty.class().ones())
            }
            _ if offset == 0 => base,
            _ => self.op_imm(Operator::Add, ty, base, offset as u64),
        };
        Ok((value, ty))
    }

    pub fn read_register(&mut self, reg: Reg, scalar: Scalar) -> Lowered<Operand> {
        match (self.class_of(reg), scalar.class()) {
            (have, want) if have == want => Ok(Operand::Reg(reg)),
            (Class::B64, Class::B32) => Ok(self.resize(Type::U64, Type::U32, Operand::Reg(reg))),
            _ => invalid("an operand has the wrong type"),
        }
    }

    /// Makes `value` the operand's new value, extended if the register is 64 bits wide. A result
    /// of 8 or 16 bits that may go to a wider register must already be extended to 32.
    pub fn write(&mut self, operand: &Syntax, scalar: Scalar, value: Operand) -> Lowered {
        match self.register(operand)? {
            Some(reg) => self.write_register(reg, scalar, value),
            None if *operand == Syntax::Sink => Ok(()),
            None => invalid("expected a register to write to"),
        }
    }

    pub fn write_register(&mut self, reg: Reg, scalar: Scalar, value: Operand) -> Lowered {
        let value = match (self.class_of(reg), scalar.class()) {
            (have, given) if have == given => value,
            (Class::B64, Class::B32) => {
                let from = if scalar.is_signed() { Type::S32 } else { Type::U32 };
                self.resize(from, Type::U64, value)
            }
            _ => return invalid("a result has the wrong type"),
        };
        self.assign(reg, value);
        Ok(())
    }

    /// The register that the operand names, if it names one.
    pub fn register(&mut self, operand: &Syntax) -> Lowered<Option<Reg>> {
        let (Syntax::Name(name) | Syntax::Component(name, _)) = *operand else { return Ok(None) };
        Ok(match (self.lookup(name)?, operand) {
            (Some(Symbol::Register(reg)), Syntax::Name(_)) => Some(reg),
            (Some(Symbol::Vector(parts)), Syntax::Component(_, component)) => {
                let index = component_index(component).and_then(|index| parts.get(index));
                Some(*index.map_or_else(|| invalid("no such component"), Ok)?)
            }
            (Some(_), Syntax::Component(..)) => return invalid("not a vector register"),
            _ => None,
        })
    }

    /// The elements of `{a, b}` or of a vector register; anything else is its own only element.
    pub fn elements<'s>(&mut self, operand: &Syntax<'s>) -> Lowered<Vec<Syntax<'s>>> {
        if let Syntax::Name(name) = *operand
            && let Some(Symbol::Vector(parts)) = self.lookup(name)?
        {
            let components = ["x", "y", "z", "w"].into_iter().take(parts.len());
            return Ok(components.map(|component| Syntax::Component(name, component)).collect());
        }
        Ok(if let Syntax::Vector(elements) = operand {
            elements.clone()
        } else {
            vec![operand.clone()]
        })
    }

    /// The values of the operand's elements, as [`Builder::read_low`] gives them.
    pub fn read_vector(&mut self, operand: &Syntax, scalar: Scalar) -> Lowered<Vec<Operand>> {
        self.elements(operand)?.iter().map(|element| self.read_low(element, scalar)).collect()
    }

    pub fn write_vector(
        &mut self,
        operand: &Syntax,
        scalar: Scalar,
        values: &[Operand],
    ) -> Lowered {
        let elements = self.elements(operand)?;
        if elements.len() != values.len() && *operand != Syntax::Sink {
            return invalid(format!("expected {} results", values.len()));
        }
        elements
            .iter()
            .zip(values)
            .try_for_each(|(element, &value)| self.write(element, scalar, value))
    }

    /// Fills the bits above an 8- or 16-bit integer.
    pub fn extend_narrow(&mut self, value: Operand, scalar: Scalar) -> Operand {
        if scalar.bits >= 32 {
            return value;
        }
        self.field(value, 0, scalar.bits, scalar.is_signed())
    }

    /// The `length` bits from `position` of a 32-bit value, extended.
    pub fn field(&mut self, value: Operand, position: u32, length: u32, signed: bool) -> Operand {
        let (above, unused) = (32 - position - length, 32 - length);
        match value {
            Operand::Imm(bits) if signed => {
                Operand::Imm(((((bits as i32) << above) >> unused) as u32).into())
            }
            Operand::Imm(bits) => Operand::Imm((((bits as u32) << above) >> unused).into()),
            _ if position == 0 && !signed => {
                self.op_imm(Operator::And, Type::U32, value, (u32::MAX >> unused).into())
            }
            _ => {
                let raised = self.op_imm(Operator::Shl, Type::U32, value, above.into());
                let ty = if signed { Type::S32 } else { Type::U32 };
                self.op_imm(Operator::Shr, ty, raised, unused.into())
            }
        }
    }

    /// A symbol's address in its own state space, as a base, an offset and their type.
    fn address_of(&mut self, symbol: &Symbol) -> Lowered<(Operand, i64, Type)> {
        Ok(match *symbol {
            Symbol::Register(reg) if self.class_of(reg) != Class::Pred => {
                (Operand::Reg(reg), 0, self.class_of(reg).unsigned())
            }
            Symbol::InFrame { offset, .. } => (Operand::Reg(Body::FRAME), offset.into(), Type::U32),
            Symbol::KernelParameter(offset) | Symbol::Shared(offset) => {
                (Operand::ZERO, offset.into(), Type::U32)
            }
            Symbol::Constant(offset) => (Operand::ZERO, offset as i64, Type::U32),
            Symbol::Late(special) => (self.special(special), 0, special.ty()),
            Symbol::Function(index) => (Operand::Imm(window::function(index)), 0, Type::U64),
            _ => return invalid("expected a value or an address"),
        })
    }

    /// Resolves `[base+offset]`. A variable's name overrides `space` with its own.
    pub fn address(&mut self, operand: &Syntax, space: Space) -> Lowered<(Space, Operand, i64)> {
        let (name, extra) = match operand {
            Syntax::Address(parts) => match parts[..] {
                [Syntax::Name(name)] => (name, 0),
                [Syntax::Offset(name, offset)] => (name, offset),
                [Syntax::Integer(absolute)] => return Ok((space, Operand::ZERO, absolute)),
                _ => return invalid("invalid address"),
            },
            _ => return invalid("expected an address in brackets"),
        };
        let symbol = self.symbol(name)?;
        let space = match symbol {
            Symbol::InFrame { .. } => Space::Local,
            Symbol::KernelParameter(_) => Space::Param,
            Symbol::Shared(_) | Symbol::Late(Special::DynamicSharedOffset) => Space::Shared,
            Symbol::Constant(_) => Space::Constant,
            Symbol::Late(_) => Space::Global,
            _ => space,
        };
        let (base, offset, ty) = self.address_of(&symbol)?;
        Ok((space, self.resize(ty, space.address_type(), base), offset.wrapping_add(extra)))
    }
}

pub fn component_index(component: &str) -> Option<usize> {
    match component {
        "x" | "r" => Some(0),
        "y" | "g" => Some(1),
        "z" | "b" => Some(2),
        "w" | "a" => Some(3),
        _ => None,
    }
}

/// The two results of `d|p`; the second is thrown away if only one is named.
pub fn pair<'o, 's>(operand: &'o Syntax<'s>) -> [&'o Syntax<'s>; 2] {
    match operand {
        Syntax::Pair(both) => [&both[0], &both[1]],
        single => [single, &Syntax::Sink],
    }
}
