//! One access to a word: who made it, when, and of what kind.

use cleave_ptx::ir::{Order, Scope, WARP_SIZE};
use cleave_vm::observe::{Effect, MemoryEvent};

pub const WORD: u64 = 4;

/// A block's serial number, a time in that block and a thread, from the top bits down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who(u64);

impl Who {
    pub const SERIALS: u64 = 1 << 30;
    pub const TIMES: u32 = 1 << 24;
    const THREADS: u64 = 1 << 10;
    const PER_SERIAL: u64 = Self::TIMES as u64 * Self::THREADS;

    pub fn new(serial: u64, time: u32, thread: usize) -> Self {
        Self(
            serial * Self::PER_SERIAL
                + u64::from(time) * Self::THREADS
                + thread as u64 % Self::THREADS,
        )
    }

    /// A later thread of the same warp.
    pub fn plus(self, lanes: usize) -> Self {
        Self(self.0 + lanes as u64)
    }

    pub fn serial(self) -> u64 {
        self.0 / Self::PER_SERIAL
    }

    pub fn time(self) -> u32 {
        (self.0 % Self::PER_SERIAL / Self::THREADS) as u32
    }

    pub fn thread(self) -> usize {
        (self.0 % Self::THREADS) as usize
    }

    #[inline]
    pub fn distance(self, other: Self) -> Distance {
        match self.0 ^ other.0 {
            Self::PER_SERIAL.. => Distance::Blocks,
            bits if bits % Self::THREADS >= WARP_SIZE as u64 => Distance::Warps,
            bits if bits % Self::THREADS != 0 => Distance::Lanes,
            _ => Distance::None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Distance {
    None,
    Lanes,
    Warps,
    Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    VolatileRead,
    VolatileWrite,
    AtomicRead,
    AtomicWrite,
    /// Atomic only among the threads of its block.
    BlockAtomicWrite,
}

impl Kind {
    const ALL: [Self; 8] = {
        use Kind::*;
        [Read, Write, VolatileRead, VolatileWrite, AtomicRead, AtomicWrite, BlockAtomicWrite, Read]
    };

    pub fn of(event: &MemoryEvent, peeks: bool) -> Self {
        match (event.effect, event.access.order) {
            (Effect::Read, Order::Weak) if !peeks => Self::Read,
            (Effect::Write, Order::Weak) => Self::Write,
            (Effect::Read, Order::Volatile) => Self::VolatileRead,
            (Effect::Write, Order::Volatile) => Self::VolatileWrite,
            (Effect::Read, _) => Self::AtomicRead,
            _ if event.access.scope == Scope::Block => Self::BlockAtomicWrite,
            _ => Self::AtomicWrite,
        }
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::VolatileRead | Self::AtomicRead)
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    pub fn is_volatile(self) -> bool {
        matches!(self, Self::VolatileRead | Self::VolatileWrite)
    }

    /// The kinds with which it can race, a bit each.
    pub fn rivals(self) -> u8 {
        let can_race = |other: &Self| {
            let is_narrow = self == Self::BlockAtomicWrite || *other == Self::BlockAtomicWrite;
            let needs_lockstep = self.is_volatile() && other.is_volatile();
            (self.writes() || other.writes())
                && (self.is_plain() || other.is_plain() || is_narrow || needs_lockstep)
        };
        Self::ALL.into_iter().filter(can_race).fold(0, |bits, other| bits | 1 << other as u8)
    }
}

/// Packed, which keeps the shadow within ten times the memory.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
pub struct Record {
    pub who: Who,
    /// The index of the op among its kernel's accesses.
    pub access: u16,
    /// From the bottom: four bits for the word's bytes, three for the kind, and `SPREAD`.
    pub(super) flags: u8,
}

impl Record {
    pub const BYTES: u8 = 0xf;
    /// Neighbouring threads each made a narrow access, and `who` has the one at byte 0.
    const SPREAD: u8 = 0x80;

    #[inline]
    pub fn new(who: Who, access: u16, kind: Kind, bytes: u8, is_spread: bool) -> Self {
        Self {
            who,
            access,
            flags: bytes | (kind as u8) << 4 | if is_spread { Self::SPREAD } else { 0 },
        }
    }

    pub fn bytes(self) -> u8 {
        self.flags & Self::BYTES
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[usize::from(self.flags >> 4 & 7)]
    }

    /// The thread that touched a byte, given the size of its access.
    pub fn thread_at(self, byte: u32, size: u32) -> usize {
        let step = if self.flags & Self::SPREAD == 0 { 0 } else { byte / size.max(1) };
        (self.who.thread() + step as usize) % Who::THREADS as usize
    }

    #[inline]
    pub fn differs_only_in_bytes(self, other: Self) -> bool {
        ({ self.who }, self.access, self.flags | Self::BYTES)
            == (other.who, other.access, other.flags | Self::BYTES)
    }
}

/// What a warp knows to be before it without consulting a clock.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// Records below this can race with nothing.
    pub dead: Who,
    /// Records below this are before the whole launch; in shared memory, the whole block.
    pub floor: Who,
    /// The times of its block's last barrier, and its own last `__syncwarp`.
    pub barrier: u32,
    pub warp_sync: u32,
    /// The greatest distance between two threads that can reach the memory.
    pub widest: Distance,
}

impl Horizon {
    #[inline(always)]
    pub fn orders(&self, old: Record, new: Record) -> bool {
        let (who, is_exact) = (old.who, (old.flags | new.flags) & Record::SPREAD == 0);
        who < self.floor
            || match who.distance(new.who) {
                Distance::Blocks => false,
                Distance::None if is_exact => true,
                Distance::Lanes if is_exact => who.time() < self.warp_sync,
                _ => who.time() < self.barrier,
            }
    }
}
