//! The orders of blocks and warps that a seed stands for.

/// Blocks trade places only within a window this long. A launch always has more in flight, so a
/// block that waits for a lower one still sees it start.
const WINDOW: u64 = 128;

/// SplitMix64.
#[derive(Clone, Copy)]
pub struct Shuffle(u64);

impl Shuffle {
    /// One of the independent sequences that a seed gives.
    pub fn new(seed: u64, sequence: u64) -> Self {
        Self(Self(seed).below(u64::MAX) ^ sequence)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }

    /// The block that starts in place of block `index`, of `count`.
    pub fn block(seed: u64, index: u64, count: u64) -> u64 {
        let start = index - index % WINDOW;
        let mut shuffle = Self::new(seed, !start);
        // Follows one element through the swaps of a Fisher-Yates shuffle.
        let moved = (1..WINDOW.min(count - start)).fold(index - start, |place, last| {
            match (place, shuffle.below(last + 1)) {
                (place, other) if place == last => other,
                (place, other) if place == other => last,
                _ => place,
            }
        });
        start + moved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_block_starts_once_and_near_its_place() {
        let order = |seed| Vec::from_iter((0..300).map(|index| Shuffle::block(seed, index, 300)));
        let mut blocks = order(1);
        assert_ne!(blocks, order(2));
        assert!((0..).zip(&blocks).all(|(place, block)| place / WINDOW == block / WINDOW));
        blocks.sort_unstable();
        assert!(blocks.into_iter().eq(0..300));
    }
}
