//! Rejects kernels whose declaration no launch can satisfy.

use inkwell::attributes::AttributeLoc;

use crate::analysis::kernels::Kernel;
use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// CUDA's limit from Volta on.
const MOST_PARAMETER_BYTES: u64 = 32764;

pub fn run(unit: &mut Unit) -> Outcome {
    let declared = unit.functions().into_iter().filter(|function| function.has_mark("global"));
    Failure::unless_empty(declared.filter_map(check_declaration).collect())?;
    Failure::unless_empty(unit.kernels()?.iter().filter_map(check_parameters).collect())?;
    unit.interface.kernels = unit.kernels()?.iter().map(Kernel::signature).collect();
    Ok(())
}

fn check_declaration(kernel: Value) -> Option<Diagnostic> {
    let returns_in_memory =
        kernel.function().count_params() > 0 && kernel.has_flag(AttributeLoc::Param(0), "sret");
    let problem = if kernel.function().get_type().get_return_type().is_some() || returns_in_memory {
        "must return void"
    } else if kernel.has_mark("host") || kernel.has_mark("device") {
        "cannot also be __host__ or __device__"
    } else {
        return None;
    };
    Some(error(kernel, problem))
}

fn check_parameters(kernel: &Kernel) -> Option<Diagnostic> {
    let prologue = kernel.prologue();
    let is_in_body = |user: &Value| *user != kernel.marker && !prologue.contains(user);
    // Only `this` is loaded before the marker and used after it.
    if prologue.iter().any(|instruction| instruction.users().iter().any(is_in_body)) {
        return Some(error(kernel.function, "cannot be a non-static member function"));
    }
    let bytes = kernel.parameter_bytes();
    (bytes > MOST_PARAMETER_BYTES).then(|| {
        let problem =
            format!("takes {bytes} bytes of parameters; the limit is {MOST_PARAMETER_BYTES}");
        error(kernel.function, &problem)
            .with_help("put the data in device memory and pass a pointer")
    })
}

fn error(kernel: Value, problem: &str) -> Diagnostic {
    Diagnostic::error(
        kernel.location(),
        format!("the __global__ function {} {problem}", kernel.quoted()),
    )
}
