//! Gives kernels and registered variables the names and linkage by which the host finds them.

use inkwell::module::Linkage;

use super::is_kernel;
use crate::llvm;
use crate::split::symbol::{device_name, ptx_identifier};
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    for value in llvm::global_values(&unit.module).into_iter().filter(|value| !value.is_intrinsic())
    {
        if !is_kernel(value) && !value.is_registered_variable() {
            if !value.name().is_ascii() {
                value.set_name(&ptx_identifier(&value.name()));
            }
            continue;
        }
        value.set_name(&device_name(value, unit.options));
        let is_repeatable = !value.is_local() && value.global().get_linkage() != Linkage::External;
        value.relink(if is_repeatable { Linkage::WeakODR } else { Linkage::External });
        if value.is_variable() && !value.global().is_constant() {
            // Otherwise the optimiser would fold a value that the host later sets.
            value.global().set_externally_initialized(true);
        }
    }
    Ok(())
}
