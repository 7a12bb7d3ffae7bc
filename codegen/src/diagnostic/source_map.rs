//! Renders diagnostics about lowered text on the files that the user wrote.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf, absolute};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::clang::{self, Line};
use super::{Column, Diagnostic, Location, Severity, column};
use crate::lexer::line_marker;

pub struct SourceMap<'text> {
    /// The runs of lowered text between line markers.
    runs: Vec<Run<'text>>,
    renderer: Renderer,
}

struct Run<'text> {
    /// The name as it was given to the compiler.
    file: PathBuf,
    first_line: u32,
    lines: Vec<&'text [u8]>,
}

/// A line of the user's text, with the part that a diagnostic is about.
struct Excerpt {
    path: String,
    line: usize,
    text: String,
    span: Range<usize>,
}

impl<'text> SourceMap<'text> {
    /// `lowered` is what clang parsed. If it is empty, columns are taken as they come.
    pub fn new(lowered: &'text [u8], colour: bool) -> Self {
        let mut runs: Vec<Run> = Vec::new();
        for line in lowered.split(|&byte| byte == b'\n') {
            if let Some((first_line, file)) = line_marker(line) {
                runs.push(Run { file: OsString::from_vec(file).into(), first_line, lines: vec![] });
            } else if let Some(run) = runs.last_mut() {
                run.lines.push(line);
            }
        }
        SourceMap { runs, renderer: if colour { Renderer::styled() } else { Renderer::plain() } }
    }

    /// Rewrites what clang printed while it parsed the lowered text.
    pub fn render_clang_output(&self, stderr: &str) -> String {
        let (mut rendered, mut has_error) = (String::new(), false);
        for line in stderr.lines() {
            match clang::parse(line) {
                Line::Diagnostic(note) if clang::is_about_lowered_code(&note) => {}
                Line::Diagnostic(error) if has_error && clang::is_about_open_pragma(&error) => {}
                Line::Diagnostic(diagnostic) => {
                    has_error |= diagnostic.severity == Severity::Error;
                    rendered += &self.render(&diagnostic);
                }
                Line::Other(text) => rendered.extend([text, "\n"]),
            }
        }
        rendered
    }

    /// The first line has GCC's form, which editors and build tools know how to follow.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let (label, level) = match diagnostic.severity {
            Severity::Error => ("error", Level::ERROR),
            Severity::Warning => ("warning", Level::WARNING),
            Severity::Note => ("note", Level::NOTE),
        };
        let excerpt = diagnostic.location.as_ref().and_then(|location| self.excerpt(location));
        let place = match (&excerpt, &diagnostic.location) {
            (Some(Excerpt { path, line, text, span }), _) => {
                format!("{path}:{line}:{}", text[..span.start].chars().count() + 1)
            }
            (None, Some(location)) => format!("{}:{}", location.file.display(), location.line),
            (None, None) => "cleavecc".to_owned(),
        };
        let mut rendered = format!("{place}: {label}: {}\n", diagnostic.message);
        if let Some(Excerpt { line, text, span, .. }) = excerpt {
            let snippet = Snippet::source(text)
                .line_start(line)
                .annotation(AnnotationKind::Primary.span(span));
            rendered += &self.renderer.render(&[Group::with_level(level).element(snippet)]);
            rendered += "\n";
        }
        rendered.extend(diagnostic.notes.iter().map(|note| self.render(note)));
        rendered.extend(diagnostic.help.iter().map(|help| format!("help: {help}\n")));
        rendered
    }

    fn excerpt(&self, location: &Location) -> Option<Excerpt> {
        let contents = std::fs::read(&location.file).ok()?;
        let contents = String::from_utf8_lossy(&contents);
        let contents = contents.trim_start_matches('\u{feff}');
        let preceding = contents.split_inclusive('\n').take(location.line.checked_sub(1)? as usize);
        let source = &contents[preceding.map(str::len).sum()..];

        let runs = self.runs_of(&location.file);
        let span = match &location.column {
            Column::OfName(name) => column::span_of_name(name, source.as_bytes())?,
            Column::Lowered(column) => {
                let offset = column.saturating_sub(1) as usize;
                let mut versions = runs.iter().filter_map(|run| run.line(location.line));
                let lowered =
                    versions.find(|line| !matches!(line, [] | [b'#', ..]) && line.len() >= offset);
                let lowered = lowered.or(source.lines().next().map(str::as_bytes))?;
                column::original_span(lowered, offset, source.as_bytes())?
            }
        };
        let line_start = source.get(..span.start)?.rfind('\n').map_or(0, |newline| newline + 1);
        let text = source[line_start..].lines().next()?.to_owned();
        let in_line = |offset: usize| (offset - line_start).min(text.len());
        Some(Excerpt {
            path: runs.first().map_or(&location.file, |run| &run.file).display().to_string(),
            line: location.line as usize + source[..line_start].matches('\n').count(),
            span: in_line(span.start)..in_line(span.end),
            text,
        })
    }

    /// Debug information spells paths its own way, so compare them as absolute paths.
    fn runs_of(&self, file: &Path) -> Vec<&Run<'text>> {
        let same_name = self.runs.iter().filter(|run| run.file.file_name() == file.file_name());
        same_name.filter(|run| absolute(&run.file).ok() == absolute(file).ok()).collect()
    }
}

impl<'text> Run<'text> {
    fn line(&self, number: u32) -> Option<&'text [u8]> {
        self.lines.get(number.checked_sub(self.first_line)? as usize).copied()
    }
}
