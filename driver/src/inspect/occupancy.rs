//! A kernel's occupancy at the usual block sizes.

use serde::Serialize;

#[derive(Serialize)]
pub struct Occupancy {
    threads: u32,
    percent: u32,
    limit: &'static str,
}

const BLOCK_SIZES: [u32; 4] = [128, 256, 512, 1024];

/// `bound` is the kernel's `__launch_bounds__`. Dynamic shared memory is not known, and counts as none.
pub fn by_block_size(
    architecture: u32,
    registers: u32,
    shared_bytes: u32,
    bound: Option<u32>,
) -> Vec<Occupancy> {
    let smaller =
        BLOCK_SIZES.into_iter().filter(|&threads| bound.is_none_or(|bound| threads < bound));
    let occupancy = |threads| {
        let found = cleave_base::occupancy::of(architecture, threads, registers, shared_bytes)?;
        Some(Occupancy { threads, percent: found.percent, limit: found.limit })
    };
    smaller.chain(bound).filter_map(occupancy).collect()
}
