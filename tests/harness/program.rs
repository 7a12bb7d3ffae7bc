//! Programs that check themselves: compiled once, then run in each environment.

use std::fs;

use anyhow::{Context, Result, ensure};
use cleave_tests::{Fixture, succeed};

use crate::sandbox::Sandbox;

/// The environments of a program that has no `ENV:` line.
const MATRIX: &[&str] = &[
    "CLEAVE_THREADS=1 CLEAVE_JIT=off",
    "CLEAVE_THREADS=2 CLEAVE_JIT=on",
    "CLEAVE_THREADS=7 CLEAVE_JIT=eager",
];

const NOT_COMPILED: &str = "a kernel was not compiled";

pub fn test(fixture: &Fixture, sandbox: &Sandbox) -> Result<()> {
    let mut compile = sandbox.command("cleavecc");
    succeed(compile.arg(&fixture.path).args(fixture.flags()?).args(["-o", "program"]))?;

    let own: Vec<_> = fixture.directives("ENV").collect();
    for environment in if own.is_empty() { MATRIX } else { &own } {
        run(fixture, sandbox, environment).with_context(|| format!("with {environment}"))?;
    }
    if own.is_empty() && fixture.directives("UNCHECKED").next().is_none() {
        let probes = fixture.directives("PROBES").next().is_some();
        let checks = if probes { "CLEAVE_CHECK=all,-api" } else { "CLEAVE_CHECK=all" };
        run(fixture, sandbox, checks).context("under the checker")?;
    }
    Ok(())
}

fn run(fixture: &Fixture, sandbox: &Sandbox, environment: &str) -> Result<()> {
    let stdout = run_in(sandbox, &fixture.words(environment)?)?;
    sandbox.file_check(fixture, &stdout)
}

/// A JIT that is missing leaves the results right, so only the statistics can tell.
fn run_in(sandbox: &Sandbox, environment: &[String]) -> Result<String> {
    let must_compile =
        environment.iter().any(|word| word == "CLEAVE_JIT=eager" || word == "CLEAVE_JIT=relaunch");
    let mut command = sandbox.command("env");
    command.args(must_compile.then_some("CLEAVE_STATS=1")).args(environment).arg("./program");
    let output = command.output()?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    ensure!(output.status.success(), "it ended with {}\n{stdout}{stderr}", output.status);
    ensure!(stdout.lines().last() == Some("ok"), "the last line is not `ok`:\n{stdout}");
    if must_compile {
        let has_failed = stderr.contains("\njit unavailable: ");
        let has_no_code = stderr.contains("\nversions: 0\n") && !stderr.contains("launches: 0\n");
        ensure!(!has_failed && !has_no_code, "{NOT_COMPILED}\n{stderr}");
    }
    Ok(stdout.into())
}

/// Runs a sound program with an LLVM that cannot be loaded.
pub fn can_fail(sandbox: &Sandbox) -> Result<()> {
    let source = "#include <cstdio>\n__global__ void k() { printf(\"ok\\n\"); }\n\
                  int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }";
    fs::write(sandbox.folder().join("program.cu"), source)?;
    succeed(sandbox.command("cleavecc").args(["program.cu", "-o", "program"]))?;
    fs::create_dir(sandbox.folder().join("lib"))?;
    for library in fs::read_dir(sandbox.compiler.llvm.join("lib"))? {
        let name = library?.file_name();
        if name.as_encoded_bytes().starts_with(b"libLLVM.so") {
            fs::write(sandbox.folder().join("lib").join(name), "")?;
        }
    }
    let with = |mode: &str| {
        run_in(sandbox, &["CLEAVE_LLVM=.", "CLEAVE_CACHE_MIB=0", mode].map(String::from))
    };
    with("CLEAVE_JIT=on")?;
    let complaint = with("CLEAVE_JIT=eager").err().context("it passed without a JIT")?;
    ensure!(complaint.to_string().starts_with(NOT_COMPILED), "{complaint}");
    Ok(())
}
