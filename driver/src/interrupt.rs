//! On Ctrl-C or a request to end, stop the tools and remove the scratch folder before leaving.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Held for reading by steps that must not be cut in half, and for writing once a signal has come.
static GATE: RwLock<()> = RwLock::new(());

pub fn clean_up_on_signal(scratch: PathBuf) -> io::Result<()> {
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|s| !is_ignored(*s)))?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            stop_everything();
            // A thread of ours may still be adding a file.
            let _ = fs::remove_dir_all(&scratch).or_else(|_| fs::remove_dir_all(&scratch));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// A server may have left SIGCHLD ignored, and then no tool's status could be had. Any handler
/// undoes that, and tools inherit the default.
pub fn see_children_end() {
    _ = signal_hook::flag::register(SIGCHLD, Default::default());
}

/// Kills the tools that are running, and lets no thread start another or write a result.
pub fn stop_everything() {
    std::mem::forget(GATE.write());
    kill_descendants(rustix::process::getpid());
}

/// Runs `step` before a signal is acted on, or else never.
pub fn postponed<T>(step: impl FnOnce() -> T) -> T {
    let _open = GATE.read().unwrap_or_else(PoisonError::into_inner);
    step()
}

/// `nohup` and shells start background jobs with some signals ignored, and those stay so.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:\t"));
    mask.and_then(|mask| u64::from_str_radix(mask, 16).ok())
        .is_some_and(|m| m >> (signal - 1) & 1 == 1)
}

/// Tools start tools of their own. Each is stopped first, so that it cannot start another.
fn kill_descendants(parent: Pid) {
    let tasks = fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero()));
    for task in tasks.into_iter().flatten().flatten() {
        let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        for child in children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)) {
            // A child that has already gone needs neither signal.
            let _ = kill_process(child, Signal::STOP);
            kill_descendants(child);
            let _ = kill_process(child, Signal::KILL);
        }
    }
}
