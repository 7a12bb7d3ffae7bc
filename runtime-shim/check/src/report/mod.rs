//! Findings, and how each is told once and counted.

mod sarif;
mod text;
mod trace;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use cleave_base::lock;
use cleave_ptx::ir::Place;
use cleave_vm::{Triple, readable};
pub use text::describe_notes;
use trace::Frame;
pub use trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rule {
    OutOfBounds,
    Misaligned,
    UseAfterFree,
    DoubleFree,
    InvalidFree,
    ExitedBlock,
    InvalidCopy,
    DevicePointer,
    FailedCall,
    Unwritten,
    Race,
    Lockstep,
    Unawaited,
    ProxyFence,
    Barrier,
    WarpMask,
    Leak,
}

impl Rule {
    /// The check's name and the rule's own, then what the rule is about.
    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::OutOfBounds => ("memory/out-of-bounds", "An access outside its object"),
            Self::Misaligned => {
                ("memory/misaligned", "An address that is not a multiple of the access's size")
            }
            Self::UseAfterFree => ("memory/use-after-free", "An access to memory that was freed"),
            Self::DoubleFree => ("memory/double-free", "An allocation that is freed twice"),
            Self::InvalidFree => {
                ("memory/invalid-free", "A free of something else than an allocation")
            }
            Self::ExitedBlock => (
                "memory/exited-block",
                "Shared memory that is used after its block may have exited",
            ),
            Self::InvalidCopy => ("memory/invalid-copy", "A bulk copy that cannot be made"),
            Self::DevicePointer => {
                ("memory/device-pointer", "Host code that follows a device pointer")
            }
            Self::FailedCall => ("api/failed-call", "A launch or a call that returns an error"),
            Self::Unawaited => {
                ("race/unawaited", "A use of what asynchronous work may still be using")
            }
            Self::ProxyFence => {
                ("race/proxy-fence", "An asynchronous read of a write that no proxy fence follows")
            }
            Self::Unwritten => ("init/unwritten-read", "A use of memory that nothing wrote"),
            Self::Race => ("race/data-race", "Conflicting accesses that nothing orders"),
            Self::Lockstep => ("race/lockstep", "Accesses that only a warp's lockstep orders"),
            Self::Barrier => {
                ("sync/divergent-barrier", "A barrier that part of a block does not reach")
            }
            Self::WarpMask => {
                ("sync/warp-mask", "A warp mask that differs from the lanes that come")
            }
            Self::Leak => ("leak/never-freed", "An allocation that is never freed"),
        }
    }

    fn level(self) -> &'static str {
        if self == Self::Lockstep { "warning" } else { "error" }
    }
}

pub struct Finding {
    pub rule: Rule,
    pub title: String,
    /// The first says who is at fault, and where.
    pub notes: Vec<Note>,
}

pub struct Note {
    pub text: String,
    pub trace: Trace,
}

impl Note {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), trace: Trace::None }
    }

    pub fn in_kernel(kernel: &str, block: [u32; 3], thread: [u32; 3]) -> Self {
        let (kernel, block, thread) = (readable(kernel), Triple(block), Triple(thread));
        Self::plain(format!("in kernel {kernel}, block {block}, thread {thread}"))
    }

    pub fn at(self, trace: Trace) -> Self {
        Self { trace, ..self }
    }
}

/// Tells that a fault is a known one without describing it.
#[derive(PartialEq, Eq, Hash)]
pub struct Key(Rule, [(usize, Place); 2]);

impl Key {
    pub fn new(rule: Rule, places: [(usize, Place); 2]) -> Self {
        Self(rule, places)
    }
}

/// A site in the source: unrolling and inlining turn one into many ops.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Lines(Rule, Vec<Frame>),
    /// Without lines, findings are the same if they say the same of one kernel or one host call.
    Words(Rule, String, String, Vec<usize>),
}

impl Finding {
    fn identity(&self) -> Identity {
        let Note { text, trace } = &self.notes[0];
        if trace.frames().is_empty() {
            let kernel = text.split_once(", block (").map_or(&**text, |parts| parts.0);
            let kernel = kernel.split_once("in kernel").map_or(kernel, |parts| parts.1);
            return Identity::Words(
                self.rule,
                self.title.clone(),
                kernel.into(),
                trace.addresses(),
            );
        }
        Identity::Lines(self.rule, trace.frames().to_vec())
    }
}

pub struct Reporter {
    sarif: Option<PathBuf>,
    /// Called when a fault in host code has been told.
    alarm: fn(),
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With how often each happened.
    findings: Vec<(Finding, u64)>,
    by_key: HashMap<Key, usize>,
    by_identity: HashMap<Identity, usize>,
}

impl Reporter {
    pub fn new(sarif: Option<PathBuf>, alarm: fn()) -> Self {
        // The program may change its directory before the file is written.
        let sarif = sarif.map(|path| std::path::absolute(&path).unwrap_or(path));
        // The programs of a test suite share a folder. Numbers of processes come round again.
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let own = format!("{started}-{}.sarif", std::process::id());
        let sarif = sarif.map(|path| if path.is_dir() { path.join(own) } else { path });
        Self { sarif, alarm, state: Mutex::default() }
    }

    pub fn add(&self, finding: Finding, count: u64) {
        let mut state = lock(&self.state);
        let index = self.enter(&mut state, finding);
        state.findings[index].1 += count;
    }

    pub fn add_at(&self, key: Key, count: u64, describe: impl FnOnce() -> Finding) {
        let mut state = lock(&self.state);
        let index = state.by_key.get(&key).copied().unwrap_or_else(|| {
            let index = self.enter(&mut state, describe());
            state.by_key.insert(key, index);
            index
        });
        state.findings[index].1 += count;
    }

    /// A new finding is told at once, since a faulty program may crash or hang before its end.
    fn enter(&self, state: &mut State, finding: Finding) -> usize {
        let known = state.findings.len();
        let index = *state.by_identity.entry(finding.identity()).or_insert(known);
        if index == known {
            print(&text::finding(&finding));
            if matches!(finding.notes[0].trace, Trace::Host(_)) {
                (self.alarm)();
            }
            state.findings.push((finding, 0));
            // `finish` writes it again, and says so if that fails.
            self.sarif.iter().for_each(|path| _ = sarif::write(path, &state.findings));
        }
        index
    }

    pub fn remark(&self, text: &str) {
        print(&format!("cleavecc: {text}\n"));
    }

    pub fn count(&self) -> usize {
        lock(&self.state).findings.len()
    }

    /// Returns whether there was no error, and if `is_strict`, no warning.
    pub fn finish(&self, is_strict: bool) -> bool {
        let findings = &lock(&self.state).findings;
        print(&text::summary(findings));
        if let Some(path) = &self.sarif
            && let Err(error) = sarif::write(path, findings)
        {
            self.remark(&format!("cannot write the report to {}: {error}", path.display()));
            return false;
        }
        findings.iter().all(|(finding, _)| finding.rule == Rule::Lockstep && !is_strict)
    }
}

fn print(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

pub fn bytes(count: u64) -> String {
    counted(count, "byte")
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
