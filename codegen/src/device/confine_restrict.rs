//! Keeps `__restrict__` from reaching across synchronisation.
//!
//! To LLVM, nothing but the function itself touches what a `noalias` pointer leads to, so it would
//! move accesses past a barrier. In CUDA the promise is about a thread's pointers, and other threads
//! use the same ones. Where a function synchronises, the promise is therefore put on its plain loads
//! and stores alone, as alias scopes, and anything else may touch all memory.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc::Param;
use inkwell::values::InstructionOpcode::Alloca;

use super::is_kernel;
use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers::{self, RESTRICT_ATTRIBUTE, Restricted};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let synchronising = synchronising_functions(unit);
    for function in unit.defined_functions() {
        let synchronises = synchronising.contains(&function);
        let restricted = if is_kernel(function) { pointers::restricted(function) } else { vec![] };
        let has_locals = restricted.iter().any(|each| !each.pointer.is_argument());
        for instruction in function.instructions() {
            if is_synchronisation(instruction, &synchronising) {
                // The inliner has put the promises of helpers there.
                instruction.remove_alias_scopes();
            } else if (synchronises || has_locals) && !restricted.is_empty() {
                add_scopes(function, instruction, &restricted);
            }
        }
        for (index, _) in function.parameters().filter(|_| synchronises) {
            if function.has_flag(Param(index), "noalias") {
                function.remove_flag(Param(index), "noalias");
                let attribute = function.context().create_string_attribute(RESTRICT_ATTRIBUTE, "");
                function.add_attribute(Param(index), attribute);
            }
        }
    }
    Ok(())
}

fn is_synchronisation<'ctx>(instruction: Value<'ctx>, functions: &HashSet<Value<'ctx>>) -> bool {
    match effect(instruction) {
        Effect::None | Effect::Writes(_) => false,
        Effect::Calls(callee) => functions.contains(&callee),
        Effect::Barrier | Effect::Unknown => true,
    }
}

fn synchronising_functions<'ctx>(unit: &Unit<'ctx>) -> HashSet<Value<'ctx>> {
    let mut found = HashSet::new();
    let mut pending = unit.defined_functions();
    pending.retain(|it| it.instructions().into_iter().any(|it| is_synchronisation(it, &found)));
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            let callers = function.calls().into_iter().filter_map(|it| it.block().get_parent());
            pending.extend(callers.map(Value::of));
        }
    }
    found
}

fn add_scopes<'ctx>(kernel: Value<'ctx>, access: Value<'ctx>, restricted: &[Restricted<'ctx>]) {
    let addresses = match effect(access) {
        _ if access.is_plain_access() => Vec::from_iter(access.accessed().map(|it| it.0)),
        Effect::Writes(_) => access.arguments().into_iter().filter(|it| it.is_pointer()).collect(),
        _ => return,
    };
    let objects = Vec::from_iter(addresses.iter().flat_map(|&it| pointers::objects(it)));
    let is_identified = |object: &Value| object.is_argument() || object.is_global();
    let roots = Vec::from_iter(addresses.iter().flat_map(|&it| pointers::roots(it)));
    let may_be_loaded = !roots.iter().all(|root| is_identified(root) || root.is(Alloca));
    let is_apart = |each: &Restricted<'ctx>| {
        let is_derived = addresses.iter().any(|address| each.family.values.contains(address));
        !(is_derived || (each.family.escapes && may_be_loaded))
    };
    let index_of = |object: &Value| restricted.iter().position(|each| each.pointer == *object);
    let within: Option<Vec<_>> = objects.iter().map(index_of).collect();
    let apart = Vec::from_iter((0..restricted.len()).filter(|&at| is_apart(&restricted[at])));
    access.add_alias_scopes(&kernel.name(), &within.unwrap_or_default(), &apart);
}
