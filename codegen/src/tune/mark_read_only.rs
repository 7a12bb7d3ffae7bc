//! Where a kernel stores only through `__restrict__` parameters, or to local and shared memory, what
//! its other pointer parameters lead to cannot change. Marked so, it is read through the read-only
//! cache, and its loads can move past the stores.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc::Param;
use inkwell::values::InstructionOpcode::{
    Alloca, AtomicCmpXchg, AtomicRMW, Fence, Load, Phi, Select, Store,
};

use crate::device::{SHARED, is_kernel};
use crate::llvm::Value;
use crate::phase::{Outcome, Unit};

pub fn run<'ctx>(_: &Unit<'ctx>, kernel: Value<'ctx>) -> Outcome {
    if !is_kernel(kernel) {
        return Ok(());
    }
    let parameters: Vec<_> = (0..).zip(kernel.function().get_param_iter().map(Value::of)).collect();
    let is_apart = |object: Value<'ctx>| {
        let is_restricted = |&(index, parameter): &(u32, Value<'ctx>)| {
            parameter == object && kernel.has_flag(Param(index), "noalias")
        };
        object.is(Alloca)
            || (object.is_variable() && object.address_space() == SHARED)
            || parameters.iter().any(is_restricted)
    };
    let is_harmless = |instruction: Value<'ctx>| match effect(instruction) {
        Effect::None => true,
        Effect::Writes(address) => objects(address).into_iter().all(is_apart),
        Effect::Unknown => false,
    };
    if kernel.instructions().into_iter().all(is_harmless) {
        for &(index, _) in &parameters {
            if kernel.has_flag(Param(index), "readonly") && !kernel.has_flag(Param(index), "byval")
            {
                kernel.add_flag(Param(index), "noalias");
            }
        }
    }
    Ok(())
}

enum Effect<'ctx> {
    None,
    Writes(Value<'ctx>),
    /// This includes every way to wait for what another kernel or the host writes.
    Unknown,
}

fn effect(instruction: Value) -> Effect {
    let writes = |index| instruction.operand(index).map_or(Effect::Unknown, Effect::Writes);
    if instruction.is(Load) || instruction.is(Store) {
        return match (instruction.is_plain_access(), instruction.is(Store)) {
            (true, true) => writes(1),
            (true, false) => Effect::None,
            (false, _) => Effect::Unknown,
        };
    }
    if [AtomicRMW, AtomicCmpXchg, Fence].into_iter().any(|opcode| instruction.is(opcode)) {
        return Effect::Unknown;
    }
    let Some(callee) = instruction.callee() else { return Effect::None };
    let name = if callee.is_intrinsic() { callee.name() } else { return Effect::Unknown };
    let is =
        |families: &[&str]| families.iter().any(|family| name["llvm.".len()..].starts_with(family));
    if is(&["memcpy", "memmove", "memset"]) {
        writes(0)
    } else if is(&["lifetime", "assume", "experimental.noalias"])
        || is(&["nvvm.barrier.cta", "nvvm.bar.warp", "nvvm.shfl", "nvvm.vote"])
        || callee.touches_no_memory()
    {
        Effect::None
    } else {
        Effect::Unknown
    }
}

/// Every object that the address may point into.
fn objects(address: Value) -> Vec<Value> {
    let (mut pending, mut seen, mut found) = (vec![address], HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        match value.derived_from() {
            _ if !seen.insert(value) => {}
            Some(origin) => pending.push(origin),
            None if value.is(Phi) => pending.extend(value.operands()),
            None if value.is(Select) => pending.extend(value.operands().skip(1)),
            None => found.push(value),
        }
    }
    found
}
