//! Fixtures whose `RUN:` lines are a shell script, as in LLVM's lit.

use anyhow::{Result, ensure};
use cleave_tests::{Fixture, capture};

use crate::sandbox::Sandbox;

pub fn test(fixture: &Fixture, sandbox: &Sandbox) -> Result<()> {
    let mut script = String::new();
    let mut command = String::new();
    for line in fixture.directives("RUN") {
        command += &fixture.substitute(line, &sandbox.folder())?;
        command.push('\n');
        if !line.ends_with('\\') {
            // Unlike `set -e`, this also stops at a failure inside `a && b` or after `!`.
            script += &format!("{{ {command}}} || exit\n");
            command.clear();
        }
    }
    ensure!(command.is_empty(), "the last RUN: line ends with a backslash");

    // The trace goes to a descriptor of its own, out of the way of the script's `2>&1`.
    let script = format!("exec 9>&2; BASH_XTRACEFD=9; set -uxo pipefail\n{script}");
    let output = capture(sandbox.command("bash").args(["-c", &script]))?;
    ensure!(
        output.status.success(),
        "the script ended with {}\n{}{}",
        output.status,
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
