//! `make gpu-bundle`: the samples and the run tests, built for both runtimes, in one archive.
//!
//! Unpack it on a machine with a GPU and start `all.sh`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cleave_tests::{Compiler, Fixture, Kind, is_chosen, repository, succeed};
use tempfile::TempDir;
use walkdir::WalkDir;

const NAME: &str = "gpu-bundle";
const CUDART: &str = "libcudart.so.13";
const MAX_BYTES: u64 = 50 << 20;

fn main() -> Result<()> {
    let usage = "usage: gpu-bundle ARCHIVE.tar.gz COMPARE-FORMS [NAME...]";
    let path = |index| std::env::args_os().nth(index).map(PathBuf::from).context(usage);
    let (archive, compare_forms) = (path(1)?, path(2)?);
    let filters: Vec<_> = std::env::args().skip(3).collect();
    let compiler = Compiler::locate()?;
    let staging = TempDir::new()?;
    let (bundle, data) = (staging.path().join(NAME), staging.path().join("data"));
    for folder in ["cleave", "nvidia", "expected", "lib", "speed", "compare"] {
        fs::create_dir_all(bundle.join(folder))?;
    }

    for fixture in Fixture::discover()? {
        if fixture.kind == Kind::Program
            && is_chosen(&fixture.name, &filters)
            && fixture.directives("CPU-ONLY").next().is_none()
        {
            println!("{}", fixture.name);
            add_program(&fixture, &compiler, &bundle, &data)?;
        }
    }
    let mut files = WalkDir::new(&data).into_iter().flatten();
    let runtime = files.find(|file| file.file_name() == "libcleave_runtime.so");
    if let Some(runtime) = runtime {
        fs::copy(runtime.path(), bundle.join("lib").join(runtime.file_name()))?;
    }
    let mut cudart = ["lib64", "lib"].iter().map(|it| compiler.toolkit.join(it).join(CUDART));
    let cudart = cudart.find(|file| file.exists()).context("the toolkit has no shared runtime")?;
    fs::copy(cudart, bundle.join("lib").join(CUDART))?;
    for (set, source) in [("time", "time.cu"), ("tuned", "time_tuned.cu")] {
        if is_chosen(set, &filters) {
            add_timed_kernels(&compiler, source, &bundle.join("speed").join(set))?;
        }
    }
    add_comparisons(&compiler, &compare_forms, &bundle.join("compare"))?;
    for script in ["all.sh", "common.sh", "run.sh", "speed.sh", "compare.sh", "profile.sh"] {
        fs::copy(repository().join("tests/bundle").join(script), bundle.join(script))?;
    }

    succeed(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(staging.path()).arg(NAME))?;
    let size = archive.metadata()?.len();
    println!("{}: {:.1} MiB", archive.display(), size as f64 / f64::from(1 << 20));
    ensure!(size <= MAX_BYTES, "the bundle is over its limit of {} MiB", MAX_BYTES >> 20);
    Ok(())
}

fn add_program(fixture: &Fixture, compiler: &Compiler, bundle: &Path, data: &Path) -> Result<()> {
    // One sample is linked as users link. The rest share one runtime, which keeps the bundle small.
    let cudart = if fixture.name == "samples/axpy" { "static" } else { "shared" };
    let name = fixture.name.replace('/', "-");
    let mut flags = fixture.flags()?;
    if flags.iter().any(|flag| flag == "-arch=sm_80") {
        flags.push("-gencode=arch=compute_90,code=sm_90".into());
    }
    let expected = expected_lines(fixture)?;
    if !expected.is_empty() {
        fs::write(bundle.join("expected").join(&name), expected)?;
    }
    // NVIDIA's driver is not here to link with.
    let runtimes = if flags.contains(&"-lcuda".into()) { 1 } else { 2 };
    for runtime in ["cleave", "nvidia"].into_iter().take(runtimes) {
        let mut command = compiler.command();
        command.env("XDG_DATA_HOME", data).arg("--cuda-path").arg(&compiler.toolkit);
        command.arg(&fixture.path).args(&flags);
        command.args(["--runtime", runtime, "-cudart", cudart, "-Xlinker", "--strip-all", "-o"]);
        succeed(command.arg(bundle.join(runtime).join(&name)))?;
    }
    Ok(())
}

/// The `CHECK` lines in the form that `run.sh` reads, because FileCheck is not where the GPU is.
fn expected_lines(fixture: &Fixture) -> Result<String> {
    let checks = fixture.text.lines().filter_map(|line| line.trim().strip_prefix("// CHECK"));
    let convert = |check: &str| match check.split_once(": ") {
        Some((kind @ ("" | "-NEXT"), text)) if !text.contains("{{") && !text.contains("[[") => {
            Ok(format!("{}{text}\n", if kind.is_empty() { ' ' } else { '+' }))
        }
        _ => bail!("{}: run.sh knows only CHECK and CHECK-NEXT with plain text", fixture.name),
    };
    checks.map(convert).collect()
}

/// The programs that show where the CPU device differs from a GPU.
fn add_comparisons(compiler: &Compiler, compare_forms: &Path, folder: &Path) -> Result<()> {
    fs::copy(compare_forms, folder.join("compare-forms"))?;
    for (place, name) in [
        ("bundle/Inputs", "textures"),
        ("bundle/Inputs", "libraries"),
        ("runtime", "mistakes"),
        ("profiler", "counts"),
    ] {
        let mut command = compiler.command();
        command.arg(repository().join("tests").join(place).join(name).with_extension("cu"));
        command.args(["-lcublas", "-lcublasLt", "-lcufft", "-lcurand", "-cudart=shared"]);
        command.args(["-std=c++17", "-arch=sm_90", "-Xlinker", "--strip-all", "-o"]);
        succeed(command.arg(folder.join(name)))?;
    }
    Ok(())
}

/// The kernels of `make bench-sass`, from nvcc and from us on each runtime.
fn add_timed_kernels(compiler: &Compiler, source: &str, stem: &Path) -> Result<()> {
    let build = |name: &str, command: &mut Command| {
        command.arg(repository().join("tests/bench/sass").join(source));
        command.args(["-O3", "-std=c++17", "-arch=sm_90", "-gencode=arch=compute_80,code=sm_80"]);
        succeed(
            command
                .args(["-Xlinker", "--strip-all", "-o"])
                .arg(format!("{}-{name}", stem.display())),
        )
        .map(drop)
    };
    let toolkit = &compiler.toolkit;
    build("nvcc", Command::new(toolkit.join("bin/nvcc")).arg("-L").arg(toolkit.join("lib")))?;
    build("nvidia", compiler.command().arg("--runtime=nvidia"))?;
    build("cleave", compiler.command().arg("-cudart=shared"))
}
