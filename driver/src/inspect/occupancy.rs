//! How much of a multiprocessor a kernel can fill, from the figures in CUDA's programming guide.

use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Occupancy {
    threads: u32,
    /// Resident warps, as a share of the most that there can be.
    percent: u32,
    limit: &'static str,
}

const BLOCK_SIZES: [u32; 4] = [128, 256, 512, 1024];
/// A multiprocessor has four schedulers, each with its own quarter of the registers.
const SCHEDULERS: u32 = 4;
const REGISTERS: u32 = 65536;
const REGISTER_UNIT: u32 = 256;

/// `bound` is the kernel's `__launch_bounds__`. Dynamic shared memory is not known, and counts as none.
pub fn by_block_size(
    architecture: u32,
    registers: u32,
    shared_bytes: u32,
    bound: Option<u32>,
) -> Vec<Occupancy> {
    let (most_warps, most_blocks, shared_kib) = match architecture {
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        110 => (48, 24, 228),
        _ => return Vec::new(),
    };
    // From Ampere on, the system reserves 1 KiB for each block.
    let shared = match architecture {
        75 => shared_bytes.next_multiple_of(256),
        _ => (shared_bytes + 1024).next_multiple_of(128),
    };
    let warp_registers = (registers.max(1) * 32).next_multiple_of(REGISTER_UNIT);
    let smaller =
        BLOCK_SIZES.into_iter().filter(|&threads| bound.is_none_or(|bound| threads < bound));
    let occupancy = |threads: u32| {
        let warps = threads.div_ceil(32);
        let limits = [
            (most_warps / warps, "warps"),
            (most_blocks, "blocks"),
            (REGISTERS / SCHEDULERS / warp_registers * SCHEDULERS / warps, "registers"),
            ((shared_kib * 1024u32).checked_div(shared).unwrap_or(u32::MAX), "shared memory"),
        ];
        let (blocks, limit) = limits
            .into_iter()
            .fold(limits[0], |least, next| if next.0 < least.0 { next } else { least });
        Occupancy { threads, percent: 100 * blocks * warps / most_warps, limit }
    };
    smaller.chain(bound).map(occupancy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_256(architecture: u32, registers: u32, shared_bytes: u32) -> (u32, &'static str) {
        let Occupancy { percent, limit, .. } =
            by_block_size(architecture, registers, shared_bytes, None).remove(1);
        (percent, limit)
    }

    #[test]
    fn the_scarcest_resource_sets_the_limit() {
        assert_eq!(at_256(80, 32, 0), (100, "warps"));
        assert_eq!(at_256(80, 33, 0), (75, "registers"));
        assert_eq!(at_256(90, 128, 0), (25, "registers"));
        assert_eq!(at_256(80, 32, 48 * 1024), (37, "shared memory"));
        assert_eq!(at_256(75, 32, 32 * 1024), (50, "shared memory"));
    }
}
