//! Records that each stand for one warp's access to neighbouring words, as most accesses are.
//!
//! A line keeps these for as long as nothing in it may race. Then they become records of words.

use cleave_ptx::ir::WARP_SIZE;
use cleave_vm::lanes::{Mask, members};

use super::record::{Distance, Horizon, Kind, Record, WORD, Who};

pub const LINE: u64 = Mask::BITS as u64 * WORD;
/// Enough for the readers of a stencil.
const MOST_RUNS: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Run {
    /// With the warp's first thread.
    pub record: Record,
    /// The bytes for each lane, as a power of two, and where in the line lane 0 would have its own.
    pub power: u8,
    pub origin: i16,
    pub words: Mask,
}

#[derive(Clone, Copy, Default)]
pub struct Line([Run; MOST_RUNS]);

impl Run {
    fn who(self) -> Who {
        self.record.who
    }

    /// The other's record, with its thread in the same lane only if each word has one thread in both.
    #[inline(always)]
    fn relative(self, other: Self) -> Record {
        let is_shifted = (self.power, self.origin) != (other.power, other.origin);
        Record { who: other.who().plus(is_shifted.into()), ..other.record }
    }

    #[inline(always)]
    fn distance(self, other: Self) -> Distance {
        self.who().distance(self.relative(other).who)
    }

    fn record_of(self, word: usize) -> Record {
        let lane = ((word as i16 * WORD as i16 - self.origin) >> self.power) as usize % WARP_SIZE;
        Record::new(
            self.who().plus(lane),
            self.record.access,
            self.record.kind(),
            Record::BYTES,
            1 << self.power < WORD,
        )
    }
}

impl Line {
    /// Returns false, with the access not recorded, if it may race or there is no room.
    #[inline(always)]
    pub fn visit(&mut self, mut new: Run, rivals: u8, horizon: &Horizon) -> bool {
        let (kind, mut peers) = (new.record.kind(), 0);
        for (index, old) in self.0.iter_mut().enumerate() {
            if old.who() < horizon.dead {
                old.words = 0;
            }
            if old.words & new.words != 0 && !horizon.orders(new.relative(*old), new.record) {
                if rivals >> old.record.kind() as u8 & 1 != 0 {
                    return false;
                }
                peers |= 1 << index;
            }
        }
        for (index, old) in self.0.iter_mut().enumerate() {
            if kind == Kind::Write || (peers >> index & 1 == 0 && old.record.kind() == kind) {
                old.words &= !new.words;
            }
        }
        // Two readers of a word stand for all, if none lies further from the first.
        for first in members(peers) {
            for second in members(peers & !1 << first) {
                let (kept, rival) = (self.0[first], &mut self.0[second]);
                let shared = kept.words & rival.words & new.words;
                match kept.distance(new) > kept.distance(*rival) {
                    true => rival.words &= !shared,
                    false => new.words &= !shared,
                }
            }
        }
        new.words == 0
            || self.0.iter_mut().find(|old| old.words == 0).map(|vacant| *vacant = new).is_some()
    }

    /// The records of words that it stands for, at or above `floor`, with writes first.
    pub fn records(mut self, floor: Who) -> impl Iterator<Item = (usize, Record)> {
        self.0.sort_by_key(|run| !run.record.kind().writes());
        let runs = self.0.into_iter().filter(move |run| run.who() >= floor);
        runs.flat_map(|run| members(run.words).map(move |word| (word, run.record_of(word))))
    }

    pub fn reaches(&self, floor: Who) -> bool {
        self.0.iter().any(|run| run.words != 0 && run.who() >= floor)
    }
}
