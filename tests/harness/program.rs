//! Programs that check themselves: compiled once, then run in each environment.

use anyhow::{Context, Result, ensure};
use cleave_tests::{Fixture, succeed};

use crate::sandbox::Sandbox;

/// The environments of a program that has no `ENV:` line.
const MATRIX: &[&str] = &[
    "CLEAVE_THREADS=1 CLEAVE_JIT=off",
    "CLEAVE_THREADS=2 CLEAVE_JIT=on",
    "CLEAVE_THREADS=7 CLEAVE_JIT=eager",
];

pub fn test(fixture: &Fixture, sandbox: &Sandbox) -> Result<()> {
    let mut compile = sandbox.command("cleavecc");
    succeed(compile.arg(&fixture.path).args(fixture.flags()?).args(["-o", "program"]))?;

    let own: Vec<_> = fixture.directives("ENV").collect();
    for environment in if own.is_empty() { MATRIX } else { &own } {
        run(fixture, sandbox, environment).with_context(|| format!("with {environment}"))?;
    }
    if own.is_empty() && fixture.directives("UNCHECKED").next().is_none() {
        run(fixture, sandbox, "CLEAVE_CHECK=all").context("under the checker")?;
    }
    Ok(())
}

fn run(fixture: &Fixture, sandbox: &Sandbox, environment: &str) -> Result<()> {
    let stdout =
        succeed(sandbox.command("env").args(fixture.words(environment)?).arg("./program"))?;
    ensure!(stdout.lines().last() == Some("ok"), "the last line is not `ok`:\n{stdout}");
    sandbox.file_check(fixture, &stdout)
}
