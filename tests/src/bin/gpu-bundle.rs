//! `make gpu-bundle`: the samples and the run tests, built for both runtimes, in one archive.
//!
//! Unpack it on a machine with a GPU and the CUDA toolkit, and start its three scripts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cleave_tests::{Compiler, Fixture, Kind, is_chosen, repository, succeed};
use tempfile::TempDir;
use walkdir::WalkDir;

const NAME: &str = "gpu-bundle";
const MAX_BYTES: u64 = 50 << 20;

fn main() -> Result<()> {
    let usage = "usage: gpu-bundle ARCHIVE.tar.gz COMPARE-FORMS [NAME...]";
    let path = |index| std::env::args_os().nth(index).map(PathBuf::from).context(usage);
    let (archive, compare_forms) = (path(1)?, path(2)?);
    let filters: Vec<_> = std::env::args().skip(3).collect();
    let compiler = Compiler::locate()?;
    let staging = TempDir::new()?;
    let (bundle, data) = (staging.path().join(NAME), staging.path().join("data"));
    for folder in ["cleave", "nvidia", "lib", "speed", "compare"] {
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
    add_timed_kernels(&compiler, &bundle.join("speed"))?;
    add_comparisons(&compiler, &compare_forms, &bundle.join("compare"))?;
    for script in ["run.sh", "speed.sh", "compare.sh"] {
        fs::copy(repository().join("tests/bundle").join(script), bundle.join(script))?;
    }

    succeed(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(staging.path()).arg(NAME))?;
    let size = archive.metadata()?.len();
    println!("{}: {:.1} MiB", archive.display(), size as f64 / f64::from(1 << 20));
    ensure!(size <= MAX_BYTES, "the bundle is over its limit of {} MiB", MAX_BYTES >> 20);
    Ok(())
}

fn add_program(fixture: &Fixture, compiler: &Compiler, bundle: &Path, data: &Path) -> Result<()> {
    // The samples are linked as users link. The tests share one runtime, which keeps the bundle small.
    let cudart = if fixture.name.starts_with("samples") { "static" } else { "shared" };
    for runtime in ["cleave", "nvidia"] {
        let mut command = compiler.command();
        command.env("XDG_DATA_HOME", data).arg("--cuda-path").arg(&compiler.toolkit);
        command.arg(&fixture.path).args(fixture.flags()?);
        command.args(["--runtime", runtime, "-cudart", cudart, "-Xlinker", "--strip-all", "-o"]);
        succeed(command.arg(bundle.join(runtime).join(fixture.name.replace('/', "-"))))?;
    }
    Ok(())
}

/// The programs that show where the CPU device differs from a GPU.
fn add_comparisons(compiler: &Compiler, compare_forms: &Path, folder: &Path) -> Result<()> {
    fs::copy(compare_forms, folder.join("compare-forms"))?;
    for (place, name) in [("tests/bundle/Inputs", "textures"), ("tests/runtime", "mistakes")] {
        let mut command = compiler.command();
        command.arg(repository().join(place).join(name).with_extension("cu"));
        command.args(["-std=c++17", "-arch=sm_90", "-Xlinker", "--strip-all", "-o"]);
        succeed(command.arg(folder.join(name)))?;
    }
    Ok(())
}

/// The kernels of `make bench-sass`, from nvcc and from us on each runtime.
fn add_timed_kernels(compiler: &Compiler, folder: &Path) -> Result<()> {
    let build = |name: &str, command: &mut Command| {
        command.arg(repository().join("tests/bench/sass/time.cu"));
        command.args(["-O3", "-std=c++17", "-arch=sm_90", "-gencode=arch=compute_80,code=sm_80"]);
        succeed(command.args(["-Xlinker", "--strip-all", "-o"]).arg(folder.join(name))).map(drop)
    };
    let toolkit = &compiler.toolkit;
    build("nvcc", Command::new(toolkit.join("bin/nvcc")).arg("-L").arg(toolkit.join("lib")))?;
    build("nvidia", compiler.command().arg("--runtime=nvidia"))?;
    build("cleave", &mut compiler.command())
}
