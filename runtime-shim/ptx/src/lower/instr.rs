//! An instruction being lowered, with the modifiers that nothing has taken yet.

use super::{Failure, Lowered, invalid};
use crate::ir::{Rounding, Scope};
use crate::scalar::{Kind, Scalar};
use crate::syntax::{Instruction, Operand};

#[derive(Clone)]
pub struct Instr<'a> {
    syntax: &'a Instruction<'a>,
    modifiers: Vec<&'a str>,
}

impl<'a> Instr<'a> {
    pub fn new(syntax: &'a Instruction<'a>) -> Self {
        Self { syntax, modifiers: syntax.modifiers.clone() }
    }

    pub fn opcode(&self) -> &'a str {
        self.syntax.opcode
    }

    /// Exactly `N` operands.
    pub fn operands<const N: usize>(&self) -> Lowered<&'a [Operand<'a>; N]> {
        self.all_operands().try_into().or_else(|_| invalid(format!("expected {N} operands")))
    }

    pub fn all_operands(&self) -> &'a [Operand<'a>] {
        &self.syntax.operands
    }

    pub fn operand(&self, index: usize) -> Lowered<&'a Operand<'a>> {
        self.all_operands().get(index).map_or_else(|| invalid("too few operands"), Ok)
    }

    /// Takes the modifier, if it is there.
    pub fn take(&mut self, modifier: &str) -> bool {
        self.take_with(|each| (each == modifier).then_some(())).is_some()
    }

    /// Takes the first modifier that the table names.
    pub fn take_from<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.take_with(|each| table.iter().find(|(name, _)| *name == each).map(|entry| entry.1))
    }

    /// Like [`Instr::take_from`], for a modifier that must be there.
    pub fn require<T: Copy>(&mut self, table: &[(&str, T)]) -> Lowered<T> {
        self.take_from(table).ok_or(Failure::Unsupported)
    }

    pub fn take_with<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.iter().enumerate();
        let (index, value) = modifiers.find_map(|(index, each)| Some((index, read(each)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    /// Takes the first type modifier, which must satisfy `accepted`.
    pub fn scalar(&mut self, accepted: impl Fn(Scalar) -> bool) -> Lowered<Scalar> {
        let scalar = self.take_with(Scalar::named);
        scalar.filter(|&found| found.bits <= 64 && accepted(found)).ok_or(Failure::Unsupported)
    }

    pub fn integer(&mut self) -> Lowered<Scalar> {
        self.scalar(Scalar::is_integer)
    }

    /// An integer type of 32 or 64 bits.
    pub fn wide_integer(&mut self) -> Lowered<Scalar> {
        self.scalar(|scalar| scalar.is_integer() && scalar.bits >= 32)
    }

    /// `f32` or `f64`.
    pub fn float(&mut self) -> Lowered<Scalar> {
        self.scalar(|scalar| scalar.kind == Kind::Float)
    }

    /// Whether the modifier is there. It is not taken.
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// Whether all that the instruction becomes may run on a processor that flushes subnormals. Under
    /// `.ftz`, each op that could make one must therefore be a flushing one.
    pub fn tolerates_flushing(&self) -> bool {
        let has_any = |names: &[&str]| names.iter().any(|name| self.has(name));
        let is_half = has_any(&["f16", "f16x2"]) && !self.has("f32");
        let is_sound = is_half || self.has("ftz") || self.opcode() == "tanh";
        is_sound && !has_any(&["f64", "bf16", "bf16x2"])
    }

    /// `.rn` and its siblings, with `suffix` appended: `i` for rounding to an integer.
    pub fn rounding(&mut self, suffix: &str) -> Option<Rounding> {
        self.take_with(|modifier| match modifier.strip_suffix(suffix)? {
            "rn" => Some(Rounding::Nearest),
            "rz" => Some(Rounding::Zero),
            "rm" => Some(Rounding::Down),
            "rp" => Some(Rounding::Up),
            _ => None,
        })
    }

    pub fn scope(&mut self) -> Option<Scope> {
        self.take_from(&[
            ("cta", Scope::Block),
            ("cluster", Scope::Device),
            ("gpu", Scope::Device),
            ("gl", Scope::Device),
            ("sys", Scope::System),
        ])
    }

    pub fn ignore_cache_hints(&mut self) {
        self.modifiers.retain(|&modifier| {
            let is_hint =
                matches!(modifier, "nc" | "ca" | "cg" | "cs" | "cv" | "lu" | "wb" | "wt" | "mmio");
            !(is_hint || modifier.starts_with("L1::") || modifier.starts_with("L2::"))
        });
    }

    /// For an instruction that is only a hint.
    pub fn ignore_modifiers(&mut self) -> Lowered {
        self.modifiers.clear();
        Ok(())
    }

    pub fn finish(self) -> Lowered {
        if self.modifiers.is_empty() { Ok(()) } else { Err(Failure::Unsupported) }
    }
}
