//! Atomic read-modify-writes.

use cleave_ptx::ir::{Access, AtomicOp, Operand, Reg, Type, WARP_SIZE};

use super::{Executor, LaneFault};
use crate::compute::combine::combine;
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
