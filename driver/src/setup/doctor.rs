//! `--doctor`: what was found, what is missing and how to mend it.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::cli::Options;
use crate::report::Reported;
use crate::toolchain::{HostCompiler, Llvm, Toolkit, gpu, libraries};
use crate::{files, scratch};
use cleave_base::cache::{Cache, Part};

const TRIAL_PROGRAM: &str = "__managed__ int answer;
__global__ void find(int half) { answer = 2 * half; }
int main() {
    find<<<1, 1>>>(21);
    return cudaDeviceSynchronize() == cudaSuccess && answer == 42 ? 0 : 1;
}
";

#[derive(Default)]
struct Findings {
    has_fault: bool,
}

pub fn doctor(options: &Options) -> Result<()> {
    let mut findings = Findings::default();
    let show = |path: &Path| path.display().to_string();
    let toolkit = Toolkit::find(options.cuda_path.as_deref());
    let present = toolkit.as_ref().ok().map(present_libraries);
    findings
        .required("toolkit", toolkit.map(|t| format!("CUDA {} in {}", t.version, show(&t.root))))?;
    present.map_or(Ok(()), |present| findings.optional("libraries", present))?;
    match Llvm::find() {
        Ok(llvm) => {
            findings.required("LLVM", Ok(show(&llvm.root)))?;
            let compiler = HostCompiler::find(options.host.compiler.as_deref(), &llvm);
            findings.required("host compiler", compiler.map(|found| show(&found.program)))?;
            findings.optional("linker", llvm.lld().map(|path| show(&path)))?;
            findings.optional("OpenMP", llvm.openmp_library().map(|path| show(&path)))?;
        }
        Err(error) => findings.required("LLVM", Err(error))?,
    }
    findings.optional("cache", cache())?;

    let gpus = gpu::installed();
    let driver = gpus.first().map(|gpu| format!("version {}", gpu.driver));
    findings.optional("NVIDIA driver", driver.context("nvidia-smi reports none"))?;
    let names: Vec<_> =
        gpus.iter().map(|gpu| format!("{} ({})", gpu.name, gpu.architecture)).collect();
    let names = (!gpus.is_empty()).then(|| names.join(", "));
    findings.optional("GPU", names.context("none, so programs run on the CPU device"))?;

    if !findings.has_fault {
        let devices: &[&str] = if gpus.is_empty() { &["cpu"] } else { &["cpu", "gpu"] };
        findings.required("trial program", try_program(options, devices))?;
    }
    if findings.has_fault { Err(Reported.into()) } else { Ok(()) }
}

impl Findings {
    fn required(&mut self, subject: &str, finding: Result<String>) -> Result<()> {
        self.has_fault |= finding.is_err();
        print_row(subject, finding, "FAULT")
    }

    fn optional(&self, subject: &str, finding: Result<String>) -> Result<()> {
        print_row(subject, finding, "note")
    }
}

fn print_row(subject: &str, finding: Result<String>, on_error: &str) -> Result<()> {
    let (verdict, text) =
        finding.map_or_else(|error| (on_error, format!("{error:#}")), |text| ("ok", text));
    let text = text.trim_end().replace('\n', &format!("\n{:22}", ""));
    files::print(&format!("{verdict:6} {subject:14} {text}\n"))
}

fn present_libraries(toolkit: &Toolkit) -> Result<String> {
    let missing = libraries::missing(toolkit);
    if let Some(first) = missing.first() {
        bail!("no {}\n{}", missing.join(", "), libraries::remedy(first, toolkit));
    }
    Ok(Vec::from_iter(libraries::names()).join(", "))
}

fn cache() -> Result<String> {
    let cache = Cache::of_user(Part::Compiler)
        .context("turned off, so every compilation parses its headers")?;
    cache.describe().context("unusable, so compiling is slower; set CLEAVE_CACHE_DIR")
}

fn try_program(options: &Options, devices: &[&str]) -> Result<String> {
    let scratch = scratch::create()?;
    let (source, program) = (scratch.path().join("trial.cu"), scratch.path().join("trial"));
    files::write(&source, TRIAL_PROGRAM)?;
    let mut compile = Command::new(std::env::current_exe()?);
    for (flag, path) in [("--cuda-path", &options.cuda_path), ("-ccbin", &options.host.compiler)] {
        compile.args(path.iter().flat_map(|path| [Path::new(flag), path]));
    }
    succeed(compile.arg(&source).arg("-o").arg(&program)).context("does not compile")?;
    for device in devices {
        succeed(Command::new(&program).env("CLEAVE_DEVICE", device))
            .with_context(|| format!("fails with CLEAVE_DEVICE={device}"))?;
    }
    Ok(format!("compiles, and runs with CLEAVE_DEVICE={}", devices.join(" and ")))
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
