//! The program is whole now, so only what the host asks for by name stays visible.

use inkwell::module::Linkage;

use super::is_kernel;
use crate::llvm;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    for value in llvm::global_values(&unit.module) {
        let aliasee = value.resolve_alias();
        if aliasee != value {
            value.replace_uses_with(aliasee);
        }
        if is_kernel(value) || value.is_registered_variable() {
            value.relink(Linkage::External);
        } else if !value.is_declaration() && !value.is_local() {
            value.relink(Linkage::Internal);
        }
    }
    unit.run_passes("globaldce")
}
