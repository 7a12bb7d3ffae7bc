//! What the test harness, the benchmarks and the GPU bundle share: fixtures and the compiler.
//!
//! This crate runs `cleavecc` as a user would. It must not link any of the product's crates.

mod compiler;
mod fixture;
pub mod random;

use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

pub use compiler::Compiler;
pub use fixture::{Fixture, Kind};

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

/// Whether `name` contains one of `filters`. Without any, everything is chosen.
pub fn is_chosen(name: &str, filters: &[String]) -> bool {
    filters.is_empty() || filters.iter().any(|part| name.contains(part))
}

/// Runs `command` to its end, whatever its exit status.
pub fn capture(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot start {:?}", command.get_program()))
}

/// Runs `command` and returns its standard output. A failure carries all that it printed.
pub fn succeed(command: &mut Command) -> Result<String> {
    let output = capture(command)?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(
        output.status.success(),
        "{:?} {:?} ended with {}\n{stdout}{}",
        command.get_program(),
        command.get_args().collect::<Vec<_>>(),
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(stdout)
}
