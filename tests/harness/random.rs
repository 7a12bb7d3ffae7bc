//! A quick, fixed set of random programs. `make soak` runs many more.

use anyhow::{Context, Result, ensure};
use cleave_tests::Compiler;
use cleave_tests::random::Trial;

pub fn agree(compiler: &Compiler) -> Result<()> {
    Trial { compiler, flags: &["--verify-each"] }.check(0..40)
}

/// Approximate arithmetic on the device alone is a miscompilation that a flag can order.
pub fn can_fail(compiler: &Compiler) -> Result<()> {
    let outcome = Trial { compiler, flags: &["--use_fast_math"] }.check(0..20);
    let report = format!("{:#}", outcome.err().context("the fault went unnoticed")?);
    let statements =
        report.lines().filter(|line| line.starts_with("    ") && line.ends_with(';')).count();
    ensure!(
        report.starts_with("seed ") && (1..=3).contains(&statements),
        "it was not shrunk:\n{report}"
    );
    Ok(())
}
