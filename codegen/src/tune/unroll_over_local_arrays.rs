//! Unrolls a loop completely where its counter indexes a small local array. With constant indices
//! the array lives in registers, which is worth far more code than LLVM would otherwise spend.

use std::collections::{HashMap, HashSet};

use inkwell::basic_block::BasicBlock;
use inkwell::targets::TargetData;
use inkwell::values::InstructionOpcode::{Alloca, GetElementPtr, Phi};

use crate::analysis::loops::{self, Loop};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// More would not fit a thread's 255 registers, and would be spilled.
const MOST_BYTES: u64 = 896;
const MOST_UNROLLED_INSTRUCTIONS: u64 = 3000;
const MOST_BLOCKS: usize = 128;
/// Each round unrolls the innermost of the loops that are left.
const ROUNDS: usize = 3;

pub fn run(unit: &mut Unit) -> Outcome {
    let layout = unit.machine.get_target_data();
    for _ in 0..ROUNDS {
        let functions = unit.defined_functions().into_iter();
        let latches: Vec<_> = functions.flat_map(|function| choose(function, &layout)).collect();
        if latches.is_empty() {
            break;
        }
        for latch in latches {
            latch.add_loop_hint("llvm.loop.unroll.full", None);
        }
        unit.run_passes("function(loop-unroll<O3;no-partial;no-runtime;no-peeling>)")?;
        super::pipeline::separate_offsets(unit)?;
        unit.run_passes(
            "function(instcombine<no-verify-fixpoint>,sroa,simplifycfg,early-cse<memssa>)",
        )?;
    }
    Ok(())
}

/// The latches of the loops to unroll, none of which is inside another.
fn choose<'ctx>(function: Value<'ctx>, layout: &TargetData) -> Vec<Value<'ctx>> {
    let sized = |local| Some((local, bytes(local, layout)?));
    let arrays: HashMap<_, _> = function.instructions().into_iter().filter_map(sized).collect();
    if arrays.is_empty() {
        return Vec::new();
    }
    let worthwhile = |candidate: Loop<'ctx>| {
        let blocks = candidate.blocks(MOST_BLOCKS)?;
        let (counters, iterations) = count(&candidate, &blocks)?;
        let size = blocks.iter().flat_map(|block| block.get_instructions()).count() as u64;
        let is_affordable = iterations.checked_mul(size)? <= MOST_UNROLLED_INSTRUCTIONS;
        // A count that the source asks to unroll may have become constant only now.
        let may_unroll =
            candidate.will_be_unrolled() || (is_affordable && !candidate.has_unroll_hint());
        let bytes: u64 = indexed(counters, &blocks).iter().filter_map(|it| arrays.get(it)).sum();
        (may_unroll && (1..=MOST_BYTES).contains(&bytes)).then_some((candidate.latch, blocks))
    };
    let found: Vec<_> = loops::loops(function).into_iter().filter_map(worthwhile).collect();
    let inside = |blocks: &HashSet<_>| {
        found.iter().filter(|(latch, _)| blocks.contains(&latch.block())).count()
    };
    found.iter().filter(|(_, blocks)| inside(blocks) == 1).map(|&(latch, _)| latch).collect()
}

/// The variables that count the loop's iterations, and about how many there are.
fn count<'ctx>(
    candidate: &Loop<'ctx>,
    blocks: &HashSet<BasicBlock<'ctx>>,
) -> Option<(Vec<Value<'ctx>>, u64)> {
    if let Some(counter) = candidate.counter(blocks) {
        return Some((vec![counter.phi], counter.iterations()?));
    }
    // In a loop that runs twice, LLVM has made the counter and the test a choice of two constants,
    // and perhaps an element's address a choice of two addresses.
    let mut choices = Vec::from_iter(candidate.head.get_instructions().map(Value::of));
    choices.retain(|value| {
        value.is(Phi) && (value.is_pointer() || value.operands().all(Value::is_constant))
    });
    choices.contains(&candidate.latch.operand(0)?).then_some((choices, 2))
}

fn bytes(local: Value, layout: &TargetData) -> Option<u64> {
    let kind = local.is(Alloca).then(|| local.instruction().get_allocated_type().ok())??;
    Some(layout.get_abi_size(&kind))
}

/// The objects in which an address is computed from a counter, within the loop.
fn indexed<'ctx>(
    counters: Vec<Value<'ctx>>,
    blocks: &HashSet<BasicBlock<'ctx>>,
) -> HashSet<Value<'ctx>> {
    let (mut pending, mut seen, mut objects) = (counters, HashSet::new(), HashSet::new());
    while let Some(value) = pending.pop() {
        if value.is(GetElementPtr) || (value.is(Phi) && value.is_pointer()) {
            objects.insert(value.base_address());
            // What is read from a table of constants is a constant too, once the loop is unrolled.
            if !value.base_address().is_constant_variable() {
                continue;
            }
        }
        let users = value.users().into_iter().filter(|user| blocks.contains(&user.block()));
        pending.extend(users.filter(|&user| seen.insert(user)));
    }
    objects
}
