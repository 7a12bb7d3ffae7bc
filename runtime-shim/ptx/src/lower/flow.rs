//! Conditions and loops inside the lowering of one instruction.

use super::{Builder, Lowered};
use crate::ir::{Condition, Op, Operand, Operator, Reg, Terminator, Type};

impl Builder<'_> {
    /// A register that may be written again, by [`Builder::set`] or by an op.
    pub fn variable(&mut self, ty: Type, initial: Operand) -> Reg {
        let reg = self.new_register(ty.class());
        self.set(reg, initial);
        reg
    }

    /// Writes a register at once, where [`Builder::assign`] waits for the instruction's end.
    pub fn set(&mut self, reg: Reg, value: Operand) {
        self.emit(Op::compute(Operator::Move, self.class_of(reg).unsigned(), reg, &[value]));
    }

    /// Runs what `body` emits only in the lanes where `condition` holds.
    pub fn only_if(
        &mut self,
        condition: Operand,
        body: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let (then, otherwise) = (self.new_block(), self.new_block());
        self.end_and_continue(Terminator::Branch { condition, then, otherwise }, then);
        body(self)?;
        self.end_and_continue(Terminator::Jump(otherwise), otherwise);
        Ok(())
    }

    /// Runs what `body` emits for each multiple of `step` below `end`, a `U32`.
    pub fn repeat(
        &mut self,
        end: Operand,
        step: u32,
        body: impl FnOnce(&mut Self, Operand) -> Lowered,
    ) -> Lowered {
        let counter = self.variable(Type::U32, Operand::ZERO);
        let (index, header) = (Operand::Reg(counter), self.new_block());
        self.end_and_continue(Terminator::Jump(header), header);
        let has_more = self.compare(Condition::LT, Type::U32, index, end);
        self.only_if(has_more, |b| {
            body(b, index)?;
            let next = b.op_imm(Operator::Add, Type::U32, index, step.into());
            b.set(counter, next);
            b.end(Terminator::Jump(header));
            Ok(())
        })
    }
}
