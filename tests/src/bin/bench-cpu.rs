//! Runs the same kernels on the CPU device, on PoCL and on Intel's OpenCL runtime, checks that they
//! agree, and prints a table. An argument keeps only the kernels whose names contain it.
//!
//! The peers are installed from conda-forge into `OPENCL_PEERS`, by default `target/opencl`. With
//! `CLEAVE_JIT_WITHOUT=avx512`, they keep to AVX2 as the device does.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cleave_tests::{Compiler, repository, succeed};

/// The backends take turns this often, so that a busy moment does not count against one.
const ROUNDS: usize = 5;
/// How far a peer's checksum may be from ours, relative to the sum of its terms' magnitudes.
const TOLERANCE: f64 = 1e-4;
const PEERS_ON_AVX2: [(&str, &str); 3] = [
    ("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2"),
    ("POCL_LLVM_CPU_NAME", "haswell"),
    ("POCL_KERNELLIB_NAME", "avx2"),
];

#[derive(Clone)]
struct Timing {
    kernel: String,
    cold: f64,
    warm: f64,
    roofline: f64,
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

    let without = env::var("CLEAVE_JIT_WITHOUT").unwrap_or_default();
    let keeps_to_avx2 = without.split(',').any(|name| name == "avx512");
    let has_avx512 = is_x86_feature_detected!("avx512f") && !keeps_to_avx2;
    let build = |name: &str, flags: &[String]| -> Result<PathBuf> {
        let program = work.path().join(name);
        succeed(
            compiler
                .command()
                .args(["-O3", "-arch=sm_80", "-Xcompiler=-march=native,-ffp-contract=fast"])
                .arg(format!("-DVECTOR_BYTES={}", if has_avx512 { 64 } else { 32 }))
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
    let mut rounds: [Vec<Vec<Timing>>; 3] = Default::default();
    for command in &mut commands {
        command.arg(sources.join("kernels.h")).args(env::args().nth(1));
        // With no code cached, the first launch is cold on every side.
        command.envs([
            ("CLEAVE_DEVICE", "cpu"),
            ("CLEAVE_CACHE_MIB", "0"),
            ("POCL_KERNEL_CACHE", "0"),
        ]);
        command.envs(PEERS_ON_AVX2.into_iter().filter(|_| keeps_to_avx2));
    }
    for _ in 0..ROUNDS {
        for (command, rounds) in commands.iter_mut().zip(&mut rounds) {
            rounds.push(succeed(command)?.lines().map(parse).collect::<Result<_>>()?);
        }
    }
    report(&rounds.map(|rounds| medians(&rounds)))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

fn medians(rounds: &[Vec<Timing>]) -> Vec<Timing> {
    let of_kernel = |(index, first): (usize, &Timing)| {
        let of = |time: fn(&Timing) -> f64| median(rounds.iter().map(|round| time(&round[index])));
        let (cold, warm, roofline) = (of(|it| it.cold), of(|it| it.warm), of(|it| it.roofline));
        Timing { cold, warm, roofline, ..first.clone() }
    };
    rounds[0].iter().enumerate().map(of_kernel).collect()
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
    let [cold, warm, roofline, checksum, magnitude] = numbers[..].try_into()?;
    Ok(Timing { kernel: kernel.into(), cold, warm, roofline, checksum, magnitude })
}

fn report([ours, pocl, intel]: &[Vec<Timing>; 3]) -> Result<()> {
    ensure!(!ours.is_empty(), "nothing was timed");
    println!(
        "| Kernel | cleavecc | PoCL | Intel | Against the faster | Of the roofline | Cold: cleavecc | PoCL | Intel |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut ratios = Vec::new();
    for ((ours, pocl), intel) in ours.iter().zip(pocl).zip(intel) {
        let agrees =
            |peer: &Timing| (peer.checksum - ours.checksum).abs() < TOLERANCE * ours.magnitude;
        ensure!(agrees(pocl) && agrees(intel), "the results of {} differ", ours.kernel);
        let (ratio, share) =
            (pocl.warm.min(intel.warm) / ours.warm, 100.0 * ours.roofline / ours.warm);
        let cells = |time: fn(&Timing) -> String| [ours, pocl, intel].map(time).join(" | ");
        let (warm, cold) =
            (cells(|each| format!("{:.2}", each.warm)), cells(|each| format!("{:.0}", each.cold)));
        println!("| {} | {warm} | {ratio:.2} | {share:.0}% | {cold} |", ours.kernel);
        ratios.push(ratio);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let worst = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    println!(
        "\nTimes are in ms. Against the faster peer: geometric mean {mean:.2}, median {:.2}, worst {worst:.2}",
        median(ratios.into_iter())
    );
    Ok(())
}
