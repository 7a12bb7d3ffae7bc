//! An address as a base pointer plus a polynomial in integer values, exact modulo 2⁶⁴.

use inkwell::targets::TargetData;
use inkwell::values::InstructionOpcode::{Add, GetElementPtr, Mul, Or, SExt, Shl, Sub, ZExt};

use crate::llvm::Value;

const DEEPEST: u32 = 8;
const MOST_TERMS: usize = 12;

pub struct Address<'ctx> {
    base: Value<'ctx>,
    offset: Polynomial<'ctx>,
    subscript: Option<Subscript<'ctx>>,
}

/// `array[index]`, where the index has 32 bits and is not negative. Two such indices are less than
/// 2³¹ apart, so their distance modulo 2³² is their distance, whatever wrapped on the way.
struct Subscript<'ctx> {
    array: Value<'ctx>,
    element_bytes: i64,
    index: Polynomial<'ctx>,
}

/// What to add to one address to get another.
pub struct Distance<'ctx> {
    pub scaled: Option<(Factor<'ctx>, i64)>,
    pub bytes: i64,
}

/// A value, widened to 64 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Factor<'ctx> {
    pub value: Value<'ctx>,
    pub extension: Extension,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    None,
    Sign,
    Zero,
}

/// Each term is a product of factors, in any order, and its coefficient, which is never zero.
#[derive(Clone, Default)]
struct Polynomial<'ctx>(Vec<(Vec<Factor<'ctx>>, i64)>);

impl<'ctx> Address<'ctx> {
    pub fn of(pointer: Value<'ctx>, layout: &TargetData) -> Self {
        let (mut base, mut offset) = (pointer, Polynomial::default());
        for _ in 0..DEEPEST {
            let Some((array, index, bytes)) = element(base, layout) else { break };
            base = array;
            offset = offset.plus(&Polynomial::of(index, Extension::None, DEEPEST), bytes);
        }
        Address { base, offset, subscript: Subscript::of(pointer, layout) }
    }

    pub fn term_count(&self) -> usize {
        self.offset.0.iter().filter(|(factors, _)| !factors.is_empty()).count()
    }

    pub fn step_from(&self, other: &Self) -> Option<Distance<'ctx>> {
        let subscripts = self.subscript.as_ref().zip(other.subscript.as_ref());
        if let Some(bytes) = subscripts.and_then(|(ours, theirs)| ours.bytes_from(theirs)) {
            return Some(Distance { scaled: None, bytes });
        }
        let difference =
            (self.base == other.base).then(|| self.offset.clone().plus(&other.offset, -1))?;
        let mut step = Distance { scaled: None, bytes: 0 };
        for (factors, coefficient) in difference.0 {
            match factors[..] {
                [] => step.bytes = coefficient,
                [factor] if step.scaled.is_none() => step.scaled = Some((factor, coefficient)),
                _ => return None,
            }
        }
        Some(step)
    }
}

impl<'ctx> Subscript<'ctx> {
    fn of(pointer: Value<'ctx>, layout: &TargetData) -> Option<Self> {
        let (array, wide, element_bytes) = element(pointer, layout)?;
        let narrow = wide.is_nonnegative_extension().then(|| wide.operand(0))??;
        let index = Polynomial::of(narrow, Extension::None, DEEPEST);
        (bit_width(narrow) == 32).then_some(Subscript { array, element_bytes, index })
    }

    fn bytes_from(&self, other: &Self) -> Option<i64> {
        if (self.array, self.element_bytes) != (other.array, other.element_bytes) {
            return None;
        }
        let mut difference = self.index.clone().plus(&other.index, -1).0;
        difference.retain(|&(_, coefficient)| coefficient as i32 != 0);
        match &difference[..] {
            [(factors, elements)] if factors.is_empty() => {
                self.element_bytes.checked_mul((*elements as i32).into())
            }
            _ => None,
        }
    }
}

/// The pointer from which this one is a constant number of bytes on, and that number.
pub fn constant_offset<'ctx>(mut pointer: Value<'ctx>, layout: &TargetData) -> (Value<'ctx>, i64) {
    let mut offset = 0i64;
    while let Some((array, index, bytes)) = element(pointer, layout)
        && let Some(index) = index.as_integer()
    {
        (pointer, offset) = (array, offset.wrapping_add(bytes.wrapping_mul(index as i64)));
    }
    (pointer, offset)
}

