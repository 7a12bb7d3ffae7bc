//! Fixtures: source files whose comments say how to test them. `tests/README.md` has the format.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::repository;

/// Folders whose files serve fixtures and benchmarks, and are not tests themselves.
const NOT_FIXTURES: [&str; 6] = ["Inputs", "bench", "fuzz", "harness", "page", "src"];
const EXTENSIONS: [&str; 6] = ["cu", "cpp", "c", "ll", "ptx", "test"];

/// Each default flag, with the prefixes of the `FLAGS:` words that replace it.
const DEFAULT_FLAGS: [(&str, &[&str]); 3] = [
    ("-std=c++17", &["-std"]),
    ("-arch=sm_80", &["-arch", "-gencode"]),
    ("--extended-lambda", &[]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A program that checks itself, and prints `ok` last.
    Program,
    /// A file that the compiler must refuse at the lines marked `// ERROR`.
    Rejected,
    /// A program in which the checker must find the lines marked `// FAULT`, and no others.
    Checked,
    /// A file whose `RUN:` lines are a shell script.
    Script,
}

pub struct Fixture {
    /// The path below `tests`, or below the checkout for a sample, without its extension.
    pub name: String,
    pub path: PathBuf,
    pub kind: Kind,
    pub text: String,
}

impl Fixture {
    /// Every fixture under `samples` and `tests`, in the order of their paths.
    pub fn discover() -> Result<Vec<Self>> {
        let mut fixtures = Vec::new();
        for root in ["samples", "tests"] {
            let walk = WalkDir::new(repository().join(root)).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|e| !NOT_FIXTURES.iter().any(|n| e.file_name() == *n)) {
                let path = entry?.into_path();
                if path.extension().is_some_and(|e| EXTENSIONS.iter().any(|known| e == *known)) {
                    fixtures.push(Self::read(path)?);
                }
            }
        }
        Ok(fixtures)
    }

    fn read(path: PathBuf) -> Result<Self> {
        let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
        let relative = path.strip_prefix(repository())?;
        let name = relative.strip_prefix("tests").unwrap_or(relative).with_extension("");
        let kind = if directives(&text, "RUN").next().is_some() {
            Kind::Script
        } else if name.starts_with("run") || name.starts_with("samples") {
            Kind::Program
        } else if name.starts_with("diagnostics") {
            Kind::Rejected
        } else if name.starts_with("checker") {
            Kind::Checked
        } else {
            bail!("{} has no RUN: line; a helper file belongs in Inputs/", relative.display());
        };
        Ok(Self { name: name.to_string_lossy().into_owned(), path, kind, text })
    }

    /// What follows `KEY:` on each comment line that starts with it.
    pub fn directives<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        directives(&self.text, key)
    }

    /// The words of a directive, split as a shell would, after [`Self::substitute`].
    pub fn words(&self, directive: &str) -> Result<Vec<String>> {
        shlex::split(&self.substitute(directive, Path::new("."))?)
            .with_context(|| format!("unbalanced quotes in `{directive}`"))
    }

    /// The flags to compile a program or a rejected file with.
    pub fn flags(&self) -> Result<Vec<String>> {
        let own = self.words(&self.directives("FLAGS").collect::<Vec<_>>().join(" "))?;
        let replaced = |by: &[&str]| own.iter().any(|flag| by.iter().any(|p| flag.starts_with(p)));
        let defaults = DEFAULT_FLAGS.iter().filter(|(_, by)| !replaced(by));
        Ok(defaults.map(|(flag, _)| flag.to_string()).chain(own.iter().cloned()).collect())
    }

    /// Replaces `%s`, `%S`, `%t` and `%%` in a line of shell.
    pub fn substitute(&self, line: &str, scratch: &Path) -> Result<String> {
        let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(|q| q.into_owned());
        let folder = quote(self.path.parent().context("a fixture has a folder")?)?;
        let (file, temporary) = (quote(&self.path)?, quote(&scratch.join("t"))?);
        let pieces = line.split("%%").map(|piece| {
            piece.replace("%s", &file).replace("%S", &folder).replace("%t", &temporary)
        });
        Ok(pieces.collect::<Vec<_>>().join("%"))
    }
}

fn directives<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| {
        let comment = line.trim_start().trim_start_matches(['/', '#', ';']).trim_start();
        Some(comment.strip_prefix(key)?.strip_prefix(':')?.trim())
    })
}
