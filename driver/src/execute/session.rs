//! What the jobs of one run share: how they start tools, print, and are timed.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::timings::Timings;
use super::waiting::WaitingClang;
use crate::cli::Options;
use crate::plan::MAX_SOURCE_BYTES;
use crate::report::{self, Reported};
use crate::toolchain::{Toolchain, libraries};
use crate::tools::Invocation;
use crate::{interrupt, phase_records, scratch};
use cleave_base::cache::{Cache, Part};

pub struct Session<'a> {
    pub options: &'a Options,
    pub toolchain: &'a Toolchain,
    pub scratch: &'a Path,
    pub timings: Timings,
    pub phase_records: phase_records::Records,
    pub colour: bool,
    /// The host's parse and each device's would otherwise repeat one another.
    said: Mutex<HashSet<String>>,
    waiting: Mutex<Vec<WaitingClang>>,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, toolchain: &'a Toolchain, scratch: &'a Path) -> Self {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        Self {
            options,
            toolchain,
            scratch,
            colour,
            timings: Timings::default(),
            phase_records: phase_records::Records::default(),
            said: Mutex::default(),
            waiting: Mutex::default(),
        }
    }

    /// Kept files must stand alone, so `--keep` does without it.
    pub fn header_cache(&self) -> Option<Cache> {
        Cache::of_user(Part::Compiler).filter(|_| !self.options.keep)
    }

    /// Runs a tool, passes on its messages, and returns its standard output.
    pub fn run(&self, label: &str, tool: &Invocation) -> Result<Vec<u8>> {
        self.conclude(tool, self.capture(label, tool)?)
    }

    /// The same for one that has been run.
    pub fn conclude(&self, tool: &Invocation, output: Output) -> Result<Vec<u8>> {
        let messages = String::from_utf8_lossy(&output.stderr);
        self.say(&messages);
        if let Some(advice) = libraries::advice(&messages, &self.toolchain.toolkit) {
            self.say(&report::text_of("note", &advice));
        }
        check_status(tool, &output)?;
        Ok(output.stdout)
    }

    /// Runs a tool whose standard output is for the user too, such as a linker's map.
    pub fn run_aloud(&self, label: &str, tool: &Invocation) -> Result<()> {
        crate::files::print(&String::from_utf8_lossy(&self.run(label, tool)?))
    }

    /// Runs a tool to its end, whatever its exit status.
    pub fn capture(&self, label: &str, tool: &Invocation) -> Result<Output> {
        self.capture_in(None, label, tool)
    }

    /// Starts a clang for a later [`Self::capture_clang`], which reports any failure to start one.
    pub fn start_clang_early(&self) {
        let command = self.prepare(Command::new(self.toolchain.llvm.clang()));
        let clang = interrupt::postponed(|| WaitingClang::start(command));
        self.waiting.lock().expect("nothing panics under this lock").extend(clang);
    }

    /// Like [`Self::capture`], in a clang that was started early if one is left.
    pub fn capture_clang(&self, label: &str, clang: &Invocation) -> Result<Output> {
        let waiting = self.waiting.lock().expect("nothing panics under this lock").pop();
        self.capture_in(waiting, label, clang)
    }

    fn prepare(&self, mut command: Command) -> Command {
        // The tool's own temporary files then go when ours do, even if it is killed.
        command.env("TMPDIR", self.scratch).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn capture_in(
        &self,
        waiting: Option<WaitingClang>,
        label: &str,
        tool: &Invocation,
    ) -> Result<Output> {
        self.announce(tool);
        let started = Instant::now();
        let mut command = self.prepare(tool.command());
        let released = waiting.and_then(|clang| clang.release(tool).ok());
        let child = released.map_or_else(|| interrupt::postponed(|| command.spawn()), Ok);
        let output = child.and_then(collect);
        if output.as_ref().is_ok_and(|output| !output.status.success()) {
            scratch::check_room(self.scratch)?;
        }
        // After Ctrl-C this waits for the end, so that the tool's death is not reported as a crash.
        interrupt::postponed(|| self.timings.add(label, started.elapsed()));
        let output =
            output.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        ensure!(
            output.stdout.len().max(output.stderr.len()) as u64 <= MAX_SOURCE_BYTES,
            "{} printed more than the limit for a source with its headers, {} MiB\n\
             Look for a macro or an #include that multiplies, or split the source.",
            tool.name(),
            MAX_SOURCE_BYTES >> 20
        );
        Ok(output)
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

/// Reads no more than one byte past the limit. Closing the pipe then ends the tool.
fn collect(mut child: Child) -> io::Result<Output> {
    fn read(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        pipe.expect("the stream is piped").take(MAX_SOURCE_BYTES + 1).read_to_end(&mut text)?;
        Ok(text)
    }
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let stderr = thread::Builder::new().spawn(|| read(stderr))?;
    let stdout = read(stdout)?;
    let stderr = stderr.join().expect("reading does not panic")?;
    Ok(Output { status: child.wait()?, stdout, stderr })
}

pub fn check_status(tool: &Invocation, output: &Output) -> Result<()> {
    let name = tool.name();
    match output.status.signal() {
        _ if output.status.success() => Ok(()),
        Some(signal_hook::consts::SIGKILL) => {
            bail!("{name} was killed\nIf memory ran out, compile less at once with `--threads 1`.")
        }
        Some(signal_hook::consts::SIGSEGV) if name == "clang" => bail!(
            "clang crashed ({})\n\
             One cause is a sum or a chain of `else if` with thousands of links; split it.\n\
             `--keep -v` gives the files and the command.",
            output.status
        ),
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
