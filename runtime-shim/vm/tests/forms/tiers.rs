//! Each form of `table.txt` must give the same bits interpreted and compiled, in every row.
//! The JIT's package runs this. `gpu.rs` compares the same forms with a GPU.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod trial;

use support::Rig;
use trial::{Trial, differences, forms};

/// Forms share a kernel, since each kernel costs a start of LLVM.
const FORMS_IN_KERNEL: usize = 16;

#[test]
fn every_form_agrees_between_the_tiers() {
    let mut failures = Vec::new();
    for batch in forms().chunks(FORMS_IN_KERNEL) {
        let trial = Trial::new(batch);
        let rig = Rig::new("", &trial.body());
        let compiled = trial.run_in(&rig);
        assert!(rig.jit.as_ref().unwrap().statistics.compiled.get() > 0, "{batch:?}");
        let interpreted = trial.run_in(&Rig { jit: None, ..rig });
        for (index, form) in batch.iter().enumerate() {
            let runs = [&interpreted[index][..], &compiled[index]];
            let lines = differences(&trial.templates[index], runs);
            failures.extend(lines.first().map(|line| format!("{form}: {line}")));
        }
    }
    assert!(failures.is_empty(), "the interpreter's value is first:\n{}", failures.join("\n"));
}
