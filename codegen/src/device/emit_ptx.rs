//! Runs the NVPTX backend.

use inkwell::targets::FileType;

use super::line_table::LineTable;
use crate::diagnostic::Failure;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let lines = LineTable::take_from(unit);
    let text = unit
        .machine
        .write_to_memory_buffer(&unit.module, FileType::Assembly)
        .map_err(Failure::internal)?;
    let text = String::from_utf8_lossy(text.as_slice());
    unit.output = lines.write_into(&text).map_err(Failure::internal)?.into_bytes();
    Ok(())
}
