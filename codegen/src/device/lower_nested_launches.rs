//! Turns the launches and the runtime calls in device code into calls of the device runtime.
//!
//! A launch calls a stub with the kernel's signature on the host and a copy of its prologue, so each
//! argument reaches the parameter buffer whole, whatever the host ABI did to pass it. Any file may
//! launch a kernel, so each has a stub, and the device link drops those that nothing calls.

use std::collections::HashMap;

use inkwell::attributes::AttributeLoc::Param;
use inkwell::types::{BasicMetadataTypeEnum, FunctionType};

use crate::analysis::kernels::Kernel;
use crate::analysis::library::{PUSH_CONFIGURATION, in_device_runtime};
use crate::diagnostic::Diagnostic;
use crate::llvm::Value;
use crate::split::symbol::stub_name;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let callers = unit.defined_functions();
    for kernel in unit.kernels()? {
        define_stub(unit, kernel)?;
    }
    if unit.function(PUSH_CONFIGURATION).is_some() {
        callers.into_iter().try_for_each(|function| call_stubs(unit, function))?;
    }
    for function in unit.functions().into_iter().filter(|function| function.is_declaration()) {
        // The device library has those that take a `dim3`, which the host ABI splits.
        if let Some(name) = in_device_runtime(&function.name())
            && unit.library()?.replacement(function).is_none()
        {
            function.set_name(&name);
        }
    }
    Ok(())
}

/// It takes the kernel's arguments, and then the address of the configuration.
fn stub_of<'ctx>(unit: &Unit<'ctx>, kernel: Value<'ctx>) -> Value<'ctx> {
    let (emitter, own) = (unit.emitter(), kernel.function());
    let mut types: Vec<BasicMetadataTypeEnum> = own.get_type().get_param_types();
    types.push(emitter.pointer_type().into());
    let signature: FunctionType = emitter.context.void_type().fn_type(&types, false);
    let stub = emitter.declare(&stub_name(&kernel.name()), signature);
    copy_parameter_attributes(kernel, stub);
    stub
}

fn copy_parameter_attributes(kernel: Value, to: Value) {
    for (index, _) in kernel.parameters() {
        kernel
            .function()
            .attributes(Param(index))
            .into_iter()
            .for_each(|it| to.add_attribute(Param(index), it));
    }
}

fn define_stub<'ctx>(unit: &Unit<'ctx>, kernel: &Kernel<'ctx>) -> Outcome {
    let (stub, emitter) = (stub_of(unit, kernel.function), unit.emitter());
    stub.relink(kernel.function.global().get_linkage());
    emitter.begin(stub);
    let mut arguments = Vec::from_iter(stub.parameters().map(|it| it.1));
    let configuration = arguments.pop().expect("it comes last");
    let mut copies: HashMap<_, _> =
        kernel.function.parameters().map(|it| it.1).zip(arguments).collect();
    for original in Vec::from_iter(kernel.marker.preceding()).into_iter().rev() {
        let copy = original.instruction().explicit_clone();
        copy.set_debug_location(None);
        emitter.builder.insert_instruction(&copy, None);
        for (index, operand) in (0..).zip(original.operands()) {
            Value::of(copy).set_operand(index, *copies.get(&operand).unwrap_or(&operand));
        }
        copies.insert(original, Value::of(copy));
    }

    let (word, wide, pointer) =
        (emitter.context.i32_type(), emitter.context.i64_type(), emitter.pointer_type());
    // The grid and the block as the host ABI passes them, the shared bytes, and the stream.
    let fields = [wide.into(), word.into(), wide.into(), word.into(), wide.into(), pointer.into()];
    let (layout, mut values) = (emitter.context.struct_type(&fields, false), vec![kernel.function]);
    for (index, field) in (0..).zip(fields) {
        let address =
            emitter.builder.build_struct_gep(layout, configuration.pointer(), index, "")?;
        values.push(emitter.load(field, Value::of(address), "")?);
    }
    let (stream, shared) = (values.remove(6), values.remove(5).basic().into_int_value());
    values.push(Value::of(emitter.builder.build_int_truncate(shared, word, "")?));
    let buffer = emitter.call("cudaGetParameterBufferV2", Some(pointer.into()), &values)?;
    emitter.when(emitter.builder.build_is_not_null(buffer.pointer(), "")?, || {
        let mut end = 0u64;
        for parameter in &kernel.parameters {
            let (start, alignment) = (
                end.next_multiple_of(parameter.layout.alignment),
                parameter.layout.alignment.min(16) as u32,
            );
            let (to, size) = (
                emitter.offset(buffer, emitter.i64(start))?,
                wide.const_int(parameter.layout.size, false),
            );
            emitter.builder.build_memcpy(
                to.pointer(),
                alignment,
                copies[&parameter.storage].pointer(),
                alignment,
                size,
            )?;
            end = start + parameter.layout.size;
        }
        let launch =
            if kernel.has_own_stream { "cudaLaunchDeviceV2_ptsz" } else { "cudaLaunchDeviceV2" };
        emitter.call(launch, Some(word.into()), &[buffer, stream])
    })?;
    emitter.builder.build_return(None)?;
    Ok(())
}

/// In the order of the code, pushes and calls of kernels nest as brackets do.
fn call_stubs<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let mut pushes = Vec::new();
    for call in function.instructions() {
        let Some(callee) = call.callee() else { continue };
        if callee.name() == PUSH_CONFIGURATION {
            pushes.push(call);
        } else if let Some(push) =
            pushes.pop_if(|_| callee.is_function() && callee.has_mark("global"))
        {
            let arguments = [
                call.arguments(),
                vec![unit.before(push).pack(&push.arguments(), "configuration")?],
            ]
            .concat();
            copy_parameter_attributes(
                callee,
                unit.before(call).call(&stub_of(unit, callee).name(), None, &arguments)?,
            );
            push.replace_uses_with_zero();
            [push, call].into_iter().for_each(Value::erase);
        }
    }
    pushes.first().map_or(Ok(()), |push| {
        let message = "launching through a pointer to a kernel is not supported in device code";
        Err(Diagnostic::error(push.location(), message)
            .with_help("name the kernel, or call cudaLaunchDevice")
            .into())
    })
}
