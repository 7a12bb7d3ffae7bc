//! Orders blocks so that running the lowest first reconverges a warp as early as possible.
//!
//! The order is topological, with each loop taken as one node and then ordered inside. Every edge
//! back to a loop's header is sent through one new latch at the loop's end, so that the lanes of
//! an iteration meet there before the next begins. Irreducible loops need no special care.

use std::collections::HashSet;

use super::predecessors;
use crate::ir::{
    Block, BlockId, Instruction, Intrinsic, Loop, Op, Order, Program, Scope, Space, Terminator,
};

/// Drops unreachable blocks and renumbers the rest.
pub fn order_for_reconvergence(program: &mut Program) {
    enum Pending {
        Region(Vec<BlockId>),
        Place(BlockId),
    }
    let reachable = reverse_postorder(&program.blocks);
    let mut graph = Graph::new(std::mem::take(&mut program.blocks), &reachable);
    let mut order = Vec::new();
    let mut pending = vec![Pending::Region(reachable)];
    while let Some(next) = pending.pop() {
        match next {
            Pending::Place(block) => order.push(block),
            Pending::Region(region) => {
                for component in graph.components(&region).into_iter().rev() {
                    if let Some(latch) = graph.add_latch(&component) {
                        pending.extend([
                            Pending::Place(latch),
                            Pending::Region(component[1..].to_vec()),
                        ]);
                    }
                    pending.push(Pending::Place(component[0]));
                }
            }
        }
    }
    program.blocks = renumber(graph.blocks, &order);
}

/// The reachable blocks. Of two that are not ordered by an edge, the earlier one stays first.
pub fn reverse_postorder(blocks: &[Block]) -> Vec<BlockId> {
    let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut stack = vec![BlockId::ENTRY];
    seen[BlockId::ENTRY] = true;
    while let Some(&block) = stack.last() {
        let successors = blocks[block].terminator.successors();
        match successors.filter(|&next| !seen[next]).max() {
            Some(next) => {
                seen[next] = true;
                stack.push(next);
            }
            None => order.extend(stack.pop()),
        }
    }
    order.reverse();
    order
}

struct Graph {
    blocks: Vec<Block>,
    predecessors: Vec<Vec<BlockId>>,
    /// Each block's place in reverse postorder.
    rank: Vec<usize>,
    /// Whether a block is in the region being split and in no component yet.
    open: Vec<bool>,
}

impl Graph {
    fn new(blocks: Vec<Block>, reachable: &[BlockId]) -> Self {
        let mut rank = vec![0; blocks.len()];
        for (place, &block) in reachable.iter().enumerate() {
            rank[block] = place;
        }
        Self { predecessors: predecessors(&blocks), rank, open: vec![false; blocks.len()], blocks }
    }

    /// The strongly connected components of a region, by Kosaraju's method: in topological order,
    /// and each, like the region, in reverse postorder.
    fn components(&mut self, region: &[BlockId]) -> Vec<Vec<BlockId>> {
        region.iter().for_each(|&block| self.open[block] = true);
        let mut components = Vec::new();
        for &root in region {
            let (mut component, mut stack) = (Vec::new(), vec![root]);
            while let Some(block) = stack.pop() {
                if std::mem::take(&mut self.open[block]) {
                    component.push(block);
                    stack.extend(&self.predecessors[block]);
                }
            }
            if !component.is_empty() {
                component.sort_unstable_by_key(|&block| self.rank[block]);
                components.push(component);
            }
        }
        components
    }

    /// Gives the component a latch, if it is a loop.
    fn add_latch(&mut self, component: &[BlockId]) -> Option<BlockId> {
        let (header, latch) = (component[0], BlockId::after(&self.blocks));
        let mut location = None;
        for &id in component {
            let block = &mut self.blocks[id];
            for next in block.terminator.successors_mut().into_iter().flatten() {
                if *next == header {
                    (*next, location) = (latch, Some(block.location));
                }
            }
        }
        self.blocks
            .push(Block { location: location?, ..Block::ending_in(Terminator::Jump(header)) });
        self.blocks[header].header = Some(Loop { latch, polls: false, yields: false });
        Some(latch)
    }
}

