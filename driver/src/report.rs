//! Messages on standard error.

use std::io::Write;

/// A failure whose explanation has already been printed, by a tool or as a diagnostic.
#[derive(Debug, thiserror::Error)]
#[error("compilation failed")]
pub struct Reported;

pub fn error(error: &anyhow::Error) {
    if !error.is::<Reported>() {
        verbatim(&text_of("error", &format!("{error:#}")));
    }
}

pub fn warning(text: &str) {
    verbatim(&text_of("warning", text));
}

/// The first line of `text` says what is wrong, and the others what to do.
pub fn text_of(severity: &str, text: &str) -> String {
    format!("cleavecc: {severity}: {}\n", text.replace('\n', "\n  "))
}

/// Writes `text` in one piece, so that parallel jobs do not mix their lines.
pub fn verbatim(text: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// A line of `-v` or `--dryrun`, in nvcc's form.
pub fn step(step: &dyn std::fmt::Display) {
    verbatim(&format!("#$ {step}\n"));
}
