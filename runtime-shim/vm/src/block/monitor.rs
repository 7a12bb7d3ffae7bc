//! Watches the interpreter run a warp: fills in the profile, and offers ways into compiled code.

use std::cell::Cell;

use cleave_ptx::ir::{Access, Op, Operand, Operator, Place, Space, cluster, window};

use super::handover;
use super::path::Path;
use crate::interpret::{Executor, Interrupt};
use crate::jit::pattern::Pattern;
use crate::jit::plan::{Shape, infer};
use crate::jit::profile::{Profile, Seen};
use crate::jit::{Code, Specialisation};
use crate::lanes::{FULL, Mask, Registers, members};

pub struct Monitor<'a> {
    pub specialisation: &'a Specialisation,
    pub profile: &'a Profile,
    /// The code, and this warp's scalars for it.
    pub code: Option<(&'a Code, &'a mut [u64])>,
    /// How many more blocks to run op by op, looking at the values. It is slow, but lets the first
    /// compilation guess right.
    pub samples: &'a Cell<u32>,
    /// The work in each region that has not been reported.
    pub work: &'a [Cell<i64>],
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
        let work = &self.work[self.specialisation.regions.of(start.block)];
        work.set(work.get() + self.specialisation.costs[start.block]);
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
                self.note_access(executor, place, access, lanes & op.accessing_lanes());
            }
            let expected = self.speculation(&executor.registers, op, lanes);
            executor.run_block(place, index + 1)?;
            let misses = |expected: Pattern, reg| {
                let (found, known) = fit(&executor.registers, Operand::Reg(reg), lanes);
                expected.join(found).split & known & !expected.split != 0
            };
            if expected.is_some_and(|expected| op.defs().any(|reg| misses(expected, reg))) {
                self.profile.note_op(place, Seen::IRREGULAR);
            }
        }
        Ok(())
    }

    /// Notes what an access is about to do.
    fn note_access(&self, executor: &Executor, place: Place, access: &Access, lanes: Mask) {
        let ones = access.space.address_type().class().ones();
        let bases = executor.registers.read_raw(access.base);
        let addresses = bases.map(|base| base.wrapping_add_signed(access.offset) & ones);
        self.profile.note_pattern(place, Pattern::fit(&addresses, lanes, ones));
        let target = |address: u64| match address >> 32 << 32 {
            window::SHARED => Some(Space::Shared),
            window::LOCAL => Some(Space::Local),
            window::PARAM => Some(Space::Param),
            _ => executor.window().contains(address, 1).then_some(Space::Global),
        };
        let wide = members(if ones == u64::MAX { lanes } else { 0 });
        let targets = wide.fold(Seen::NOTHING, |seen, lane| seen.going_to(target(addresses[lane])));
        self.profile.note_op(place, targets);
        let is_remote = |address: u64| {
            let is_shared = access.space == Space::Shared || address >> 32 << 32 == window::SHARED;
            is_shared && address as u32 >= cluster::STRIDE
        };
        if members(lanes).any(|lane| is_remote(addresses[lane])) {
            self.profile.note_op(place, Seen::REMOTE);
        }
    }

    /// What the planner would speculate of the op's result, given its arguments now.
    fn speculation(&self, registers: &Registers, op: &Op, lanes: Mask) -> Option<Pattern> {
        use Operator::{And, Convert, Div, Or, Rem, Shr, Xor};
        let &Op::Compute {
            operator: operator @ (And | Or | Xor | Shr | Div | Rem | Convert(..)),
            ty,
            args,
            ..
        } = op
        else {
            return None;
        };
        // A step between rows is mostly one that the planner does not know.
        let rows = self.specialisation.subject.layout.row_bits();
        let shape = |arg| match arg {
            Operand::Imm(bits) => Shape::Const(bits),
            _ => {
                let (pattern, _) = fit(registers, arg, lanes);
                Shape::linear(pattern.splitting(pattern.varying_bits() & rows))
            }
        };
        let (result, guard) = infer::result(operator, ty, args.map(shape), true);
        guard.and(result.pattern())
    }
}

fn fit(registers: &Registers, operand: Operand, lanes: Mask) -> (Pattern, u8) {
    let ones = operand.reg().map_or(u64::MAX, |reg| registers.program[reg].class.ones());
    Pattern::fit(&registers.read_raw(operand), lanes, ones)
}
