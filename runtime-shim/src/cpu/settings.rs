//! The CPU device's settings, from the environment.

use std::ffi::OsString;
use std::fs::File;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::{env, thread};

use cleave_base::cache::{Cache, Part};
use cleave_base::twin::Twin;
use cleave_base::{folders, loaded, note};
use cleave_check::Checker;
use cleave_debug::Follower;
use cleave_profile::{Card, Profiler};
use cleave_vm::debug::Debugger;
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

/// The variable that asks for a tool, which only the CPU device has.
pub fn tool_variable() -> Option<&'static str> {
    ["CLEAVE_CHECK", "CLEAVE_PROFILE"].into_iter().find(|name| text(name).is_some())
}

pub fn tool() -> Setting<Option<Arc<dyn Tool>>> {
    Ok(match (text("CLEAVE_CHECK"), folders::variable("CLEAVE_PROFILE")) {
        (None, None) => None,
        (Some(list), None) => Some(Arc::new(checker(&list)?)),
        (None, Some(file)) => Some(Arc::new(profiler(file)?)),
        _ => return Err("set only one of CLEAVE_CHECK and CLEAVE_PROFILE".into()),
    })
}

fn checker(list: &str) -> Setting<Checker> {
    let checks = list.parse().map_err(|reason| format!("CLEAVE_CHECK: {reason}"))?;
    let alarm = if cleave_debug::is_attached() { cleave_base::x86_64::breakpoint } else { || () };
    Ok(Checker::new(checks, folders::variable("CLEAVE_CHECK_REPORT"), alarm))
}

fn profiler(file: PathBuf) -> Setting<Profiler> {
    let card = Card::named(text("CLEAVE_PROFILE_CARD").as_deref());
    let card = card.map_err(|reason| format!("CLEAVE_PROFILE_CARD: {reason}"))?;
    let sample = parsed("CLEAVE_PROFILE_BLOCKS", "a number above 0")?;
    // The program may change its directory, and should not run for nothing.
    let file = std::path::absolute(&file).and_then(|file| File::create(&file).map(|_| file));
    let file = file.map_err(|error| format!("cannot write the file of CLEAVE_PROFILE: {error}"))?;
    let toolkit = loaded::noted_path(note::Kind::Toolkit).unwrap_or("/usr/local/cuda".into());
    Ok(Profiler::new(cleave_profile::Options { file, card, sample, toolkit }))
}

/// Only a program that was built with `-G` needs one.
pub fn debugger() -> Setting<Option<Arc<dyn Debugger>>> {
    if !is_debugged() {
        return Ok(None);
    }
    let focus = parsed("CLEAVE_FOCUS", "a block and a thread, such as 2,1/5 or */0")?;
    Ok(Some(Arc::new(Follower::new(focus.unwrap_or_default()))))
}

fn is_debugged() -> bool {
    Twin::any_is_loaded() && cleave_debug::is_attached()
}

fn parsed<T: FromStr>(name: &str, form: &str) -> Setting<Option<T>> {
    let parse =
        |text: String| text.parse().map_err(|_| format!("{name} is '{text}'; it must be {form}"));
    text(name).map(parse).transpose()
}

pub fn seed() -> Setting<Option<u64>> {
    parsed("CLEAVE_SEED", "a whole number")
}

/// Only one thread can repeat the order that a seed gives, or that of the stops in a debugger.
pub fn processors() -> Setting<NonZero<usize>> {
    let Some(count) = text("CLEAVE_THREADS") else {
        let all = thread::available_parallelism()
            .ok()
            .filter(|_| text("CLEAVE_SEED").is_none() && !is_debugged());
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
    let (statistics, library_path) = (wants_statistics(), llvm_search_path());
    let options = jit::Options { mode, switches, cache, dump, statistics, library_path };
    Ok(Some(Arc::new(Jit::new(JIT_EXECUTABLE, options))))
}

/// The LLVM that the user names, the one that the program was built with, and then the system's.
fn llvm_search_path() -> Option<OsString> {
    let roots = [folders::variable("CLEAVE_LLVM"), loaded::noted_path(note::Kind::Llvm)];
    let own = env::var_os("LD_LIBRARY_PATH").filter(|list| !list.is_empty());
    let folders = roots.into_iter().flatten().map(|root| root.join("lib"));
    env::join_paths(folders.chain(own.iter().flat_map(env::split_paths))).ok()
}
