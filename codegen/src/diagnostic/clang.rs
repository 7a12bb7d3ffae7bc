//! Reads the messages that clang prints under [`crate::frontend::parse_flags`].

use super::{Column, Diagnostic, Location, Severity};

const SEVERITIES: [(&str, Severity); 4] = [
    ("fatal error: ", Severity::Error),
    ("error: ", Severity::Error),
    ("warning: ", Severity::Warning),
    ("note: ", Severity::Note),
];

/// What lowered code is called in a message, and what the user would call it.
const PLAIN_WORDS: [(&str, &str); 3] = [
    (" [-W#warnings]", ""),
    ("call to '__cudaPushCallConfiguration'", "this launch configuration"),
    ("'annotate' attribute requires parameter", "this qualifier requires argument"),
];

/// They declare what a launch is lowered to, which a note would only confuse the user with.
const LOWERING_HEADERS: [&str; 2] = ["cleave/toolkit.h", "cleave/lowering.h"];

pub enum Line<'text> {
    Diagnostic(Diagnostic),
    /// Anything else, such as the chain of includes.
    Other(&'text str),
}

pub fn parse(line: &str) -> Line<'_> {
    let found = SEVERITIES
        .iter()
        .filter_map(|&(label, severity)| Some((line.find(&format!(": {label}"))?, label, severity)))
        .min_by_key(|&(position, ..)| position);
    let diagnostic = found.and_then(|(position, label, severity)| {
        let location = location(&line[..position])?;
        let message = line[position + ": ".len() + label.len()..].to_owned();
        let reword =
            |message: String, (lowered, plain): &(&str, &str)| message.replace(lowered, plain);
        Some(Diagnostic::new(severity, Some(location), PLAIN_WORDS.iter().fold(message, reword)))
    });
    diagnostic.map_or(Line::Other(line), Line::Diagnostic)
}

/// Where the errors in clang's output are, unless one of them arose from the use of a template.
pub fn errors_outside_instances(stderr: &str) -> Option<Vec<Location>> {
    let (mut errors, mut is_after_error) = (Vec::new(), false);
    for line in stderr.lines() {
        let Line::Diagnostic(diagnostic) = parse(line) else { continue };
        if diagnostic.severity != Severity::Note {
            is_after_error = diagnostic.severity == Severity::Error;
            errors.extend(diagnostic.location.filter(|_| is_after_error));
        } else if is_after_error && diagnostic.message.starts_with("in instantiation of") {
            return None;
        }
    }
    Some(errors)
}

pub fn is_about_lowered_code(diagnostic: &Diagnostic) -> bool {
    let is_ours = |place: &Location| LOWERING_HEADERS.iter().any(|name| place.file.ends_with(name));
    diagnostic.severity == Severity::Note && diagnostic.location.as_ref().is_some_and(is_ours)
}

/// Recovering from another error, clang can skip the line that closes the lowering's pragma.
pub fn is_about_open_pragma(diagnostic: &Diagnostic) -> bool {
    diagnostic.message.starts_with("unterminated '#pragma clang attribute push'")
}

fn location(text: &str) -> Option<Location> {
    let (rest, column) = text.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    let column = Column::Lowered(column.parse().ok()?);
    Some(Location { file: file.into(), line: line.parse().ok()?, column })
}
