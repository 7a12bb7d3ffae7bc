//! Keeps a host function's `__restrict__` out of its callers, where LLVM 22 applies it to accesses
//! that no one call makes.
//!
//! Loops gain from the promise, and little from inlining. Other functions are the reverse.

use inkwell::attributes::AttributeLoc::{Function, Param};

use crate::analysis::loops::loops;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let places = function.parameters().map(|(index, _)| Param(index));
    let restricted = Vec::from_iter(
        places.filter(|&it| function.has_flag(it, "noalias") && !function.has_flag(it, "sret")),
    );
    if restricted.is_empty() {
        return Ok(());
    }
    if loops(function).is_empty() || function.has_flag(Function, "alwaysinline") {
        restricted.into_iter().for_each(|place| function.remove_flag(place, "noalias"));
    } else {
        function.add_flag(Function, "noinline");
    }
    Ok(())
}
