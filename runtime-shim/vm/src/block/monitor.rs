//! Watches the interpreter run a warp: fills in the profile, and offers ways into compiled code.

use cleave_ptx::ir::{Access, Op, Operand, Operator, Place, Space, WARP_SIZE, window};

use super::handover;
use super::path::Path;
use crate::interpret::{Executor, Interrupt};
use crate::jit::Code;
use crate::jit::plan::Layout;
use crate::jit::profile::{Profile, Seen};
use crate::lanes::{FULL, Lanes, Mask, Registers, members};

pub struct Monitor<'a> {
    pub profile: &'a Profile,
    pub layout: &'a Layout,
    /// The code, and this warp's scalars for it.
    pub code: Option<(&'a Code, &'a mut [u64])>,
    /// How many more blocks to run op by op, looking at the values. It is slow, but lets the first
    /// compilation guess right.
    pub samples: &'a std::cell::Cell<u32>,
}

enum Expected {
    AnyStride,
    Stride(i64),
}

impl Expected {
    fn admits(&self, stride: Option<i64>) -> bool {
        match *self {
            Self::AnyStride => stride.is_some(),
            Self::Stride(wanted) => stride == Some(wanted),
        }
    }
}

impl Monitor<'_> {
    #[inline]
    pub fn has_entry(&self, place: Place) -> bool {
        place.index == 0
            && self.code.as_ref().is_some_and(|(code, _)| !code.entries[place.block].is_empty())
    }

    pub fn enter(&mut self, paths: &[Path], registers: &Registers) -> Option<u32> {
        let (code, scalars) = self.code.as_mut()?;
        handover::enter(code, paths, registers, scalars)
    }

    #[inline]
    pub fn run_block(
        &self,
        executor: &mut Executor,
        start: Place,
        lanes: Mask,
    ) -> Result<(), Interrupt> {
        let entered = Seen::entered(lanes == FULL);
        let is_new = start.index == 0 && !self.profile.block(start.block).has(entered);
        if is_new {
            self.profile.note_block(start.block, entered);
        } else if self.samples.get() == 0 {
            return executor
                .run_block(start, executor.registers.program[start.block].instructions.len());
        }
        self.samples.set(self.samples.get().saturating_sub(1));
        self.sample_block(executor, start, lanes)
    }

    fn sample_block(
        &self,
        executor: &mut Executor,
        start: Place,
        lanes: Mask,
    ) -> Result<(), Interrupt> {
        executor.place = start;
        let instructions = &executor.registers.program[start.block].instructions;
        for (index, instruction) in instructions.iter().enumerate().skip(start.index) {
            let (place, op) = (Place { index, ..start }, &instruction.op);
            if let Some(access) = op.access() {
                self.profile.note_op(
                    place,
                    self.addressing(executor, op, access, lanes & op.accessing_lanes()),
                );
            }
            let expected = self.expected_stride(&executor.registers, op, lanes);
            executor.run_block(place, index + 1)?;
            let stride = |reg| self.stride_of(&executor.registers, Operand::Reg(reg), lanes);
            if expected.is_some_and(|expected| !op.defs().all(|reg| expected.admits(stride(reg)))) {
                self.profile.note_op(place, Seen::IRREGULAR);
            }
        }
        Ok(())
    }

    /// What an access is about to do.
    fn addressing(&self, executor: &Executor, op: &Op, access: &Access, lanes: Mask) -> Seen {
        let ones = access.space.address_type().class().ones();
        let bases = executor.registers.read_raw(access.base);
        let addresses = bases.map(|base| base.wrapping_add_signed(access.offset) & ones);
        let pattern = match self.stride(lanes, &addresses, ones) {
            Some(0) => Seen::UNIFORM,
            Some(stride) if stride == op.access_size() as i64 => Seen::CONTIGUOUS,
            _ => Seen::IRREGULAR,
        };
        let target = |address: u64| match address >> 32 << 32 {
            window::SHARED => Some(Space::Shared),
            window::LOCAL => Some(Space::Local),
            window::PARAM => Some(Space::Param),
            _ => executor.window().contains(address, 1).then_some(Space::Global),
        };
        let wide = members(if ones == u64::MAX { lanes } else { 0 });
        wide.fold(pattern, |seen, lane| seen.going_to(target(addresses[lane])))
    }

    /// What the planner would speculate of the op's result, given its arguments now.
    fn expected_stride(&self, registers: &Registers, op: &Op, lanes: Mask) -> Option<Expected> {
        use Operator::{And, Convert, Div, Or, Rem, Shr, Xor};
        let &Op::Compute {
            operator: operator @ (And | Or | Xor | Shr | Div | Rem | Convert(..)),
            args,
            ..
        } = op
        else {
            return None;
        };
        let first = self.stride_of(registers, args[0], lanes)?;
        self.stride_of(registers, args[1], lanes)?;
        // A division by one is regular too, but not in the way that the guard asks.
        Some(match operator {
            Div => Expected::Stride(0),
            Rem => Expected::Stride(first),
            _ => Expected::AnyStride,
        })
    }

    fn stride_of(&self, registers: &Registers, operand: Operand, lanes: Mask) -> Option<i64> {
        let Operand::Reg(reg) = operand else { return Some(0) };
        self.stride(lanes, &registers.read_raw(operand), registers.program[reg].class.ones())
    }

    /// The step from lane to lane within every row, if there is one.
    fn stride(&self, lanes: Mask, values: &Lanes<u64>, ones: u64) -> Option<i64> {
        let unused = ones.leading_zeros();
        let (mut stride, mut previous) = (None, WARP_SIZE);
        for lane in members(lanes) {
            if lane / self.layout.row_length == previous / self.layout.row_length {
                let change =
                    (values[lane].wrapping_sub(values[previous]) as i64) << unused >> unused;
                let distance = (lane - previous) as i64;
                if stride.get_or_insert(change.wrapping_div(distance)).wrapping_mul(distance)
                    != change
                {
                    return None;
                }
            }
            previous = lane;
        }
        Some(stride.unwrap_or(0))
    }
}
