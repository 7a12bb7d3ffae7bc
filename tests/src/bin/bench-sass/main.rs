//! Compares cleavecc's machine code with nvcc's, kernel by kernel: `make bench-sass`.
//!
//! Arguments are the `.cu` files to compare, and flags for both compilers. The default is `kernels.cu`.

mod listing;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cleave_tests::{Compiler, repository, succeed};
use listing::Kernel;

fn main() -> Result<()> {
    let compiler = Compiler::locate()?;
    let arguments = std::env::args().skip(1);
    let (flags, mut sources): (Vec<_>, Vec<_>) =
        arguments.partition(|argument| argument.starts_with('-'));
    if sources.is_empty() {
        sources.push(repository().join("tests/bench/sass/kernels.cu").display().to_string());
    }
    for architecture in ["sm_80", "sm_90"] {
        println!("\n{architecture}: cleavecc / nvcc\n");
        println!(
            "| Kernel | Registers | Stack bytes | Instructions | Memory accesses |\n|---|---|---|---|---|"
        );
        let mut ratios = Vec::new();
        for source in sources.iter().map(PathBuf::from) {
            let build = |program: &Path| build(&compiler, program, &source, architecture, &flags);
            let (ours, theirs) =
                (build(&compiler.executable)?, build(&compiler.toolkit.join("bin/nvcc"))?);
            let loops = loop_opcodes(&std::fs::read_to_string(&source)?);
            for (name, ours) in &ours {
                // nvcc gives kernels with internal linkage other names.
                if let Some(theirs) = theirs.get(name) {
                    ratios.push(compare(
                        name,
                        [ours, theirs],
                        loops.get(name).map(String::as_str),
                    )?);
                }
            }
        }
        let mean = |column: usize| {
            (ratios.iter().map(|row| row[column].ln()).sum::<f64>() / ratios.len() as f64).exp()
        };
        println!(
            "| **Geometric mean of {} ratios** | {:.3} | | {:.3} | |",
            ratios.len(),
            mean(0),
            mean(1)
        );
    }
    Ok(())
}

fn build(
    compiler: &Compiler,
    program: &Path,
    source: &Path,
    architecture: &str,
    flags: &[String],
) -> Result<listing::Kernels> {
    let cubin = tempfile::Builder::new().suffix(".cubin").tempfile()?;
    let mut compile = Command::new(program);
    succeed(
        compile
            .args(["-cubin", "-arch", architecture])
            .args(flags)
            .arg(source)
            .arg("-o")
            .arg(cubin.path()),
    )?;
    let tools = compiler.toolkit.join("bin");
    let mut dump = Command::new(tools.join("cuobjdump"));
    let text =
        succeed(dump.args(["-sass", "-res-usage"]).arg(cubin.path()).env("NVDISASM_PATH", &tools))?;
    Ok(listing::parse(&text))
}

/// For each kernel that has a `LOOP:` comment above it, the opcode there.
fn loop_opcodes(source: &str) -> HashMap<String, String> {
    let marked = source.split("\n// LOOP: ").skip(1).filter_map(|rest| {
        let (opcode, rest) = rest.split_once('\n')?;
        let name = rest.split_once('(')?.0.rsplit(' ').next()?;
        Some((name.to_owned(), opcode.to_owned()))
    });
    marked.collect()
}

/// Prints a row, and returns the ratios of registers and of instructions.
fn compare(name: &str, both: [&Kernel; 2], loop_opcode: Option<&str>) -> Result<[f64; 2]> {
    let [ours, theirs] = both;
    let cost = |kernel: &Kernel| {
        kernel.cost(loop_opcode).with_context(|| format!("{name} has no {loop_opcode:?}"))
    };
    let (our_cost, their_cost) = (cost(ours)?, cost(theirs)?);
    let [our_accesses, their_accesses] = both.map(Kernel::access_kinds);
    let accesses = if our_accesses == their_accesses {
        our_accesses
    } else {
        format!("{our_accesses} / {their_accesses}")
    };
    let precision = if loop_opcode.is_some() { 2 } else { 0 };
    println!(
        "| {name:.60} | {} / {} | {} / {} | {our_cost:.precision$} / {their_cost:.precision$} | {accesses} |",
        ours.registers, theirs.registers, ours.stack_bytes, theirs.stack_bytes
    );
    Ok([f64::from(ours.registers) / f64::from(theirs.registers), our_cost / their_cost])
}
