//! The host compiler, which compiles C and C++ sources and drives the link.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Llvm;

/// The program that `-ccbin` names, or else g++, or else LLVM's clang++.
pub fn find(ccbin: Option<&Path>, llvm: &Llvm) -> Result<PathBuf> {
    let Some(named) =
        ccbin.map(Path::to_owned).or_else(|| env::var_os("NVCC_CCBIN").map(Into::into))
    else {
        return Ok(which::which("g++").unwrap_or_else(|_| llvm.bin().join("clang++")));
    };
    let program = if named.is_dir() { named.join("g++") } else { named };
    which::which(&program).ok().with_context(|| {
        format!(
            "the host compiler {} was not found\nCorrect -ccbin or NVCC_CCBIN, or leave it out.",
            program.display()
        )
    })
}
