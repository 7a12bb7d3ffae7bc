//! Functions, variables and aliases.

use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::LLVMValueKind;
use inkwell::llvm_sys::comdat::LLVMSetComdat;
use inkwell::llvm_sys::core::*;
use inkwell::module::{Linkage, Module};
use inkwell::types::{AsTypeRef, BasicTypeEnum};
use inkwell::values::{FunctionValue, GlobalValue};
use inkwell::{AddressSpace, GlobalVisibility};

use super::liveness;
use super::value::Value;

/// A snapshot of the module's aliases, variables and functions, in that order.
pub fn global_values<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    // SAFETY: the module is live.
    let first_alias = Value::from_raw(unsafe { LLVMGetFirstGlobalAlias(module.as_mut_ptr()) });
    std::iter::successors(first_alias, |alias| alias.get(LLVMGetNextGlobalAlias))
        .chain(module.get_globals().map(Value::of))
        .chain(module.get_functions().map(Value::of))
        .collect()
}

impl<'ctx> Value<'ctx> {
    pub fn is_function(self) -> bool {
        self.kind() == LLVMValueKind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == LLVMValueKind::LLVMGlobalVariableValueKind
    }

    pub fn is_constant_variable(self) -> bool {
        self.is_variable() && self.global().is_constant()
    }

    pub fn is_global(self) -> bool {
        self.get(LLVMIsAGlobalValue).is_some()
    }

