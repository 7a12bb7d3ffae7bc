//! Atomic read-modify-writes.

use cleave_ptx::ir::{Access, AtomicOp, Narrow, Operand, Reg, Type, WARP_SIZE, mbarrier};

use super::{Executor, LaneFault};
use crate::compute::rounding;
use crate::lanes::Canonical;
use crate::lanes::{Lanes, Value, first, mask_where, members};
use crate::observe::Effect;

impl Executor<'_> {
    pub(super) fn atomic(
        &mut self,
        operator: AtomicOp,
        ty: Type,
        dst: Option<Reg>,
        access: &Access,
        args: [Operand; 2],
    ) -> Result<(), LaneFault> {
        let width = usize::from(access.width);
        let located = self.locate(self.active, access, width, Effect::Update)?;
        let [first_args, second_args] = args.map(|arg| self.registers.read_raw(arg));
        let mut olds = [0; WARP_SIZE];
        let mut remaining = located.lanes();
        while remaining != 0 {
            // The lanes with one address go together, as if one after another, in one update.
            let leader = first(remaining);
            let group = remaining
                & mask_where(|lane| located.pointers()[lane] == located.pointers()[leader]);
            remaining &= !group;
            // In global memory, and only there, adding `f32`s flushes subnormals.
            let flushes = ty == Type::F32 && operator == AtomicOp::Add && located.is_global(leader);
            let flush = |bits: u64| {
                if flushes && f32::from_raw(bits).is_subnormal() { bits & (1 << 31) } else { bits }
            };
            located.update(leader, width, |mut value| {
                for lane in members(group) {
                    olds[lane] = value;
                    let args = [flush(first_args[lane]), second_args[lane]];
                    value = flush(combine(operator, ty, flush(value), args));
                }
                value
            });
        }
        if let Some(dst) = dst {
            self.registers.write_raw(dst, self.written, olds);
            self.note_polled(&located, &olds);
        }
        Ok(())
    }

    pub(super) fn exchange_wide(
        &mut self,
        compares: bool,
        access: &Access,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) -> Result<(), LaneFault> {
        let located = self.locate_each(self.active, access, &args[0], 16, Effect::Update)?;
        let mut olds = [0u128; WARP_SIZE];
        for lane in members(located.lanes()) {
            let [first, second] = [1, 3]
                .map(|low| u128::from(args[low][lane]) | u128::from(args[low + 1][lane]) << 64);
            olds[lane] = located.update_wide(lane, |old| match compares {
                true if old == first => second,
                true => old,
                false => first,
            });
        }
        for (&dst, shift) in dsts.iter().zip([0, 64]) {
            let halves = olds.map(|old| (old >> shift) as u64);
            self.registers.write_raw(dst, self.written, halves);
            self.note_polled(&located, &halves);
        }
        Ok(())
    }
}

/// The value that replaces `old`. All values are zero-extended.
#[inline(always)]
pub fn combine(operator: AtomicOp, ty: Type, old: u64, [arg, replacement]: [u64; 2]) -> u64 {
    let is_less = |a: u64, b: u64| match ty {
        Type::S32 => (a as i32) < b as i32,
        Type::S64 => (a as i64) < b as i64,
        _ => a < b,
    };
    match (operator, ty) {
        (AtomicOp::Add, Type::F32) => (f32::from_raw(old) + f32::from_raw(arg)).canonical().raw(),
        (AtomicOp::Add, Type::F64) => (f64::from_raw(old) + f64::from_raw(arg)).canonical().raw(),
        (AtomicOp::Add, _) => old.wrapping_add(arg) & ty.class().ones(),
        (AtomicOp::Min, _) if is_less(arg, old) => arg,
        (AtomicOp::Max, _) if is_less(old, arg) => arg,
        (AtomicOp::And, _) => old & arg,
        (AtomicOp::Or, _) => old | arg,
        (AtomicOp::Xor, _) => old ^ arg,
        (AtomicOp::Increment, _) if old >= arg => 0,
        (AtomicOp::Increment, _) => old + 1,
        (AtomicOp::Decrement, _) if old == 0 || old > arg => arg,
        (AtomicOp::Decrement, _) => old - 1,
        (AtomicOp::Exchange, _) => arg,
        (AtomicOp::CompareExchange, _) if old == arg => replacement,
        (AtomicOp::Min | AtomicOp::Max | AtomicOp::CompareExchange, _) => old,
        (AtomicOp::AddHalves(format), _) => combine_halves(format, old, arg, |a, b| a + b),
        (AtomicOp::MinHalves(format), _) => {
            combine_halves(format, old, arg, |a, b| -greater(-a, -b))
        }
        (AtomicOp::MaxHalves(format), _) => combine_halves(format, old, arg, greater),
        (AtomicOp::Arrive, _) => complete_phase(old.wrapping_add(arg)),
    }
}

fn combine_halves(format: Narrow, old: u64, arg: u64, combine: fn(f32, f32) -> f32) -> u64 {
    let half = |shift: u32| {
        let [a, b] = [old, arg].map(|pair| rounding::widen(format, (pair >> shift) as u16));
        u64::from(rounding::narrow(format, combine(a, b))) << shift
    };
    half(0) | half(16)
}

/// Like `f32::max`, but +0 is greater than -0.
fn greater(a: f32, b: f32) -> f32 {
    if a == b { f32::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
}

fn complete_phase(state: u64) -> u64 {
    use mbarrier::{EXPECTED, PHASE, TRANSACTIONS};
    if !state.is_multiple_of(EXPECTED) || state >= TRANSACTIONS {
        return state;
    }
    (state ^ PHASE) + state % PHASE / EXPECTED
}
