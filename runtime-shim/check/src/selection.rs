//! Which checks are on.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    pub memory: bool,
    pub init: bool,
    pub race: bool,
    pub sync: bool,
    pub api: bool,
    pub leak: bool,
    /// Warnings fail the run too, and so does a barrier that a thread has returned before.
    pub strict: bool,
}

/// Reads a list with commas or spaces. A name after a `-` turns its check off.
impl FromStr for Checks {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let mut checks = Self::default();
        for word in list.split([',', ' ']).filter(|word| !word.is_empty()) {
            let Self { memory, init, race, sync, api, leak, strict } = &mut checks;
            let named = match word.trim_start_matches('-') {
                "memory" => vec![memory],
                "init" => vec![init],
                "race" => vec![race],
                "sync" => vec![sync],
                "api" => vec![api],
                "leak" => vec![leak],
                "all" => vec![memory, init, race, sync, api],
                "strict" => vec![memory, init, race, sync, api, strict],
                name => {
                    return Err(format!(
                        "there is no check '{name}'; choose from all, memory, init, race, sync, api, leak and strict"
                    ));
                }
            };
            named.into_iter().for_each(|check| *check = !word.starts_with('-'));
        }
        Ok(checks)
    }
}
