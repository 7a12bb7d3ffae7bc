//! Takes out of the host's module what only a device can run.
//!
//! `check-host-code` has rejected the uses that are certain to run. Any other use prints what it
//! is and aborts, so that it can never give a wrong result.

use inkwell::builder::BuilderError;
use inkwell::module::Linkage;

use crate::analysis::initializers;
use crate::analysis::marks::{Side, Space};
use crate::llvm::{self, Emitter, InlineAsm, Value};
use crate::split::check_host_code::is_inline_ptx;
use crate::syntax::SetAside;
use crate::unit::{Outcome, Unit};

const STANDARD_ERROR: u32 = 2;

pub fn run(unit: &mut Unit) -> Outcome {
    for initializer in initializers::of_device_variables(&unit.module) {
        empty_body(unit, initializer.function).builder.build_return(None)?;
    }
    let mut device_only = unit.functions();
    device_only.retain(|function| function.side() == Side::Device);
    for &function in &device_only {
        // Until the unused ones have gone, an empty body will do.
        empty_body(unit, function).builder.build_unreachable()?;
        function.relink(Linkage::Internal);
    }
    for alias in llvm::global_values(&unit.module) {
        if alias.resolve_alias() != alias && alias.resolve_alias().side() == Side::Device {
            alias.relink(Linkage::Internal);
        }
    }
    unit.run_passes("globaldce")?;

    for function in unit.defined_functions() {
        if function.side() == Side::Device {
            abort(
                &Emitter::at_entry(&unit.module, function),
                &format!("the __device__ function {}", function.quoted()),
            )?;
            function.set_name(&format!("__device_only.{}", function.name()));
        } else {
            for call in function.instructions() {
                let is_set_aside = |asm: &InlineAsm| SetAside::decode(&asm.template).is_some();
                if is_inline_ptx(call) {
                    abort(&unit.before(call), &format!("the inline PTX in {}", function.quoted()))?;
                    call.erase();
                } else if let Some(blank) = call.inline_asm().filter(is_set_aside) {
                    call.set_inline_asm(b"", &blank.constraints);
                }
            }
        }
    }
    for variable in unit.variables() {
        if variable.is_builtin_variable() || variable.space() == Some(Space::Shared) {
            llvm::expand_uses(&unit.module, variable, |emitter| {
                abort(emitter, &variable.quoted()).map(|()| emitter.null())
            })?;
            variable.erase_global();
        }
    }
    Ok(())
}

fn empty_body<'unit, 'ctx>(unit: &'unit Unit<'ctx>, function: Value<'ctx>) -> Emitter<'unit, 'ctx> {
    function.erase_code(None);
    function.clear_personality();
    function.remove_note("dbg");
    // A declaration's promises, such as `const`, would let the optimiser drop the abort.
    for promise in ["memory", "willreturn", "alwaysinline"] {
        function.remove_flag(inkwell::attributes::AttributeLoc::Function, promise);
    }
    let emitter = unit.emitter();
    emitter.begin(function);
    emitter
}

fn abort(emitter: &Emitter, what: &str) -> Result<(), BuilderError> {
    let message = format!("cleavecc: host code reached {what}, which exists only on the device\n");
    let arguments =
        [emitter.i32(STANDARD_ERROR), emitter.string(&message), emitter.i64(message.len() as u64)];
    emitter.call("write", Some(emitter.context.i64_type().into()), &arguments)?;
    emitter.call("abort", None, &[]).map(drop)
}
