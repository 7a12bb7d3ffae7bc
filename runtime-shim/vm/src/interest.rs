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
