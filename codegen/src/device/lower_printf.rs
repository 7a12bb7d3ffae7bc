//! Turns `printf(format, ...)` into `vprintf(format, arguments)`, where each argument lies at its
//! natural alignment. clang has already promoted them.

use crate::analysis::library::PRINTF;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for call in function.instructions() {
        let Some(callee) = call.callee_name() else { continue };
        let Some(&(_, skipped)) = PRINTF.iter().find(|(name, _)| *name == callee) else { continue };
        let arguments = call.arguments();
        let Some((&format, values)) = arguments[skipped..].split_first() else { continue };
        let emitter = unit.before(call);
        let packed = if values.is_empty() {
            emitter.null()
        } else {
            emitter.pack(values, "printf.arguments")?
        };
        call.replace_uses_with(emitter.call(
            "vprintf",
            Some(call.basic_type()),
            &[format, packed],
        )?);
        call.erase();
    }
    Ok(())
}
