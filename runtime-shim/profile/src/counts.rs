//! What is counted.

use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Count {
    GlobalRequests,
    GlobalSectors,
    /// Sectors beyond the fewest that hold the bytes.
    WastedReadSectors,
    WastedWrittenSectors,
    SharedRequests,
    SharedWavefronts,
    /// Wavefronts beyond the fewest for an access of that width.
    BankConflicts,
    LocalRequests,
    Branches,
    DivergentBranches,
    WarpInstructions,
    HalfOperations,
    SingleOperations,
    DoubleOperations,
    TensorOperations,
}

/// As the file has them, in the order of [`Count`].
#[rustfmt::skip]
pub const NAMES: [&str; 15] = [
    "global_requests", "global_sectors", "wasted_read_sectors", "wasted_written_sectors",
    "shared_requests", "shared_wavefronts", "bank_conflicts", "local_requests", "branches",
    "divergent_branches", "warp_instructions", "half_operations", "single_operations",
    "double_operations", "tensor_operations",
];

/// Whole numbers, unless a sample has been scaled.
#[derive(Clone, Copy, Default)]
pub struct Counts(pub [f64; NAMES.len()]);

impl Counts {
    pub fn get(&self, count: Count) -> f64 {
        self.0[count as usize]
    }

    pub fn add(&mut self, count: Count, amount: u32) {
        self.0[count as usize] += f64::from(amount);
    }

    pub fn add_all(&mut self, other: &Self, scale: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += scale * other);
    }
}

/// A file and a line in it. Without line information they are empty and 0.
pub type Line = (Arc<str>, u32);

/// All launches of a kernel.
#[derive(Clone, Default)]
pub struct KernelProfile {
    pub symbol: String,
    pub launches: u64,
    pub blocks: u64,
    pub watched_blocks: u64,
    /// These three are of the last launch.
    pub threads: u32,
    pub registers: Option<u32>,
    pub shared_bytes: u32,
    pub lines: BTreeMap<Line, Counts>,
}

impl KernelProfile {
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.lines.values().for_each(|counts| total.add_all(counts, 1.0));
        total
    }
}
