//! Errors and warnings, from clang and from the phases, shown on the user's own text.

mod clang;
mod column;
mod source_map;

use std::cell::Cell;
use std::path::PathBuf;

pub use clang::errors_outside_instances;
pub use source_map::SourceMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A place as clang sees it: the user's file and line, and a column of the lowered text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    pub column: Column,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    Lowered(u32),
    /// Declarations come with a line only; this is the name to look for on it.
    OfName(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub location: Option<Location>,
    pub notes: Vec<Diagnostic>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, location: Option<Location>, message: impl Into<String>) -> Self {
        Diagnostic { severity, message: message.into(), location, notes: Vec::new(), help: None }
    }

    pub(crate) fn error(location: Option<Location>, message: impl Into<String>) -> Self {
        Diagnostic::new(Severity::Error, location, message)
    }

    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = Diagnostic>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// Why code generation stopped.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The program is at fault. Show these with [`SourceMap::render`].
    #[error("{}", .0.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("\n"))]
    Rejected(Vec<Diagnostic>),
    /// cleavecc is at fault.
    #[error("internal error in phase '{phase}': {message}")]
    Internal { phase: &'static str, message: String },
    /// The device side failed and has reported why, so the host side has nothing to embed.
    #[error("the device code was not built")]
    NoDeviceImage,
}

thread_local! {
    // LLVM's fatal errors arrive by a callback without context, and should still name the phase.
    pub(crate) static RUNNING_PHASE: Cell<&'static str> = const { Cell::new("read-bitcode") };
}

pub fn running_phase() -> &'static str {
    RUNNING_PHASE.get()
}

impl Failure {
    pub(crate) fn internal(message: impl ToString) -> Failure {
        Failure::Internal { phase: running_phase(), message: message.to_string() }
    }

    pub(crate) fn unless_empty(mut errors: Vec<Diagnostic>) -> Result<(), Failure> {
        errors.dedup();
        if errors.is_empty() { Ok(()) } else { Err(Failure::Rejected(errors)) }
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        Failure::Rejected(vec![error])
    }
}

impl From<inkwell::builder::BuilderError> for Failure {
    fn from(error: inkwell::builder::BuilderError) -> Failure {
        Failure::internal(error)
    }
}

/// A symbol as the user would write it.
pub fn readable(symbol: &str) -> String {
    // Template libraries nest deeper than the crate allows by default.
    const DEPTH: u32 = 1024;
    let reading = cpp_demangle::ParseOptions::default().recursion_limit(DEPTH);
    let writing = cpp_demangle::DemangleOptions::new().no_return_type().recursion_limit(DEPTH);
    let parsed = || cpp_demangle::Symbol::new_with_options(symbol, &reading).ok();
    let demangled = || parsed()?.demangle_with_options(&writing).ok();
    // Without the check, a C function named `f` would be read as the type `float`.
    symbol.starts_with("_Z").then(demangled).flatten().unwrap_or_else(|| symbol.to_owned())
}
