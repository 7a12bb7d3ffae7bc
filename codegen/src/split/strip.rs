//! Removes what only the earlier phases needed.

use crate::analysis::marks::{PREFIX, VARIABLE, VISIBILITY};
use crate::unit::{Outcome, Unit};

pub fn marks(unit: &mut Unit) -> Outcome {
    for function in unit.functions() {
        function.remove_properties(|key| key.starts_with(PREFIX));
    }
    for variable in unit.variables() {
        variable.remove_note(VARIABLE);
        variable.remove_note(VISIBILITY);
    }
    Ok(())
}

pub fn debug_info(unit: &mut Unit) -> Outcome {
    unit.module.strip_debug_info();
    Ok(())
}
