//! Checks that kernels, and only kernels, are called with a configuration.

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// Follows the call in each launch. See `cleave/lowering.h`.
const MARKER: &str = "__cleave_launched";

pub fn run(unit: &mut Unit) -> Outcome {
    let markers = unit.function(MARKER).map(Value::calls).unwrap_or_default();
    let launches: Vec<_> =
        markers.iter().rev().filter_map(|&marker| launch_before(marker)).collect();
    let mut errors: Vec<_> = launches.iter().filter_map(|&launch| check_callee(launch)).collect();

    let launches: HashSet<_> = launches.into_iter().collect();
    for kernel in unit.functions().into_iter().filter(|function| function.has_mark("global")) {
        for call in kernel.calls().into_iter().rev().filter(|call| !launches.contains(call)) {
            let message =
                format!("the kernel {} is called without a launch configuration", kernel.quoted());
            let help = "launch it with <<<grid, block>>> before the arguments";
            errors.push(Diagnostic::error(call.location(), message).with_help(help));
        }
    }
    markers.into_iter().for_each(Value::erase);
    Failure::unless_empty(errors)
}

fn launch_before(marker: Value) -> Option<Value> {
    marker.preceding().find(|value| value.callee().is_some_and(|callee| !callee.is_intrinsic()))
}

fn check_callee(launch: Value) -> Option<Diagnostic> {
    let callee =
        launch.callee().filter(|callee| callee.is_function() && !callee.has_mark("global"))?;
    let message = format!("{} is launched, but it is not a __global__ function", callee.quoted());
    Some(Diagnostic::error(launch.location(), message))
}
