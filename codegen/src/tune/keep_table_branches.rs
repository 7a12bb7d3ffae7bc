//! Keeps the short branches in libdevice's double-precision sines and cosines.
//!
//! These read their coefficients from a table. Once LLVM has made selects of the branches that
//! follow, ptxas moves the arithmetic down to where the result is used and leaves the loads behind,
//! so that each call holds twelve registers until then.

use inkwell::values::InstructionOpcode::Br;

use crate::analysis::loops::successors;
use crate::analysis::reach::references;
use crate::diagnostic::Failure;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

const TABLE: &str = "__cudart_sin_cos_coeffs";
/// LLVM does not compute in advance what it believes to be this rare.
const RARELY: u32 = 1;
const MOSTLY: u32 = 1000;

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let reads_table = || references(function).iter().any(|used| used.to.name().starts_with(TABLE));
    if !function.name().starts_with("__nv_") || !reads_table() {
        return Ok(());
    }
    let (context, emitter) = (function.context(), unit.emitter());
    for branch in function.instructions().into_iter().filter(|branch| branch.is(Br)) {
        if let [taken, after] = branch.live_successors()[..]
            && successors(taken) == [after]
        {
            let [rarely, mostly] =
                [RARELY, MOSTLY].map(|weight| emitter.i32(weight).basic().into());
            let weights = [context.metadata_string("branch_weights").into(), rarely, mostly];
            let (node, kind) = (context.metadata_node(&weights), context.get_kind_id("prof"));
            branch.instruction().set_metadata(node, kind).map_err(Failure::internal)?;
        }
    }
    Ok(())
}
