//! From a CUDA source to each side's bitcode, with as few runs of clang as its text allows.

use std::collections::HashSet;
use std::iter::once;
use std::path::Path;
use std::process::Output;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::Result;
use cleave_codegen::diagnostic::SourceMap;
use cleave_codegen::{frontend, prelude, syntax};

use super::session::{Session, check_status};
use super::{precompiled, preprocess};
use crate::plan::{CudaCompilation, Frontend};
use crate::report::{self, Reported};
use crate::tools::Invocation;
use crate::{files, headers, markers};

/// Headers that are known to test `__CUDA_ARCH__`. This is only a hint, for an early start.
const ARCHITECTURE_DEPENDENT: [&str; 7] =
    ["<thrust/", "<cub/", "<cuda/", "<cooperative_groups", "<cuda_fp", "<cuda_bf16", "<mma.h"];

/// The views that the sides have of one source.
pub struct Views<'a> {
    compilation: &'a CudaCompilation,
    session: &'a Session<'a>,
    /// The sides are expected to differ, so none waits for the first to find out.
    is_eager: bool,
    /// The first side's view, and whether the other sides may see something else.
    first: OnceLock<Option<(Arc<View<'a>>, bool)>>,
    others: Mutex<Vec<Arc<View<'a>>>>,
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
    pub fn new(compilation: &'a CudaCompilation, session: &'a Session<'a>) -> Self {
        let source = files::map(&compilation.source);
        let is_eager = compilation.flags_name_architecture
            || source.is_ok_and(|source| {
                let names =
                    |header: &&str| memchr::memmem::find(&source, header.as_bytes()).is_some();
                frontend::mentions_device_macros(&source)
                    || ARCHITECTURE_DEPENDENT.iter().any(names)
            });
        Self { compilation, session, is_eager, first: OnceLock::new(), others: Mutex::default() }
    }

    pub fn of(&self, frontend: &'a Frontend) -> Result<Arc<View<'a>>> {
        let is_first = std::ptr::eq(frontend, self.compilation.first_frontend());
        let text = if !is_first && (self.is_eager || self.first()?.1) {
            self.preprocess(frontend)?
        } else {
            self.first()?.0.text.clone()
        };
        let first = &self.first()?.0;
        let mut others = self.others();
        let is_same =
            |view: &&Arc<View>| view.frontend.parse == frontend.parse && view.text == text;
        if let Some(view) = once(first).chain(others.iter()).find(is_same) {
            return Ok(view.clone());
        }
        let view = View::new(frontend, text);
        others.push(view.clone());
        Ok(view)
    }

    /// The distinct views that have been asked for.
    pub fn all(&self) -> Result<Vec<Arc<View<'a>>>> {
        Ok(once(&self.first()?.0).chain(self.others().iter()).cloned().collect())
    }

    fn first(&self) -> Result<&(Arc<View<'a>>, bool)> {
        once_for_all(&self.first, || {
            let frontend = self.compilation.first_frontend();
            let text = self.preprocess(frontend)?;
            let prelude = self.compilation.prelude.join(prelude::ENTRY);
            let may_differ = self.is_eager || depends_on_architecture(&text, &prelude);
            Ok((View::new(frontend, text), may_differ))
        })
    }

    fn preprocess(&self, frontend: &Frontend) -> Result<Arc<Vec<u8>>> {
        preprocess::run(self.compilation, frontend, self.session).map(Arc::new)
    }

    fn others(&self) -> MutexGuard<'_, Vec<Arc<View<'a>>>> {
        self.others.lock().expect("nothing panics under this lock")
    }
}

impl<'a> View<'a> {
    fn new(frontend: &'a Frontend, text: Arc<Vec<u8>>) -> Arc<Self> {
        Arc::new(Self { frontend, text, parsed: OnceLock::new() })
    }

    pub fn parsed(&self, session: &Session) -> Result<&Parsed> {
        once_for_all(&self.parsed, || parse(self.frontend, &self.text, session))
    }
}

/// Whether preprocessing for a device could give other tokens than `text`, the host's.
/// What the prelude includes does not count: it is the same on every side.
fn depends_on_architecture(text: &[u8], prelude: &Path) -> bool {
    let Some(span) = markers::inclusion_of(prelude, text) else { return true };
    let mut seen: HashSet<_> = markers::all(&text[span]).map(|marker| marker.file()).collect();
    markers::all(text).filter(|marker| !marker.is_built_in()).map(|marker| marker.file()).any(
        |file| {
            // A name that cannot be read came from `#line`, and may hide anything.
            let mentions =
                || std::fs::read(&file).map_or(true, |it| frontend::mentions_device_macros(&it));
            seen.insert(file.clone()) && mentions()
        },
    )
}

/// The first caller does the work, and reports a failure. The others wait for it.
fn once_for_all<T>(cell: &OnceLock<Option<T>>, work: impl FnOnce() -> Result<T>) -> Result<&T> {
    Ok(cell.get_or_init(|| work().inspect_err(report::error).ok()).as_ref().ok_or(Reported)?)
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
    let cache = session.header_cache()?;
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
    Ok((lowered, session.capture_clang("clang: parse", &frontend.with_files(parse))?))
}
