//! Which events an observer asks for. Compiled code stops for those, and for no others.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interest {
    pub accesses: bool,
    /// Fences, warp collectives, barriers, groups of asynchronous copies, and threads that exit.
    pub synchronisation: bool,
    pub branches: bool,
    /// Whether it may ask for every op, with every register. Such a grid is always interpreted.
    pub values: bool,
}

impl Interest {
    pub fn to_bits(self) -> u32 {
        let flags = [self.accesses, self.synchronisation, self.branches, self.values];
        flags.into_iter().rfold(0, |bits, flag| bits << 1 | u32::from(flag))
    }

    pub fn from_bits(bits: u32) -> Self {
        let [accesses, synchronisation, branches, values] =
            [0, 1, 2, 3].map(|bit| bits >> bit & 1 != 0);
        Self { accesses, synchronisation, branches, values }
    }
}
