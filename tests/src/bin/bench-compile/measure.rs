//! The time and the memory of a command, with all the processes that it starts.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use cleave_tests::succeed;

pub fn seconds(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    succeed(command)?;
    Ok(started.elapsed().as_secs_f64())
}

/// The largest sum, over the processes alive at one moment, of their proportional set sizes.
/// Sampling costs time, so this is a run of its own.
pub fn peak_mebibytes(command: &mut Command) -> Result<u64> {
    let mut child = command.stderr(Stdio::null()).spawn()?;
    let mut peak = 0;
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{command:?} ended with {status}");
            return Ok(peak >> 10);
        }
        peak = peak.max(kibibytes_in_tree(&child.id().to_string()));
        thread::sleep(Duration::from_millis(10));
    }
}

/// A process that ends while it is being read counts as nothing.
fn kibibytes_in_tree(process: &str) -> u64 {
    let summary = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap_or_default();
    let own = summary.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next());
    let mut total = own.and_then(|size| size.parse().ok()).unwrap_or(0);
    for task in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
        let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        total += children.split_whitespace().map(kibibytes_in_tree).sum::<u64>();
    }
    total
}
