//! What a block version assumes on entry.

use std::collections::{BTreeMap, BTreeSet};

use cleave_ptx::ir::{BlockId, Class, Program, Reg};

use serde::{Deserialize, Serialize};

use super::Shape;

/// How many vectors of 32 × 32 bits, and how many scalars, are worth carrying between blocks. More
/// would be spilled anyway, at a cost to LLVM's register allocator that grows faster than the code.
pub const MOST_VECTORS: u32 = 12;
const MOST_SCALARS: u32 = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assumptions {
    /// All 32 lanes are active, so nothing needs a mask.
    pub full: bool,
    /// The later blocks at which other lanes may be waiting.
    pub waiting: BTreeSet<BlockId>,
    /// The registers that are live, for the active lanes or for the waiting ones.
    pub registers: BTreeMap<Reg, Representation>,
}

/// How compiled code holds a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Representation {
    pub shape: Shape,
    /// It came from float arithmetic, and any NaN in it stands for the canonical one. Replacing
    /// NaNs is put off until something looks at the bits: in `t = a * b; u = t + c; *p = u`, only
    /// the store pays for it. In code that flushes, a subnormal in it likewise stands for zero, since
    /// LLVM drops a multiplication by one.
    pub raw_nans: bool,
    /// Its home in memory is up to date, so it takes no machine register and an exit skips it.
    pub stored: bool,
}

impl Representation {
    pub fn exact(shape: Shape) -> Self {
        Self { shape, raw_nans: false, stored: false }
    }

    /// Whether allowing it raw NaNs would change nothing.
    pub fn may_have_raw_nans(self, class: Class) -> bool {
        self.raw_nans
            || matches!(self.shape, Shape::Const(bits) if canonical(class, bits, true) == bits)
    }

    /// How to hold a value that is one or the other.
    pub fn join(self, other: Self, class: Class) -> Self {
        let is_at_home = |form: Self| form.stored || matches!(form.shape, Shape::Const(_));
        Self {
            shape: self.shape.join(other.shape),
            raw_nans: (self.raw_nans || other.raw_nans)
                && self.may_have_raw_nans(class)
                && other.may_have_raw_nans(class),
            stored: is_at_home(self) && is_at_home(other) && (self.stored || other.stored),
        }
    }
}

/// What the bits of a register with raw NaNs stand for.
pub fn canonical(class: Class, bits: u64, flushes: bool) -> u64 {
    use cleave_ptx::ir::Type;
    match class {
        Class::B32 if f32::from_bits(bits as u32).is_nan() => Type::NAN_32.into(),
        Class::B32 if flushes && f32::from_bits(bits as u32).is_subnormal() => bits & 1 << 31,
        Class::B64 if f64::from_bits(bits).is_nan() => Type::NAN_64,
        _ => bits,
    }
}

impl Assumptions {
    /// Whether lanes that are not active may still need the register's value.
    pub fn is_awaited(&self, program: &Program, reg: Reg) -> bool {
        self.waiting.iter().any(|&block| program[block].live_in.binary_search(&reg).is_ok())
    }

    /// The assumptions for entering `block`, without the registers that die on the way.
    pub fn entering(&self, program: &Program, block: BlockId) -> Self {
        let mut next = self.clone();
        next.registers.retain(|&reg, _| {
            program[block].live_in.binary_search(&reg).is_ok() || self.is_awaited(program, reg)
        });
        next
    }

    /// Makes these assumptions admit all that `other` do. Returns whether they changed.
    pub fn widen(&mut self, other: &Self, program: &Program) -> bool {
        let before = self.clone();
        self.waiting.extend(&other.waiting);
        for (&reg, &theirs) in &other.registers {
            let ours = self.registers.entry(reg).or_insert(theirs);
            *ours = ours.join(theirs, program[reg].class);
        }
        *self != before
    }

    pub fn overflows_machine(&self, program: &Program) -> bool {
        let (mut vectors, mut scalars) = (0, 0);
        for (&reg, form) in self.registers.iter().filter(|(_, form)| !form.stored) {
            match (form.shape, program[reg].class) {
                (Shape::Const(_), _) => {}
                (Shape::Linear(pattern), _) => scalars += pattern.groups() as u32,
                (_, Class::Pred) => scalars += 1,
                (Shape::Varying, class) => vectors += class.bits() / 32,
            }
        }
        vectors > MOST_VECTORS || scalars > MOST_SCALARS
    }

    pub fn store_all(&mut self) {
        self.registers.values_mut().for_each(|form| form.stored = true);
    }
}
