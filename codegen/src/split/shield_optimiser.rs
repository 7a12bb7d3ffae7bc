//! Withholds the facts from which LLVM 22's optimiser draws wrong conclusions, on either side.

use inkwell::values::InstructionOpcode::{Add, ICmp, Phi, Sub};

use crate::analysis::pointers::roots;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// The host's variables are still in memory, where these patterns cannot be seen.
pub fn host(unit: &mut Unit) -> Outcome {
    unit.run_passes("function(sroa)")?;
    unit.defined_functions().into_iter().try_for_each(|function| run(unit, function))
}

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for instruction in function.instructions() {
        if is_long_step_down(instruction) {
            // The count of rounds would overflow where the counter crosses most of its range.
            instruction.allow_signed_wrap();
        } else if moves_within_object(instruction) {
            // After a `memset` of its target it would be dropped, whatever its source holds.
            let volatile = unit.emitter().context.bool_type().const_all_ones();
            instruction.set_operand(3, Value::of(volatile));
        }
    }
    Ok(())
}

fn is_long_step_down(step: Value) -> bool {
    let (true, Some(counter), Some(amount)) =
        (step.never_wraps(true), step.operand(0), step.operand(1))
    else {
        return false;
    };
    let constant = amount
        .as_integer()
        .and_then(|_| amount.basic().into_int_value().get_sign_extended_constant());
    let falls = match constant {
        Some(amount) if step.is(Add) => amount < -1,
        amount => step.is(Sub) && amount.is_none_or(|amount| amount > 1),
    };
    falls
        && counter.is(Phi)
        && counter.operands().any(|it| it == step)
        && counter.users().iter().any(|it| it.is(ICmp))
}

fn moves_within_object(call: Value) -> bool {
    call.callee_name().is_some_and(|name| name.starts_with("llvm.memmove."))
        && call.operand(0).map(roots) == call.operand(1).map(roots)
}
