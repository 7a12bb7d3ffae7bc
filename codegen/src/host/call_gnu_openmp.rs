//! Has OpenMP's directives call GNU's runtime, as g++'s code does, through the prelude's `openmp`.
//!
//! A file with a directive that the prelude lacks keeps all of its calls of LLVM's runtime. That also
//! answers to GNU's names, so a program that links it still has only one.

use inkwell::module::Linkage;

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

const THEIRS: &str = "__kmpc_";
const OURS: &str = "__cleave_kmpc_";
/// Three, and the most variables that `teams.h` passes to a region.
const MOST_ARGUMENTS: usize = 3 + 256;
const LOCK: &str = ".gomp_critical_user_";

pub fn run(unit: &mut Unit) -> Outcome {
    let functions = unit.functions();
    let ours = Vec::from_iter(functions.iter().filter(|it| it.name().starts_with(OURS)));
    if ours.is_empty() {
        return Ok(());
    }
    ours.into_iter().for_each(|function| function.relink(Linkage::Internal));

    let called = functions.iter().filter(|it| it.is_declaration() && !it.users().is_empty());
    let pairs = called.filter(|it| it.name().starts_with(THEIRS)).map(|&theirs| {
        let fits = theirs.calls().iter().all(|call| call.arguments().len() <= MOST_ARGUMENTS);
        let ours = unit.function(&theirs.name().replacen(THEIRS, OURS, 1)).filter(|_| fits)?;
        (ours.function().get_type() == theirs.function().get_type()).then_some((theirs, ours))
    });
    if let Some(pairs) = pairs.collect::<Option<Vec<_>>>() {
        pairs.into_iter().for_each(|(theirs, ours)| theirs.replace_uses_with(ours));
        unit.variables().into_iter().for_each(share_lock);
    }
    unit.run_passes("globaldce")
}

/// A critical section must also exclude the code that g++ compiled.
fn share_lock(variable: Value) {
    match variable.name().strip_suffix(".var") {
        Some(LOCK) => variable.erase_global(),
        Some(name) if name.starts_with(LOCK) => variable.set_name(name),
        _ => {}
    }
}
