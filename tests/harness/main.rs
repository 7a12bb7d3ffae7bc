//! Turns each fixture into a test. `tests/README.md` describes the fixtures.

mod program;
mod rejected;
mod sandbox;
mod script;

use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use cleave_tests::{Compiler, Fixture, Kind};
use libtest_mimic::{Arguments, Trial};

use sandbox::Sandbox;

/// Found on first use, so that listing the tests builds nothing.
static COMPILER: LazyLock<Result<Compiler>> = LazyLock::new(Compiler::locate);

fn main() -> Result<ExitCode> {
    let trials = Fixture::discover()?.into_iter().map(trial).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn trial(fixture: Fixture) -> Trial {
    // CI installs every tool, so there a missing one is a failure.
    let skipped = std::env::var_os("CI").is_none()
        && fixture
            .directives("REQUIRES")
            .flat_map(str::split_whitespace)
            .any(|tool| which::which(tool).is_err());
    Trial::test(fixture.name.clone(), move || test(&fixture).map_err(|e| format!("{e:#}").into()))
        .with_ignored_flag(skipped)
}

fn test(fixture: &Fixture) -> Result<()> {
    let sandbox = Sandbox::new(COMPILER.as_ref().map_err(|error| anyhow!("{error:#}"))?)?;
    match fixture.kind {
        Kind::Program => program::test(fixture, &sandbox),
        Kind::Rejected => rejected::test(fixture, &sandbox),
        Kind::Script => script::test(fixture, &sandbox),
    }
}
