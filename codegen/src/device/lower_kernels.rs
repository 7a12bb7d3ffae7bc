//! Gives each kernel one parameter for each parameter in the source, as a launch passes them.
//!
//! A scalar is passed as itself. Anything else is passed `byval` and read in place; the NVPTX
//! backend makes a thread's own copy only if the kernel writes to it or lets its address escape.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::{AnyType, BasicMetadataTypeEnum, BasicType, BasicTypeEnum};
use inkwell::values::InstructionOpcode::{Call, Load, Store};

use super::KERNEL_CONVENTION;
use crate::analysis::effects::uses_within;
use crate::analysis::kernels::{ENTRY_MARKER, Kernel, Parameter};
use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    for kernel in unit.kernels()? {
        lower(unit, kernel)?;
    }
    unit.function(ENTRY_MARKER).into_iter().for_each(Value::erase_global);
    Ok(())
}

fn lower<'ctx>(unit: &Unit<'ctx>, kernel: &Kernel<'ctx>) -> Outcome {
    let emitter = unit.before(kernel.marker);
    let by_value = BasicTypeEnum::from(emitter.pointer_type());
    let types: Vec<BasicMetadataTypeEnum> = kernel
        .parameters
        .iter()
        .map(|parameter| scalar_type(parameter).unwrap_or(by_value).into())
        .collect();
    let signature = emitter.context.void_type().fn_type(&types, false);
    let old = kernel.function;
    let new = Value::of(unit.module.add_function("", signature, Some(old.global().get_linkage())));
    new.function().set_call_conventions(KERNEL_CONVENTION);
    for attribute in old.function().attributes(AttributeLoc::Function) {
        new.add_attribute(AttributeLoc::Function, attribute);
    }
    set_launch_limits(new);

    let restricted: Vec<_> =
        kernel.parameters.iter().map(|parameter| is_restricted(old, parameter)).collect();
    kernel.prologue().into_iter().for_each(Value::erase);
    old.move_code_to(new);
    for ((index, argument), parameter) in
        (0..).zip(new.function().get_param_iter()).zip(&kernel.parameters)
    {
        let (argument, place) = (Value::of(argument), AttributeLoc::Param(index));
        if scalar_type(parameter).is_none() {
            pass_by_value(new, place, parameter);
            parameter.storage.replace_uses_with(argument);
            limit_alignment(unit, new, argument, parameter)?;
            continue;
        }
        emitter.store(parameter.storage, argument)?;
        if restricted[index as usize] {
            new.add_flag(place, "noalias");
        }
    }
    kernel.marker.erase();
    old.replace_global(new);
    Ok(())
}

fn scalar_type<'ctx>(parameter: &Parameter<'ctx>) -> Option<BasicTypeEnum<'ctx>> {
    let alloca = (!parameter.storage.is_argument()).then(|| parameter.storage.instruction())?;
    let kind = alloca.get_allocated_type().ok()?;
    let size = parameter.layout.size;
    let is_scalar = kind.is_pointer_type()
        || (kind.is_int_type() && size <= 8)
        || (kind.is_float_type() && matches!(size, 4 | 8));
    (is_scalar && !parameter.is_grid_constant).then_some(kind)
}

/// Whether the parameter is a `__restrict__` pointer.
fn is_restricted(kernel: Value, parameter: &Parameter) -> bool {
    let stores = parameter.storage.users().into_iter().filter(|user| user.is(Store));
    let stored: Vec<_> = stores.filter_map(|store| store.operand(0)).collect();
    (0..).zip(kernel.function().get_param_iter()).any(|(index, argument)| {
        stored.contains(&Value::of(argument))
            && kernel.has_flag(AttributeLoc::Param(index), "noalias")
    })
}

fn pass_by_value(kernel: Value, place: AttributeLoc, parameter: &Parameter) {
    let context = kernel.context();
    let kind = Attribute::get_named_enum_kind_id;
    let bytes = context.i8_type().array_type(parameter.layout.size as u32).as_any_type_enum();
    kernel.add_attribute(place, context.create_type_attribute(kind("byval"), bytes));
    kernel.add_attribute(
        place,
        context.create_enum_attribute(kind("align"), parameter.layout.alignment),
    );
    if parameter.is_grid_constant {
        kernel.add_attribute(place, context.create_string_attribute("nvvm.grid_constant", ""));
    }
}

/// The host's stack aligns a struct to eight bytes or more, and clang's accesses count on that. A launch
/// gives it only the alignment of its type.
fn limit_alignment<'ctx>(
    unit: &Unit<'ctx>,
    kernel: Value<'ctx>,
    argument: Value<'ctx>,
    parameter: &Parameter,
) -> Outcome {
    let most = parameter.layout.alignment;
    for (user, address) in uses_within(argument) {
        let is_access = user.is(Load) || (user.is(Store) && user.operand(1) == Some(address));
        if is_access {
            user.set_alignment(user.alignment().min(most) as u32);
        }
        for index in (0..user.operand_count())
            .filter(|&index| user.is(Call) && user.operand(index) == Some(address))
        {
            let (place, assumed) = (AttributeLoc::Param(index), user.argument_alignment(index));
            match user.passed_type(index) {
                _ if assumed <= most => {}
                // The callee's copy is made with the alignment that it is to have.
                Some(kind) => {
                    let copy = Emitter::at_entry(&unit.module, kernel).alloca(kind, "argument")?;
                    copy.set_alignment(assumed as u32);
                    let size = kind.size_of().expect("it has a size");
                    unit.before(user).builder.build_memcpy(
                        copy.pointer(),
                        assumed as u32,
                        address.pointer(),
                        most as u32,
                        size,
                    )?;
                    user.set_operand(index, copy);
                }
                None => {
                    let align = Attribute::get_named_enum_kind_id("align");
                    user.remove_flag(place, "align");
                    user.add_attribute(place, kernel.context().create_enum_attribute(align, most));
                }
            }
        }
    }
    Ok(())
}

fn set_launch_limits(kernel: Value) {
    let bounds = kernel.mark("launch_bounds").unwrap_or_default();
    let limits = ["nvvm.maxntid", "nvvm.minctasm", "nvvm.maxclusterrank"].into_iter();
    for (key, bound) in
        limits.zip(bounds.split(',')).filter(|(_, bound)| !matches!(*bound, "" | "0"))
    {
        kernel.set_property(key, bound);
    }
    if let Some(registers) = kernel.mark("maxnreg").filter(|registers| !registers.is_empty()) {
        kernel.set_property("nvvm.maxnreg", &registers);
    }
    if let Some(size) = kernel.mark("cluster_dims") {
        // For LLVM, zeros are a cluster whose size the launch gives.
        kernel.set_property("nvvm.cluster_dim", if size.is_empty() { "0,0,0" } else { &size });
    }
}
