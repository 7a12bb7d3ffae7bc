//! Under `-g` the parse carries full DWARF for the host. ptxas would then refuse to optimise, so
//! the device keeps only `.loc` directives.

use crate::llvm;
use crate::unit::{Outcome, Unit};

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
