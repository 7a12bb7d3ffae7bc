//! Asks LLVM to unroll counted inner loops four times, as nvcc does. By itself LLVM unrolls only
//! the smallest, and a GPU needs the independent loads of several iterations to hide their latency.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc::Function;
use inkwell::basic_block::BasicBlock;

use crate::analysis::loops;
use crate::llvm::Value;
use crate::phase::{Outcome, Unit};

const COUNT: u32 = 4;
/// Beyond these, the loop's own overhead no longer matters.
const MOST_INSTRUCTIONS: usize = 64;
const MOST_BLOCKS: usize = 8;

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let all = loops::loops(function);
    let latches: HashSet<_> = all.iter().map(|each| each.latch.block()).collect();
    for candidate in &all {
        let Some(blocks) = candidate.blocks(MOST_BLOCKS) else { continue };
        let is_innermost = blocks.intersection(&latches).count() == 1;
        // With any step but a constant, finding the number of iterations would cost a division.
        let is_counted = candidate.counter(&blocks).is_some();
        if is_innermost && is_counted && !candidate.has_unroll_hint() && is_light(&blocks) {
            let (latch, context) = (candidate.latch, function.context());
            let count = unit.emitter().i32(COUNT).basic();
            latch.add_loop_hint("llvm.loop.unroll.count", Some(count.into()));
            // Without a follow-up, LLVM would tell ptxas not to unroll the result any further.
            let follow_up = context.metadata_string("llvm.loop.unroll.runtime.disable");
            latch.add_loop_hint(
                "llvm.loop.unroll.followup_unrolled",
                Some(context.metadata_node(&[follow_up.into()]).into()),
            );
        }
    }
    Ok(())
}

fn is_light(blocks: &HashSet<BasicBlock>) -> bool {
    let instructions: Vec<_> =
        blocks.iter().flat_map(|block| block.get_instructions()).map(Value::of).collect();
    let is_heavy = |call: &Value| match call.callee() {
        Some(callee) if callee.is_function() => {
            !callee.is_intrinsic() || callee.has_flag(Function, "convergent")
        }
        Some(_) => call.inline_asm().is_none() || call.has_flag(Function, "convergent"),
        None => false,
    };
    instructions.len() <= MOST_INSTRUCTIONS && !instructions.iter().any(is_heavy)
}
