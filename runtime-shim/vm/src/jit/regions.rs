//! Cuts a kernel into runs of blocks that get hot, and are compiled, each on its own. LLVM's time
//! grows faster than a function does, and much of a large kernel is cold.

use std::ops::Range;

use cleave_ptx::ir::{BlockId, Program};

cleave_ptx::index_type!(RegionId, "region");

/// Micro-ops, counting a few for each block.
const LARGEST: usize = 3000;
const BLOCK_COST: usize = 8;

pub struct Regions {
    of_block: Vec<RegionId>,
    /// The indices of each region's blocks.
    pub blocks: Vec<Range<usize>>,
}

impl Regions {
    /// Each region ends as far outside any loop as it can, since crossing to the next costs time.
    pub fn new(program: &Program) -> Self {
        let (mut depths, mut latches) = (Vec::new(), Vec::new());
        for (id, block) in (0..).map(BlockId).zip(&program.blocks) {
            depths.push(latches.len());
            latches.extend(block.header.map(|header| header.latch));
            latches.pop_if(|latch| *latch == id);
        }
        let mut regions = Self { of_block: Vec::new(), blocks: Vec::new() };
        while regions.of_block.len() < depths.len() {
            let (start, mut size) = (regions.of_block.len(), 0);
            let fitting = program.blocks[start..].iter().take_while(|block| {
                size += block.instructions.len() + BLOCK_COST;
                size <= LARGEST
            });
            let ends = start + 1..=start + fitting.count().max(1);
            let end = ends.rev().min_by_key(|&end| depths.get(end)).expect("there is one");
            regions.of_block.resize(end, RegionId::after(&regions.blocks));
            regions.blocks.push(start..end);
        }
        regions
    }

    #[inline]
    pub fn of(&self, block: BlockId) -> RegionId {
        self.of_block[block]
    }

    pub fn all(&self) -> impl Iterator<Item = RegionId> + use<> {
        RegionId::all(self.blocks.len())
    }
}
