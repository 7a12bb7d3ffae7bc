//! From a CUDA source to each side's bitcode, with as few runs of clang as its text allows.

use std::process::Output;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::Result;
use cleave_codegen::diagnostic::SourceMap;
use cleave_codegen::{frontend, syntax};

use super::precompiled;
use super::session::{Session, check_status};
use crate::cache::Cache;
use crate::plan::{CudaCompilation, Frontend};
use crate::report::{self, Reported};
use crate::tools::Invocation;
use crate::{files, headers};

/// The views that the sides have of one source.
pub struct Views<'a> {
    session: &'a Session<'a>,
    /// Whether each side must be preprocessed to learn what it sees.
    may_differ: bool,
    /// The distinct views so far. The first is that of the compilation's first side.
    known: Mutex<Vec<Arc<View<'a>>>>,
}

/// A preprocessed text with a way of parsing it. Sides that agree on both share one.
pub struct View<'a> {
    frontend: &'a Frontend,
    pub text: Arc<Vec<u8>>,
    parsed: OnceLock<Option<Parsed>>,
}

pub struct Parsed {
    pub lowered: Vec<u8>,
    pub bitcode: Vec<u8>,
}

impl<'a> Views<'a> {
    pub fn new(compilation: &'a CudaCompilation, session: &'a Session<'a>) -> Result<Self> {
        let mut frontends = compilation.frontends();
        let first = frontends.next().expect("a compilation has a side");
        let text = preprocess(first, session)?;
        let may_differ = frontends.next().is_some()
            && (compilation.flags_name_architecture || frontend::depends_on_architecture(&text));
        Ok(Self { session, may_differ, known: Mutex::new(vec![View::new(first, text)]) })
    }

    pub fn of(&self, frontend: &'a Frontend) -> Result<Arc<View<'a>>> {
        let first = self.first();
        let text = if self.may_differ && frontend.preprocess != first.frontend.preprocess {
            preprocess(frontend, self.session)?
        } else {
            first.text.clone()
        };
        let mut known = self.known();
        let same = known
            .iter()
            .position(|view| view.frontend.parse == frontend.parse && view.text == text);
        let index = same.unwrap_or_else(|| {
            known.push(View::new(frontend, text));
            known.len() - 1
        });
        Ok(known[index].clone())
    }

    pub fn first(&self) -> Arc<View<'a>> {
        self.known()[0].clone()
    }

    pub fn all(&self) -> Vec<Arc<View<'a>>> {
        self.known().clone()
    }

    fn known(&self) -> MutexGuard<'_, Vec<Arc<View<'a>>>> {
        self.known.lock().expect("nothing panics under this lock")
    }
}

impl<'a> View<'a> {
    fn new(frontend: &'a Frontend, text: Arc<Vec<u8>>) -> Arc<Self> {
        Arc::new(Self { frontend, text, parsed: OnceLock::new() })
    }

    /// The first caller parses, and reports a failure. The others wait for it.
    pub fn parsed(&self, session: &Session) -> Result<&Parsed> {
        let parse = || parse(self.frontend, &self.text, session).inspect_err(report::error).ok();
        Ok(self.parsed.get_or_init(parse).as_ref().ok_or(Reported)?)
    }
}

fn preprocess(frontend: &Frontend, session: &Session) -> Result<Arc<Vec<u8>>> {
    session.run("clang: preprocess", &frontend.preprocess).map(Arc::new)
}

fn parse(frontend: &Frontend, text: &[u8], session: &Session) -> Result<Parsed> {
    let (lowered, output) = match parse_after_precompiled_headers(frontend, text, session) {
        Some(parsed) => parsed,
        None => lower_and_parse(frontend, &frontend.parse, text, session)?,
    };
    if !output.stderr.is_empty() {
        let messages = String::from_utf8_lossy(&output.stderr);
        let messages: String = messages
            .split_inclusive('\n')
            .filter(|line| !line.contains(headers::INCLUDER))
            .collect();
        session.say(&SourceMap::new(&lowered, session.colour).render_clang_output(&messages));
    }
    check_status(&frontend.parse, &output)?;
    Ok(Parsed { lowered, bitcode: files::read(&frontend.files.with("bc"))? })
}

/// Only a success counts, so that the cache can never be why a program is refused.
fn parse_after_precompiled_headers(
    frontend: &Frontend,
    text: &[u8],
    session: &Session,
) -> Option<(Vec<u8>, Output)> {
    // Kept files must stand alone.
    let cache = Cache::of_user().filter(|_| !session.options.keep)?;
    let split = headers::split(text)?;
    let headers = precompiled::obtain(&split.layers, &frontend.parse, &cache, session).ok()?;
    let parsed = lower_and_parse(frontend, &headers.parse, &split.rest, session).ok();
    parsed.filter(|(_, output)| output.status.success())
}

fn lower_and_parse(
    frontend: &Frontend,
    parse: &Invocation,
    text: &[u8],
    session: &Session,
) -> Result<(Vec<u8>, Output)> {
    let lowered = session.timings.measure("lower syntax", || syntax::lower(text));
    files::write(&frontend.files.with("ii"), &lowered)?;
    Ok((lowered, session.capture("clang: parse", &frontend.with_files(parse))?))
}
