//! What the interpreter has seen a kernel do: a byte of flags for each block and each op.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use cleave_ptx::ir::{BlockId, Place, Program, Space};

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
    pub const UNIFORM: Self = Self(2);
    pub const CONTIGUOUS: Self = Self(4);
    /// Where a 64-bit address led.
    const TARGETS: [(Self, Space); 4] = [
        (Self(8), Space::Global),
        (Self(16), Space::Shared),
        (Self(32), Space::Local),
        (Self(64), Space::Param),
    ];
    /// A global address lay outside the arena, as in registered host memory.
    pub const OUTSIDE: Self = Self(128);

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

pub struct Profile {
    flags: Vec<AtomicU8>,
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
        Self { flags, starts }
    }

    /// A copy of a profile of the same program.
    pub fn from_bytes(program: &Program, bytes: &[u8]) -> Self {
        let profile = Self::new(program);
        profile.merge(bytes);
        profile
    }

    /// The length of [`Profile::to_bytes`].
    pub fn size(&self) -> usize {
        self.flags.len()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.flags.iter().map(|flags| flags.load(Relaxed)).collect()
    }

    pub fn merge(&self, bytes: &[u8]) {
        self.flags.iter().zip(bytes).for_each(|(flags, &more)| _ = flags.fetch_or(more, Relaxed));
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

    /// How many ops are in the blocks seen so far.
    pub fn ops_seen(&self) -> usize {
        let ends = self.starts.iter().skip(1).copied().chain([self.flags.len()]);
        let blocks = self.starts.iter().zip(ends);
        blocks
            .filter(|&(&start, _)| self.flags[start].load(Relaxed) != 0)
            .map(|(start, end)| end - start)
            .sum()
    }
}
