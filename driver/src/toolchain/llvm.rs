//! The installation of LLVM whose clang parses CUDA sources.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// clang must write bitcode that the LLVM linked into this program reads, so the two are equal.
pub const MAJOR: u32 = 22;

pub struct Llvm {
    pub root: PathBuf,
}

impl Llvm {
    /// Where the wheel and the archive carry one. `build.rs` tells the loader the same.
    pub const BELOW_PREFIX: &str = "libexec/cleavecc";

    pub fn carried() -> Option<PathBuf> {
        Some(super::installation()?.join(Self::BELOW_PREFIX)).filter(|root| is_llvm(root))
    }

    pub fn find() -> Result<Self> {
        if let Some(root) = cleave_base::folders::variable("CLEAVE_LLVM") {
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
        let found = Self::carried().into_iter().chain(on_path);
        let mut roots = found.chain([PathBuf::from(format!("/usr/lib/llvm-{MAJOR}"))]);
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

    /// A carried one has a folder of its own, which programs search and which holds nothing else.
    pub fn openmp_library(&self) -> Result<PathBuf> {
        let carried = Some(self.root.join("openmp/libomp.so.5")).filter(|file| file.exists());
        let library = carried.unwrap_or_else(|| self.root.join("lib/libomp.so"));
        ensure!(
            library.exists(),
            "some of OpenMP's directives need {}\nInstall it (`apt install libomp-{MAJOR}-dev`).",
            library.display()
        );
        Ok(library)
    }
}

/// The name of clang's folder of built-in headers gives its version without starting it.
fn is_llvm(root: &Path) -> bool {
    root.join("bin/clang").exists() && root.join(format!("lib/clang/{MAJOR}")).is_dir()
}
