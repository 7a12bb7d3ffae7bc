//! Differential testing: random, well-defined programs whose answer plain host code also computes.
//!
//! The host's code is not optimised, so it shares only the parse with the device's. Each program must
//! pass ptxas, and agree with the host in the interpreter and in the JIT.

mod generate;
mod program;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::{Compiler, capture, succeed};
use generate::generate;
use program::Program;

/// Values of `CLEAVE_JIT`.
pub const INTERPRETER: &str = "off";
pub const PROFILED: &str = "relaunch";
pub const EAGER: &str = "eager";

/// The seeds from each multiple of this share their host flags, and so can share a file.
pub const BATCH: u64 = 20;
/// None changes what the host computes, and none may change what the device does.
const HOST_FLAGS: [&str; 6] = [
    "-fno-math-errno",
    "-fPIC",
    "-fwrapv,-fno-strict-aliasing",
    "-fno-exceptions,-fstack-protector-all",
    "-funsigned-char,-g",
    "-fno-inline,-ffp-contract=off,-march=x86-64-v2",
];

/// In percent. Under [`PROFILED`] the first of three launches is interpreted, so 66 is the most.
const LEAST_COMPILED_SHARE: u32 = 45;

pub struct Trial<'a> {
    pub compiler: &'a Compiler,
    /// More flags for the compiler.
    pub flags: &'a [&'a str],
    /// The values of `CLEAVE_JIT` to run under.
    pub tiers: &'a [&'a str],
}

impl Trial<'_> {
    /// Fails with the first seed that disagrees, and the smallest part of its program that still does.
    /// Otherwise returns, for each run with the JIT, the percentage of micro-ops that ran compiled.
    ///
    /// The programs go into one file, which saves the fixed cost of a compilation.
    pub fn check(&self, seeds: Range<u64>) -> Result<Vec<u32>> {
        let programs: Vec<_> = seeds.clone().map(generate).collect();
        let folder = match self.build(&programs) {
            Ok(folder) => folder,
            Err(together) => match programs.iter().find(|program| self.alone(program).is_err()) {
                Some(failing) => bail!(self.explain(failing, together)),
                None => bail!("the seeds {seeds:?} fail only together: {together:#}"),
            },
        };
        let mut shares = Vec::new();
        for program in &programs {
            match self.run(folder.path(), program.seed) {
                Ok(more) => shares.extend(more),
                Err(reason) => bail!(self.explain(program, reason)),
            }
        }
        Ok(shares)
    }

    fn explain(&self, failing: &Program, mut reason: anyhow::Error) -> String {
        let mut program = failing.clone();
        let still_fails = |smaller| Some((self.alone(&smaller).err()?, smaller));
        while let Some(smaller) = program.smaller().into_iter().find_map(still_fails) {
            (reason, program) = smaller;
        }
        let source = source(&[program]);
        format!("seed {} fails: {reason:#}\nShrunk, beside support.h:\n{source}", failing.seed)
    }

    fn alone(&self, program: &Program) -> Result<Vec<u32>> {
        self.run(self.build(std::slice::from_ref(program))?.path(), program.seed)
    }

    fn build(&self, programs: &[Program]) -> Result<TempDir> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("support.h"), include_str!("support.h"))?;
        fs::write(folder.path().join("random.cu"), source(programs))?;
        // Fusing a product and a sum is the one liberty that would change a result.
        let flags = ["-std=c++20", "-arch=sm_80", "-w", "-fmad=false", "random.cu", "-o", "random"];
        let host = HOST_FLAGS[(programs[0].seed / BATCH) as usize % HOST_FLAGS.len()];
        succeed(
            self.compiler
                .command()
                .args(flags)
                .args(["-Xcompiler", host])
                .args(self.flags)
                .current_dir(&folder),
        )?;
        Ok(folder)
    }

    fn run(&self, folder: &Path, seed: u64) -> Result<Vec<u32>> {
        let mut shares = Vec::new();
        for &tier in self.tiers {
            let mut run = Command::new("timeout");
            run.args(["300s", "./random", &seed.to_string()]).current_dir(folder);
            run.envs([("CLEAVE_DEVICE", "cpu"), ("CLEAVE_CACHE_MIB", "0"), ("CLEAVE_STATS", "1")]);
            let output = capture(run.env("CLEAVE_JIT", tier))?;
            let [said, statistics] =
                [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
            let status = output.status;
            ensure!(status.success(), "CLEAVE_JIT={tier} ended with {status}\n{said}{statistics}");
            let count = |name| count(&statistics, name);
            ensure!(count("launches")? > 0, "no kernel ran");
            if tier != INTERPRETER {
                let is_compiled = count("versions")? > 0 && !statistics.contains("jit unavailable");
                ensure!(is_compiled, "CLEAVE_JIT={tier} compiled nothing\n{statistics}");
                shares.push(count("compiled share")?);
            }
        }
        Ok(shares)
    }
}

/// The mean of what [`Trial::check`] returned, unless it shows that the JIT was hardly tested.
pub fn mostly_compiled(shares: &[u32]) -> Result<u32> {
    let mean = shares.iter().sum::<u32>() / shares.len().max(1) as u32;
    ensure!(mean >= LEAST_COMPILED_SHARE, "only {mean}% of the micro-ops ran compiled");
    Ok(mean)
}

/// The number on a line of `CLEAVE_STATS`.
fn count(statistics: &str, name: &str) -> Result<u32> {
    let text = statistics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    Ok(text
        .with_context(|| format!("no {name} in:\n{statistics}"))?
        .trim_end_matches('%')
        .parse()?)
}

fn source(programs: &[Program]) -> String {
    let (mut text, mut calls) = ("#include \"support.h\"\n".to_owned(), "0".to_owned());
    for program @ Program { seed, .. } in programs {
        text += &format!("\nnamespace seed{seed} {{\n{program}}}\n");
        calls += &format!(" | (is_chosen({seed}, arguments) && seed{seed}::failures())");
    }
    text + &format!("\nint main(int, char **arguments) {{ return {calls}; }}\n")
}
