//! Differential testing: random, well-defined programs whose answer plain host code also computes.
//!
//! The host's code is not optimised, so it shares only the parse with the device's. Each program must
//! pass ptxas, and agree with the host in the interpreter and in the JIT.

mod generate;
mod program;

use std::fs;
use std::ops::Range;
use std::process::Command;

use anyhow::{Result, bail};

use crate::{Compiler, succeed};
use generate::generate;
use program::Program;

/// Programs are compiled many to a file, which saves the fixed cost of a compilation.
const BATCH: usize = 5;

pub const INTERPRETER: &str = "CLEAVE_JIT=off";
pub const BOTH_TIERS: &[&str] = &[INTERPRETER, "CLEAVE_JIT=eager"];

pub struct Trial<'a> {
    pub compiler: &'a Compiler,
    /// More flags for the compiler.
    pub flags: &'a [&'a str],
    /// The settings to run under.
    pub tiers: &'a [&'a str],
}

impl Trial<'_> {
    /// Fails with the first seed that disagrees, and the smallest part of its program that still does.
    pub fn check(&self, seeds: Range<u64>) -> Result<()> {
        let programs: Vec<_> = seeds.map(generate).collect();
        for batch in programs.chunks(BATCH) {
            let Err(together) = self.run(batch) else { continue };
            let Some(failing) = batch.iter().find(|program| self.fails(program)) else {
                bail!("the seeds from {} fail only together: {together:#}", batch[0].seed);
            };
            let smallest = [self.shrink(failing.clone())];
            let reason = self.run(&smallest).err().unwrap_or(together);
            bail!(
                "seed {} fails: {reason:#}\nShrunk, beside support.h:\n{}",
                failing.seed,
                source(&smallest)
            );
        }
        Ok(())
    }

    fn shrink(&self, mut program: Program) -> Program {
        while let Some(smaller) = program.smaller().into_iter().find(|smaller| self.fails(smaller))
        {
            program = smaller;
        }
        program
    }

    fn fails(&self, program: &Program) -> bool {
        self.run(std::slice::from_ref(program)).is_err()
    }

    fn run(&self, programs: &[Program]) -> Result<()> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("support.h"), include_str!("support.h"))?;
        fs::write(folder.path().join("random.cu"), source(programs))?;
        // Fusing a product and a sum is the one liberty that would change a result.
        let flags = ["-std=c++20", "-arch=sm_80", "-w", "-fmad=false", "random.cu", "-o", "random"];
        succeed(self.compiler.command().args(flags).args(self.flags).current_dir(&folder))?;
        for tier in self.tiers {
            let mut run = Command::new("timeout");
            run.args([
                "300s",
                "env",
                "CLEAVE_DEVICE=cpu",
                "CLEAVE_CACHE_DIR=cache",
                tier,
                "./random",
            ]);
            succeed(run.current_dir(&folder))?;
        }
        Ok(())
    }
}

fn source(programs: &[Program]) -> String {
    let (mut text, mut calls) = ("#include \"support.h\"\n".to_owned(), "0".to_owned());
    for program in programs {
        text += &format!("\nnamespace seed{} {{\n{program}}}\n", program.seed);
        calls += &format!(" | seed{}::failures()", program.seed);
    }
    text + &format!("\nint main() {{ return {calls}; }}\n")
}
