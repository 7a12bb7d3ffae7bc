//! Findings as a person reads them.

use std::fmt::{self, Display};
use std::path::Path;
use std::{env, fs};

use super::trace::Frame;
use super::{Finding, Note, Rule, Trace, counted};

pub fn finding(Finding { rule, title, notes }: &Finding) -> String {
    format!(
        "cleavecc: {}: {title} [{}]\n{}\n",
        rule.level(),
        rule.describe().0,
        describe_notes(notes)
    )
}

pub fn describe_notes(notes: &[Note]) -> String {
    let mut text = String::new();
    for note in notes {
        text += &format!("  {}\n", note.text);
        let caller =
            if matches!(note.trace, Trace::Host(_)) { "called from" } else { "inlined at" };
        for (depth, frame) in note.trace.frames().iter().enumerate() {
            text += &format!("    {} {frame}\n", if depth == 0 { "at" } else { caller });
            text.extend(
                source_line(frame).map(|source| format!("      {} | {source}\n", frame.line)),
            );
        }
    }
    let flag = notes
        .iter()
        .find(|note| note.trace.frames().is_empty() && !matches!(note.trace, Trace::None));
    let flag =
        flag.map(|note| if matches!(note.trace, Trace::Host(_)) { "-g" } else { "-lineinfo" });
    text.extend(flag.map(|flag| format!("  to see the source line, compile with {flag}\n")));
    text
}

pub fn summary(findings: &[(Finding, u64)]) -> String {
    let warnings = findings.iter().filter(|(finding, _)| finding.rule == Rule::Lockstep).count();
    let mut text = match (findings.len() - warnings, warnings) {
        (0, 0) => "cleavecc: the checker found no errors\n".into(),
        (errors, warnings) => {
            let (errors, warnings) =
                (counted(errors as u64, "error"), counted(warnings as u64, "warning"));
            format!("cleavecc: the checker found {errors} and {warnings}\n")
        }
    };
    for (Finding { title, notes, .. }, count) in findings {
        let place = notes[0].trace.frames().first().map(|frame| format!("{frame}: "));
        text += &format!("  {}{title} ({})\n", place.unwrap_or_default(), counted(*count, "time"));
    }
    text
}

fn source_line(frame: &Frame) -> Option<String> {
    let source = fs::read(&*frame.file).ok()?;
    let source = String::from_utf8_lossy(&source);
    let line = source.lines().nth(frame.line.checked_sub(1)? as usize)?;
    Some(line.trim().replace(char::is_control, " "))
}

impl Frame {
    /// Relative to the current directory, if it lies below that.
    pub(super) fn path(&self) -> &Path {
        let file = Path::new(&*self.file);
        env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file)
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.path().display(), self.line)
    }
}