    pub fn function(self) -> FunctionValue<'ctx> {
        // SAFETY: inkwell checks that it is a function.
        unsafe { FunctionValue::new(self.raw()) }.expect("a function")
    }

    pub fn global(self) -> GlobalValue<'ctx> {
        assert!(self.is_global());
        // SAFETY: it is a global value.
        unsafe { GlobalValue::new(self.raw()) }
    }

    /// A function's parameters, with their numbers.
    pub fn parameters(self) -> impl Iterator<Item = (u32, Self)> {
        (0..).zip(self.function().get_param_iter().map(Value::of))
    }

    pub fn is_declaration(self) -> bool {
        self.global().is_declaration()
    }

    pub fn is_intrinsic(self) -> bool {
        self.is_function() && self.function().get_intrinsic_id() != 0
    }

    pub fn is_local(self) -> bool {
        matches!(self.global().get_linkage(), Linkage::Internal | Linkage::Private)
    }

    /// Whether the definition may be dropped when this module does not use it.
    pub fn is_discardable(self) -> bool {
        use Linkage::{AvailableExternally, LinkOnceAny, LinkOnceODR};
        self.is_local()
            || matches!(
                self.global().get_linkage(),
                LinkOnceAny | LinkOnceODR | AvailableExternally
            )
    }

    /// Sets the linkage, and drops the comdat and the visibility that went with the old one.
    pub fn relink(self, linkage: Linkage) {
        if self.get(LLVMIsAGlobalObject).is_some() {
            // SAFETY: it is a global object, and null means no comdat.
            unsafe { LLVMSetComdat(self.raw(), std::ptr::null_mut()) }
        }
        self.global().set_visibility(GlobalVisibility::Default);
        self.global().set_linkage(linkage);
    }

    pub fn address_space(self) -> u16 {
        assert!(self.is_pointer());
        // SAFETY: a global's type is a pointer type.
        unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.raw())) as u16 }
    }

    pub fn initializer(self) -> Option<Self> {
        self.get(LLVMIsAGlobalVariable)?.get(LLVMGetInitializer)
    }

    pub fn variable_type(self) -> BasicTypeEnum<'ctx> {
        assert!(self.is_variable());
        // SAFETY: a variable holds a first-class type.
        unsafe { BasicTypeEnum::new(LLVMGlobalGetValueType(self.raw())) }
    }

    pub fn leave_uninitialized(self) {
        // SAFETY: `variable_type` checks that it is a variable, and the value has that type.
        unsafe { LLVMSetInitializer(self.raw(), LLVMGetUndef(self.variable_type().as_type_ref())) }
    }

    /// Puts a variable after all others, where code reaches it by a 64-bit offset.
    pub fn place_far(self) {
        const LARGE_CODE_MODEL: u32 = 4;
        // The C API lacks it, and a section of that name would hold its zeros in the file.
        unsafe extern "C" {
            #[link_name = "_ZN4llvm14GlobalVariable12setCodeModelENS_9CodeModel5ModelE"]
            fn set_code_model(variable: inkwell::llvm_sys::prelude::LLVMValueRef, model: u32);
        }
        assert!(self.is_variable());
        // SAFETY: that is its signature, and a variable's reference is the address of its object.
        unsafe { set_code_model(self.raw(), LARGE_CODE_MODEL) }
    }

    /// What an alias names, or the value itself.
    pub fn resolve_alias(self) -> Self {
        let aliasee = self.get(LLVMIsAGlobalAlias).and_then(|alias| alias.get(LLVMAliasGetAliasee));
        aliasee.map_or(self, Value::resolve_alias)
    }

    pub fn set_aliasee(self, aliasee: Self) {
        assert!(self.get(LLVMIsAGlobalAlias).is_some() && aliasee.is_global());
        // SAFETY: it is an alias, and a global is a constant pointer.
        unsafe { LLVMAliasSetAliasee(self.raw(), aliasee.raw()) }
    }

    pub fn add_alias(self, name: &str) -> Self {
        assert!(self.is_global());
        // SAFETY: it is a global value, which has a module and a value type.
        let alias = unsafe {
            let (module, kind) =
                (LLVMGetGlobalParent(self.raw()), LLVMGlobalGetValueType(self.raw()));
            LLVMAddAlias2(module, kind, 0, self.raw(), c"".as_ptr())
        };
        let alias = Self::from_raw(alias).expect("LLVM returns the alias");
        alias.set_name(name);
        alias
    }

    pub fn clear_personality(self) {
        assert!(self.is_function());
        // SAFETY: it is a function, and null means no personality.
        unsafe { LLVMSetPersonalityFn(self.raw(), std::ptr::null_mut()) }
    }

    /// Erases a function or a variable. What still uses it gets null.
    pub fn erase_global(self) {
        assert!(self.is_function() || self.is_variable());
        self.replace_uses_with_zero();
        let mut freed = vec![self.raw()];
        if self.is_function() {
            let arguments = self.function().get_param_iter().map(Value::of);
            freed.extend(arguments.chain(self.instructions()).map(Value::raw));
            // SAFETY: every block is a value.
            let label = |block: BasicBlock| unsafe { LLVMBasicBlockAsValue(block.as_mut_ptr()) };
            freed.extend(self.function().get_basic_block_iter().map(label));
        }
        // SAFETY: nothing uses it now, and each call is for its own kind.
        unsafe {
            if self.is_function() {
                LLVMDeleteFunction(self.raw())
            } else {
                LLVMDeleteGlobal(self.raw())
            }
        }
        liveness::retire(freed);
    }

    /// Erases a variable that only unused constants name, and those with it.
    pub fn erase_if_unused(self) -> bool {
        let (mut pending, mut seen) = (self.users(), std::collections::HashSet::new());
        while let Some(user) = pending.pop() {
            if user.is_instruction() || user.is_global() {
                return false;
            } else if seen.insert(user) {
                pending.extend(user.users());
            }
        }
        assert!(self.is_variable());
        let freed = Vec::from_iter(seen.into_iter().chain([self]).map(Value::raw));
        // SAFETY: nothing in the module refers to it.
        unsafe { LLVMDeleteGlobal(self.raw()) };
        liveness::retire(freed);
        true
    }

    /// Erases this global and gives its name and uses to another.
    pub fn replace_global(self, replacement: Self) {
        let name = self.name();
        // SAFETY: both are constant pointers. The cast folds away within one address space.
        let cast = unsafe { LLVMConstPointerCast(replacement.raw(), LLVMTypeOf(self.raw())) };
        self.replace_uses_with(Self::from_raw(cast).expect("LLVM returns the cast"));
        self.erase_global();
        replacement.set_name(&name);
    }

    /// Replaces a variable with a copy in that address space, and returns the copy. Its initializer
    /// may be of another type.
    pub fn remake(self, module: &Module<'ctx>, space: u16, initializer: Option<Self>) -> Self {
        let (old, kind) =
            (self.global(), initializer.map_or(self.variable_type(), Self::basic_type));
        let new = module.add_global(kind, Some(AddressSpace::from(space)), "");
        if let Some(initializer) = initializer {
            new.set_initializer(&initializer.basic());
        }
        new.set_linkage(old.get_linkage());
        new.set_constant(old.is_constant());
        new.set_alignment(old.get_alignment());
        new.set_unnamed_address(old.get_unnamed_address());
        new.set_externally_initialized(old.is_externally_initialized());
        self.description().into_iter().for_each(|node| Value::of(new).describe(node));
        self.replace_global(Value::of(new));
        Value::of(new)
    }

    /// Attaches a list of strings to a function or a variable.
    pub fn set_note(self, kind: &str, strings: &[&str]) {
        assert!(self.get(LLVMIsAGlobalObject).is_some());
        let context = self.context();
        let strings: Vec<_> =
            strings.iter().map(|text| context.metadata_string(text).into()).collect();
        self.global().set_metadata(context.metadata_node(&strings), context.get_kind_id(kind));
    }

    pub fn note(self, kind: &str) -> Option<Vec<String>> {
        let (object, context) = (self.get(LLVMIsAGlobalObject)?, self.context());
        let (kind, mut count) = (context.get_kind_id(kind), 0);
        // SAFETY: it is a global object; the entries are read below `count` and then freed.
        let node = unsafe {
            let entries = LLVMGlobalCopyAllMetadata(object.raw(), &mut count);
            let found =
                (0..count as u32).find(|&at| LLVMValueMetadataEntriesGetKind(entries, at) == kind);
            let node = found.map(|at| LLVMValueMetadataEntriesGetMetadata(entries, at));
            LLVMDisposeValueMetadataEntries(entries);
            inkwell::values::MetadataValue::new(LLVMMetadataAsValue(context.raw(), node?))
        };
        let strings = node.get_node_values()?.into_iter().map(|operand| {
            let string = operand.into_metadata_value();
            string.get_string_value().map(|text| String::from_utf8_lossy(text).into_owned())
        });
        strings.collect()
    }

    pub fn remove_note(self, kind: &str) {
        if let Some(object) = self.get(LLVMIsAGlobalObject) {
            // SAFETY: it is a global object.
            unsafe { LLVMGlobalEraseMetadata(object.raw(), self.context().get_kind_id(kind)) }
        }
    }
}

pub fn defined_functions<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    module.get_functions().map(Value::of).filter(|function| !function.is_declaration()).collect()
}
