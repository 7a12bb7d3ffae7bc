//! One handle for any value, which suits walks over the use graph better than inkwell's many.

use std::collections::HashSet;
use std::ffi::c_char;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use inkwell::context::{Context, ContextRef};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::{LLVMTypeKind, LLVMValueKind};
use inkwell::types::BasicTypeEnum;
use inkwell::values::{AsValueRef, BasicValueEnum, PointerValue};

use super::liveness::{self, Time};

#[derive(Clone, Copy, Debug)]
pub struct Value<'ctx> {
    address: LLVMValueRef,
    made: Time,
    context: PhantomData<&'ctx Context>,
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl<'ctx> Value<'ctx> {
    pub fn of(value: impl AsValueRef + 'ctx) -> Self {
        Self::from_raw(value.as_value_ref()).expect("inkwell has no null values")
    }

    pub(super) fn from_raw(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Value {
            address: raw,
            made: liveness::now(),
            context: PhantomData,
        })
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        assert!(liveness::is_live(self.address, self.made), "a value is used after it was erased");
        self.address
    }

    /// The unnamed constants that are built on this value. LLVM frees them when it replaces it.
    pub(super) fn dependent_constants(self) -> HashSet<LLVMValueRef> {
        let (mut pending, mut found) =
            (Vec::from_iter(self.is_constant().then_some(self)), HashSet::new());
        while let Some(constant) = pending.pop() {
            let is_new =
                |user: &Self| user.is_constant() && !user.is_global() && found.insert(user.raw());
            pending.extend(constant.users().into_iter().filter(is_new));
        }
        found
    }

    /// Applies one of LLVM's getters that takes a value and returns a value or null.
    pub(super) fn get(
        self,
        getter: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> Option<Self> {
        // SAFETY: callers pass a getter that accepts any value, or have checked the kind.
        Self::from_raw(unsafe { getter(self.raw()) })
    }

    pub(super) fn kind(self) -> LLVMValueKind {
        // SAFETY: any value has a kind.
        unsafe { LLVMGetValueKind(self.raw()) }
    }

    pub fn context(self) -> ContextRef<'ctx> {
        // SAFETY: any value has a context, which outlives it.
        unsafe { ContextRef::new(LLVMGetValueContext(self.raw())) }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: any value has a name, perhaps empty, of the length returned.
        unsafe { text(LLVMGetValueName2(self.raw(), &mut length), length) }
    }

    pub fn set_name(self, name: &str) {
        // SAFETY: LLVM copies the given number of bytes.
        unsafe { LLVMSetValueName2(self.raw(), name.as_ptr().cast(), name.len()) }
    }

    pub(super) fn type_kind(self) -> LLVMTypeKind {
        // SAFETY: any value has a type.
        unsafe { LLVMGetTypeKind(LLVMTypeOf(self.raw())) }
    }

    pub fn is_void(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMVoidTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMPointerTypeKind
    }

    pub fn integer_bits(self) -> Option<u32> {
        let is_integer = self.type_kind() == LLVMTypeKind::LLVMIntegerTypeKind;
        is_integer.then(|| self.basic_type().into_int_type().get_bit_width())
    }

    pub fn is_vector(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMVectorTypeKind
    }

    pub fn is_undefined(self) -> bool {
        self.get(LLVMIsAUndefValue).is_some()
    }

    pub fn is_null(self) -> bool {
        self.get(LLVMIsAConstantPointerNull).is_some()
    }

    /// Whether this is a constant whose bits are all zero.
    pub fn is_all_zeros(self) -> bool {
        // SAFETY: it answers for any value.
        unsafe { LLVMIsNull(self.raw()) != 0 }
    }

    /// Whether this is a `long double` or a `__float128`.
    pub fn is_wider_than_double(self) -> bool {
        use LLVMTypeKind::{LLVMFP128TypeKind, LLVMX86_FP80TypeKind};
        matches!(self.type_kind(), LLVMX86_FP80TypeKind | LLVMFP128TypeKind)
    }

    pub fn is_single_precision(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMFloatTypeKind
    }

    /// Panics for a value without a first-class type.
    pub fn basic(self) -> BasicValueEnum<'ctx> {
        // SAFETY: inkwell chooses the variant by the value's type, and panics if none fits.
        unsafe { BasicValueEnum::new(self.raw()) }
    }

    pub fn basic_type(self) -> BasicTypeEnum<'ctx> {
        self.basic().get_type()
    }

    pub fn pointer(self) -> PointerValue<'ctx> {
        self.basic().into_pointer_value()
    }

    pub fn is_argument(self) -> bool {
        self.kind() == LLVMValueKind::LLVMArgumentValueKind
    }

    pub fn is_constant(self) -> bool {
        self.get(LLVMIsAConstant).is_some()
    }

    pub fn as_integer(self) -> Option<u64> {
        self.get(LLVMIsAConstantInt)?.basic().into_int_value().get_zero_extended_constant()
    }

    /// The text of a constant character array, up to its terminator.
    pub fn as_string(self) -> Option<String> {
        let array = self.get(LLVMIsAConstantDataArray)?.basic().into_array_value();
        let bytes = array.as_const_string()?.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    /// The members of a constant array or struct.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let constant = self.get(LLVMIsAConstant);
        (0..).map_while(move |index| {
            // SAFETY: it is a constant, and LLVM returns null past the end or for a scalar.
            Self::from_raw(unsafe { LLVMGetAggregateElement(constant?.raw(), index) })
        })
    }

    pub fn operand_count(self) -> u32 {
        // SAFETY: it is a user.
        self.get(LLVMIsAUser).map_or(0, |user| unsafe { LLVMGetNumOperands(user.raw()) } as u32)
    }

    pub fn operand(self, index: u32) -> Option<Self> {
        // SAFETY: the index is in range, so this is a user.
        Self::from_raw(
            (index < self.operand_count()).then(|| unsafe { LLVMGetOperand(self.raw(), index) })?,
        )
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).filter_map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: u32, value: Self) {
        assert!(self.is_instruction() && index < self.operand_count());
        // SAFETY: an instruction's operands may change, and the index is in range.
        unsafe { LLVMSetOperand(self.raw(), index, value.raw()) }
    }

    /// A snapshot, so that the caller may change them. A user appears once for each use.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        // SAFETY: the use list is not changed during the walk.
        unsafe {
            let mut next = LLVMGetFirstUse(self.raw());
            while !next.is_null() {
                users.extend(Self::from_raw(LLVMGetUser(next)));
                next = LLVMGetNextUse(next);
            }
        }
        users
    }

    pub fn replace_uses_with(self, replacement: Self) {
        let constants = self.dependent_constants();
        // SAFETY: any value has a type, and these are checked to be the same.
        unsafe {
            assert_eq!(LLVMTypeOf(self.raw()), LLVMTypeOf(replacement.raw()));
            LLVMReplaceAllUsesWith(self.raw(), replacement.raw());
        }
        if !constants.is_empty() {
            liveness::retire(constants);
        }
    }

    pub fn replace_uses_with_zero(self) {
        self.replace_uses_with(Value::of(self.basic_type().const_zero()));
    }

    pub(super) fn replace_uses_with_poison(self) {
        if !self.is_void() {
            // SAFETY: every type but void has a poison value.
            unsafe { LLVMReplaceAllUsesWith(self.raw(), LLVMGetPoison(LLVMTypeOf(self.raw()))) }
        }
    }

    /// The address that this one is an offset from, or is in another address space.
    pub fn derived_from(self) -> Option<Self> {
        use inkwell::llvm_sys::LLVMOpcode::{LLVMAddrSpaceCast, LLVMGetElementPtr};
        let is_derived = matches!(self.raw_opcode(), Some(LLVMGetElementPtr | LLVMAddrSpaceCast));
        self.operand(0).filter(|_| is_derived)
    }

    /// The object that this address points into, looking through offsets and an array's loop.
    pub fn base_address(mut self) -> Self {
        use inkwell::llvm_sys::LLVMOpcode::{LLVMGetElementPtr, LLVMPHI};
        // Bounded, because a phi may lead back to itself.
        for _ in 0..64 {
            match (self.raw_opcode(), self.operand(0)) {
                (Some(LLVMGetElementPtr | LLVMPHI), Some(inner)) => self = inner,
                _ => break,
            }
        }
        self
    }
}

/// # Safety
/// `start` points to `length` readable bytes, or is null.
pub(super) unsafe fn text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: by the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) })
        .into_owned()
}
