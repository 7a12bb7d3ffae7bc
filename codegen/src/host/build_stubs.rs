//! Replaces each kernel's body with the code that launches it.
//!
//! The stub keeps the kernel's signature and prologue, so each parameter is already in storage of
//! its own type, whatever the host ABI did to pass it.

use inkwell::attributes::AttributeLoc::Function;
use inkwell::builder::BuilderError;
use inkwell::module::Linkage;
use inkwell::values::InstructionOpcode::Alloca;
use inkwell::{GlobalVisibility, IntPredicate};

use crate::analysis::kernels::{ENTRY_MARKER, Kernel};
use crate::llvm::Value;
use crate::split::symbol::{device_name, stub_name};
use crate::unit::{Outcome, Unit};

/// The attribute that gives a stub's kernel, by its name on the device.
pub const STUB_OF: &str = "cleave.stub_of";

pub fn run(unit: &mut Unit) -> Outcome {
    for kernel in unit.kernels()? {
        kernel.function.set_property(STUB_OF, &device_name(kernel.function, unit.options));
        emit_launch(unit, kernel)?;
        rename(unit, kernel.function);
        // A debugger or a report must not take it for the kernel.
        kernel.function.description().into_iter().for_each(|it| it.rename(&kernel.function.name()));
    }
    unit.function(ENTRY_MARKER).into_iter().for_each(Value::erase_global);
    Ok(())
}

fn emit_launch<'ctx>(unit: &Unit<'ctx>, kernel: &Kernel<'ctx>) -> Result<(), BuilderError> {
    let stub = kernel.function;
    let (entry, emitter) = (kernel.marker.block(), unit.before(kernel.marker));
    let addresses: Vec<_> = kernel.parameters.iter().map(|parameter| parameter.storage).collect();
    let arguments = emitter.pack(&addresses, "arguments")?;
    stub.erase_code(Some(kernel.marker));
    stub.clear_personality();
    stub.remove_flag(Function, "alwaysinline");
    stub.add_flag(Function, "noinline");
    let unused = |local: &Value| local.is(Alloca) && local.users().is_empty();
    stub.instructions()
        .into_iter()
        .filter(|local| *local != arguments)
        .filter(unused)
        .for_each(Value::erase);
    emitter.builder.position_at_end(entry);

    let (word, wide) = (emitter.context.i32_type(), emitter.context.i64_type());
    // x86-64 passes a dim3 as x and y in one register, and z in another.
    let dim3 = emitter.context.struct_type(&[wide.into(), word.into()], false);
    let (grid, block) = (emitter.alloca(dim3, "grid")?, emitter.alloca(dim3, "block")?);
    let shared = emitter.alloca(wide, "shared")?;
    let stream = emitter.alloca(emitter.pointer_type(), "stream")?;
    let status = emitter.call(
        "__cudaPopCallConfiguration",
        Some(word.into()),
        &[grid, block, shared, stream],
    )?;
    let is_configured = emitter.builder.build_int_compare(
        IntPredicate::EQ,
        status.basic().into_int_value(),
        word.const_zero(),
        "",
    )?;
    emitter.when(is_configured, || {
        let mut operands = vec![stub];
        for dimensions in [grid, block] {
            let z = emitter.builder.build_struct_gep(dim3, dimensions.pointer(), 1, "")?;
            operands.extend([
                emitter.load(wide, dimensions, "xy")?,
                emitter.load(word, Value::of(z), "z")?,
            ]);
        }
        operands.extend([
            arguments,
            emitter.load(wide, shared, "")?,
            emitter.load(emitter.pointer_type(), stream, "")?,
        ]);
        emitter.call(
            if kernel.has_own_stream { "cudaLaunchKernel_ptsz" } else { "cudaLaunchKernel" },
            Some(word.into()),
            &operands,
        )
    })?;
    emitter.builder.build_return(None)?;
    Ok(())
}

/// The kernel's own symbol becomes an alias, which is what other files and other compilers call.
fn rename<'ctx>(unit: &Unit<'ctx>, stub: Value<'ctx>) {
    let (kernel_name, linkage) = (stub.name(), stub.global().get_linkage());
    stub.set_name(&stub_name(&kernel_name));
    if stub.is_local() {
        return;
    }
    // Hidden, as in nvcc 13, or one library would launch another's kernel of the same name.
    let is_hidden = !unit.options.exports_kernels && !stub.has_stated_visibility();
    let visibility =
        if is_hidden { GlobalVisibility::Hidden } else { stub.global().get_visibility() };
    let alias = stub.add_alias(&kernel_name);
    let is_repeatable = linkage != Linkage::External;
    alias.global().set_linkage(if is_repeatable { Linkage::WeakODR } else { linkage });
    alias.global().set_visibility(visibility);
    // A file launches its own instance of a template, which sees that file's variables. With
    // separate compilation there is only one instance.
    if is_repeatable && !unit.is_relocatable() && !unit.options.shares_template_stubs {
        return stub.relink(Linkage::Internal);
    }
    stub.relink(alias.global().get_linkage());
    stub.global().set_visibility(visibility);
}
