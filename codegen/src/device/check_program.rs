//! The checks that need the whole, optimised program.

use std::collections::HashMap;

use super::{CONSTANT, GLOBAL, SHARED, is_kernel};
use crate::analysis::library::SYSTEM_CALLS;
use crate::analysis::reach::{Reach, references};
use crate::diagnostic::{Diagnostic, Failure, Location};
use crate::llvm::{self, Value};
use crate::unit::{Outcome, Unit};

const MOST_STATIC_SHARED_BYTES: u64 = 48 * 1024;
const MOST_CONSTANT_BYTES: u64 = 64 * 1024;
/// PTX spells out each byte of a variable that is not all zeros.
const MOST_INITIALIZED_BYTES: u64 = 256 << 20;

pub fn run(unit: &mut Unit) -> Outcome {
    let mut errors: Vec<_> =
        llvm::global_values(&unit.module).into_iter().filter_map(check_defined).collect();
    let kernels = unit.defined_functions().into_iter().filter(|&function| is_kernel(function));
    errors.extend(kernels.filter_map(|kernel| check_shared_memory(unit, kernel)));
    errors.extend(unit.defined_functions().into_iter().filter_map(check_immediates));
    errors.extend(check_initializers(unit));
    errors.extend(check_variables(unit));
    Failure::unless_empty(errors)
}

fn check_defined(symbol: Value) -> Option<Diagnostic> {
    let is_supplied = symbol.is_intrinsic()
        || symbol.address_space() == SHARED
        || symbol.name().starts_with(cleave_base::device_runtime::PREFIX)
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

/// In PTX an initializer can name only the variables before its own.
fn check_initializers(unit: &Unit) -> Option<Diagnostic> {
    let (mut is_done, mut stack) =
        (HashMap::new(), Vec::from_iter(unit.variables().into_iter().map(|it| (it, false))));
    while let Some((variable, is_leaving)) = stack.pop() {
        match is_done.get(&variable) {
            _ if is_leaving => _ = is_done.insert(variable, true),
            Some(true) => {}
            Some(false) => {
                let message = format!(
                    "the initializer of {} leads back to its own address",
                    variable.quoted()
                );
                let help = "PTX cannot express that; set the pointer in a kernel";
                return Some(Diagnostic::error(variable.location(), message).with_help(help));
            }
            None => {
                is_done.insert(variable, false);
                stack.push((variable, true));
                let named = references(variable).into_iter().map(|it| it.to);
                stack.extend(named.filter(|it| it.is_variable()).map(|it| (it, false)));
            }
        }
    }
    None
}

fn check_immediates(function: Value) -> Option<Diagnostic> {
    let has_variable_immediate = |call: &Value| {
        call.inline_asm().is_some_and(|asm| {
            let inputs =
                asm.constraints.split(',').filter(|constraint| !constraint.starts_with('='));
            inputs
                .zip(call.arguments())
                .any(|(constraint, operand)| constraint == "n" && !operand.is_constant())
        })
    };
    let call = function.instructions().into_iter().find(has_variable_immediate)?;
    let message =
        format!("an \"n\" operand of the inline PTX in {} is not a constant", function.quoted());
    Some(Diagnostic::error(call.location(), message))
}

fn check_shared_memory<'ctx>(unit: &Unit<'ctx>, kernel: Value<'ctx>) -> Option<Diagnostic> {
    let mut variables =
        Reach::new(vec![kernel], |value| !value.is_declaration() && !is_kernel(value)).members;
    variables.retain(|variable| variable.address_space() == SHARED);
    let (bytes, place) = excess(unit, &variables, MOST_STATIC_SHARED_BYTES)?;
    let message = format!(
        "the kernel {} uses {bytes} bytes of static shared memory; the limit is {MOST_STATIC_SHARED_BYTES}",
        kernel.quoted()
    );
    let help = "use extern __shared__, and raise cudaFuncAttributeMaxDynamicSharedMemorySize";
    Some(Diagnostic::error(place, message).with_help(help))
}

fn check_variables(unit: &Unit) -> impl Iterator<Item = Diagnostic> {
    let (mut constants, mut initialized) = (unit.variables(), unit.variables());
    constants.retain(|variable| variable.address_space() == CONSTANT);
    initialized.retain(|variable| {
        let has_values =
            variable.initializer().is_some_and(|it| !it.is_all_zeros() && !it.is_undefined());
        variable.address_space() == GLOBAL && has_values
    });
    let kinds = [
        (constants, MOST_CONSTANT_BYTES, "__constant__", "use __device__ for the larger ones"),
        (
            initialized,
            MOST_INITIALIZED_BYTES,
            "initialized __device__",
            "fill them with cudaMemcpyToSymbol",
        ),
    ];
    kinds.into_iter().filter_map(|(variables, most, kind, help)| {
        let (bytes, place) = excess(unit, &variables, most)?;
        let message = format!("the {kind} variables take {bytes} bytes; the limit is {most}");
        Some(Diagnostic::error(place, message).with_help(help))
    })
}

/// The bytes that the variables take, if that is over `most`, and where the largest is.
fn excess<'ctx>(
    unit: &Unit<'ctx>,
    variables: &[Value<'ctx>],
    most: u64,
) -> Option<(u64, Option<Location>)> {
    let bytes =
        variables.iter().fold(0u64, |sum, &variable| sum.saturating_add(unit.size_of(variable)));
    let largest = variables.iter().max_by_key(|&&variable| unit.size_of(variable))?;
    (bytes > most).then(|| (bytes, largest.location()))
}
