//! What the interpreter has seen a kernel do: flags for each block and each op, and the pattern
//! of each access.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use cleave_ptx::ir::{BlockId, Place, Program, Space};
use serde::{Deserialize, Serialize};

use super::pattern::{LANE_BITS, Pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen(u8);

impl Seen {
    // Of a block.
    const FULL: Self = Self(1);
    const PARTIAL: Self = Self(2);
    /// Its branch split the lanes.
    pub const DIVERGED: Self = Self(4);

    // Of an op.
    /// A result or an address followed no pattern.
    pub const IRREGULAR: Self = Self(1);
    /// Its guard failed in compiled code.
    pub const FAILED: Self = Self(2);
    /// It went to another block's shared memory.
    pub const REMOTE: Self = Self(4);
    /// Where a 64-bit address led.
    const TARGETS: [(Self, Space); 4] = [
        (Self(8), Space::Global),
        (Self(16), Space::Shared),
        (Self(32), Space::Local),
        (Self(64), Space::Param),
    ];
    /// A global address lay outside the arena, as in registered host memory.
    pub const OUTSIDE: Self = Self(128);

    pub const NOTHING: Self = Self(0);

    pub fn entered(full: bool) -> Self {
        if full { Self::FULL } else { Self::PARTIAL }
    }

    /// Adds that an access went to this space, or else to global memory outside the arena.
    pub fn going_to(self, space: Option<Space>) -> Self {
        let targets =
            Self::TARGETS.into_iter().filter(|target| target.1 == space.unwrap_or(Space::Global));
        targets.fold(
            if space.is_some() { self } else { Self(self.0 | Self::OUTSIDE.0) },
            |seen, (flag, _)| Self(seen.0 | flag.0),
        )
    }

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// The one space that an access has gone to, given the one that it names.
    pub fn space_of(self, named: Space) -> Option<Space> {
        let mut targets = Self::TARGETS.into_iter().filter(|target| self.has(target.0));
        match (targets.next(), targets.next()) {
            (None, _) => Some(if named == Space::Generic { Space::Global } else { named }),
            (Some((_, space)), None) => {
                (named == Space::Generic || space == named).then_some(space)
            }
            (Some(_), Some(_)) => None,
        }
    }
}

/// The steps of an address, in a field for each bit of the lane's number.
#[derive(Clone, Copy)]
struct Steps(u64);

impl Steps {
    const WIDTH: usize = 12;
    const UNKNOWN: u64 = 0;
    const SPLIT: u64 = 1;
    const ZERO: i64 = 1 << (Self::WIDTH - 1);
    /// A larger step is likely a pitch that changes between launches, and no load could span it.
    const LARGEST: i64 = 1024;

    fn field(self, bit: usize) -> u64 {
        self.0 >> (Self::WIDTH * bit) & ((1 << Self::WIDTH) - 1)
    }

    fn from_fields(field: impl Fn(usize) -> u64) -> Self {
        Self((0..LANE_BITS).map(|bit| field(bit) << (Self::WIDTH * bit)).sum())
    }

    fn new(pattern: Pattern, known: u8) -> Self {
        Self::from_fields(|bit| match pattern.step(bit) {
            _ if known >> bit & 1 == 0 => Self::UNKNOWN,
            step if pattern.split >> bit & 1 == 1 || step.abs() > Self::LARGEST => Self::SPLIT,
            step => (Self::ZERO + step) as u64,
        })
    }

    fn join(self, other: Self) -> Self {
        Self::from_fields(|bit| match (self.field(bit), other.field(bit)) {
            (Self::UNKNOWN, known) | (known, Self::UNKNOWN) => known,
            (ours, theirs) if ours == theirs => ours,
            _ => Self::SPLIT,
        })
    }

    /// A step that was never seen is taken to carry on from the one before.
    fn pattern(self, size: i32) -> Pattern {
        let (mut pattern, mut next) = (Pattern::UNIFORM, size);
        for bit in 0..LANE_BITS {
            match self.field(bit) {
                Self::UNKNOWN if next.abs() <= Self::LARGEST as i32 => pattern.steps[bit] = next,
                Self::UNKNOWN | Self::SPLIT => pattern.split |= 1 << bit,
                field => pattern.steps[bit] = (field as i64 - Self::ZERO) as i32,
            }
            next = if pattern.split >> bit & 1 == 1 { i32::MAX } else { 2 * pattern.steps[bit] };
        }
        pattern
    }
}

#[derive(Serialize, Deserialize)]
pub struct Profile {
    flags: Vec<AtomicU8>,
    /// [`Steps`], in the same places as the flags.
    steps: Vec<AtomicU64>,
    /// Where each block's flags are; those of its ops follow.
    starts: Vec<usize>,
}

impl Profile {
    pub fn new(program: &Program) -> Self {
        let (mut flags, mut starts) = (Vec::new(), Vec::new());
        for block in &program.blocks {
            starts.push(flags.len());
            flags.resize_with(flags.len() + 1 + block.instructions.len(), AtomicU8::default);
        }
        Self { steps: flags.iter().map(|_| AtomicU64::default()).collect(), flags, starts }
    }

    fn places(&self, blocks: Range<usize>) -> Range<usize> {
        let start = |block| self.starts.get(block).copied().unwrap_or(self.flags.len());
        start(blocks.start)..start(blocks.end)
    }

    /// Adds what a profile of the same program has for these blocks.
    pub fn merge(&self, other: &Self, blocks: Range<usize>) {
        for index in self.places(blocks) {
            self.note(index, Seen(other.flags[index].load(Relaxed)));
            self.note_steps(index, Steps(other.steps[index].load(Relaxed)));
        }
    }

    pub fn assume_every_edge(&self) {
        let all = Seen(Seen::FULL.0 | Seen::PARTIAL.0 | Seen::DIVERGED.0);
        self.starts.iter().for_each(|&start| self.note(start, all));
    }

    pub fn block(&self, block: BlockId) -> Seen {
        Seen(self.flags[self.starts[block]].load(Relaxed))
    }

    pub fn op(&self, place: Place) -> Seen {
        Seen(self.flags[self.starts[place.block] + 1 + place.index].load(Relaxed))
    }

    /// The pattern of an access of `size` bytes, if it was seen to have one.
    pub fn pattern(&self, place: Place, size: i32) -> Option<Pattern> {
        let steps = self.steps[self.starts[place.block] + 1 + place.index].load(Relaxed);
        (steps != 0 || !self.op(place).has(Seen::IRREGULAR)).then(|| Steps(steps).pattern(size))
    }

    /// Takes what [`Pattern::fit`] returns.
    pub fn note_pattern(&self, place: Place, (pattern, known): (Pattern, u8)) {
        self.note_steps(self.starts[place.block] + 1 + place.index, Steps::new(pattern, known));
    }

    /// An outlier, as at the edge of an image, does not spoil the pattern of the rest.
    fn note_steps(&self, index: usize, steps: Steps) {
        let joined = Steps(self.steps[index].load(Relaxed)).join(steps);
        match (0..LANE_BITS).filter(|&bit| joined.field(bit) == Steps::SPLIT).count() {
            LANE_BITS => self.note(index, Seen::IRREGULAR),
            _ => self.steps[index].store(joined.0, Relaxed),
        }
    }

    #[inline]
    pub fn note_block(&self, block: BlockId, seen: Seen) {
        self.note(self.starts[block], seen);
    }

    pub fn note_op(&self, place: Place, seen: Seen) {
        self.note(self.starts[place.block] + 1 + place.index, seen);
    }

    #[inline]
    fn note(&self, index: usize, Seen(flags): Seen) {
        // Reading first keeps the line shared between cores.
        if self.flags[index].load(Relaxed) & flags != flags {
            self.flags[index].fetch_or(flags, Relaxed);
        }
    }

    /// How many ops are in those of the blocks that have been seen.
    pub fn ops_seen(&self, blocks: Range<usize>) -> usize {
        let places = blocks.map(|block| self.places(block..block + 1));
        places.filter(|places| self.flags[places.start].load(Relaxed) != 0).map(|it| it.len()).sum()
    }
}
