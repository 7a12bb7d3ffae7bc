//! The user's own folders, by the XDG convention.

use std::env;
use std::path::PathBuf;

/// For what can be made again at any time.
pub fn cache() -> Option<PathBuf> {
    variable("CLEAVE_CACHE_DIR").or_else(|| ours("XDG_CACHE_HOME", ".cache"))
}

/// For what programs go on needing after they are built.
pub fn data() -> Option<PathBuf> {
    ours("XDG_DATA_HOME", ".local/share")
}

pub fn installed_toolkit() -> Option<PathBuf> {
    Some(data()?.join("toolkit"))
}

fn ours(name: &str, below_home: &str) -> Option<PathBuf> {
    let base = variable(name).or_else(|| Some(env::home_dir()?.join(below_home)))?;
    Some(base.join("cleavecc"))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}
