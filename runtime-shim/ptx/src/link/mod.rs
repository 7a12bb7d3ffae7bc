//! Joins a kernel and its callees into one [`Program`], and establishes the IR's invariants.

mod chains;
mod delay;
mod flatten;
mod liveness;
mod order;
mod parameters;
mod reuse;
mod simplify;
mod slots;

use crate::ir::{Block, BlockId, Intrinsic, Mark, Op, Operand, Operator, Program, Special, Type};
use crate::lower::Unit;
use crate::verify::{Stage, verify};
use crate::{Error, Result};

type Pass = fn(&mut Program);

/// Each with the stage that holds after it.
const PASSES: [(&str, Pass, Stage); 13] = [
    ("place-dynamic-shared", place_dynamic_shared, Stage::Flat),
    ("delay-products", delay::delay_products, Stage::Flat),
    ("straighten", simplify::straighten, Stage::Flat),
    ("cut-long-blocks", simplify::cut_long_blocks, Stage::Flat),
    ("order", order::order_for_reconvergence, Stage::Ordered),
    ("reuse-results", reuse::reuse_results, Stage::Ordered),
    ("remove-dead-code", simplify::remove_dead_code, Stage::Live),
    ("gather-chains", chains::gather_chains, Stage::Live),
    ("mark-polling-loops", order::mark_polling_loops, Stage::Live),
    ("mark-stalling-waits", order::mark_stalling_waits, Stage::Live),
    ("mark-yielding-loops", order::mark_yielding_loops, Stage::Live),
    ("define-undefined", liveness::define_undefined, Stage::Defined),
    ("assign-slots", slots::assign_slots, Stage::Placed),
];

pub fn link(mut unit: Unit, parameter_size: u32, verifies: bool) -> Result<Program> {
    parameters::promote_parameters(&mut unit);
    let flat = flatten::flatten_calls(&mut unit);
    let mut program = Program {
        shared_size: unit.declared_shared_size(),
        dynamic_shared_offset: unit.shared_end.next_multiple_of(unit.dynamic_shared_alignment),
        shared_variables: unit.shared_variables,
        locations: unit.locations,
        parameter_size,
        ..flat
    };
    for instruction in program.blocks.iter().flat_map(|block| &block.instructions) {
        if let Op::Intrinsic { intrinsic, .. } = instruction.op {
            program.calls_runtime |= matches!(intrinsic, Intrinsic::CallRuntime(_));
            program.prints |= intrinsic == Intrinsic::Print;
            program.uses_heap |= matches!(intrinsic, Intrinsic::Allocate | Intrinsic::Free);
            program.is_debugged |= intrinsic == Intrinsic::Mark(Mark::Enter);
        }
    }
    let check = |program: &Program, pass, stage| match verifies {
        true => verify(program, stage).map_err(|message| Error::Broken { pass, message }),
        false => Ok(()),
    };
    check(&program, "flatten", Stage::Flat)?;
    for (name, pass, stage) in PASSES {
        pass(&mut program);
        check(&program, name, stage)?;
    }
    Ok(program)
}

fn place_dynamic_shared(program: &mut Program) {
    let offset = Operand::Imm(program.dynamic_shared_offset.into());
    for instruction in program.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if let Op::Special { dst, special: Special::DynamicSharedOffset } = instruction.op {
            instruction.op = Op::compute(Operator::Move, Type::U32, dst, &[offset]);
            program.uses_dynamic_shared = true;
        }
    }
}

/// The blocks that lead to each block.
fn predecessors(blocks: &[Block]) -> Vec<Vec<BlockId>> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (id, block) in BlockId::all(blocks.len()).zip(blocks) {
        block.terminator.successors().for_each(|next| predecessors[next].push(id));
    }
    predecessors
}
