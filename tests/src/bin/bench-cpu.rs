//! Runs the same kernels on the CPU device, on PoCL and on Intel's OpenCL runtime, checks that they
//! agree, and prints a table. An argument keeps only the kernels whose names contain it.
//!
//! The peers are installed from conda-forge into `OPENCL_PEERS`, by default `target/opencl`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cleave_tests::{Compiler, repository, succeed};

/// The backends take turns this often, so that a busy moment does not count against one.
const ROUNDS: usize = 3;
/// How far a peer's checksum may be from ours, relative to the sum of its terms' magnitudes.
const TOLERANCE: f64 = 1e-4;
/// The kernels that only stream, with the bytes that each moves for each that `memcpy` does.
const STREAMING: [(&str, f64); 2] = [("triad", 1.5), ("stencil", 1.0)];

#[derive(Clone)]
struct Timing {
    kernel: String,
    cold: f64,
    warm: f64,
    checksum: f64,
    magnitude: f64,
}

fn main() -> Result<()> {
    let (compiler, work) = (Compiler::locate()?, tempfile::tempdir()?);
    let sources = repository().join("tests/bench/cpu");
    let peers =
        env::var_os("OPENCL_PEERS").map_or(repository().join("target/opencl"), PathBuf::from);
    let pocl = install(&peers.join("pocl"), &["pocl-cpu", "opencl-headers"])?;
    let intel = install(&peers.join("intel"), &["intel-opencl-rt"])?;

    let build = |name: &str, flags: &[String]| -> Result<PathBuf> {
        let program = work.path().join(name);
        succeed(
            compiler
                .command()
                .arg("-O3")
                .arg(sources.join("host.cu"))
                .args(flags)
                .arg("-o")
                .arg(&program),
        )?;
        Ok(program)
    };
    let folder = pocl.display();
    let cuda = build("cuda", &[])?;
    let opencl = build(
        "opencl",
        &[
            "-DOPENCL".into(),
            format!("-I{folder}/include"),
            format!("-L{folder}/lib"),
            "-lOpenCL".into(),
        ],
    )?;

    let mut commands = [Command::new(cuda), peer(&opencl, &pocl), peer(&opencl, &intel)];
    let mut best: [Vec<Timing>; 3] = Default::default();
    for command in &mut commands {
        command.arg(sources.join("kernels.h")).args(env::args().nth(1));
        // With no code cached, the first launch is cold on every side.
        command.envs([
            ("CLEAVE_DEVICE", "cpu"),
            ("CLEAVE_CACHE_MIB", "0"),
            ("POCL_KERNEL_CACHE", "0"),
        ]);
    }
    for _ in 0..ROUNDS {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let mut timings = succeed(command)?.lines().map(parse).collect::<Result<Vec<_>>>()?;
            for (new, old) in timings.iter_mut().zip(best.iter()) {
                (new.cold, new.warm) = (new.cold.min(old.cold), new.warm.min(old.warm));
            }
            *best = timings;
        }
    }
    report(&best)
}

fn install(prefix: &Path, packages: &[&str]) -> Result<PathBuf> {
    if !prefix.join("etc/OpenCL/vendors").exists() {
        succeed(
            Command::new("micromamba")
                .args(["create", "-y", "-c", "conda-forge", "-p"])
                .arg(prefix)
                .args(packages),
        )
        .context("the OpenCL runtimes are installed with micromamba")?;
    }
    Ok(prefix.into())
}

fn peer(program: &Path, prefix: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors"))
        .env("LD_LIBRARY_PATH", prefix.join("lib"));
    command
}

fn parse(line: &str) -> Result<Timing> {
    let (kernel, numbers) = line.split_once(' ').context("an empty line")?;
    let numbers = numbers.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [cold, warm, checksum, magnitude] = numbers[..].try_into()?;
    Ok(Timing { kernel: kernel.into(), cold, warm, checksum, magnitude })
}

fn report([ours, pocl, intel]: &[Vec<Timing>; 3]) -> Result<()> {
    println!(
        "| Kernel | cleavecc | PoCL | Intel | Speed against the faster | Cold: cleavecc | PoCL | Intel |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    let (memcpy, kernels) = ours.split_last().context("nothing was timed")?;
    let mut ratios = Vec::new();
    for ((ours, pocl), intel) in kernels.iter().zip(pocl).zip(intel) {
        let agrees =
            |peer: &Timing| (peer.checksum - ours.checksum).abs() < TOLERANCE * ours.magnitude;
        ensure!(agrees(pocl) && agrees(intel), "the results of {} differ", ours.kernel);
        let ratio = pocl.warm.min(intel.warm) / ours.warm;
        let cells = |time: fn(&Timing) -> String| [ours, pocl, intel].map(time).join(" | ");
        let (warm, cold) =
            (cells(|each| format!("{:.2}", each.warm)), cells(|each| format!("{:.0}", each.cold)));
        println!("| {} | {warm} | {ratio:.2} | {cold} |", ours.kernel);
        ratios.push(ratio);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nTimes are in ms. Geometric mean of the speed against the faster peer: {mean:.2}");
    for timing in kernels {
        if let Some((name, traffic)) = STREAMING.iter().find(|(name, _)| *name == timing.kernel) {
            println!(
                "{name} reaches {:.0}% of memcpy's bandwidth",
                100.0 * traffic * memcpy.warm / timing.warm
            );
        }
    }
    Ok(())
}
