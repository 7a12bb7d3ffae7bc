//! Finding the programs and files that a compilation needs.

pub mod gpu;
pub mod host;
mod llvm;
mod toolkit;

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Options;
pub use llvm::Llvm;
pub use toolkit::{ORIGINAL_LINK, Toolkit};

pub struct Toolchain {
    pub llvm: Llvm,
    pub toolkit: Toolkit,
    pub host_compiler: PathBuf,
}

impl Toolchain {
    pub fn find(options: &Options) -> Result<Self> {
        let llvm = Llvm::find()?;
        Ok(Self {
            toolkit: Toolkit::find(options.cuda_path.as_deref())?,
            host_compiler: host::find(options.host.compiler.as_deref(), &llvm)?,
            llvm,
        })
    }
}
