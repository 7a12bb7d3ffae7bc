//! Makes each loop continue when its condition is true.
//!
//! ptxas unrolls and pipelines only a loop that ends in `@p bra head`. LLVM prefers to leave on
//! true, and its NVPTX backend cannot reverse a branch once it has chosen one.

use inkwell::values::InstructionOpcode::{Br, ICmp};

use crate::analysis::loops::{self, Loop};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    // A branch may close two loops, and is replaced only for the one that it takes on false.
    let mut found = loops::loops(function);
    found.retain(|it| it.latch.live_successors().get(1) == Some(&it.head));
    found.dedup_by_key(|it| it.latch);
    for Loop { head, latch } in found {
        let Some(condition) =
            latch.operand(0).filter(|condition| latch.is(Br) && condition.is(ICmp))
        else {
            continue;
        };
        let &[exit, _] = latch.live_successors().as_slice() else { continue };
        if exit == head || condition.users().len() > 1 {
            continue;
        }
        let emitter = unit.before(latch);
        let inverse = emitter.inverse_comparison(condition);
        let branch = emitter.builder.build_conditional_branch(
            inverse.basic().into_int_value(),
            head,
            exit,
        )?;
        latch.copy_metadata_to(Value::of(branch), "llvm.loop");
        latch.erase();
        condition.erase();
    }
    Ok(())
}
