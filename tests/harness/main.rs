//! Turns each fixture into a test. `tests/README.md` describes the fixtures.

mod checked;
mod manual;
mod program;
mod random;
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
    let pages = manual::pages()?.into_iter().map(|page| {
        let name = format!("manual/{}", page.file_stem().unwrap_or_default().display());
        in_sandbox(name, move |sandbox| manual::test(&page, sandbox))
    });
    let generated = [
        in_sandbox("run/can_fail".into(), program::can_fail),
        in_sandbox("random/agree".into(), random::agree),
        in_sandbox("random/can_fail".into(), random::can_fail),
    ];
    let trials =
        Fixture::discover()?.into_iter().map(trial).chain(pages).chain(generated).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn trial(fixture: Fixture) -> Trial {
    // CI installs every tool, so there a missing one is a failure.
    let skipped = std::env::var_os("CI").is_none()
        && fixture
            .directives("REQUIRES")
            .flat_map(str::split_whitespace)
            .any(|tool| which::which(tool).is_err());
    let name = fixture.name.clone();
    let test = move |sandbox: &Sandbox| match fixture.kind {
        Kind::Program => program::test(&fixture, sandbox),
        Kind::Rejected => rejected::test(&fixture, sandbox),
        Kind::Checked => checked::test(&fixture, sandbox),
        Kind::Script => script::test(&fixture, sandbox),
    };
    in_sandbox(name, test).with_ignored_flag(skipped)
}

fn in_sandbox(name: String, test: impl FnOnce(&Sandbox) -> Result<()> + Send + 'static) -> Trial {
    let run =
        move || test(&Sandbox::new(COMPILER.as_ref().map_err(|error| anyhow!("{error:#}"))?)?);
    Trial::test(name, move || run().map_err(|error| format!("{error:#}").into()))
}
