//! The order of a generator's numbers: its subsequences take turns, each for one number or a few.

use super::distribution::Distribution;
use super::engines::Engine;
use super::poisson::Table;

pub trait Sequence: Send {
    /// Hands the bits of each of the next `count` numbers to `put`, with its index.
    fn generate(
        &mut self,
        distribution: Distribution,
        count: usize,
        put: &mut dyn FnMut(usize, u64),
    );
}

pub struct Interleaved<E> {
    lanes: Vec<E>,
    /// Whose turn it is, and how many numbers of a fixed group it has given.
    cursor: (usize, usize),
}

impl<E: Engine> Interleaved<E> {
    pub fn new(seed: u64, count: usize, offset: u64) -> Self {
        let group = E::GROUP.unwrap_or(1);
        let (turns, place) = (offset / (count * group) as u64, offset as usize % (count * group));
        let mut lanes = E::split(seed, count, turns);
        lanes[..place / group].iter_mut().for_each(|lane| (0..group).for_each(|_| _ = lane.bits()));
        Self { lanes, cursor: (place / group, place % group) }
    }
}

impl<E: Engine> Sequence for Interleaved<E> {
    fn generate(
        &mut self,
        distribution: Distribution,
        count: usize,
        put: &mut dyn FnMut(usize, u64),
    ) {
        let table = Table::of(distribution);
        let at_once = if matches!(distribution, Distribution::Normal { .. }) { 2 } else { 1 };
        let (length, mut done, mut values) = (E::GROUP.unwrap_or(at_once), 0, [0.0; 4]);
        while done < count {
            // A group that is not used up is made again by the next call, in that one's way.
            let ((index, given), mut lane) = (self.cursor, self.lanes[self.cursor.0].clone());
            for values in values[..length].chunks_mut(at_once) {
                match distribution {
                    Distribution::Normal { is_double, .. } => {
                        values.copy_from_slice(&lane.normals(is_double))
                    }
                    Distribution::Uniform { is_double: false } => values[0] = lane.single().into(),
                    Distribution::Uniform { .. } => values[0] = lane.double(),
                    Distribution::Poisson { .. } => {
                        values[0] = table.quantile(lane.double()).into()
                    }
                    Distribution::Bits | Distribution::LongBits => values[0] = lane.bits().into(),
                }
            }
            let end = length.min(given + count - done);
            for &value in &values[given..end] {
                put(done, distribution.encode(value));
                done += 1;
            }
            self.cursor.1 = end % length;
            if end == length {
                (self.lanes[index], self.cursor.0) = (lane, (index + 1) % self.lanes.len());
            }
        }
    }
}
