//! A quick, fixed set of random programs. `make soak` runs many more.

use std::fs;

use anyhow::{Context, Result, ensure};
use cleave_tests::random::{EAGER, INTERPRETER, PROFILED, Trial, mostly_compiled};

use crate::sandbox::Sandbox;

/// Makes the device, and only the device, get one operation wrong.
const FAULT: &str = "#ifdef __CUDA_ARCH__\n#define __builtin_ctzll __builtin_clzll\n#endif\n";

pub fn agree(sandbox: &Sandbox) -> Result<()> {
    let tiers = &[INTERPRETER, PROFILED, EAGER];
    let shares =
        Trial { compiler: sandbox.compiler, flags: &["--verify-each"], tiers }.check(0..20)?;
    mostly_compiled(&shares).map(drop)
}

pub fn can_fail(sandbox: &Sandbox) -> Result<()> {
    let header = sandbox.folder().join("fault.h");
    fs::write(&header, FAULT)?;
    let flags = &["-include", &header.to_string_lossy()];
    let outcome = Trial { compiler: sandbox.compiler, flags, tiers: &[INTERPRETER] }.check(0..20);
    let report = format!("{:#}", outcome.err().context("the fault went unnoticed")?);
    let statements = report.lines().filter(|line| line.starts_with("    ") && line.trim() != "}");
    ensure!(report.starts_with("seed ") && report.contains("ctzll"), "it was not found:\n{report}");
    ensure!((1..=5).contains(&statements.count()), "it was not shrunk:\n{report}");
    Ok(())
}
