//! The cards that a kernel can be placed on, from NVIDIA's data sheets, and the model that does so.

use cleave_base::occupancy::{self, Occupancy};

use crate::counts::Count::*;
use crate::counts::{Count, KernelProfile};
use crate::memory::SECTOR;

pub struct Card {
    pub name: &'static str,
    architecture: u32,
    multiprocessors: f64,
    gigahertz: f64,
    pub bytes_per_second: f64,
    /// Dense, in 10^12 a second, for each of [`OPERATIONS`]. The tensor cores' is that for `f16`.
    peaks: [f64; 4],
}

const OPERATIONS: [Count; 4] =
    [HalfOperations, SingleOperations, DoubleOperations, TensorOperations];

#[rustfmt::skip]
static CARDS: [Card; 4] = [
    Card { name: "H100", architecture: 90, multiprocessors: 132.0, gigahertz: 1.98, bytes_per_second: 3350e9, peaks: [134.0, 67.0, 34.0, 989.0] },
    Card { name: "A100", architecture: 80, multiprocessors: 108.0, gigahertz: 1.41, bytes_per_second: 1555e9, peaks: [78.0, 19.5, 9.7, 312.0] },
    Card { name: "RTX4090", architecture: 89, multiprocessors: 128.0, gigahertz: 2.52, bytes_per_second: 1008e9, peaks: [82.6, 82.6, 1.29, 165.0] },
    Card { name: "T4", architecture: 75, multiprocessors: 40.0, gigahertz: 1.59, bytes_per_second: 320e9, peaks: [16.2, 8.1, 0.25, 65.0] },
];

/// One launch, on average.
pub struct Model {
    pub operations: f64,
    /// Every sector that is asked for, as if there were no cache.
    pub bytes: f64,
    /// Operations a second, for the kernel's mix of types.
    pub peak: f64,
    /// The time that its busiest resource needs, and that resource.
    pub seconds: f64,
    pub bound: &'static str,
    pub occupancy: Occupancy,
}

impl Card {
    /// Without a name, the first.
    pub fn named(name: Option<&str>) -> Result<&'static Self, String> {
        let found =
            CARDS.iter().find(|card| name.is_none_or(|name| card.name.eq_ignore_ascii_case(name)));
        found.ok_or_else(|| {
            format!("the cards are {}", CARDS.each_ref().map(|card| card.name).join(", "))
        })
    }

    pub(crate) fn model(&self, kernel: &KernelProfile) -> Model {
        let total = kernel.total();
        let each = |count| total.get(count) / kernel.launches as f64;
        let (operations, bytes) =
            (OPERATIONS.map(each).iter().sum::<f64>(), each(GlobalSectors) * SECTOR as f64);
        let arithmetic: f64 = OPERATIONS
            .iter()
            .zip(self.peaks)
            .map(|(&count, peak)| each(count) / (peak * 1e12))
            .sum();
        let cycles = self.multiprocessors * self.gigahertz * 1e9;
        // In a cycle a multiprocessor issues four instructions, and serves one wavefront.
        let times = [
            (each(WarpInstructions) / 4.0 / cycles, "instructions"),
            (each(SharedWavefronts) / cycles, "shared memory"),
            (arithmetic, "arithmetic"),
            (bytes / self.bytes_per_second, "global memory"),
        ];
        let (seconds, bound) =
            times.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are four");
        let peak = if operations > 0.0 { operations / arithmetic } else { self.peaks[1] * 1e12 };
        let occupancy = occupancy::of(
            self.architecture,
            kernel.threads,
            kernel.registers.unwrap_or(0),
            kernel.shared_bytes,
        );
        Model {
            operations,
            bytes,
            peak,
            seconds,
            bound,
            occupancy: occupancy.expect("each card's is known"),
        }
    }
}
