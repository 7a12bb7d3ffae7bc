//! Gives a kernel its own copy of each struct parameter that it may write to.
//!
//! The backend would do the same, but too late for the optimiser and a byte at a time.

use inkwell::attributes::AttributeLoc;
use inkwell::values::InstructionOpcode::Load;

use crate::analysis::effects::{Effect, effect, uses_within};
use crate::device::is_kernel;
use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

pub fn certainly<'ctx>(unit: &Unit<'ctx>, kernel: Value<'ctx>) -> Outcome {
    let is_written =
        |(user, address): (Value<'ctx>, Value<'ctx>)| effect(user) == Effect::Writes(address);
    copy_where(unit, kernel, is_written)
}

/// An address that is stored or passed on is mostly only read, once the optimiser has looked.
pub fn possibly<'ctx>(unit: &Unit<'ctx>, kernel: Value<'ctx>) -> Outcome {
    copy_where(unit, kernel, |(user, address)| {
        let copies = user.callee_name().is_some_and(|name| name.starts_with("llvm.memcpy"));
        !(user.is(Load) || (copies && user.operand(0) != Some(address)))
    })
}

fn copy_where<'ctx>(
    unit: &Unit<'ctx>,
    kernel: Value<'ctx>,
    needs_copy: fn((Value<'ctx>, Value<'ctx>)) -> bool,
) -> Outcome {
    let parameters = (0..).zip(kernel.function().get_param_iter()).filter(|_| is_kernel(kernel));
    for (index, parameter) in parameters {
        let (parameter, place) = (Value::of(parameter), AttributeLoc::Param(index));
        let Some(by_value) = kernel.attribute(place, "byval") else { continue };
        if kernel.function().get_string_attribute(place, "nvvm.grid_constant").is_some()
            || !uses_within(parameter).into_iter().any(needs_copy)
        {
            continue;
        }
        let size = by_value.get_type_value().into_array_type().len();
        let alignment = kernel.argument_alignment(index) as u32;
        let emitter = Emitter::at_entry(&unit.module, kernel);
        let copy = emitter.alloca(emitter.context.i8_type().array_type(size), "parameter")?;
        copy.set_alignment(alignment);
        parameter.replace_uses_with(copy);
        let size = emitter.i64(size.into()).basic().into_int_value();
        emitter.builder.build_memcpy(
            copy.pointer(),
            alignment,
            parameter.pointer(),
            alignment,
            size,
        )?;
    }
    Ok(())
}
