//! Reading `float` data through `int4` is everyday CUDA, so types must not decide what can alias.

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for instruction in function.instructions() {
        instruction.remove_metadata("tbaa");
        instruction.remove_metadata("tbaa.struct");
    }
    Ok(())
}
