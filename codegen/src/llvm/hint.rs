//! What instructions promise and request: arithmetic flags, order, alignment and loop metadata.

use inkwell::AtomicOrdering;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use inkwell::values::BasicMetadataValueEnum;
use inkwell::values::InstructionOpcode::{
    Add, Alloca, AtomicRMW, GetElementPtr, Load, Mul, Or, Shl, Store, Sub, ZExt,
};

use super::value::{Value, text};

const LOOP: &str = "llvm.loop";

impl<'ctx> Value<'ctx> {
    /// Whether this is arithmetic with the flag `nsw`, or with `nuw`.
    pub fn never_wraps(self, is_signed: bool) -> bool {
        let flag = if is_signed { LLVMGetNSW } else { LLVMGetNUW };
        // SAFETY: these opcodes have both flags.
        [Add, Sub, Mul, Shl].into_iter().any(|opcode| self.is(opcode))
            && unsafe { flag(self.raw()) != 0 }
    }

    pub fn allow_signed_wrap(self) {
        if self.never_wraps(true) {
            // SAFETY: it has the flag.
            unsafe { LLVMSetNSW(self.raw(), 0) }
        }
    }

    pub fn forget_address_bounds(self) {
        assert!(self.is(GetElementPtr));
        // SAFETY: it is a `getelementptr`.
        unsafe { LLVMGEPSetNoWrapFlags(self.raw(), 0) }
    }

    /// Lets a product and a sum become one fused operation.
    pub fn allow_contraction(self) {
        self.add_fast_math(inkwell::llvm_sys::LLVMFastMathAllowContract);
    }

    pub fn allow_approximation(self) {
        self.add_fast_math(inkwell::llvm_sys::LLVMFastMathApproxFunc);
    }

    /// Does nothing to an instruction that takes no such flags.
    fn add_fast_math(self, flags: inkwell::llvm_sys::LLVMFastMathFlags) {
        // SAFETY: it is an instruction, and the flags are set only where LLVM says they fit.
        unsafe {
            if self.is_instruction() && LLVMCanValueUseFastMathFlags(self.raw()) != 0 {
                LLVMSetFastMathFlags(self.raw(), flags);
            }
        }
    }

    pub fn update_ordering(self) -> AtomicOrdering {
        assert!(self.is(AtomicRMW));
        // SAFETY: an `atomicrmw` has an ordering.
        unsafe { LLVMGetOrdering(self.raw()) }.into()
    }

    /// Whether this is a load or a store that is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        // SAFETY: loads and stores have both properties.
        (self.is(Load) || self.is(Store))
            && unsafe { LLVMGetVolatile(self.raw()) == 0 && LLVMIsAtomic(self.raw()) == 0 }
    }

    /// The address and the value of such an access.
    pub fn accessed(self) -> Option<(Self, Self)> {
        match self.is_plain_access().then(|| self.is(Load))? {
            true => Some((self.operand(0)?, self)),
            false => Some((self.operand(1)?, self.operand(0)?)),
        }
    }

    pub fn is_disjoint_or(self) -> bool {
        // SAFETY: an `or` has this flag.
        self.is(Or) && unsafe { LLVMGetIsDisjoint(self.raw()) != 0 }
    }

    pub fn is_nonnegative_extension(self) -> bool {
        // SAFETY: a `zext` has this flag.
        self.is(ZExt) && unsafe { LLVMGetNNeg(self.raw()) != 0 }
    }

    pub fn alignment(self) -> u64 {
        assert!(self.is(Load) || self.is(Store));
        // SAFETY: it is an access.
        unsafe { LLVMGetAlignment(self.raw()).into() }
    }

    pub fn set_alignment(self, bytes: u32) {
        assert!(
            [Alloca, Load, Store].into_iter().any(|opcode| self.is(opcode))
                && bytes.is_power_of_two()
        );
        // SAFETY: these opcodes have an alignment.
        unsafe { LLVMSetAlignment(self.raw(), bytes) }
    }

    pub fn copy_metadata_to(self, target: Self, kind: &str) {
        assert!(self.is_instruction() && target.is_instruction());
        let kind = self.context().get_kind_id(kind);
        // SAFETY: both are instructions, and null means no node.
        unsafe { LLVMSetMetadata(target.raw(), kind, LLVMGetMetadata(self.raw(), kind)) }
    }

    /// The names of the hints on a loop's latch, such as `llvm.loop.unroll.disable`.
    pub fn loop_hints(self) -> Vec<String> {
        let names = self
            .loop_properties()
            .into_iter()
            .filter_map(|hint| hint.node_operands().first().copied());
        let read = |name: Self| {
            let mut length = 0;
            // SAFETY: LLVM returns null for what is not a string, and else its length with it.
            unsafe { text(LLVMGetMDString(name.raw(), &mut length), length as usize) }
        };
        names.map(read).collect()
    }

    pub fn add_loop_hint(self, name: &str, value: Option<BasicMetadataValueEnum<'ctx>>) {
        let context = self.context();
        let fields = [context.metadata_string(name).into()].into_iter().chain(value);
        let hint = context.metadata_node(&Vec::from_iter(fields));
        let properties = self.loop_properties().into_iter().chain([Value::of(hint)]);
        // SAFETY: a loop's node must start with itself, so it is built around a temporary node, which
        // the replacement frees. All properties are metadata.
        unsafe {
            let itself = LLVMTemporaryMDNode(context.raw(), std::ptr::null_mut(), 0);
            let mut operands = vec![itself];
            operands.extend(properties.map(|property| LLVMValueAsMetadata(property.raw())));
            let node = LLVMMDNodeInContext2(context.raw(), operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            LLVMSetMetadata(
                self.raw(),
                context.get_kind_id(LOOP),
                LLVMMetadataAsValue(context.raw(), node),
            );
        }
    }

    fn loop_properties(self) -> Vec<Self> {
        self.metadata_list(LOOP).into_iter().skip(1).collect()
    }

    pub(super) fn node_operands(self) -> Vec<Self> {
        let Some(node) = self.get(LLVMIsAMDNode) else { return Vec::new() };
        // SAFETY: it is a node, and the buffer has room for all its operands.
        unsafe {
            let mut operands =
                vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node.raw()) as usize];
            LLVMGetMDNodeOperands(node.raw(), operands.as_mut_ptr());
            operands.into_iter().filter_map(Self::from_raw).collect()
        }
    }
}
