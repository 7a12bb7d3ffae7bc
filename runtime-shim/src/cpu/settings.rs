//! The CPU device's settings, from the environment.

use std::num::NonZero;
use std::sync::Arc;
use std::{env, thread};

use cleave_base::cache::{Cache, Part};
use cleave_base::folders;
use cleave_check::Checker;
use cleave_vm::jit::{self, Jit, Mode};
use cleave_vm::observe::Tool;

static JIT_EXECUTABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cleave-jit"));
const MAX_PROCESSORS: usize = 1024;

/// The error is a complaint for the user.
type Setting<T> = Result<T, String>;

fn text(name: &str) -> Option<String> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into())
}

fn is_on(name: &str) -> bool {
    text(name).is_some_and(|value| value != "0")
}

pub fn wants_statistics() -> bool {
    is_on("CLEAVE_STATS")
}

pub fn verifies() -> bool {
    is_on("CLEAVE_VERIFY")
}

pub fn is_checking() -> bool {
    text("CLEAVE_CHECK").is_some()
}

pub fn tool() -> Setting<Option<Arc<dyn Tool>>> {
    let Some(list) = text("CLEAVE_CHECK") else { return Ok(None) };
    let checks = list.parse().map_err(|reason| format!("CLEAVE_CHECK: {reason}"))?;
    let sarif = env::var_os("CLEAVE_CHECK_REPORT").filter(|path| !path.is_empty());
    Ok(Some(Arc::new(Checker::new(checks, sarif.map(Into::into)))))
}

pub fn seed() -> Setting<Option<u64>> {
    let parse = |text: String| {
        text.parse().map_err(|_| format!("CLEAVE_SEED is '{text}'; it must be a whole number"))
    };
    text("CLEAVE_SEED").map(parse).transpose()
}

/// Only one thread can repeat the order that a seed gives.
pub fn processors() -> Setting<NonZero<usize>> {
    let Some(count) = text("CLEAVE_THREADS") else {
        let all = thread::available_parallelism().ok().filter(|_| text("CLEAVE_SEED").is_none());
        return Ok(all.unwrap_or(NonZero::<usize>::MIN));
    };
    let parsed = count.parse().ok().filter(|count: &NonZero<usize>| count.get() <= MAX_PROCESSORS);
    parsed.ok_or_else(|| {
        format!("CLEAVE_THREADS is '{count}'; it must be a number from 1 to {MAX_PROCESSORS}")
    })
}

pub fn jit() -> Setting<Option<Arc<Jit>>> {
    let mode = match text("CLEAVE_JIT").as_deref() {
        None | Some("on") => Mode::Background,
        Some("eager") => Mode::Eager,
        Some("relaunch") => Mode::Relaunch,
        Some("off") => return Ok(None),
        Some(other) => {
            return Err(format!("CLEAVE_JIT is '{other}'; it must be on, off, eager or relaunch"));
        }
    };
    let (cache, dump) = (Cache::of_user(Part::Jit), folders::variable("CLEAVE_JIT_DUMP"));
    let switches = text("CLEAVE_JIT_WITHOUT").unwrap_or_default().parse();
    let switches = switches.map_err(|complaint| format!("in CLEAVE_JIT_WITHOUT, {complaint}"))?;
    let options = jit::Options { mode, switches, cache, dump, statistics: wants_statistics() };
    Ok(Some(Arc::new(Jit::new(JIT_EXECUTABLE, options))))
}
