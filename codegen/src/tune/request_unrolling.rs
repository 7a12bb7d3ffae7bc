//! Asks LLVM to unroll counted inner loops four times, as nvcc does. By itself LLVM unrolls only
//! the smallest, and a GPU needs the independent loads of several iterations to hide their latency.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc::Function;
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::{Add, ICmp, Phi};

use crate::analysis::loops::{self, Loop};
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
        let has_pragma = candidate.latch.loop_hints().iter().any(|hint| hint.contains("unroll"));
        if is_innermost && !has_pragma && is_counted(candidate, &blocks) && is_light(&blocks) {
            let (latch, context) = (candidate.latch, function.context());
            latch.add_loop_hint("llvm.loop.unroll.count", unit.emitter().i32(COUNT).basic().into());
            // Without a follow-up, LLVM would tell ptxas not to unroll the result any further.
            let follow_up = context.metadata_string("llvm.loop.unroll.runtime.disable");
            latch.add_loop_hint(
                "llvm.loop.unroll.followup_unrolled",
                context.metadata_node(&[follow_up.into()]).into(),
            );
        }
    }
    Ok(())
}

/// Whether the only exit compares a counter that takes constant steps with a fixed bound. With any
/// other step, finding the number of iterations would cost a division.
fn is_counted<'ctx>(candidate: &Loop<'ctx>, blocks: &HashSet<BasicBlock<'ctx>>) -> bool {
    let leaves = |&block: &BasicBlock<'ctx>| {
        loops::successors(block).iter().any(|next| !blocks.contains(next))
    };
    let is_fixed = |value: Value<'ctx>| !value.is_instruction() || !blocks.contains(&value.block());
    let steps = |value: Value<'ctx>| {
        value.is(Add)
            && value.operand(1).is_some_and(Value::is_constant)
            && value
                .operand(0)
                .is_some_and(|phi| phi.is(Phi) && phi.operands().any(|next| next == value))
    };
    let is_counter =
        |value: Value<'ctx>| steps(value) || (value.is(Phi) && value.operands().any(steps));
    let comparison = candidate.latch.operand(0).filter(|condition| condition.is(ICmp));
    blocks.iter().filter(|block| leaves(block)).eq([&candidate.latch.block()])
        && comparison.is_some_and(|compare| {
            compare.operands().any(is_counter) && compare.operands().any(is_fixed)
        })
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
