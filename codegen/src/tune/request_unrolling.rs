//! Asks LLVM to unroll counted inner loops, as nvcc does. By itself LLVM unrolls only the
//! smallest, and a GPU needs the independent loads of several iterations to hide their latency.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc::Function;
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::{BitCast, Freeze, Phi};

use crate::analysis::loops;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// The most instructions in a loop that gets so many copies. Beyond the last, the loop's own
/// overhead no longer matters, and registers do.
const MOST_FOR_MORE: usize = 16;
const MOST_FOR_FOUR: usize = 56;
const MOST_FOR_TWO: usize = 80;
const MOST_BLOCKS: usize = 8;

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let all = loops::loops(function);
    let latches: HashSet<_> = all.iter().map(|each| each.latch.block()).collect();
    for candidate in &all {
        let Some(blocks) = candidate.blocks(MOST_BLOCKS) else { continue };
        let is_innermost = blocks.intersection(&latches).count() == 1;
        // With any step but a constant, finding the number of iterations would cost a division.
        let is_counted = candidate.counter(&blocks).is_some();
        let size = light_size(&blocks).filter(|&size| size <= MOST_FOR_TWO);
        if let Some(size) =
            size.filter(|_| is_innermost && is_counted && !candidate.has_unroll_hint())
        {
            let (latch, context) = (candidate.latch, function.context());
            let count = unit.emitter().i32(if size <= MOST_FOR_FOUR { 4 } else { 2 }).basic();
            latch.add_loop_hint("llvm.loop.unroll.count", Some(count.into()));
            // Without a follow-up, LLVM tells ptxas not to unroll the result any further.
            if size <= MOST_FOR_MORE {
                let follow_up = context.metadata_string("llvm.loop.unroll.runtime.disable");
                latch.add_loop_hint(
                    "llvm.loop.unroll.followup_unrolled",
                    Some(context.metadata_node(&[follow_up.into()]).into()),
                );
            }
        }
    }
    Ok(())
}

fn light_size(blocks: &HashSet<BasicBlock>) -> Option<usize> {
    let instructions: Vec<_> =
        blocks.iter().flat_map(|block| block.get_instructions()).map(Value::of).collect();
    let is_heavy = |call: &Value| match call.callee() {
        Some(callee) if callee.is_function() => {
            !callee.is_intrinsic() || callee.has_flag(Function, "convergent")
        }
        Some(_) => call.inline_asm().is_none() || call.has_flag(Function, "convergent"),
        None => false,
    };
    let is_free = |it: &&Value| it.is(Freeze) || it.is(BitCast) || it.is(Phi);
    let size = instructions.len() - instructions.iter().filter(is_free).count();
    (!instructions.iter().any(is_heavy)).then_some(size)
}
