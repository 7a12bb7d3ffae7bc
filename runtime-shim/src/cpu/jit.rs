//! The JIT's settings, from the environment.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, io};

use cleave_vm::versions::{Cache, Jit, Mode, Options};

static EXECUTABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cleave-jit"));

const DEFAULT_CACHE_MIB: u64 = 256;

/// `None` if `CLEAVE_JIT` is `off`.
pub fn from_environment(statistics: bool) -> io::Result<Option<Arc<Jit>>> {
    let mode = match &*env::var_os("CLEAVE_JIT").unwrap_or_default().to_string_lossy() {
        "" | "on" => Mode::Background,
        "eager" => Mode::Eager,
        "relaunch" => Mode::Relaunch,
        "off" => return Ok(None),
        other => {
            return Err(io::Error::other(format!(
                "CLEAVE_JIT is '{other}'; it must be on, off, eager or relaunch"
            )));
        }
    };
    let options = Options { mode, cache: cache(), dump: folder("CLEAVE_JIT_DUMP"), statistics };
    Ok(Some(Arc::new(Jit::new(EXECUTABLE, options))))
}

/// Beside the compiler's cache, and under the same settings.
fn cache() -> Option<Cache> {
    let shared = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let root = folder("CLEAVE_CACHE_DIR").or_else(|| Some(shared()?.join("cleavecc")))?;
    let chosen = env::var("CLEAVE_CACHE_MIB").ok().and_then(|size| size.parse().ok());
    let limit = chosen.unwrap_or(DEFAULT_CACHE_MIB).saturating_mul(1 << 20);
    (limit > 0).then(|| Cache { folder: root.join("jit"), limit })
}

/// Absolute, since the program may change its directory later.
fn folder(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}
