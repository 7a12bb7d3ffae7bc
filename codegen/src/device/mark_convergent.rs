//! Any call may lead to a barrier or a shuffle, which no pass may put under a new condition. So all
//! start as `convergent`, and LLVM removes the attribute where it finds no such thing.

use inkwell::attributes::AttributeLoc::Function;

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// Each PTX instruction that involves other threads has one of these in its name.
const COLLECTIVE: [&str; 8] =
    ["sync", "bar", "vote", "shfl", "activemask", "aligned", "call", "wgmma"];

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    function.add_flag(Function, "convergent");
    for call in function.instructions() {
        let Some(callee) = call.callee() else { continue };
        let is_convergent = match call.inline_asm() {
            Some(asm) => COLLECTIVE.iter().any(|word| asm.template.contains(word)),
            None => !callee.is_intrinsic(),
        };
        if is_convergent {
            call.add_flag(Function, "convergent");
        }
    }
    Ok(())
}
