//! The host code that clang generates to construct or destroy a device variable.

use std::collections::HashSet;

use inkwell::values::InstructionOpcode::{Alloca, Store};

use inkwell::module::Module;

use crate::llvm::Value;

pub struct Initializer<'ctx> {
    pub function: Value<'ctx>,
    pub variable: Value<'ctx>,
}

pub fn of_device_variables<'ctx>(module: &Module<'ctx>) -> Vec<Initializer<'ctx>> {
    let functions = crate::llvm::defined_functions(module).into_iter();
    functions
        .filter(|function| function.name().starts_with("__cxx_global_var_init"))
        .filter_map(|function| {
            let mut targets = function.live_instructions().into_iter().filter_map(written_object);
            Some(Initializer {
                function,
                variable: targets.find(|target| target.space().is_some())?,
            })
        })
        .collect()
}

/// What an instruction stores to, constructs, or schedules for destruction.
fn written_object(instruction: Value) -> Option<Value> {
    let is_atexit = instruction.callee_name().as_deref() == Some("__cxa_atexit");
    let address = match instruction.callee() {
        None if instruction.is(Store) => instruction.operand(1),
        Some(_) if is_atexit => instruction.operand(1),
        Some(_) if instruction.is_void() => instruction.arguments().first().copied(),
        _ => None,
    };
    address.map(Value::base_address)
}

impl Initializer<'_> {
    /// CUDA allows a constructor that does nothing, since a device never runs it.
    pub fn is_empty(&self) -> bool {
        let (mut pending, mut seen) = (vec![self.function], HashSet::new());
        while let Some(function) = pending.pop() {
            for instruction in function.live_instructions() {
                let is_local = |address: Value| address.base_address().is(Alloca);
                let callee = instruction.callee().map(Value::resolve_alias);
                let is_harmless = match callee {
                    None if instruction.is(Store) => {
                        let address = instruction.operand(1);
                        address.is_some_and(|address| is_local(address) || is_guard(address))
                    }
                    None => true,
                    Some(callee) if !callee.is_function() => false,
                    Some(callee) if callee.is_declaration() => {
                        let name = callee.name();
                        ["llvm.lifetime", "llvm.invariant", "__cxa_"]
                            .iter()
                            .any(|known| name.starts_with(known))
                    }
                    Some(callee) => {
                        pending.extend(seen.insert(callee).then_some(callee));
                        true
                    }
                };
                if !is_harmless {
                    return false;
                }
            }
        }
        true
    }
}

/// Whether this is the flag that says that a static object has been constructed.
pub fn is_guard(variable: Value) -> bool {
    variable.is_variable() && variable.name().starts_with("_ZGV")
}
