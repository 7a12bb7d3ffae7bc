//! Finding the programs and files that a compilation needs.

pub mod gpu;
mod host;
pub mod libraries;
mod llvm;
mod toolkit;

use anyhow::Result;

use crate::cli::Options;
pub use host::HostCompiler;
pub use llvm::Llvm;
pub use toolkit::{ORIGINAL_LINK, Toolkit, Version};

pub struct Toolchain {
    pub llvm: Llvm,
    pub toolkit: Toolkit,
    pub host_compiler: HostCompiler,
}

impl Toolchain {
    pub fn find(options: &Options) -> Result<Self> {
        let llvm = Llvm::find()?;
        Ok(Self {
            toolkit: Toolkit::find(options.cuda_path.as_deref())?,
            host_compiler: HostCompiler::find(options.host.compiler.as_deref(), &llvm)?,
            llvm,
        })
    }
}

/// The folder in whose `bin` this program is.
fn installation() -> Option<std::path::PathBuf> {
    Some(std::env::current_exe().ok()?.ancestors().nth(2)?.to_owned())
}
