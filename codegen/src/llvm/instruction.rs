//! Instructions, calls and blocks.

use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMInlineAsmDialect, LLVMOpcode, LLVMValueKind};
use inkwell::values::{InstructionOpcode, InstructionValue};

use super::liveness;
use super::value::{Value, text};

pub struct InlineAsm {
    pub template: String,
    pub constraints: String,
}

impl<'ctx> Value<'ctx> {
    pub fn is_instruction(self) -> bool {
        self.kind() == LLVMValueKind::LLVMInstructionValueKind
    }

    pub fn instruction(self) -> InstructionValue<'ctx> {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction.
        unsafe { InstructionValue::new(self.raw()) }
    }

    pub fn is(self, opcode: InstructionOpcode) -> bool {
        self.is_instruction() && self.instruction().get_opcode() == opcode
    }

    /// The opcode of an instruction or of a constant expression.
    pub(super) fn raw_opcode(self) -> Option<LLVMOpcode> {
        // SAFETY: each getter is applied to its own kind.
        unsafe {
            match self.kind() {
                LLVMValueKind::LLVMInstructionValueKind => {
                    Some(LLVMGetInstructionOpcode(self.raw()))
                }
                LLVMValueKind::LLVMConstantExprValueKind => Some(LLVMGetConstOpcode(self.raw())),
                _ => None,
            }
        }
    }

    pub fn of_block(block: BasicBlock<'ctx>) -> Self {
        // SAFETY: any block is a value.
        Self::from_raw(unsafe { LLVMBasicBlockAsValue(block.as_mut_ptr()) }).expect("a live block")
    }

    pub fn block(self) -> BasicBlock<'ctx> {
        self.instruction().get_parent().expect("instructions are kept in blocks")
    }

    /// A snapshot of a function's instructions, so that the caller may change them.
    pub fn instructions(self) -> Vec<Self> {
        let blocks = self.function().get_basic_block_iter();
        blocks.flat_map(|block| block.get_instructions()).map(Value::of).collect()
    }

    /// The instructions that can run if nothing throws and each constant branch goes its one way.
    pub fn live_instructions(self) -> Vec<Self> {
        let mut blocks = Vec::from_iter(self.function().get_first_basic_block());
        let mut seen = std::collections::HashSet::new();
        let mut instructions = Vec::new();
        while let Some(block) = blocks.pop() {
            instructions.extend(block.get_instructions().map(Value::of));
            let successors = block.get_terminator().map(|last| Value::of(last).live_successors());
            blocks.extend(successors.into_iter().flatten().rev().filter(|&next| seen.insert(next)));
        }
        instructions
    }

    pub fn successors(self) -> Vec<BasicBlock<'ctx>> {
        assert!(self.get(LLVMIsATerminatorInst).is_some());
        // SAFETY: it is a terminator, and each index is below its count.
        unsafe {
            let all = 0..LLVMGetNumSuccessors(self.raw());
            all.filter_map(|index| BasicBlock::new(LLVMGetSuccessor(self.raw(), index))).collect()
        }
    }

    /// A terminator's successors, on the terms of [`Self::live_instructions`].
    pub fn live_successors(self) -> Vec<BasicBlock<'ctx>> {
        let (all, is_branch) = (self.successors(), self.is(InstructionOpcode::Br));
        match self.operand(0).filter(|_| is_branch).and_then(Value::as_integer) {
            Some(0) => vec![all[1]],
            Some(_) => vec![all[0]],
            None if self.is(InstructionOpcode::Invoke) => vec![all[0]],
            None => all,
        }
    }

    /// The instructions that run just before this one, nearest first, back to a join.
    pub fn preceding(self) -> impl Iterator<Item = Self> {
        let step = |current: &Self| match current.instruction().get_previous_instruction() {
            Some(previous) => Some(Value::of(previous)),
            None => {
                let block = Value::of_block(current.block());
                <[Self; 1]>::try_from(block.users()).ok().map(|[only]| only)
            }
        };
        std::iter::successors(step(&self), step).take_while(|value| value.is_instruction())
    }

    /// What a call or an invoke calls. `None` for any other value.
    pub fn callee(self) -> Option<Self> {
        let call = self.get(LLVMIsACallInst).or(self.get(LLVMIsAInvokeInst))?;
        call.get(LLVMGetCalledValue)
    }

    pub fn callee_name(self) -> Option<String> {
        self.callee().filter(|callee| callee.is_function()).map(Value::name)
    }

    /// The calls whose callee is this value.
    pub fn calls(self) -> Vec<Self> {
        let mut calls = self.users();
        calls.retain(|user| user.callee() == Some(self));
        calls.dedup();
        calls
    }

    pub fn arguments(self) -> Vec<Self> {
        assert!(self.callee().is_some());
        // SAFETY: it is a call or an invoke.
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.raw()) } as usize).collect()
    }

    pub fn set_callee(self, callee: Self) {
        assert!(self.callee().is_some());
        self.set_operand(self.operand_count() - 1, callee);
    }

    /// The assembly that this call runs.
    pub fn inline_asm(self) -> Option<InlineAsm> {
        let asm = self.callee()?.get(LLVMIsAInlineAsm)?.raw();
        let mut length = 0;
        // SAFETY: it is inline assembly, and each string has the length returned with it.
        unsafe {
            let template = text(LLVMGetInlineAsmAsmString(asm, &mut length), length);
            let constraints = text(LLVMGetInlineAsmConstraintString(asm, &mut length), length);
            Some(InlineAsm { template, constraints })
        }
    }

    pub fn set_inline_asm(self, template: &[u8], constraints: &str) {
        let old = self.callee().and_then(|callee| callee.get(LLVMIsAInlineAsm));
        let old = old.expect("a call of inline assembly").raw();
        // SAFETY: `old` is inline assembly, and LLVM copies both strings.
        let new = unsafe {
            LLVMGetInlineAsm(
                LLVMGetInlineAsmFunctionType(old),
                template.as_ptr().cast(),
                template.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                LLVMGetInlineAsmHasSideEffects(old),
                0,
                LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                0,
            )
        };
        self.set_callee(Self::from_raw(new).expect("LLVM returns the assembly"));
    }

    /// Does nothing to an instruction that is not atomic.
    pub fn set_synchronization_scope(self, scope: &str) {
        // SAFETY: it is an instruction, and the scope is set only if it is atomic.
        unsafe {
            if self.is_instruction() && LLVMIsAtomic(self.raw()) != 0 {
                let id =
                    LLVMGetSyncScopeID(self.context().raw(), scope.as_ptr().cast(), scope.len());
                LLVMSetAtomicSyncScopeID(self.raw(), id);
            }
        }
    }

    pub fn remove_metadata(self, kind: &str) {
        assert!(self.is_instruction());
        // SAFETY: it is an instruction, and null means no node.
        unsafe {
            LLVMSetMetadata(self.raw(), self.context().get_kind_id(kind), std::ptr::null_mut())
        }
    }

    /// Erases an instruction. What still uses it gets poison.
    pub fn erase(self) {
        self.replace_uses_with_poison();
        self.instruction().erase_from_basic_block();
        liveness::retire([self.raw()]);
    }

    /// Erases a function's code from `first` on, or all of it.
    pub fn erase_code(self, first: Option<Self>) {
        let instructions = self.instructions().into_iter();
        let doomed = instructions.skip_while(|&value| first.is_some_and(|first| first != value));
        let blocks = self.function().get_basic_blocks();
        let kept = first.and_then(|first| blocks.iter().position(|&block| block == first.block()));
        doomed.for_each(Value::erase);
        let builder = self.context().create_builder();
        for block in &blocks[kept.map_or(0, |index| index + 1)..] {
            // LLVM keeps an empty block's debug records by the block's address, and would hand them
            // to the next block that gets it. An instruction takes them over, and they go with it.
            builder.position_at_end(*block);
            builder.build_unreachable().expect("the builder has a position");
            // SAFETY: nothing uses the block's one instruction, and every branch to it has been erased.
            unsafe {
                let label = LLVMBasicBlockAsValue(block.as_mut_ptr());
                LLVMDeleteBasicBlock(block.as_mut_ptr());
                liveness::retire([label]);
            }
        }
    }

    /// Moves a function's blocks, and its debug description, to a function that has none.
    pub fn move_code_to(self, target: Self) {
        assert!(target.is_function());
        for block in self.function().get_basic_blocks() {
            // SAFETY: the block leaves one function and joins another of the same context.
            unsafe {
                LLVMRemoveBasicBlockFromParent(block.as_mut_ptr());
                LLVMAppendExistingBasicBlock(target.raw(), block.as_mut_ptr());
            }
        }
        if let Some(subprogram) = self.function().get_subprogram() {
            target.function().set_subprogram(subprogram);
        }
    }
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;

    use crate::llvm::{self, Value};

    #[test]
    fn erased_code_leaves_no_debug_records_to_later_blocks() {
        let text = b"
            define void @f(i32 %x) !dbg !2 {
                #dbg_value(i32 0, !3, !DIExpression(), !DILocation(scope: !2))
              ret void
            }
            !llvm.dbg.cu = !{!0}
            !llvm.module.flags = !{!4}
            !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
            !1 = !DIFile(filename: \"f\", directory: \"\")
            !2 = distinct !DISubprogram(unit: !0, spFlags: DISPFlagDefinition)
            !3 = !DILocalVariable(scope: !2)
            !4 = !{i32 2, !\"Debug Info Version\", i32 3}";
        let context = Context::create();
        let module = llvm::parse_ir(context.create_module("").get_context(), text).unwrap();
        let (function, builder) = (module.get_function("f").unwrap(), context.create_builder());
        assert!(module.to_string().contains("#dbg_value"));
        Value::of(function).erase_code(None);
        // One of these gets the erased block's address.
        for _ in 0..100 {
            builder.position_at_end(context.append_basic_block(function, ""));
            builder.build_return(None).unwrap();
        }
        assert!(!module.to_string().contains("#dbg_value"));
    }
}