fn renumber(blocks: Vec<Block>, order: &[BlockId]) -> Vec<Block> {
    let mut new_ids = vec![None; blocks.len()];
    for (id, &old) in (0..).map(BlockId).zip(order) {
        new_ids[old] = Some(id);
    }
    let mut kept: Vec<(BlockId, Block)> =
        new_ids.iter().zip(blocks).filter_map(|(&id, block)| Some((id?, block))).collect();
    kept.sort_unstable_by_key(|entry| entry.0);
    let rename = |(_, mut block): (BlockId, Block)| {
        let latch = block.header.as_mut().map(|header| &mut header.latch);
        for id in block.terminator.successors_mut().into_iter().chain([latch]).flatten() {
            *id = new_ids[*id].expect("a reachable block leads only to reachable ones");
        }
        block
    };
    kept.into_iter().map(rename).collect()
}

/// Marks the innermost loop around each op that polls.
pub fn mark_polling_loops(Program { blocks, .. }: &mut Program) {
    let mut enclosing: Vec<BlockId> = Vec::new();
    for id in BlockId::all(blocks.len()) {
        if blocks[id].header.is_some() {
            enclosing.push(id);
        }
        let polls = blocks[id].instructions.iter().any(|instruction| instruction.op.polls());
        if let Some(innermost) = enclosing.last().and_then(|&at| blocks[at].header.as_mut()) {
            innermost.polls |= polls;
            if innermost.latch == id {
                enclosing.pop();
            }
        }
    }
}

/// Marks the loops that read shared memory after their last barrier. A GPU's warps keep roughly in
/// step, and real kernels count on the next iteration's writes not overtaking those reads.
pub fn mark_yielding_loops(Program { blocks, .. }: &mut Program) {
    let predecessors = predecessors(blocks);
    let reads = |it: &Instruction| matches!(&it.op, Op::Load { access, .. } | Op::LoadTiles { access, .. } if access.space == Space::Shared);
    for id in BlockId::all(blocks.len()) {
        let Some(header) = blocks[id].header else { continue };
        let (mut pending, mut seen) = (vec![header.latch], HashSet::new());
        let (mut has_barrier, mut has_read) = (false, false);
        while let Some(block) = pending.pop() {
            if matches!(blocks[block].terminator, Terminator::Barrier { .. }) {
                has_barrier = true;
            } else if seen.insert(block) {
                has_read |= blocks[block].instructions.iter().any(reads);
                pending
                    .extend(predecessors[block].iter().filter(|&&from| block != id && from >= id));
            }
        }
        blocks[id].header = Some(Loop { yields: has_barrier && has_read, ..header });
    }
}

/// Marks the waits for an `mbarrier` whose innermost loop does nothing else that a thread could see,
/// and looks at nothing else that one could change.
pub fn mark_stalling_waits(Program { blocks, .. }: &mut Program) {
    let is_wait =
        |op: &Op| matches!(op, Op::Intrinsic { intrinsic: Intrinsic::AwaitPhase { .. }, .. });
    let is_idle = |op: &Op| match op {
        Op::Load { access, .. } => {
            access.order == Order::Weak || (access.scope, access.width) == (Scope::Block, 8)
        }
        Op::Store { access, .. } => access.space == Space::Local,
        Op::Intrinsic { intrinsic, .. } => {
            matches!(intrinsic, Intrinsic::Sleep | Intrinsic::Mark(_)) || is_wait(op)
        }
        _ => op.is_pure(),
    };
    for start in 0..blocks.len() {
        let Some(header) = blocks[start].header else { continue };
        let body = &mut blocks[start..=header.latch.index()];
        let ops = || body.iter().flat_map(|block| &block.instructions).map(|it| &it.op);
        let has_barrier =
            || body.iter().any(|it| matches!(it.terminator, Terminator::Barrier { .. }));
        if ops().all(is_idle) && ops().filter(|op| is_wait(op)).count() == 1 && !has_barrier() {
            for instruction in body.iter_mut().flat_map(|block| &mut block.instructions) {
                if let Op::Intrinsic { intrinsic: Intrinsic::AwaitPhase { stalls }, .. } =
                    &mut instruction.op
                {
                    *stalls = true;
                }
            }
        }
    }
}
