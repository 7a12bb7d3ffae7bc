//! The compiler under test, and the tools that it found.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{repository, succeed};

pub struct Compiler {
    pub executable: PathBuf,
    /// The CUDA toolkit's root.
    pub toolkit: PathBuf,
    /// The root of LLVM's installation, whose `bin` has clang and FileCheck.
    pub llvm: PathBuf,
}

impl Compiler {
    /// The compiler that `CLEAVECC` names, or else this checkout's release build, made fresh.
    pub fn locate() -> Result<Self> {
        let executable = match env::var_os("CLEAVECC") {
            Some(path) => repository().join(path),
            None => build()?,
        };
        Ok(Self {
            toolkit: ask_path(&executable, "toolkit")?,
            llvm: ask_path(&executable, "llvm")?,
            executable,
        })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.executable)
    }
}

fn build() -> Result<PathBuf> {
    succeed(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--package", "cleavecc"])
            .current_dir(repository()),
    )?;
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(repository().join(target).join("release/cleavecc"))
}

fn ask_path(executable: &Path, what: &str) -> Result<PathBuf> {
    let line = succeed(Command::new(executable).args(["--print-path", what]))
        .with_context(|| format!("{} did not find its {what}", executable.display()))?;
    Ok(line.trim_end().into())
}
