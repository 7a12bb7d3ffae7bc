//! The checks that need the whole, optimised program.

use super::{SHARED, is_kernel};
use crate::analysis::library::SYSTEM_CALLS;
use crate::analysis::reach::Reach;
use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::{self, Value};
use crate::phase::{Outcome, Unit};

const MOST_STATIC_SHARED_BYTES: u64 = 48 * 1024;

pub fn run(unit: &mut Unit) -> Outcome {
    let mut errors: Vec<_> =
        llvm::global_values(&unit.module).into_iter().filter_map(check_defined).collect();
    let kernels = unit.defined_functions().into_iter().filter(|&function| is_kernel(function));
    errors.extend(kernels.filter_map(|kernel| check_shared_memory(unit, kernel)));
    Failure::unless_empty(errors)
}

fn check_defined(symbol: Value) -> Option<Diagnostic> {
    let is_supplied = symbol.is_intrinsic()
        || symbol.address_space() == SHARED
        || SYSTEM_CALLS.contains(&&*symbol.name());
    (symbol.is_declaration() && !is_supplied && !symbol.users().is_empty()).then(|| {
        Diagnostic::error(
            None,
            format!("device code uses {}, which no device code defines", symbol.quoted()),
        )
        .with_help(
            "mark its definition __device__, compile that file with -rdc=true, and link it in",
        )
    })
}

fn check_shared_memory<'ctx>(unit: &Unit<'ctx>, kernel: Value<'ctx>) -> Option<Diagnostic> {
    let mut variables =
        Reach::new(vec![kernel], |value| !value.is_declaration() && !is_kernel(value)).members;
    variables.retain(|variable| variable.address_space() == SHARED);
    let bytes: u64 = variables.iter().map(|&variable| unit.size_of(variable)).sum();
    (bytes > MOST_STATIC_SHARED_BYTES).then(|| {
        let largest = variables.iter().max_by_key(|&&variable| unit.size_of(variable));
        let message = format!(
            "the kernel {} uses {bytes} bytes of static shared memory; the limit is {MOST_STATIC_SHARED_BYTES}",
            kernel.quoted()
        );
        Diagnostic::error(largest.and_then(|variable| variable.location()), message)
            .with_help("use extern __shared__, and raise cudaFuncAttributeMaxDynamicSharedMemorySize")
    })
}
