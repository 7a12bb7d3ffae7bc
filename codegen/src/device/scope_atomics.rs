//! Gives atomics the scope and the order that the source asks for.

use inkwell::AtomicOrdering::{Acquire, AcquireRelease, Release, SequentiallyConsistent};
use inkwell::values::InstructionOpcode::AtomicRMW;

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    // x86 has no scopes, so the prelude marks each function that needs less than the system's.
    let is_device_wide = function.has_mark("scope.device");
    for instruction in function.instructions() {
        if is_device_wide {
            instruction.set_synchronization_scope("device");
        }
        if instruction.is(AtomicRMW) {
            fence(unit, instruction)?;
        }
    }
    Ok(())
}

/// NVPTX emits every read-modify-write as relaxed, whatever its order.
fn fence<'ctx>(unit: &Unit<'ctx>, atomic: Value<'ctx>) -> Outcome {
    let (before, after) = match atomic.update_ordering() {
        Acquire => (None, Some(Acquire)),
        Release => (Some(Release), None),
        AcquireRelease => (Some(Release), Some(Acquire)),
        SequentiallyConsistent => (Some(SequentiallyConsistent), Some(Acquire)),
        _ => (None, None),
    };
    let next = atomic.instruction().get_next_instruction().map(Value::of);
    for (ordering, place) in [before.zip(Some(atomic)), after.zip(next)].into_iter().flatten() {
        unit.before(place).builder.build_fence(ordering, false, "")?;
    }
    Ok(())
}
