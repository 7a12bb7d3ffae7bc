//! Joins the device code of separately compiled files.

use inkwell::module::{Linkage, Module};

use crate::diagnostic::{Diagnostic, Failure, readable};
use crate::llvm::{self, Value};
use crate::unit::{Outcome, Unit};

pub fn add<'ctx>(unit: &Unit<'ctx>, module: Module<'ctx>) -> Outcome {
    let is_sole_definition =
        |value: Value| !value.is_declaration() && value.global().get_linkage() == Linkage::External;
    let clashes = llvm::global_values(&module)
        .into_iter()
        .filter(|&value| is_sole_definition(value))
        .filter_map(|value| {
            let name = value.name();
            unit.function(&name)
                .or(unit.variable(&name))
                .filter(|&earlier| is_sole_definition(earlier))?;
            Some(Diagnostic::error(
                None,
                format!("'{}' is defined in the device code of two files", readable(&name)),
            ))
        });
    Failure::unless_empty(clashes.collect())?;
    crate::llvm::link(&unit.module, module)
}
