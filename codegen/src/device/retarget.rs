//! Makes the module an NVPTX module, and removes what clang added for x86 and Linux.

use inkwell::attributes::AttributeLoc::Function;

use crate::analysis::marks::PREFIX;
use crate::llvm::{self, Value};
use crate::unit::{Outcome, Unit};

const HOST_ATTRIBUTES: [&str; 9] = [
    "uwtable",
    "ssp",
    "sspstrong",
    "sspreq",
    "sanitize_address",
    "sanitize_thread",
    "sanitize_memory",
    "nobuiltin",
    "optnone",
];

pub fn run(unit: &mut Unit) -> Outcome {
    unit.retarget(&unit.module);
    unit.module.set_inline_assembly("");
    for value in llvm::global_values(&unit.module) {
        value.relink(value.global().get_linkage());
        if value.is_function() || value.is_variable() {
            value.global().set_section(None);
        }
    }
    for function in unit.functions().into_iter().filter(|function| !function.is_intrinsic()) {
        match function.wrapped_intrinsic() {
            Some(name) => bind_intrinsic(unit, function, &name),
            None => remove_host_attributes(function),
        }
    }
    Ok(())
}

/// A new declaration gets the intrinsic's own attributes; a renamed one would not.
fn bind_intrinsic<'ctx>(unit: &Unit<'ctx>, wrapped: Value<'ctx>, name: &str) {
    let intrinsic = unit.emitter().declare(name, wrapped.function().get_type());
    wrapped.calls().into_iter().for_each(|call| call.set_callee(intrinsic));
    wrapped.erase_global();
}

fn remove_host_attributes(function: Value) {
    function.clear_personality();
    function.remove_properties(|key| !key.starts_with(PREFIX));
    HOST_ATTRIBUTES.iter().for_each(|name| function.remove_flag(Function, name));
    function.add_flag(Function, "nounwind");
}
