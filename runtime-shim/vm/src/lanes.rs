//! Values across a warp's lanes, and the register file that holds them.

use cleave_ptx::ir::{Class, Operand, Program, Reg, Type, WARP_SIZE};

pub type Lanes<T> = [T; WARP_SIZE];

/// One bit for each lane, or for each of a block's warps.
pub type Mask = u32;
pub const FULL: Mask = Mask::MAX;

/// The indices of the set bits, from the lowest.
#[inline(always)]
pub fn members(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP_SIZE);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The lowest set bit of a mask that has one.
#[inline(always)]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

#[inline(always)]
pub fn has(mask: Mask, lane: usize) -> bool {
    mask & (1 << lane) != 0
}

/// A value for each lane. Unlike `array::from_fn`, this is always inlined, and so vectorised.
#[inline(always)]
pub fn each<T: Copy + Default>(mut value: impl FnMut(usize) -> T) -> Lanes<T> {
    let mut values = [T::default(); WARP_SIZE];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

#[inline(always)]
pub fn mask_where(mut holds: impl FnMut(usize) -> bool) -> Mask {
    let mut mask = 0;
    for lane in 0..WARP_SIZE {
        mask |= Mask::from(holds(lane)) << lane;
    }
    mask
}

/// A number that a register can hold.
///
/// # Safety
/// It has 4 or 8 bytes, and every pattern of them is valid.
pub unsafe trait Value: Copy + Default + PartialOrd {
    fn from_raw(bits: u64) -> Self;
    fn raw(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $unsigned:ty),*) => {$(
        // SAFETY: these are plain numbers.
        unsafe impl Value for $type {
            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $unsigned).to_ne_bytes())
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                <$unsigned>::from_ne_bytes(self.to_ne_bytes()).into()
            }
        }
    )*};
}

values!(u32: u32, i32: u32, f32: u32, u64: u64, i64: u64, f64: u64);

/// 32 bits for each lane: the unit of registers, and of memory that must be aligned like them.
#[derive(Clone, Copy, Default)]
#[repr(C, align(128))]
pub struct Slot(pub Lanes<u32>);

pub const SLOT_SIZE: usize = size_of::<Slot>();

/// A warp's registers. A predicate is a mask in the first word of its slot.
pub struct Registers<'a> {
    pub program: &'a Program,
    pub slots: &'a mut [Slot],
}

impl<'a> Registers<'a> {
    /// Those of one warp, among a block's.
    pub fn of_warp(program: &'a Program, block: &'a mut [Slot], warp: usize) -> Self {
        let count = program.slots as usize;
        Self { program, slots: &mut block[warp * count..][..count] }
    }

    #[inline(always)]
    fn lanes<T: Value>(&self, reg: Reg) -> &Lanes<T> {
        let slots = &self.slots[self.program[reg].slot as usize..][..size_of::<T>() / 4];
        // SAFETY: the slots have the size of the array and more than its alignment.
        unsafe { &*slots.as_ptr().cast() }
    }

    #[inline(always)]
    fn lanes_mut<T: Value>(&mut self, reg: Reg) -> &mut Lanes<T> {
        let slots = &mut self.slots[self.program[reg].slot as usize..][..size_of::<T>() / 4];
        // SAFETY: as in `lanes`.
        unsafe { &mut *slots.as_mut_ptr().cast() }
    }

    #[inline(always)]
    pub fn read<T: Value>(&self, operand: Operand) -> Lanes<T> {
        match operand {
            Operand::Reg(reg) => *self.lanes(reg),
            Operand::Imm(bits) => [T::from_raw(bits); WARP_SIZE],
        }
    }

    #[inline(always)]
    pub fn write<T: Value>(&mut self, reg: Reg, mask: Mask, values: Lanes<T>) {
        let lanes = self.lanes_mut(reg);
        *lanes = match mask {
            FULL => values,
            _ => each(|lane| if has(mask, lane) { values[lane] } else { lanes[lane] }),
        };
    }

    #[inline(always)]
    pub fn predicate(&self, operand: Operand) -> Mask {
        match operand {
            Operand::Reg(reg) => self.lanes(reg)[0],
            Operand::Imm(bit) => (bit as Mask & 1).wrapping_neg(),
        }
    }

    #[inline(always)]
    pub fn write_predicate(&mut self, reg: Reg, mask: Mask, value: Mask) {
        let held = &mut self.lanes_mut::<Mask>(reg)[0];
        *held = (*held & !mask) | (value & mask);
    }

    /// An operand of any class, zero-extended.
    #[inline(always)]
    pub fn read_raw(&self, operand: Operand) -> Lanes<u64> {
        match operand.reg().map_or(Class::B64, |reg| self.program[reg].class) {
            Class::B64 => self.read(operand),
            Class::B32 => {
                let narrow = self.read::<u32>(operand);
                each(|lane| narrow[lane].into())
            }
            Class::Pred => {
                let mask = self.predicate(operand);
                each(|lane| has(mask, lane).into())
            }
        }
    }

    /// Writes a register of any class, truncating.
    #[inline(always)]
    pub fn write_raw(&mut self, reg: Reg, mask: Mask, values: Lanes<u64>) {
        match self.program[reg].class {
            Class::B64 => self.write(reg, mask, values),
            Class::B32 => self.write(reg, mask, each(|lane| values[lane] as u32)),
            Class::Pred => self.write_predicate(reg, mask, mask_where(|lane| values[lane] != 0)),
        }
    }
}

/// Replaces any NaN by the one that the IR prescribes.
pub trait Canonical {
    fn canonical(self) -> Self;
}

impl Canonical for f32 {
    #[inline(always)]
    fn canonical(self) -> Self {
        Self::from_bits(if self.is_nan() { Type::NAN_32 } else { self.to_bits() })
    }
}

impl Canonical for f64 {
    #[inline(always)]
    fn canonical(self) -> Self {
        Self::from_bits(if self.is_nan() { Type::NAN_64 } else { self.to_bits() })
    }
}
