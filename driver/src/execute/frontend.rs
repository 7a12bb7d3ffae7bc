//! From a CUDA source to each side's bitcode, with as few runs of clang as its text allows.

use std::collections::HashSet;
use std::path::Path;
use std::process::Output;
use std::sync::OnceLock;
use std::{ptr, thread};

use anyhow::Result;
use cleave_codegen::diagnostic::SourceMap;
use cleave_codegen::syntax::Audience;
use cleave_codegen::{frontend, prelude};

use super::lower::lower_and_parse;
use super::session::{Session, check_status};
use super::{parallel, precompiled, preprocess};
use crate::plan::{CudaCompilation, Frontend};
use crate::report::{self, Reported};
use crate::tools::Invocation;
use crate::{files, headers, markers};

/// Headers that are known to test `__CUDA_ARCH__`. This is only a hint, for an early start.
const ARCHITECTURE_DEPENDENT: [&str; 7] =
    ["<thrust/", "<cub/", "<cuda/", "<cooperative_groups", "<cuda_fp", "<cuda_bf16", "<mma.h"];

type Text = Vec<u8>;

/// The views that the sides have of one source.
pub struct Views<'a>(Vec<View<'a>>);

/// A preprocessed text, and the sides that share its parse.
pub struct View<'a> {
    /// The first one's flags and files serve for all.
    sides: Vec<&'a Frontend>,
    audience: Audience,
    pub text: Vec<u8>,
    parsed: OnceLock<Option<Parsed>>,
}

pub struct Parsed {
    pub lowered: Vec<u8>,
    pub bitcode: Vec<u8>,
}

impl<'a> Views<'a> {
    pub fn new(
        compilation: &'a CudaCompilation,
        session: &Session,
        threads: usize,
    ) -> Result<Self> {
        let sides: Vec<_> = compilation.frontends().collect();
        let (first, others) = preprocess_sides(compilation, &sides, session, threads)?;
        let has_host = compilation.host.is_some();
        let is_uniform = others.is_none();
        let mut views = vec![View::new(sides[0], first)];
        let mut texts = others.into_iter().flatten();
        let sharing = usize::from(has_host && compilation.flags_part_the_sides);
        for &side in &sides[1..] {
            let text = texts.next();
            let is_same = |view: &&mut View| text.as_ref().is_none_or(|text| *text == view.text);
            match views[sharing..].iter_mut().find(is_same) {
                Some(view) => view.sides.push(side),
                None => views.push(View::new(side, text.unwrap_or_else(|| views[0].text.clone()))),
            }
        }
        let is_only = views.len() == 1 && (has_host || is_uniform);
        views[0].audience = match views[0].sides.len() {
            _ if is_only => Audience::Both,
            _ if !has_host => Audience::Device,
            1 => Audience::Host,
            _ => Audience::Mixed,
        };
        Ok(Views(views))
    }

    pub fn of(&self, side: &Frontend) -> &View<'a> {
        let serves = |view: &&View| view.sides.iter().any(|each| ptr::eq(*each, side));
        self.0.iter().find(serves).expect("every side has a view")
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|view| &view.text[..])
    }
}

/// The first side's text, and the others' unless they are sure to be the same.
fn preprocess_sides(
    compilation: &CudaCompilation,
    sides: &[&Frontend],
    session: &Session,
    threads: usize,
) -> Result<(Text, Option<Vec<Text>>)> {
    let run = |side: &&Frontend| preprocess::run(compilation, side, session);
    let others = || parallel::map(&sides[1..], threads, run);
    let names_architecture = |source: &[u8]| {
        let names = |header: &&str| memchr::memmem::find(source, header.as_bytes()).is_some();
        frontend::mentions_device_macros(source) || ARCHITECTURE_DEPENDENT.iter().any(names)
    };
    if compilation.flags_name_architecture
        || files::map(&compilation.source).is_ok_and(|source| names_architecture(&source))
    {
        return thread::scope(|scope| {
            let others = parallel::spawn(scope, others)?;
            Ok((run(&sides[0])?, Some(parallel::join(others)?)))
        });
    }
    let first = run(&sides[0])?;
    let may_differ = depends_on_architecture(&first, &compilation.prelude.join(prelude::ENTRY));
    Ok((first, may_differ.then(others).transpose()?))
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

impl<'a> View<'a> {
    fn new(side: &'a Frontend, text: Vec<u8>) -> Self {
        Self { sides: vec![side], audience: Audience::Device, text, parsed: OnceLock::new() }
    }

    /// The first caller does the work, and reports a failure. The others wait for it.
    pub fn parsed(&self, session: &Session) -> Result<&Parsed> {
        let parsed =
            self.parsed.get_or_init(|| self.parse(session).inspect_err(report::error).ok());
        Ok(parsed.as_ref().ok_or(Reported)?)
    }

    fn parse(&self, session: &Session) -> Result<Parsed> {
        let frontend = self.sides[0];
        let (lowered, output) = match self.parse_after_precompiled_headers(session) {
            Some(parsed) => parsed,
            None => self.parse_text(&frontend.parse, &self.text, session)?,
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
    fn parse_after_precompiled_headers(&self, session: &Session) -> Option<(Vec<u8>, Output)> {
        let cache = session.header_cache()?;
        let (cuts, parse) = (headers::cuts(&self.text), &self.sides[0].parse);
        let headers = precompiled::obtain(&cuts, self.audience, parse, &cache, session).ok()?;
        let (lowered, output) = self.parse_text(&headers.parse, &headers.rest, session).ok()?;
        output.status.success().then(|| ([headers.own_headers, lowered].concat(), output))
    }

    fn parse_text(
        &self,
        parse: &Invocation,
        text: &[u8],
        session: &Session,
    ) -> Result<(Vec<u8>, Output)> {
        let frontend = self.sides[0];
        lower_and_parse(text, self.audience, session, |lowered, flags| {
            files::write(&frontend.files.with("ii"), lowered)?;
            session.capture_clang("clang: parse", &frontend.with_files(parse).args(flags))
        })
    }
}
