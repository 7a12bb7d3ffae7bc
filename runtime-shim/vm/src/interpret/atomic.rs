//! Atomic read-modify-writes.

use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use cleave_ptx::ir::{Access, AtomicOp, Operand, Reg, Type, WARP_SIZE};

use super::address::Located;
use super::compute::Canonical;
use super::{Executor, LaneFault};
use crate::lanes::{Value, first, has, mask_where, members};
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
        let located = self.locate(access, width, Effect::Update)?;
        let [first_args, second_args] = args.map(|arg| self.registers.read_raw(arg));
        let mut olds = [0; WARP_SIZE];
        let mut remaining = located.lanes;
        while remaining != 0 {
            // The lanes with one address go together, as if one after another, in one update.
            let leader = first(remaining);
            let group =
                remaining & mask_where(|lane| located.pointers[lane] == located.pointers[leader]);
            remaining &= !group;
            // In global memory, and only there, adding `f32`s flushes subnormals.
            let flushes =
                ty == Type::F32 && operator == AtomicOp::Add && has(located.global, leader);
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
}

impl Located {
    /// Replaces a lane's value of `width` bytes by `change(value)`, which may be tried many times.
    #[inline(always)]
    pub fn update(&self, lane: usize, width: usize, mut change: impl FnMut(u64) -> u64) {
        if !has(self.global, lane) {
            // Only the thread that runs this block can see it.
            let mut bytes = [0; 8];
            self.read(lane, &mut bytes[..width]);
            return self.write(lane, &change(u64::from_le_bytes(bytes)).to_le_bytes()[..width]);
        }
        macro_rules! update {
            ($atomic:ty) => {{
                // SAFETY: the pointer is valid and aligned for `width` bytes.
                let atomic = unsafe { <$atomic>::from_ptr(self.byte(lane, 0).cast()) };
                _ = atomic.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as _));
            }};
        }
        match width {
            2 => update!(AtomicU16),
            4 => update!(AtomicU32),
            _ => update!(AtomicU64),
        }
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
    }
}
