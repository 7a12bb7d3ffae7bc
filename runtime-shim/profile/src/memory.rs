//! What one warp's access costs, by the rules that NVIDIA gives for compute capability 7.0 and later.

use cleave_vm::ir::WARP_SIZE;
use cleave_vm::lanes::{Lanes, Mask, has, members};

pub const SECTOR: u64 = 32;
const BANKS: u64 = 32;
const WORD: u64 = 4;

pub struct Request<'a> {
    pub addresses: &'a Lanes<u64>,
    pub lanes: Mask,
    /// Bytes for each lane.
    pub size: u64,
}

pub struct Cost {
    pub actual: u32,
    pub least: u32,
}

impl Request<'_> {
    /// The distinct pieces of `unit` bytes that some lanes touch.
    fn pieces(&self, lanes: Mask, unit: u64) -> Vec<u64> {
        let starts = members(lanes).map(|lane| self.addresses[lane]);
        let mut pieces = Vec::from_iter(
            starts.flat_map(|start| start / unit..(start + self.size).div_ceil(unit)),
        );
        pieces.sort_unstable();
        pieces.dedup();
        pieces
    }

    pub fn sectors(&self) -> Cost {
        let bytes = self.pieces(self.lanes, self.size).len() as u64 * self.size;
        Cost {
            actual: self.pieces(self.lanes, SECTOR).len() as u32,
            least: bytes.div_ceil(SECTOR) as u32,
        }
    }

    /// A wavefront serves one word of each bank, to any number of lanes unless they update it. Wide
    /// accesses are served by halves or quarters of the warp, two at a time if `may_pair` and
    /// neighbouring lanes want the same.
    pub fn wavefronts(&self, updates: bool, may_pair: bool) -> Cost {
        let agree_at = |distance: usize| {
            members(self.lanes).all(|lane| {
                !has(self.lanes, lane ^ distance)
                    || self.addresses[lane] == self.addresses[lane ^ distance]
            })
        };
        let parts =
            (self.size / WORD) >> u32::from(may_pair && !updates && (agree_at(1) || agree_at(2)));
        let width = WARP_SIZE / parts.max(1) as usize;
        let groups = (0..WARP_SIZE)
            .step_by(width)
            .map(|first| self.lanes & (Mask::MAX >> (WARP_SIZE - width) << first));
        groups.filter(|&lanes| lanes != 0).fold(Cost { actual: 0, least: 0 }, |cost, lanes| {
            let mut in_bank = [0; BANKS as usize];
            let words = match updates {
                true => members(lanes).flat_map(|lane| self.pieces(1 << lane, WORD)).collect(),
                false => self.pieces(lanes, WORD),
            };
            words.into_iter().for_each(|word| in_bank[(word % BANKS) as usize] += 1);
            Cost {
                actual: cost.actual + in_bank.into_iter().max().unwrap_or(0),
                least: cost.least + 1,
            }
        })
    }
}
