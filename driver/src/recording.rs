//! What preprocessing the prelude comes to, kept so that the next source need not repeat it.
//!
//! That is a text and a set of macros. A source is preprocessed after the macros alone, and the text
//! is then put in their place. A recording holds while clang reports the same settings, and while
//! every file that it read, or looked for in vain, is as it was.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use cleave_codegen::line_marker;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::markers::{self, Passage};
use cleave_base::cache::digest;

/// Words that make a text depend on more than its files, or leave more behind than macros.
const NOT_REPEATABLE: [&str; 7] = [
    "push_macro",
    "pop_macro",
    "__COUNTER__",
    "__BASE_FILE__",
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
];

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// What `-v` said, as [`settings`] gives it.
    settings: Vec<String>,
    /// Every path at which a header was read or could have been found.
    consulted: Vec<PathBuf>,
    /// Of the contents or the absence of each.
    fingerprint: String,
    /// The headers that macros alone would not keep from being read again.
    read_once: Vec<PathBuf>,
    /// The prelude's `#define` and `#undef` lines, unless it is [`NOT_REPEATABLE`] or draws warnings.
    pub macros: Option<String>,
    #[serde(skip)]
    text: Vec<u8>,
}

impl Recording {
    /// `plain` is an empty source preprocessed with `prelude`. `trace` is the same with
    /// `-dD -dI -v`, and `report` its messages. Both runs began after `started`.
    pub fn new(
        prelude: &Path,
        plain: &[u8],
        trace: &[u8],
        report: &[u8],
        started: SystemTime,
    ) -> Result<Self> {
        let span = |text| markers::inclusion_of(prelude, text).context("the prelude is missing");
        let (text, trace) = (plain[span(plain)?].to_vec(), &trace[span(trace)?]);
        let (mut is_repeatable, mut read_once) = (is_quiet(report), Vec::new());
        let report = String::from_utf8_lossy(report);
        let Trace { macros, files, mut sought } = Trace::read(str::from_utf8(trace)?)?;

        for file in &files {
            let contents = fs::read(file)?;
            let has = |word: &str| memmem::find(&contents, word.as_bytes()).is_some();
            is_repeatable &= !NOT_REPEATABLE.into_iter().any(has);
            let contents = String::from_utf8_lossy(&contents);
            if contents.lines().any(is_pragma_once) {
                read_once.push(file.clone());
            }
            let tests = contents.split("__has_include").skip(1);
            sought.extend(tests.filter_map(|rest| Sought::new(rest.split_once('(')?.1, file)));
        }

        let folders = search_path(&report);
        let candidates = sought.iter().flat_map(|each| each.candidates(&folders));
        let consulted = Vec::from_iter(candidates.chain(files).collect::<BTreeSet<_>>());
        let fingerprint = fingerprint(&consulted);
        ensure!(!consulted.iter().any(|path| has_changed(path, started)), "a header is changing");
        let macros = is_repeatable.then_some(macros);
        Ok(Self { settings: settings(&report), consulted, fingerprint, read_once, macros, text })
    }

    pub fn files_are_unchanged(&self) -> bool {
        fingerprint(&self.consulted) == self.fingerprint
    }

    /// Whether a run with `-v` said only what the recorded one said.
    pub fn has_settings(&self, report: &[u8]) -> bool {
        settings(&String::from_utf8_lossy(report)) == self.settings
    }

    /// The whole text of a source that was preprocessed after `macros_file`.
    pub fn complete(&self, source: &[u8], macros_file: &Path) -> Option<Vec<u8>> {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let read_once: HashSet<_> = self.read_once.iter().filter_map(|it| identity(it)).collect();
        let entered = markers::all(source).filter(|marker| marker.step == Passage::Enter);
        let entered: HashSet<_> = entered.map(|marker| marker.file()).collect();
        if entered.iter().filter_map(|file| identity(file)).any(|file| read_once.contains(&file)) {
            return None;
        }
        let span = markers::inclusion_of(macros_file, source)?;
        Some([&source[..span.start], &self.text, &source[span.end..]].concat())
    }

