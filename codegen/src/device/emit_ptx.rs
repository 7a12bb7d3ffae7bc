//! Runs the NVPTX backend.

use inkwell::targets::FileType;

use crate::diagnostic::Failure;
use crate::phase::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let text = unit
        .machine
        .write_to_memory_buffer(&unit.module, FileType::Assembly)
        .map_err(Failure::internal)?;
    unit.output = text.as_slice().to_vec();
    Ok(())
}
