//! Finds the blocks whose loads of shared memory can race with nothing: between the barriers around
//! them, no thread of the block stores there.

use cleave_ptx::ir::{Block, BlockId, Intrinsic, Op, Program, Space, Terminator};

pub fn quiet_blocks(program: &Program) -> Vec<bool> {
    let ops = || program.blocks.iter().flat_map(|block| &block.instructions).map(|it| &it.op);
    let is_plain = |block: &Block| match block.terminator {
        Terminator::Barrier { barrier, .. } => {
            barrier.threads.is_none() && barrier.waits && barrier.aligned
        }
        _ => true,
    };
    let outlasts_barriers = |op: &Op| match op {
        Op::Intrinsic { intrinsic, .. } => {
            matches!(intrinsic, Intrinsic::CopyInBulk(_) | Intrinsic::ArriveInCluster { .. })
        }
        _ => op.access().is_some_and(|access| access.is_async),
    };
    if !program.blocks.iter().all(is_plain) || ops().any(outlasts_barriers) {
        return vec![false; program.blocks.len()];
    }
    // Blocks that lead to one another with no barrier between may run at the same time, as may all
    // that follow from one start.
    let (mut before_store, mut predecessors) = (Vec::new(), vec![Vec::new(); program.blocks.len()]);
    let onward = |id: BlockId| {
        let terminator = program[id].terminator;
        terminator.successors().filter(move |_| !matches!(terminator, Terminator::Barrier { .. }))
    };
    for id in BlockId::all(program.blocks.len()) {
        onward(id).for_each(|next| predecessors[next].push(id));
        before_store
            .extend(program[id].instructions.iter().any(|it| may_store(&it.op)).then_some(id));
    }
    let reached = |mut pending: Vec<BlockId>, next: &dyn Fn(BlockId) -> Vec<BlockId>| {
        let mut seen = vec![false; program.blocks.len()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                pending.extend(next(id));
            }
        }
        seen
    };
    let leads_to_store = reached(before_store, &|id| predecessors[id].clone());
    let starts = BlockId::all(program.blocks.len()).filter(|&id| leads_to_store[id]).collect();
    reached(starts, &|id| onward(id).collect()).into_iter().map(|is_busy| !is_busy).collect()
}

fn may_store(op: &Op) -> bool {
    match op {
        Op::Load { .. } | Op::LoadTiles { .. } => false,
        Op::Intrinsic { intrinsic, .. } => {
            matches!(intrinsic, Intrinsic::ExchangeWide { .. } | Intrinsic::CallRuntime(_))
        }
        _ => {
            op.access().is_some_and(|access| matches!(access.space, Space::Shared | Space::Generic))
        }
    }
}