/// The array, the index and the element's size of a `getelementptr` with one index, which is the
/// form that LLVM prefers.
pub fn element<'ctx>(
    pointer: Value<'ctx>,
    layout: &TargetData,
) -> Option<(Value<'ctx>, Value<'ctx>, i64)> {
    let instruction = (pointer.is(GetElementPtr) && pointer.operand_count() == 2)
        .then(|| pointer.instruction())?;
    let size = layout.get_abi_size(&instruction.get_gep_source_element_type().ok()?);
    let index = pointer
        .operand(1)
        .filter(|index| index.basic().is_int_value() && bit_width(*index) == 64)?;
    Some((pointer.operand(0)?, index, size as i64))
}

fn bit_width(integer: Value) -> u32 {
    integer.basic_type().into_int_type().get_bit_width()
}

impl<'ctx> Polynomial<'ctx> {
    fn of(value: Value<'ctx>, extension: Extension, depth: u32) -> Self {
        if let Some(bits) = value.as_integer() {
            let spare = if extension == Extension::Sign { 64 - bit_width(value) } else { 0 };
            return Self::constant((bits as i64) << spare >> spare);
        }
        let expanded = depth.checked_sub(1).and_then(|depth| Self::expand(value, extension, depth));
        let whole = || Polynomial(vec![(vec![Factor { value, extension }], 1)]);
        expanded.filter(|polynomial| polynomial.0.len() <= MOST_TERMS).unwrap_or_else(whole)
    }

    fn expand(value: Value<'ctx>, extension: Extension, depth: u32) -> Option<Self> {
        let opcode = value.is_instruction().then(|| value.instruction().get_opcode())?;
        let operand = |index, extension| Some(Self::of(value.operand(index)?, extension, depth));
        // An extension distributes over arithmetic only if that cannot wrap in the narrow type.
        let distributes = match extension {
            Extension::None => true,
            Extension::Sign => value.never_wraps(true),
            Extension::Zero => value.never_wraps(false),
        };
        match opcode {
            SExt if extension != Extension::Zero => operand(0, Extension::Sign),
            ZExt if value.is_nonnegative_extension() => operand(0, Extension::Sign),
            ZExt => operand(0, Extension::Zero),
            Or if value.is_disjoint_or() => {
                Some(operand(0, extension)?.plus(&operand(1, extension)?, 1))
            }
            Add if distributes => Some(operand(0, extension)?.plus(&operand(1, extension)?, 1)),
            Sub if distributes => Some(operand(0, extension)?.plus(&operand(1, extension)?, -1)),
            Mul if distributes => Some(operand(0, extension)?.times(&operand(1, extension)?)),
            Shl if distributes => {
                let distance = value.operand(1)?.as_integer().filter(|&bits| bits < 63)?;
                Some(Self::default().plus(&operand(0, extension)?, 1 << distance))
            }
            _ => None,
        }
    }

    fn constant(value: i64) -> Self {
        Self::default().plus(&Polynomial(vec![(Vec::new(), 1)]), value)
    }

    /// `self + other * scale`.
    fn plus(mut self, other: &Self, scale: i64) -> Self {
        let count = |factors: &[Factor<'ctx>], wanted: &Factor<'ctx>| {
            factors.iter().filter(|each| *each == wanted).count()
        };
        for (factors, coefficient) in &other.0 {
            let is_same = |ours: &[Factor<'ctx>]| {
                ours.len() == factors.len()
                    && ours.iter().all(|each| count(ours, each) == count(factors, each))
            };
            match self.0.iter_mut().find(|(ours, _)| is_same(ours)) {
                Some((_, sum)) => *sum = sum.wrapping_add(coefficient.wrapping_mul(scale)),
                None => self.0.push((factors.clone(), coefficient.wrapping_mul(scale))),
            }
        }
        self.0.retain(|&(_, coefficient)| coefficient != 0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        self.0.iter().fold(Self::default(), |product, (factors, coefficient)| {
            let terms = other.0.iter().map(|(more, scale)| ([&factors[..], more].concat(), *scale));
            product.plus(&Polynomial(terms.collect()), *coefficient)
        })
    }
}
