//! Alias scopes: an access within one does not overlap an access that avoids it.

use inkwell::llvm_sys::core::*;

use super::value::Value;

const WITHIN: &str = "alias.scope";
const AVOIDED: &str = "noalias";

impl<'ctx> Value<'ctx> {
    pub fn alias_scopes(self) -> Vec<Self> {
        self.metadata_list(WITHIN)
    }

    pub fn avoided_alias_scopes(self) -> Vec<Self> {
        self.metadata_list(AVOIDED)
    }

    /// The scopes that start at this instruction, where the inliner has put a function.
    pub fn declared_alias_scopes(self) -> Vec<Self> {
        let declares = |name: String| name == "llvm.experimental.noalias.scope.decl";
        let list = self.operand(0).filter(|_| self.callee_name().is_some_and(declares));
        list.map(Self::node_operands).unwrap_or_default()
    }

    pub fn copy_alias_scopes_to(self, target: Self) {
        self.copy_metadata_to(target, WITHIN);
        self.copy_metadata_to(target, AVOIDED);
    }

    pub fn remove_alias_scopes(self) {
        self.remove_metadata(WITHIN);
        self.remove_metadata(AVOIDED);
    }

    /// The scopes are numbered within a domain, which has a name.
    pub fn add_alias_scopes(self, domain: &str, within: &[usize], avoided: &[usize]) {
        let context = self.context();
        let domain = context.metadata_node(&[context.metadata_string(domain).into()]);
        let scope = |number: &usize| {
            let name = context.metadata_string(&number.to_string());
            Value::of(context.metadata_node(&[name.into(), domain.into()]))
        };
        for (kind, added) in [(WITHIN, within), (AVOIDED, avoided)] {
            if !added.is_empty() {
                let all = self.metadata_list(kind).into_iter().chain(added.iter().map(scope));
                self.set_metadata_list(kind, all);
            }
        }
    }

    /// Promises that what this load reads never changes.
    pub fn set_invariant(self) {
        self.set_metadata_list("invariant.load", []);
    }

    pub(super) fn metadata_list(self, kind: &str) -> Vec<Self> {
        let node = self.instruction().get_metadata(self.context().get_kind_id(kind));
        node.map(|node| Value::of(node).node_operands()).unwrap_or_default()
    }

    fn set_metadata_list(self, kind: &str, nodes: impl IntoIterator<Item = Self>) {
        assert!(self.is_instruction());
        let context = self.context();
        // SAFETY: this is an instruction, and any value may be wrapped as metadata.
        unsafe {
            let mut nodes =
                Vec::from_iter(nodes.into_iter().map(|it| LLVMValueAsMetadata(it.raw())));
            let list = LLVMMDNodeInContext2(context.raw(), nodes.as_mut_ptr(), nodes.len());
            let list = LLVMMetadataAsValue(context.raw(), list);
            LLVMSetMetadata(self.raw(), context.get_kind_id(kind), list);
        }
    }
}
