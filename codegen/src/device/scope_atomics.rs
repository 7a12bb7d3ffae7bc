//! x86 has no scopes, so the prelude marks each function whose atomics need less than the system's.

use crate::llvm::Value;
use crate::phase::{Outcome, Unit};

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    if let Some(scope) =
        ["block", "device"].iter().find(|scope| function.has_mark(&format!("scope.{scope}")))
    {
        for instruction in function.instructions() {
            instruction.set_synchronization_scope(scope);
        }
    }
    Ok(())
}