    /// A checksum, a line of JSON, and the text.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let body = [&serde_json::to_vec(self)?[..], b"\n", &self.text].concat();
        Ok([digest(&body[..]).as_bytes(), b"\n", &body].concat())
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (checksum, body) = split_line(bytes)?;
        let (fields, text) = split_line(body).filter(|_| digest(body).as_bytes() == checksum)?;
        Some(Self { text: text.to_vec(), ..serde_json::from_slice(fields).ok()? })
    }
}

/// The directives that `-dD -dI` printed.
struct Trace {
    macros: String,
    files: BTreeSet<PathBuf>,
    sought: Vec<Sought>,
}

/// A header as `#include` or `__has_include` names it.
struct Sought {
    name: PathBuf,
    /// The folder of the file that names it, which quotes add to the search.
    beside: Option<PathBuf>,
}

impl Trace {
    fn read(trace: &str) -> Result<Self> {
        let mut macros = String::from("#pragma clang system_header\n");
        let (mut files, mut sought, mut current) = (BTreeSet::new(), Vec::new(), PathBuf::new());
        for line in trace.split_inclusive('\n').filter(|line| line.starts_with('#')) {
            if let Some((_, name)) = line_marker(line.as_bytes()) {
                current = String::from_utf8(name)?.into();
                files.insert(current.clone());
            } else if line.starts_with("#define ") || line.starts_with("#undef ") {
                macros += line;
            } else if line.starts_with("#include") {
                sought.extend(line.split_once(' ').and_then(|(_, it)| Sought::new(it, &current)));
            }
        }
        Ok(Self { macros, files, sought })
    }
}

impl Sought {
    /// `text` starts with `<name>` or `"name"`.
    fn new(text: &str, includer: &Path) -> Option<Self> {
        let text = text.trim_start();
        let name = text.strip_prefix(['<', '"'])?.split(['>', '"']).next()?;
        let beside = includer.parent().filter(|_| text.starts_with('"'));
        Some(Self { name: name.into(), beside: beside.map(Path::to_owned) })
    }

    fn candidates<'a>(&'a self, folders: &'a [PathBuf]) -> impl Iterator<Item = PathBuf> {
        self.beside.iter().chain(folders).map(|folder| folder.join(&self.name))
    }
}

fn is_pragma_once(line: &str) -> bool {
    line.split_once("pragma").is_some_and(|(_, rest)| rest.trim_start().starts_with("once"))
}

/// Whether a run with `-v` printed nothing but its settings.
pub fn is_quiet(report: &[u8]) -> bool {
    report.ends_with(b"End of search list.\n") && memmem::find(report, b"warning: ").is_none()
}

/// The folders that `-v` lists, for both kinds of `#include`.
fn search_path(report: &str) -> Vec<PathBuf> {
    let list = report.lines().skip_while(|line| !line.ends_with("search starts here:"));
    list.filter_map(|line| line.strip_prefix(' ')).map(PathBuf::from).collect()
}

/// The words that `-v` prints: clang's version, its search path, and the flags that it came to from
/// ours, its environment and the machine. Those that differ from one source to the next are left out.
fn settings(report: &str) -> Vec<String> {
    let words_of = |line: &str| {
        let Some(mut words) = shlex::split(line).filter(|_| line.contains(" -cc1 -triple ")) else {
            return vec![line.to_owned()];
        };
        for flag in ["-main-file-name", "-include"] {
            if let Some(position) = words.iter().position(|word| word == flag) {
                words.drain(position..words.len().min(position + 2));
            }
        }
        words.pop();
        words
            .retain(|word| !["-dD", "-dI"].contains(&&**word) && !word.contains("compilation-dir"));
        words
    };
    report.lines().flat_map(words_of).collect()
}

fn fingerprint(paths: &[PathBuf]) -> String {
    digest(Vec::from_iter(paths.iter().map(|path| fs::read(path).ok().map(digest))))
}

/// By the time of the last change to the inode, which no program can set.
fn has_changed(path: &Path, since: SystemTime) -> bool {
    path.metadata().is_ok_and(|file| {
        let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        file.is_file() && SystemTime::UNIX_EPOCH + changed > since
    })
}

fn split_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'\n', bytes).map(|end| (&bytes[..end], &bytes[end + 1..]))
}
