//! `make bench-compile`: source to executable with cleavecc, nvcc and clang, in turn.
//!
//! Arguments choose programs by a part of their names. Every timed run compiles a file that differs
//! from all before it. The one argument `growth` measures something else, as [`growth`] says.

mod growth;
mod measure;
mod programs;

use std::fs;
use std::ops::Div;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use cleave_tests::{Compiler, is_chosen, repository};
use tempfile::TempDir;

use measure::Time;
use programs::Program;

/// A time is the least of this many runs, because other work on the machine only ever adds to it.
const RUNS: usize = 3;
/// A program that takes any compiler longer than this is timed once.
const LONG_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    Warm,
    Cold,
    Nvcc,
    Clang,
}

const COMPARED: [Contender; 3] = [Contender::Warm, Contender::Cold, Contender::Nvcc];

struct Bench {
    compiler: Compiler,
    folder: TempDir,
    files_made: usize,
}

fn main() -> Result<()> {
    let filters: Vec<_> = std::env::args().skip(1).collect();
    let mut bench = Bench { compiler: Compiler::locate()?, folder: TempDir::new()?, files_made: 0 };

    if filters == ["growth"] {
        return growth::report(&bench.compiler, bench.folder.path());
    }
    println!("Seconds elapsed (and of CPU time), nvcc's over ours, and peak MiB.\n");
    println!(
        "| Program | warm | cold | nvcc | clang | gain, warm | gain, cold | MiB: warm, cold, nvcc |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for program in programs::all()?.iter().filter(|program| is_chosen(&program.name, &filters)) {
        bench.report(program)?;
    }
    if is_chosen("cases", &filters) {
        bench.report_cases(&programs::cases()?)?;
    }
    Ok(())
}

fn print_row(name: &str, [warm, cold, nvcc]: [Time; 3], clang: &str, memory: &str) {
    let (warm_gain, cold_gain) = (nvcc.with(warm, f64::div), nvcc.with(cold, f64::div));
    println!(
        "| {name} | {warm:.2} | {cold:.2} | {nvcc:.2} | {clang} | {warm_gain:.1} | {cold_gain:.1} | {memory} |"
    );
}

impl Bench {
    fn report(&mut self, program: &Program) -> Result<()> {
        // This fills the warm cache, and the system's own.
        self.time(Contender::Warm, program)?;
        let mut memory = Vec::new();
        for contender in COMPARED {
            memory
                .push(measure::peak_mebibytes(&mut self.command(contender, program)?)?.to_string());
        }
        let mut best = [Time::both(f64::INFINITY); 3];
        let mut clang = Some(Time::both(f64::INFINITY));
        for _ in 0..RUNS {
            for (best, contender) in best.iter_mut().zip(COMPARED) {
                *best = best.with(self.time(contender, program)?, f64::min);
            }
            clang = clang.and_then(|best| {
                Some(best.with(self.time(Contender::Clang, program).ok()?, f64::min))
            });
            if best.iter().any(|time| time.elapsed > LONG_SECONDS) {
                break;
            }
        }
        let clang = clang.map_or("fails".into(), |time| format!("{time:.2}"));
        print_row(&program.name, best, &clang, &memory.join(", "));
        Ok(())
    }

    /// One run of each, and geometric means.
    fn report_cases(&mut self, cases: &[Program]) -> Result<()> {
        let mut means = [Time::both(1.0); 3];
        let weight = 1.0 / cases.len() as f64;
        for case in cases {
            self.time(Contender::Warm, case)?;
            for (mean, contender) in means.iter_mut().zip(COMPARED) {
                *mean =
                    mean.with(self.time(contender, case)?, |mean, time| mean * time.powf(weight));
            }
        }
        print_row(&format!("{} cases, geometric mean", cases.len()), means, "", "");
        Ok(())
    }

    fn time(&mut self, contender: Contender, program: &Program) -> Result<Time> {
        measure::time(&mut self.command(contender, program)?)
    }

    /// Writes the program anew, under another name and with another function in it.
    fn command(&mut self, contender: Contender, program: &Program) -> Result<Command> {
        self.files_made += 1;
        let (number, folder) = (self.files_made, self.folder.path());
        let source = folder.join(format!("program{number}.cu"));
        fs::write(
            &source,
            format!("{}\nint edit{number}() {{ return {number}; }}\n", program.text),
        )?;

        let toolkit = &self.compiler.toolkit;
        let cold_cache = folder.join("cold");
        let mut command = match contender {
            Contender::Warm => self.cleavecc(&folder.join("warm")),
            Contender::Cold => {
                if cold_cache.exists() {
                    fs::remove_dir_all(&cold_cache)?;
                }
                self.cleavecc(&cold_cache)
            }
            Contender::Nvcc => Command::new(toolkit.join("bin/nvcc")),
            Contender::Clang => Command::new(self.compiler.llvm.join("bin/clang++")),
        };
        command.arg(source).args(["-std=c++17", "-O2", "-o"]).arg(folder.join("program"));
        // The run tests include what lies beside them.
        command.arg("-I").arg(repository().join("tests/run"));
        command.arg("-L").arg(toolkit.join("lib"));
        let architectures = program.architectures.iter();
        if contender == Contender::Clang {
            command.args(architectures.map(|number| format!("--offload-arch=sm_{number}")));
            command.arg(format!("--cuda-path={}", toolkit.display()));
            command.arg("-isystem").arg(toolkit.join("include/cccl")).arg("-lcudart_static");
        } else {
            command.args(
                architectures
                    .map(|n| format!("-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]")),
            );
            // nvcc uses one core unless it is told otherwise.
            command.args(["--extended-lambda", "--threads", "0"]);
        }
        Ok(command)
    }

    fn cleavecc(&self, cache: &Path) -> Command {
        let mut command = self.compiler.command();
        command.env("CLEAVE_CACHE_DIR", cache);
        command
    }
}
