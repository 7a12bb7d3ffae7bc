//! Programs for the checker, which must report each marked line and nothing else.

use anyhow::{Context, Result, ensure};
use cleave_tests::{Fixture, capture, succeed};

use crate::sandbox::Sandbox;

/// A verdict must not depend on the order in which threads run.
const SCHEDULES: [&str; 4] =
    ["CLEAVE_THREADS=1", "CLEAVE_THREADS=3", "CLEAVE_SEED=1", "CLEAVE_JIT=eager"];
const MARKS: [(&str, &str); 2] = [("// FAULT", "error"), ("// WARNING", "warning")];

pub fn test(fixture: &Fixture, sandbox: &Sandbox) -> Result<()> {
    let mut compile = sandbox.command("cleavecc");
    compile.arg(&fixture.path).args(fixture.flags()?);
    succeed(compile.args(["-lineinfo", "-g", "-o", "program"]))?;

    for schedule in SCHEDULES {
        let mut run = sandbox.command("env");
        run.args(["CLEAVE_CHECK=all", schedule]).args(fixture.directives("ENV"));
        let output = capture(run.arg("./program"))?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        let expected = i32::from(fixture.text.contains("// FAULT"));
        ensure!(
            output.status.code() == Some(expected) && stderr.contains("the checker found"),
            "with {schedule}, the program ended with {}\n{stderr}",
            output.status
        );
        compare(fixture, &stderr)
            .with_context(|| format!("with {schedule}, the checker said\n{stderr}\nbut"))?;
        sandbox.file_check(fixture, &stderr)?;
    }
    Ok(())
}

fn compare(fixture: &Fixture, stderr: &str) -> Result<()> {
    for (mark, level) in MARKS {
        let heading = format!("cleavecc: {level}: ");
        let reports = stderr.split("\n\n").filter_map(|text| Some(text.split_once(&heading)?.1));
        let reports: Vec<_> = reports.collect();
        let mut marked = Vec::new();
        for (line, text) in (1..).zip(fixture.text.lines()) {
            let Some((_, expected)) = text.split_once(mark) else { continue };
            let expected = expected.trim_start_matches(':').trim();
            let place = format!("\n    at {}:{line}\n", fixture.path.display());
            ensure!(
                reports.iter().any(|it| blames(it, &place) && it.contains(expected)),
                "no {level} at line {line} says `{expected}`"
            );
            marked.push(place);
        }
        for report in reports {
            let is_expected = marked.iter().any(|place| blames(report, place));
            ensure!(is_expected, "this {level} is at no marked line: {report}");
        }
    }
    Ok(())
}

/// Whether a report starts at a place. Of a race's two accesses, either may come first.
fn blames(report: &str, place: &str) -> bool {
    let parties = if report.contains("[race/") { 2 } else { 1 };
    report.match_indices("\n    at ").take(parties).any(|(at, _)| report[at..].starts_with(place))
}
