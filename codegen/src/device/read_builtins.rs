//! Replaces `threadIdx` and its like, which are plain variables to clang, with a local copy of the
//! special registers. The optimiser keeps only the members that are read.

use inkwell::builder::BuilderError;

use crate::llvm::{self, Emitter, Value};
use crate::unit::{Outcome, Unit};

const WARP_SIZE: u32 = 32;

pub fn run(unit: &mut Unit) -> Outcome {
    for variable in unit.variables().into_iter().filter(|variable| variable.is_builtin_variable()) {
        let name = variable.name();
        llvm::expand_uses(&unit.module, variable, |at_use| read(at_use, &name))?;
        variable.erase_global();
    }
    Ok(())
}

fn read<'ctx>(emitter: &Emitter<'_, 'ctx>, variable: &str) -> Result<Value<'ctx>, BuilderError> {
    let register = match variable {
        "threadIdx" => "tid",
        "blockIdx" => "ctaid",
        "blockDim" => "ntid",
        "gridDim" => "nctaid",
        _ => return emitter.pack(&[emitter.i32(WARP_SIZE)], variable),
    };
    let word = Some(emitter.context.i32_type().into());
    let axis =
        |axis| emitter.call(&format!("llvm.nvvm.read.ptx.sreg.{register}.{axis}"), word, &[]);
    emitter.pack(&[axis('x')?, axis('y')?, axis('z')?], variable)
}
