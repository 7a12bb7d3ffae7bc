//! Keeps large variables out of the 2 GiB that x86-64 code reaches by default. A device variable has
//! a shadow of its own size, so a program with little host data can have more than that.

use crate::unit::{Outcome, Unit};

const LEAST_BYTES: u64 = 16 << 20;

pub fn run(unit: &mut Unit) -> Outcome {
    for variable in unit.variables() {
        let is_plain = !variable.is_declaration() && !variable.global().is_thread_local();
        if is_plain
            && variable.global().get_section().is_none()
            && unit.size_of(variable) >= LEAST_BYTES
        {
            variable.place_far();
        }
    }
    Ok(())
}
