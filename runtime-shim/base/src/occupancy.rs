//! How much of a multiprocessor a kernel can fill, from the figures in CUDA's programming guide.

/// A multiprocessor has four schedulers, each with its own quarter of the registers.
const SCHEDULERS: u32 = 4;
const REGISTERS: u32 = 65536;
const REGISTER_UNIT: u32 = 256;

#[derive(Debug, PartialEq)]
pub struct Occupancy {
    pub blocks: u32,
    /// Resident warps, as a share of the most that there can be.
    pub percent: u32,
    pub limit: &'static str,
}

/// How many warps the registers suffice for, if each thread has this many.
pub fn warps_with(registers: u32) -> u32 {
    REGISTERS / SCHEDULERS / (registers.clamp(1, 256) * 32).next_multiple_of(REGISTER_UNIT)
        * SCHEDULERS
}

/// `None` for an architecture that is not known.
pub fn of(architecture: u32, threads: u32, registers: u32, shared_bytes: u32) -> Option<Occupancy> {
    let (most_warps, most_blocks, shared_kib) = match architecture {
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        110 => (48, 24, 228),
        _ => return None,
    };
    // From Ampere on, the system reserves 1 KiB for each block.
    let shared = match architecture {
        75 => shared_bytes.next_multiple_of(256),
        _ => (shared_bytes + 1024).next_multiple_of(128),
    };
    let warps = threads.div_ceil(32).max(1);
    let limits = [
        (most_warps / warps, "warps"),
        (most_blocks, "blocks"),
        (warps_with(registers) / warps, "registers"),
        ((shared_kib * 1024u32).checked_div(shared).unwrap_or(u32::MAX), "shared memory"),
    ];
    let (blocks, limit) = limits.into_iter().min_by_key(|limit| limit.0)?;
    Some(Occupancy { blocks, percent: 100 * blocks * warps / most_warps, limit })
}

#[cfg(test)]
mod tests {
    fn at_256(architecture: u32, registers: u32, shared_bytes: u32) -> (u32, &'static str) {
        super::of(architecture, 256, registers, shared_bytes)
            .map(|it| (it.percent, it.limit))
            .unwrap()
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
