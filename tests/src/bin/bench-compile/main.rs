//! `make bench-compile`: source to executable with cleavecc, nvcc and clang, in turn.
//!
//! Arguments choose programs by a part of their names. Every timed run compiles a file that differs
//! from all before it.

mod measure;
mod programs;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use cleave_tests::Compiler;
use tempfile::TempDir;

use programs::Program;

/// A time is the least of this many runs, because other work on the machine only ever adds to it.
const RUNS: usize = 3;
/// A program that takes nvcc longer than this is timed once.
const LONG_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    Warm,
    Cold,
    Nvcc,
    Clang,
}

struct Bench {
    compiler: Compiler,
    folder: TempDir,
    files_made: usize,
}

fn main() -> Result<()> {
    let filters: Vec<_> = std::env::args().skip(1).collect();
    let is_wanted =
        |name: &str| filters.is_empty() || filters.iter().any(|part| name.contains(part));
    let mut bench = Bench { compiler: Compiler::locate()?, folder: TempDir::new()?, files_made: 0 };

    println!(
        "| Program | warm | cold | nvcc | clang | nvcc / warm | nvcc / cold | memory: warm, cold, nvcc |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for program in programs::all()?.iter().filter(|program| is_wanted(&program.name)) {
        bench.report(program)?;
    }
    if is_wanted("cases") {
        bench.report_cases(&programs::cases()?)?;
    }
    Ok(())
}

impl Bench {
    fn report(&mut self, program: &Program) -> Result<()> {
        use Contender::*;
        // This also fills the warm cache, and the system's own.
        measure::seconds(&mut self.command(Warm, program)?)?;
        let mut memory = Vec::new();
        for contender in [Warm, Cold, Nvcc] {
            memory
                .push(measure::peak_mebibytes(&mut self.command(contender, program)?)?.to_string());
        }
        let [mut warm, mut cold, mut nvcc] = [f64::INFINITY; 3];
        let mut clang = Some(f64::INFINITY);
        for _ in 0..RUNS {
            for (best, contender) in [(&mut warm, Warm), (&mut cold, Cold), (&mut nvcc, Nvcc)] {
                *best = best.min(measure::seconds(&mut self.command(contender, program)?)?);
            }
            let mut command = self.command(Clang, program)?;
            clang = clang.and_then(|best| Some(best.min(measure::seconds(&mut command).ok()?)));
            if nvcc > LONG_SECONDS {
                break;
            }
        }
        let clang = clang.map_or("fails".into(), |seconds| format!("{seconds:.2} s"));
        println!(
            "| {} | {warm:.2} s | {cold:.2} s | {nvcc:.2} s | {clang} | {:.1} | {:.1} | {} MiB |",
            program.name,
            nvcc / warm,
            nvcc / cold,
            memory.join(", ")
        );
        Ok(())
    }

    /// One run of each, and geometric means.
    fn report_cases(&mut self, cases: &[Program]) -> Result<()> {
        let mut logarithms = [0.0; 3];
        for case in cases {
            measure::seconds(&mut self.command(Contender::Warm, case)?)?;
            for (sum, contender) in
                logarithms.iter_mut().zip([Contender::Warm, Contender::Cold, Contender::Nvcc])
            {
                *sum += measure::seconds(&mut self.command(contender, case)?)?.ln();
            }
        }
        let [warm, cold, nvcc] = logarithms.map(|sum| (sum / cases.len() as f64).exp());
        println!(
            "| {} cases, geometric mean | {warm:.2} s | {cold:.2} s | {nvcc:.2} s | | {:.1} | {:.1} | |",
            cases.len(),
            nvcc / warm,
            nvcc / cold
        );
        Ok(())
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
