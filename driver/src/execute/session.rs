//! What the jobs of one run share: how they start tools, print, and are timed.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Output, Stdio};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::timings::Timings;
use crate::cli::Options;
use crate::report::{self, Reported};
use crate::toolchain::Toolchain;
use crate::tools::Invocation;
use crate::{inspect, interrupt};

pub struct Session<'a> {
    pub options: &'a Options,
    pub toolchain: &'a Toolchain,
    pub scratch: &'a Path,
    pub timings: Timings,
    pub phase_records: inspect::Records,
    pub colour: bool,
    /// The host's parse and each device's would otherwise repeat one another.
    said: Mutex<HashSet<String>>,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, toolchain: &'a Toolchain, scratch: &'a Path) -> Self {
        let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        Self {
            options,
            toolchain,
            scratch,
            colour,
            timings: Timings::default(),
            phase_records: inspect::Records::default(),
            said: Mutex::default(),
        }
    }

    /// Runs a tool, passes on its messages, and returns its standard output.
    pub fn run(&self, label: &str, tool: &Invocation) -> Result<Vec<u8>> {
        let output = self.capture(label, tool)?;
        self.say(&String::from_utf8_lossy(&output.stderr));
        check_status(tool, &output)?;
        Ok(output.stdout)
    }

    /// Runs a tool whose standard output is for the user too, such as a linker's map.
    pub fn run_aloud(&self, label: &str, tool: &Invocation) -> Result<()> {
        crate::files::print(&String::from_utf8_lossy(&self.run(label, tool)?))
    }

    /// Runs a tool to its end, whatever its exit status.
    pub fn capture(&self, label: &str, tool: &Invocation) -> Result<Output> {
        self.announce(tool);
        let started = Instant::now();
        let mut command = tool.command();
        // The tool's own temporary files then go when ours do, even if it is killed.
        command.env("TMPDIR", self.scratch).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = interrupt::postponed(|| command.spawn());
        let output = child.and_then(|child| child.wait_with_output());
        // After Ctrl-C this waits for the end, so that the tool's death is not reported as a crash.
        interrupt::postponed(|| self.timings.add(label, started.elapsed()));
        output.with_context(|| format!("cannot start {}", command.get_program().display()))
    }

    pub fn announce(&self, step: &dyn std::fmt::Display) {
        if self.options.verbose {
            report::step(step);
        }
    }

    /// Prints messages, unless the very same have been printed before.
    pub fn say(&self, messages: &str) {
        if self.said.lock().expect("nothing panics under this lock").insert(messages.to_owned()) {
            report::verbatim(messages);
        }
    }
}

pub fn check_status(tool: &Invocation, output: &Output) -> Result<()> {
    let name = tool.name();
    match output.status.signal() {
        _ if output.status.success() => Ok(()),
        Some(signal_hook::consts::SIGKILL) => {
            bail!("{name} was killed\nIf memory ran out, compile less at once with `--threads 1`.")
        }
        Some(_) => bail!(
            "{name} crashed ({})\n`--keep -v` gives the files and the command.",
            output.status
        ),
        None if output.stderr.is_empty() => {
            bail!("{name} failed ({}) and did not say why", output.status)
        }
        None => Err(Reported.into()),
    }
}
