//! The time and the memory of a command, with all the processes that it starts.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};
use cleave_tests::succeed;

/// In seconds. CPU time hides what runs in parallel, but other work on the machine changes it less.
#[derive(Clone, Copy)]
pub struct Time {
    pub elapsed: f64,
    pub cpu: f64,
}

impl Time {
    pub fn both(seconds: f64) -> Self {
        Self { elapsed: seconds, cpu: seconds }
    }

    pub fn with(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self { elapsed: combine(self.elapsed, other.elapsed), cpu: combine(self.cpu, other.cpu) }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digits = f.precision().unwrap_or_default();
        write!(f, "{:.digits$} ({:.digits$})", self.elapsed, self.cpu)
    }
}

pub fn time(command: &mut Command) -> Result<Time> {
    let (cpu_before, started) = (cpu_seconds_of_children()?, Instant::now());
    succeed(command)?;
    Ok(Time {
        elapsed: started.elapsed().as_secs_f64(),
        cpu: cpu_seconds_of_children()? - cpu_before,
    })
}

/// `cutime` and `cstime`, the 16th and 17th fields, which Linux gives in hundredths of a second.
fn cpu_seconds_of_children() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let ticks = status.split(' ').skip(15).take(2).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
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
