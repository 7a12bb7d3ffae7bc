//! The speculations and tricks that can be switched off, each alone, to find a fault or measure one.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    /// Leaving out the edges that have not been seen.
    Edges,
    /// Shapes that rest on a guard.
    Shapes,
    /// Looking up what follows from the thread's index.
    Tables,
    /// The patterns that varying addresses were seen to have.
    Patterns,
    /// Letting the processor flush subnormals.
    Flushing,
    Prefetching,
    /// Storing past the caches.
    Streaming,
    /// Compiling early for the blocks that a launch has left.
    Forecast,
    Avx512,
}

const NAMES: [(&str, Switch); 9] = [
    ("edges", Switch::Edges),
    ("shapes", Switch::Shapes),
    ("tables", Switch::Tables),
    ("patterns", Switch::Patterns),
    ("flushing", Switch::Flushing),
    ("prefetching", Switch::Prefetching),
    ("streaming", Switch::Streaming),
    ("forecast", Switch::Forecast),
    ("avx512", Switch::Avx512),
];

/// By default all are on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Switches {
    off: u16,
}

impl Switches {
    pub fn has(self, switch: Switch) -> bool {
        self.off >> switch as u8 & 1 == 0
    }
}

/// Reads a list of those that are off.
impl FromStr for Switches {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        list.split_terminator(',').try_fold(Self::default(), |Self { off }, word| {
            let known = NAMES.iter().find(|(name, _)| *name == word);
            let names = || NAMES.map(|(name, _)| name).join(", ");
            let (_, switch) = known.ok_or_else(|| format!("'{word}' is none of {}", names()))?;
            Ok(Self { off: off | 1 << *switch as u8 })
        })
    }
}
