//! Orders blocks so that running the lowest first reconverges a warp as early as possible.
//!
//! The order is topological, with each loop taken as one node and then ordered inside. Every edge
//! back to a loop's header is sent through one new latch at the loop's end, so that the lanes of
//! an iteration meet there before the next begins. Irreducible loops need no special care.

use super::predecessors;
use crate::ir::{Block, BlockId, Loop, Terminator};

/// Drops unreachable blocks and renumbers the rest.
pub fn order_for_reconvergence(blocks: Vec<Block>) -> Vec<Block> {
    enum Step {
        Region(Vec<usize>),
        Place(usize),
    }
    let reachable = reverse_postorder(&blocks);
    let mut graph = Graph::new(blocks, &reachable);
    let mut order = Vec::new();
    let mut steps = vec![Step::Region(reachable)];
    while let Some(step) = steps.pop() {
        match step {
            Step::Place(block) => order.push(block),
            Step::Region(region) => {
                for component in graph.components(&region).into_iter().rev() {
                    if let Some(latch) = graph.add_latch(&component) {
                        steps.extend([Step::Place(latch), Step::Region(component[1..].to_vec())]);
                    }
                    steps.push(Step::Place(component[0]));
                }
            }
        }
    }
    renumber(graph.blocks, &order)
}

/// The reachable blocks. Of two that are not ordered by an edge, the earlier one stays first.
pub fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut stack = vec![0];
    seen[0] = true;
    while let Some(&block) = stack.last() {
        let successors = blocks[block].terminator.successors().map(BlockId::index);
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
    predecessors: Vec<Vec<usize>>,
    /// Each block's place in reverse postorder.
    rank: Vec<usize>,
    /// Whether a block is in the region being split and in no component yet.
    open: Vec<bool>,
}

impl Graph {
    fn new(blocks: Vec<Block>, reachable: &[usize]) -> Self {
        let mut rank = vec![0; blocks.len()];
        for (place, &block) in reachable.iter().enumerate() {
            rank[block] = place;
        }
        Self { predecessors: predecessors(&blocks), rank, open: vec![false; blocks.len()], blocks }
    }

    /// The strongly connected components of a region, by Kosaraju's method: in topological order,
    /// and each, like the region, in reverse postorder.
    fn components(&mut self, region: &[usize]) -> Vec<Vec<usize>> {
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
    fn add_latch(&mut self, component: &[usize]) -> Option<usize> {
        let (header, latch) = (BlockId(component[0] as u32), BlockId(self.blocks.len() as u32));
        let mut location = None;
        for &index in component {
            let block = &mut self.blocks[index];
            for next in block.terminator.successors_mut().into_iter().flatten() {
                if *next == header {
                    (*next, location) = (latch, Some(block.location));
                }
            }
        }
        self.blocks
            .push(Block { location: location?, ..Block::ending_in(Terminator::Jump(header)) });
        self.blocks[header.index()].header = Some(Loop { latch, polls: false });
        Some(latch.index())
    }
}

fn renumber(blocks: Vec<Block>, order: &[usize]) -> Vec<Block> {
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
            *id = new_ids[id.index()].expect("a reachable block leads only to reachable ones");
        }
        block
    };
    kept.into_iter().map(rename).collect()
}

/// Marks the innermost loop around each op that polls.
pub fn mark_polling_loops(blocks: &mut [Block]) {
    let mut enclosing: Vec<usize> = Vec::new();
    for index in 0..blocks.len() {
        if blocks[index].header.is_some() {
            enclosing.push(index);
        }
        let polls = blocks[index].instructions.iter().any(|instruction| instruction.op.polls());
        if let Some(innermost) = enclosing.last().and_then(|&at| blocks[at].header.as_mut()) {
            innermost.polls |= polls;
            if innermost.latch.index() == index {
                enclosing.pop();
            }
        }
    }
}
