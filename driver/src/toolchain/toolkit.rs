//! NVIDIA's toolkit: headers, libdevice, ptxas and fatbinary, as its installer or its wheels lay
//! them out.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use cleave_base::cuda13::{MAJOR, ROOT_IN_WHEELS};

use cleave_base::folders;

const HOW_TO_GET_ONE: &str = "Run `cleavecc --install-toolkit`, or name a CUDA 13 toolkit with \
                              --cuda-path or CUDA_PATH.";

/// What a toolkit must have, below its root.
const REQUIRED: [&str; 4] = ["include/cuda_runtime_api.h", LIBDEVICE, "bin/ptxas", "bin/fatbinary"];
const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

/// In a toolkit that `--make-toolkit` made, the link to NVIDIA's.
pub const ORIGINAL_LINK: &str = "nvidia-toolkit";

pub struct Toolkit {
    pub root: PathBuf,
    pub version: Version,
}

#[derive(Clone, Copy)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub build: u32,
}

impl Toolkit {
    /// The toolkit that `--cuda-path` names, or else the first usable one in the usual places.
    pub fn find(cuda_path: Option<&Path>) -> Result<Self> {
        let variable = |name| Some((name, env::var_os(name).filter(|v| !v.is_empty())?.into()));
        let named = cuda_path.map(|path| ("--cuda-path", path.to_owned()));
        let named = named.or_else(|| Some(("this program's place", own_toolkit()?)));
        if let Some((by, root)) =
            named.or_else(|| variable("CUDA_PATH")).or_else(|| variable("CUDA_HOME"))
        {
            return match Self::open(&root) {
                Ok(toolkit) => Ok(toolkit),
                Err(why) => {
                    bail!("cannot use the toolkit given by {by}: {why:#}\n{HOW_TO_GET_ONE}")
                }
            };
        }

        let mut passed_over = String::new();
        for root in usual_places().filter(|root| root.exists()) {
            match Self::open(&root) {
                Ok(toolkit) => return Ok(toolkit),
                Err(why) => passed_over += &format!("{why:#}\n"),
            }
        }
        bail!("no CUDA {MAJOR} toolkit was found\n{passed_over}{HOW_TO_GET_ONE}")
    }

    pub fn open(root: &Path) -> Result<Self> {
        for file in REQUIRED {
            ensure!(root.join(file).exists(), "{} has no {file}", root.display());
        }
        let root = std::path::absolute(root)?;
        let version = Version::of(&root.join("bin/ptxas"))?;
        ensure!(
            version.major == MAJOR,
            "{} is CUDA {version}, and cleavecc needs CUDA {MAJOR}",
            root.display()
        );
        Ok(Self { root, version })
    }

    /// Whether `--make-toolkit` made it, so that its runtime libraries are ours.
    pub fn has_our_runtime(&self) -> bool {
        self.root.join(ORIGINAL_LINK).is_symlink()
    }

    /// NVIDIA's own toolkit: this one, or the one that this was made from.
    pub fn original(&self) -> Self {
        let root =
            fs::read_link(self.root.join(ORIGINAL_LINK)).unwrap_or_else(|_| self.root.clone());
        Self { root, version: self.version }
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    pub fn device_runtime(&self) -> PathBuf {
        self.original().library_directory().join("libcudadevrt.a")
    }

    pub fn libdevice(&self) -> PathBuf {
        self.root.join(LIBDEVICE)
    }

    pub fn include_directories(&self) -> [PathBuf; 2] {
        [self.root.join("include"), self.root.join("include/cccl")]
    }

    pub fn library_directory(&self) -> PathBuf {
        let installed = self.root.join("lib64");
        if installed.is_dir() { installed } else { self.root.join("lib") }
    }

    /// The file name of the toolkit's `lib{name}.so`. NVIDIA's wheels have only versioned names.
    pub fn shared_library(&self, name: &str) -> Option<String> {
        let (directory, prefix) = (self.library_directory(), format!("lib{name}.so"));
        let names = fs::read_dir(directory).ok()?.flatten().map(|entry| entry.file_name());
        names.filter_map(|file| file.into_string().ok()).filter(|f| f.starts_with(&prefix)).min()
    }
}

/// The toolkit in whose `bin` this program stands as `nvcc`.
fn own_toolkit() -> Option<PathBuf> {
    let executable = env::current_exe().ok().filter(|path| path.ends_with("bin/nvcc"))?;
    Some(executable.ancestors().nth(2)?.to_owned())
}

fn usual_places() -> impl Iterator<Item = PathBuf> {
    let on_path = which::which_all("ptxas").into_iter().flatten();
    on_path
        .filter_map(|ptxas| Some(ptxas.canonicalize().ok()?.ancestors().nth(2)?.to_owned()))
        .chain([PathBuf::from("/usr/local/cuda")])
        .chain(folders::installed_toolkit())
        .chain(std::iter::once_with(beside_our_wheel).flatten())
}

/// pip puts the wheels that ours depends on where it puts our Python package.
fn beside_our_wheel() -> Option<PathBuf> {
    let prefix = super::installation()?;
    let libraries = ["lib", "lib64"].map(|name| fs::read_dir(prefix.join(name)));
    let pythons = libraries.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    let sites = pythons.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)));
    let site = sites.chain([prefix]).find(|site| site.join("cleavecc/__init__.py").exists())?;
    Some(site.join(ROOT_IN_WHEELS))
}

impl Version {
    fn of(ptxas: &Path) -> Result<Self> {
        let output = std::process::Command::new(ptxas)
            .arg("--version")
            .output()
            .with_context(|| format!("cannot start {}", ptxas.display()))?;
        Self::parse(&String::from_utf8_lossy(&output.stdout))
            .with_context(|| format!("{} did not print its version", ptxas.display()))
    }

    /// Reads `Cuda compilation tools, release 13.0, V13.0.88`.
    fn parse(banner: &str) -> Option<Self> {
        let mut numbers = banner.split_once(", V")?.1.lines().next()?.split('.');
        let mut next = || numbers.next()?.parse().ok();
        Some(Self { major: next()?, minor: next()?, build: next()? })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.build)
    }
}
