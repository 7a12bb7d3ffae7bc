//! Lowers CUDA's syntax, and has clang parse the result.

use std::process::Output;

use anyhow::Result;
use cleave_codegen::diagnostic;
use cleave_codegen::syntax::{self, Audience};

use super::session::Session;

const READ_TEMPLATES_LAST: [&str; 2] =
    ["-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20"];

/// Returns the lowered text and what `clang` said of it. Errors in templates that turn out to be
/// unused do not count.
pub fn lower_and_parse(
    text: &[u8],
    audience: Audience,
    session: &Session,
    clang: impl Fn(&[u8], &[&str]) -> Result<Output>,
) -> Result<(Vec<u8>, Output)> {
    let lowered = session.timings.measure("lower syntax", || syntax::lower(text, audience));
    let output = clang(&lowered, &[])?;
    let amend = |text: &[u8], output: &Output| {
        let errors =
            diagnostic::errors_outside_instances(&String::from_utf8_lossy(&output.stderr))?;
        syntax::omit_faulty_templates(text, &errors, audience)
    };
    let mut amended = (!output.status.success()).then(|| amend(&lowered, &output)).flatten();
    let blames_templates = amended.is_some();
    // clang stops at twenty errors, so it may take several rounds.
    while let Some(text) = amended {
        let retried = clang(&text, &[])?;
        if retried.status.success() {
            return Ok((text, retried));
        }
        amended = amend(&text, &retried);
    }
    // They are used, and may make sense with what is declared further down.
    let late = blames_templates.then(|| clang(&lowered, &READ_TEMPLATES_LAST)).transpose()?;
    Ok((lowered, late.filter(|late| late.status.success()).unwrap_or(output)))
}
