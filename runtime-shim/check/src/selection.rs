//! Which checks are on.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    pub memory: bool,
    pub init: bool,
    pub race: bool,
    pub sync: bool,
    pub leak: bool,
}

/// Reads a list with commas or spaces.
impl FromStr for Checks {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut checks = Self::default();
        for name in list.split([',', ' ']).filter(|name| !name.is_empty()) {
            match name {
                "memory" => checks.memory = true,
                "init" => checks.init = true,
                "race" => checks.race = true,
                "sync" => checks.sync = true,
                "leak" => checks.leak = true,
                "all" => {
                    checks = Self { memory: true, init: true, race: true, sync: true, ..checks }
                }
                _ => {
                    return Err(format!(
                        "there is no check '{name}'; choose from all, memory, init, race, sync and leak"
                    ));
                }
            }
        }
        Ok(checks)
    }
}
