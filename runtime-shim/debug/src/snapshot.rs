//! A thread's own memory as a debugger expects it: in one piece, and with pointers that it can follow.

use cleave_base::twin::BUILT_INS;
use cleave_vm::coordinates;
use cleave_vm::debug::Thread;
use cleave_vm::ir::{MAX_LOCAL_SIZE, window};

// Where each part starts, in words of eight bytes. The built-in variables take two each.
const LOCAL: usize = 2 * BUILT_INS.len();
const PARAMETERS: usize = LOCAL + MAX_LOCAL_SIZE as usize / 8;
const END: usize = PARAMETERS + (32 << 10) / 8;

pub struct Snapshot {
    /// It never moves, so the addresses that the debugger has shown stay right.
    words: Box<[u64]>,
    /// The local memory as it was shown.
    shown: Vec<u64>,
    shared: u64,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self { words: vec![0; END].into(), shown: Vec::new(), shared: 0 }
    }
}

impl Snapshot {
    pub fn take(&mut self, thread: &mut Thread) {
        let (grid, launch) = (thread.grid, thread.grid.launch());
        self.shared = thread.shared;
        let indices = [
            coordinates(thread.number as u64, launch.block),
            grid.block_at(thread.block),
            launch.block,
            launch.grid,
        ];
        self.put(0, &indices.map(|[x, y, z]| [x, y, z, 0]).concat());
        self.put(PARAMETERS, &Vec::from_iter(thread.parameters()));
        let local = Vec::from_iter(thread.local().map(|half| *half));
        self.put(LOCAL, &local);
        self.shown = self.words[LOCAL..][..local.len() / 2].to_vec();
    }

    fn put(&mut self, start: usize, halves: &[u32]) {
        for (at, &[low, high]) in (start..END).zip(halves.as_chunks().0) {
            self.words[at] = self.on_host(u64::from(high) << 32 | u64::from(low));
        }
    }

    /// Passes on what the debugger has changed in local memory.
    pub fn give_back(&self, thread: &mut Thread) {
        let mut halves = thread.local();
        for (word, &shown) in self.words[LOCAL..].iter().zip(&self.shown) {
            // SAFETY: it is a reference. The compiler does not know that a debugger writes there.
            let word = unsafe { std::ptr::read_volatile(word) };
            for (shift, half) in [0, 32].into_iter().zip(&mut halves).filter(|_| word != shown) {
                *half = (word >> shift) as u32;
            }
        }
    }

    pub fn built_ins(&self) -> impl Iterator<Item = u64> {
        (0..LOCAL).step_by(2).map(|word| self.address(word))
    }

    /// Leaves alone all but an address in shared, local or parameter memory, which no other value resembles.
    pub fn on_host(&self, value: u64) -> u64 {
        let offset = u64::from(value as u32);
        match value - offset {
            window::SHARED => self.shared + offset,
            window::LOCAL => self.address(LOCAL) + offset,
            window::PARAM => self.address(PARAMETERS) + offset,
            _ => value,
        }
    }

    fn address(&self, word: usize) -> u64 {
        (&raw const self.words[word]) as u64
    }
}
