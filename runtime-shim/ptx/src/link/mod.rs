//! Joins a kernel and its callees into one [`Program`], and establishes the IR's invariants.

mod flatten;
mod liveness;
mod order;
mod reuse;
mod simplify;
mod slots;

use crate::ir::{Op, Operand, Operator, Program, Special, Type};
use crate::lower::Unit;

pub fn link(mut unit: Unit) -> Program {
    let flat = flatten::flatten_calls(&mut unit);
    let (mut blocks, classes) = (flat.blocks, flat.classes);
    let dynamic_shared_offset = unit.shared_end.next_multiple_of(unit.dynamic_shared_alignment);
    for instruction in blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if let Op::Special { dst, special: Special::DynamicSharedOffset } = instruction.op {
            let offset = Operand::Imm(dynamic_shared_offset.into());
            instruction.op = Op::compute(Operator::Move, Type::U32, dst, &[offset]);
        }
    }

    simplify::straighten(&mut blocks);
    let mut blocks = order::order_for_reconvergence(blocks);
    reuse::reuse_results(&mut blocks, classes.len());
    simplify::remove_dead_code(&mut blocks, classes.len());
    order::mark_polling_loops(&mut blocks);
    liveness::define_undefined(&mut blocks, &classes);
    let (registers, slots) = slots::assign_slots(&blocks, &classes);

    Program {
        blocks,
        registers,
        slots,
        shared_size: unit.declared_shared_size(),
        dynamic_shared_offset,
        shared_variables: unit.shared_variables,
        local_variables: flat.local_variables,
        local_size: flat.local_size,
        stack_grows: flat.stack_grows,
        locations: unit.locations,
    }
}

/// The indices of the blocks that lead to each block.
fn predecessors(blocks: &[crate::ir::Block]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        for next in block.terminator.successors() {
            predecessors[next.index()].push(index);
        }
    }
    predecessors
}
