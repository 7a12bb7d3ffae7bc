//! Files that the compiler must refuse, with an error at each marked line and at no other.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use cleave_tests::{Fixture, capture};

use crate::sandbox::Sandbox;

pub fn test(fixture: &Fixture, sandbox: &Sandbox) -> Result<()> {
    let mut compile = sandbox.command("cleavecc");
    let output =
        capture(compile.arg(&fixture.path).args(fixture.flags()?).args(["-c", "-o", "o"]))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() == Some(1), "the compiler ended with {}\n{stderr}", output.status);
    ensure!(!sandbox.folder().join("o").exists(), "the compiler left an output behind");
    compare(fixture, &stderr).with_context(|| format!("the compiler said\n{stderr}\nbut"))?;
    sandbox.file_check(fixture, &stderr)
}

fn compare(fixture: &Fixture, stderr: &str) -> Result<()> {
    let errors = errors(stderr, &format!("{}:", fixture.path.display()));
    let mut marked = BTreeSet::new();
    for (line, text) in (1..).zip(fixture.text.lines()) {
        let Some((_, expected)) = text.split_once("// ERROR") else { continue };
        let expected = expected.trim_start_matches(':').trim();
        ensure!(
            errors.iter().any(|(at, message)| *at == line && message.contains(expected)),
            "no error at line {line} says `{expected}`"
        );
        marked.insert(line);
    }
    ensure!(!marked.is_empty(), "no line is marked `// ERROR`");
    for (line, _) in errors {
        ensure!(marked.contains(&line), "line {line} has an error and no mark");
    }
    Ok(())
}

/// The line number and the message of each error located in `file`. The location stands either
/// before the message, or after an arrow on the line below it.
fn errors<'a>(stderr: &'a str, file: &str) -> Vec<(usize, &'a str)> {
    let line_number = |location: &str| location.strip_prefix(file)?.split(':').next()?.parse().ok();
    let following = stderr.lines().skip(1).chain([""]);
    let located = stderr.lines().zip(following).filter_map(|(line, next)| {
        let (before, message) = line.split_once("error: ")?;
        let location = if before.is_empty() { next.split_once("--> ")?.1 } else { before };
        Some((line_number(location)?, message))
    });
    located.collect()
}
