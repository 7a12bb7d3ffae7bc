//! A `__shared__` object is static to clang, which constructs it once, under a guard. CUDA never
//! constructs one, so each such guard is made to say that it has been done.

use inkwell::values::InstructionOpcode::Load;

use crate::analysis::initializers::is_guard;
use crate::analysis::marks::Space;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let never = Value::of(unit.module.get_context().bool_type().const_zero());
    for guard in unit.variables().into_iter().filter(|&variable| is_guard(variable)) {
        let guarded = unit.variable(&guard.name().replacen("_ZGV", "_Z", 1));
        if guarded.and_then(Value::space) != Some(Space::Shared) {
            continue;
        }
        for load in guard.users().into_iter().filter(|user| user.is(Load)) {
            for needs_construction in load.users() {
                needs_construction.replace_uses_with(never);
            }
            load.erase();
        }
    }
    Ok(())
}
