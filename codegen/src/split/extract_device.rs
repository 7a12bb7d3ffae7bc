//! Erases everything that the device does not reach.

use std::collections::HashSet;

use inkwell::module::Linkage;

use super::check_device_code::is_supplied;
use crate::llvm::{self, Value};
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let reach = unit.device_reach()?;
    let mut supplied = HashSet::new();
    for reference in &reach.frontier {
        if !supplied.contains(&reference.to) && is_supplied(unit, reference.to)? {
            supplied.insert(reference.to);
        }
    }
    // The C API cannot erase an alias, and an alias must name a definition. So the unwanted ones
    // name this one, until `internalize` drops them all.
    let emitter = unit.emitter();
    let nothing = emitter.variable("cleave.nothing", emitter.null(), Linkage::Private);
    for value in llvm::global_values(&unit.module) {
        let aliasee = value.resolve_alias();
        if aliasee != value {
            value.replace_uses_with(aliasee);
            if !reach.contains(aliasee) {
                value.set_aliasee(nothing);
                value.relink(Linkage::Private);
            }
        } else if supplied.contains(&value) {
            drop_host_version(value);
        } else if !reach.contains(value) && !value.is_intrinsic() && value != nothing {
            value.erase_global();
        }
    }
    // What was erased is now named only by exception handlers and other code that cannot run.
    unit.run_passes("function(lower-invoke,simplifycfg<no-speculate-blocks>)")
}

fn drop_host_version(symbol: Value) {
    if symbol.is_function() && !symbol.is_declaration() {
        symbol.erase_code(None);
        symbol.clear_personality();
        symbol.remove_note("dbg");
        symbol.relink(Linkage::External);
    }
}
