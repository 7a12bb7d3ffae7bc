//! The installation of LLVM whose clang parses CUDA sources.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// clang must write bitcode that the LLVM linked into this program reads, so the two are equal.
pub const MAJOR: u32 = 22;

pub struct Llvm {
    pub root: PathBuf,
}

impl Llvm {
    pub fn find() -> Result<Self> {
        if let Some(root) = env::var_os("CLEAVE_LLVM").map(PathBuf::from) {
            ensure!(
                is_llvm(&root),
                "CLEAVE_LLVM names {}, which has no clang {MAJOR}",
                root.display()
            );
            return Ok(Self { root });
        }
        let on_path = [format!("clang-{MAJOR}"), "clang".into()]
            .into_iter()
            .filter_map(|name| which::which(name).ok()?.canonicalize().ok())
            .filter_map(|clang| Some(clang.ancestors().nth(2)?.to_owned()));
        let mut roots = on_path.chain([PathBuf::from(format!("/usr/lib/llvm-{MAJOR}"))]);
        let root = roots.find(|root| is_llvm(root)).with_context(|| {
            format!(
                "clang {MAJOR} was not found\nInstall it (`apt install clang-{MAJOR} lld-{MAJOR}`), \
                 or set CLEAVE_LLVM to the folder that holds its `bin`."
            )
        })?;
        Ok(Self { root })
    }

    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn clang(&self) -> PathBuf {
        self.bin().join("clang")
    }

    pub fn lld(&self) -> Result<PathBuf> {
        let lld = self.bin().join("ld.lld");
        ensure!(
            lld.exists(),
            "without lld, linking is slower\nInstall it (`apt install lld-{MAJOR}`)."
        );
        Ok(lld)
    }

    /// The OpenMP runtime that clang's code calls.
    pub fn openmp_library(&self) -> Result<PathBuf> {
        let library = self.root.join("lib/libomp.so");
        ensure!(
            library.exists(),
            "OpenMP needs {}\nInstall it (`apt install libomp-{MAJOR}-dev`).",
            library.display()
        );
        Ok(library)
    }
}

/// The name of clang's folder of built-in headers gives its version without starting it.
fn is_llvm(root: &Path) -> bool {
    root.join("bin/clang").exists() && root.join(format!("lib/clang/{MAJOR}")).is_dir()
}
