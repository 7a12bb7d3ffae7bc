//! LLVM's optimiser and backend for the host.

use inkwell::targets::FileType;

use crate::diagnostic::Failure;
use crate::phase::{Outcome, Unit};

pub fn optimize(unit: &mut Unit) -> Outcome {
    unit.run_passes(&format!("default<O{}>", unit.options.host_optimization))
}

pub fn run(unit: &mut Unit) -> Outcome {
    unit.output = if unit.options.host_bitcode {
        unit.bitcode()
    } else {
        let object = unit.machine.write_to_memory_buffer(&unit.module, FileType::Object);
        object.map_err(Failure::internal)?.as_slice().to_vec()
    };
    Ok(())
}
