//! `--install-toolkit` and `--install-library`: NVIDIA's own wheels, fetched by pip into the user's
//! data folder.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::toolchain::{Toolkit, Version, libraries};
use crate::{files, interrupt};
use cleave_base::cuda13::{ROOT_IN_WHEELS, WHEELS};
use cleave_base::folders;

pub fn install_toolkit() -> Result<()> {
    let root = folders::installed_toolkit().context("set HOME or XDG_DATA_HOME first")?;
    if let Ok(toolkit) = Toolkit::open(&root) {
        return files::print(&format!(
            "CUDA {} is already in {}.\n",
            toolkit.version,
            root.display()
        ));
    }
    ensure!(
        root.symlink_metadata().is_err(),
        "{} exists, and is not a usable toolkit\nRemove it, and try again.",
        root.display()
    );
    let staging = fetch("NVIDIA's CUDA toolkit", &WHEELS, &root)?;
    let version = Toolkit::open(&staging.path().join(ROOT_IN_WHEELS))?.version;
    fs::rename(staging.path().join(ROOT_IN_WHEELS), &root)?;
    files::print(&format!("CUDA {version} is ready.\n"))
}

/// Adds libraries to that toolkit, and installs it first if need be.
pub fn install_libraries(names: &[String]) -> Result<()> {
    let known = Vec::from_iter(libraries::names());
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no library '{unknown}'\nChoose from {}.", known.join(", "));
    }
    install_toolkit()?;
    let toolkit = Toolkit::open(&folders::installed_toolkit().expect("it has been installed"))?;
    let Version { major, minor, .. } = toolkit.version;
    let wheel = format!("cuda-toolkit[{}]=={major}.{minor}.*", names.join(","));
    let staging = fetch(&names.join(", "), &[&wheel], &toolkit.root)?;
    let fetched = staging.path().join(ROOT_IN_WHEELS);
    // A library counts as present by its header, so `include` comes after `lib`.
    let order = |one: &walkdir::DirEntry, other: &walkdir::DirEntry| other.path().cmp(one.path());
    for entry in walkdir::WalkDir::new(&fetched).sort_by(order) {
        let entry = entry.context("the wheels are not laid out as CUDA 13's are")?;
        let target = toolkit.root.join(entry.path().strip_prefix(&fetched)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    files::print("Done. If --make-toolkit has made a toolkit from this one, run it again.\n")
}

/// Has pip put the wheels in a new folder beside the toolkit's.
fn fetch(subject: &str, wheels: &[&str], root: &Path) -> Result<TempDir> {
    let pip = || {
        let mut command = Command::new("python3");
        command.args(["-m", "pip"]);
        command
    };
    ensure!(
        pip().arg("--version").stdout(Stdio::null()).status().is_ok_and(|status| status.success()),
        "pip fetches the toolkit, and `python3 -m pip` does not work\n\
         Install it (`apt install python3-pip`), and try again."
    );

    files::print(&format!(
        "Fetching {subject} into {}.\n\
         These files are NVIDIA's, and NVIDIA's licence covers them: \
         https://docs.nvidia.com/cuda/eula/\n",
        root.display()
    ))?;
    let parent = root.parent().expect("the toolkit is inside the data folder");
    let staging = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent));
    let staging = staging.with_context(|| format!("cannot write to {}", parent.display()))?;
    interrupt::clean_up_on_signal(staging.path().to_owned())?;
    let status = pip()
        .args(["install", "--disable-pip-version-check", "--only-binary=:all:", "--target"])
        .arg(staging.path())
        .args(wheels)
        .status()?;
    ensure!(status.success(), "pip could not fetch {subject}; its messages are above");
    Ok(staging)
}
