//! `make bench-check`: the checker's time and memory against the plain interpreter's, and its time
//! on the kernels of `make bench-cpu` against the unchecked JIT's.

use std::process::Command;

use anyhow::{Result, bail};
use cleave_tests::{Compiler, repository, succeed};
use tempfile::TempDir;

/// A time is the least of this many runs, which take turns with those it is compared with.
const RUNS: usize = 3;
const WORKLOADS: [&str; 8] =
    ["add", "stencil", "matmul", "tiled-matmul", "reduce", "histogram", "gather", "large-gather"];

fn main() -> Result<()> {
    against_the_jit()?;
    against_the_interpreter()
}

fn against_the_jit() -> Result<()> {
    let (folder, sources) = (TempDir::new()?, repository().join("tests/bench/cpu"));
    let program = folder.path().join("kernels");
    let flags = ["-O3", "-arch=sm_80", "-Xcompiler=-march=native", "-DVECTOR_BYTES=32", "-o"];
    succeed(Compiler::locate()?.command().args(flags).arg(&program).arg(sources.join("host.cu")))?;
    // Each kernel's name, and the time of a warm launch.
    let measure = |checks| -> Result<Vec<(String, f64)>> {
        let settings = [("CLEAVE_DEVICE", "cpu"), ("CLEAVE_CHECK", checks)];
        let lines = succeed(Command::new(&program).arg(sources.join("kernels.h")).envs(settings))?;
        let timing = |line: &str| match Vec::from_iter(line.split(' '))[..] {
            [kernel, _, warm, ..] => Ok((kernel.into(), warm.parse()?)),
            _ => bail!("unexpected output: {line}"),
        };
        lines.lines().map(timing).collect()
    };
    let (plain, bounds, all) = (measure("")?, measure("memory")?, measure("all,-leak")?);
    println!("| Kernel | JIT | `memory` | `all` |\n|---|--:|--:|--:|");
    for (((kernel, plain), (_, bounds)), (_, all)) in plain.iter().zip(bounds).zip(all) {
        println!("| {kernel} | {plain:.1} ms | {:.1}× | {:.0}× |", bounds / plain, all / plain);
    }
    println!();
    Ok(())
}

fn against_the_interpreter() -> Result<()> {
    let folder = TempDir::new()?;
    let program = folder.path().join("workloads");
    let source = repository().join("tests/bench/check/workloads.cu");
    succeed(Compiler::locate()?.command().args(["-O2", "-o"]).arg(&program).arg(source))?;
    // The seconds, and the growth of the process as a multiple of its allocations.
    let measure = |workload: &str, checks: &str| -> Result<(f64, f64)> {
        let settings = [("CLEAVE_DEVICE", "cpu"), ("CLEAVE_JIT", "off"), ("CLEAVE_CHECK", checks)];
        let line = succeed(Command::new(&program).arg(workload).envs(settings))?;
        let numbers = line.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let [seconds, allocated, growth] = numbers[..] else { bail!("unexpected output: {line}") };
        Ok((seconds, growth / allocated))
    };

    println!(
        "| Kernel | Interpreter | `memory` | `all` | Memory under `all` |\n|---|---|---|---|---|"
    );
    for workload in WORKLOADS {
        let (mut times, mut memory) = ([f64::INFINITY; 3], 0f64);
        for _ in 0..RUNS {
            for (time, checks) in times.iter_mut().zip(["", "memory", "all"]) {
                let (seconds, growth) = measure(workload, checks)?;
                (*time, memory) = (time.min(seconds), memory.max(growth));
            }
        }
        let (plain, [bounds, all]) = (times[0] * 1e3, [1, 2].map(|it| times[it] / times[0]));
        println!("| {workload} | {plain:.0} ms | {bounds:.2}× | {all:.1}× | {memory:.1}× |");
    }
    Ok(())
}
