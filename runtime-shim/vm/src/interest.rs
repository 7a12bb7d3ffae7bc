//! Which events an observer asks for. Compiled code stops for those, and for no others.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interest {
    pub accesses: bool,
    pub grants: Grants,
    /// Fences, warp collectives, barriers, groups of asynchronous copies, and threads that exit.
    pub synchronisation: bool,
    pub branches: bool,
    /// Whether it may ask for every op, with every register. Such a grid is always interpreted.
    pub values: bool,
}

/// The accesses that compiled code may keep to itself, where they lie in a range that has been granted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Grants {
    #[default]
    None,
    /// Loads of shared memory that no store can race with. A grant lasts for a block.
    QuietLoads,
    /// A grant lasts for the launch.
    All,
}
