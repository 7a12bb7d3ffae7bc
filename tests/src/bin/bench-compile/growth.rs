//! How time and memory grow with the input: each kind at a usual size, and at ten times that.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use cleave_tests::{Compiler, succeed};

use crate::measure;
use crate::programs::many_kernels;

/// A source, and the option file to compile it with.
type Input = (String, String);

/// What grows, its usual count, and the input for a count.
type Kind = (&'static str, usize, fn(usize) -> Input);

const KINDS: [Kind; 6] = [
    ("kernels", 100, |count| (many_kernels(count).text, String::new())),
    ("statements in a kernel", 1000, |count| {
        kernel(&each(count, |i| format!("x = x * {i}.5f + p[{i}];\n")))
    }),
    ("terms in a sum", 1000, |count| {
        kernel(&format!("x = x{};", each(count, |i| format!(" + p[{i}]"))))
    }),
    ("nested brackets", 100, |count| {
        kernel(&format!("x = {}x{};", each(count, |i| format!("(p[{i}] + ")), ")".repeat(count)))
    }),
    ("numbers in a device array", 100_000, |count| {
        let numbers = each(count, |i| format!("{i},\n"));
        (format!("__device__ int table[] = {{{numbers}}};\n"), String::new())
    }),
    ("macros in an option file", 1000, |count| {
        (String::new(), each(count, |i| format!("-DMACRO_{i}={i}\n")))
    }),
];

pub fn report(compiler: &Compiler, folder: &Path) -> Result<()> {
    println!("| Input | Usual count | Seconds | At ten times | Peak MiB | At ten times |");
    println!("|---|--:|--:|--:|--:|--:|");
    let compile = |(source, options): Input| {
        fs::write(folder.join("grown.cu"), source)?;
        fs::write(folder.join("options"), options)?;
        let mut command = compiler.command();
        command.current_dir(folder).args(["-O2", "-arch=sm_80", "-optf", "options", "grown.cu"]);
        anyhow::Ok(command)
    };
    for (name, usual, input) in KINDS {
        print_row(name, usual, |count| {
            let mut command = compile(input(count))?;
            command.arg("-c");
            Ok(command)
        })?;
    }
    print_row("kernels in a program's PTX, each run once", 100, |count| {
        succeed(compile((many_kernels(count).text, String::new()))?.arg("-arch=compute_80"))?;
        let mut program = Command::new(folder.join("a.out"));
        program.env("CLEAVE_DEVICE", "cpu");
        Ok(program)
    })
}

fn print_row(name: &str, usual: usize, command: impl Fn(usize) -> Result<Command>) -> Result<()> {
    let cost = |count| {
        let mut command = command(count)?;
        // This fills the header cache.
        succeed(&mut command)?;
        anyhow::Ok((measure::time(&mut command)?.cpu, measure::peak_mebibytes(&mut command)?))
    };
    let (small, large) = (cost(usual)?, cost(10 * usual)?);
    println!("| {name} | {usual} | {:.2} | {:.2} | {} | {} |", small.0, large.0, small.1, large.1);
    Ok(())
}

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

fn kernel(body: &str) -> Input {
    (format!("__global__ void k(float *p) {{\nfloat x = *p;\n{body}\n*p = x;\n}}\n"), String::new())
}
