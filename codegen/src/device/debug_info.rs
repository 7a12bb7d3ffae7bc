//! Under `-g` the parse carries full DWARF for the host. ptxas would then refuse to optimise, so
//! without `-G` the device keeps only `.loc` directives.

use std::collections::HashSet;

use crate::diagnostic::Failure;
use crate::llvm::describe::{List, compile_units};
use crate::llvm::{self, Value};
use crate::unit::{DEBUGGED, Outcome, Unit};

/// Drops what only the host's code has, which PTX would spell out byte by byte.
pub fn keep_variables(unit: &mut Unit) -> Outcome {
    let kept = HashSet::<_>::from_iter(unit.variables().into_iter().filter_map(Value::description));
    for it in compile_units(&unit.module) {
        let mut globals = it.list(List::Globals);
        globals.retain(|global| kept.contains(global));
        it.set_list(List::Globals, &globals);
        [List::Enumerations, List::RetainedTypes, List::Imports]
            .into_iter()
            .for_each(|list| it.set_list(list, &[]));
    }
    unit.module
        .add_global_metadata(DEBUGGED, &unit.module.get_context().metadata_node(&[]))
        .map_err(Failure::internal)
}

pub fn keep_lines(unit: &mut Unit) -> Outcome {
    unit.run_passes("strip-nonlinetable-debuginfo")?;
    // LLVM's C API cannot change a compile unit, so change its text.
    let edit = |line: &str| match line.starts_with('!') && line.contains("!DICompileUnit(") {
        true => line.replace("emissionKind: LineTablesOnly", "emissionKind: DebugDirectivesOnly"),
        false => line.to_owned(),
    };
    let text: String = unit.module.to_string().split_inclusive('\n').map(edit).collect();
    unit.analyses.keep_only(&[]);
    unit.module = llvm::parse_ir(unit.module.get_context(), text.as_bytes())?;
    Ok(())
}
