//! The flags that ask a question, or do something other than compile.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use cleave_codegen::phase::{self, PHASES};

use crate::cli::{self, Options, PhaseOptions, Query};
use crate::toolchain::{Llvm, Toolkit, libraries};
use crate::{embedded, files, setup};
use cleave_base::cuda13::{ARCHITECTURES, WHEELS};

pub fn answer(query: &Query, options: &Options) -> Result<()> {
    let toolkit = || Toolkit::find(options.cuda_path.as_deref());
    files::print(&match query {
        Query::Help => cli::manual::help(),
        Query::Version => version(toolkit().ok()),
        Query::Phases => phases(),
        Query::Architectures { prefix } => {
            ARCHITECTURES.map(|number| format!("{prefix}_{number}\n")).concat()
        }
        Query::ToolkitPath => format!("{}\n", toolkit()?.root.display()),
        Query::LlvmPath => format!("{}\n", Llvm::find()?.root.display()),
        Query::ListEmbedded(file) => embedded::list(file)?,
        Query::Requirements => requirements(),
        Query::ManPage => cli::manual::man_page()?,
        Query::Completions { shell } => cli::manual::completions(shell),
        Query::Doctor => return setup::doctor(options),
        Query::MakeToolkit(folder) => return setup::make_toolkit(folder, options),
        Query::Clangd(folder) => return setup::set_up_clangd(folder, options),
        Query::InstallLibraries(names) => return setup::install_libraries(names),
        Query::InstallToolkit => return setup::install_toolkit(),
    })
}

/// Build tools look for two of nvcc's lines: its title, under its name, and the toolkit's release.
fn version(toolkit: Option<Toolkit>) -> String {
    let mut text = format!("cleavecc {}\n", env!("CARGO_PKG_VERSION"));
    if std::env::args_os().next().is_some_and(|name| Path::new(&name).ends_with("nvcc")) {
        text += "nvcc: NVIDIA (R) Cuda compiler driver\n";
    }
    text + &match toolkit.map(|toolkit| toolkit.version) {
        Some(v) => format!("Cuda compilation tools, release {}.{}, V{v}\n", v.major, v.minor),
        None => "No CUDA toolkit was found.\n".into(),
    }
}

/// Each large library is an extra.
fn requirements() -> String {
    let extras =
        libraries::names().map(|name| format!("cuda-toolkit[{name}]; extra == \"{name}\""));
    WHEELS.map(String::from).into_iter().chain(extras).map(|line| line + "\n").collect()
}

fn phases() -> String {
    let rows = PHASES.iter().map(|phase| {
        let stages: Vec<_> = phase.stages.iter().map(|stage| stage.name()).collect();
        let need = if phase.is_required { "required" } else { "optional" };
        let (kind, stages, when) = (phase.kind(), stages.join(","), phase.condition());
        format!("{:24} {kind:8} {need} {stages:24} {} ({when})\n", phase.name, phase.summary)
    });
    rows.collect()
}

pub fn check_phase_names(options: &PhaseOptions) -> Result<()> {
    for name in options.dump_before.iter().chain(&options.dump_after).chain(&options.skip) {
        let Some(phase) = phase::find(name) else {
            bail!("there is no phase `{name}`\n`--print-phases` lists them.");
        };
        ensure!(
            !(phase.is_required && options.skip.contains(name)),
            "the phase `{name}` is required, and cannot be skipped\n`--print-phases` shows which can."
        );
    }
    Ok(())
}
