//! The user's own folders, by the XDG convention.

use std::env;
use std::path::PathBuf;

/// For what can be made again at any time.
pub fn cache() -> Option<PathBuf> {
    variable("CLEAVE_CACHE_DIR").or_else(|| ours("XDG_CACHE_HOME", ".cache"))
}

/// For what programs go on needing after they are built.
pub fn data() -> Option<PathBuf> {
    ours("XDG_DATA_HOME", ".local/share")
}

pub fn installed_toolkit() -> Option<PathBuf> {
    Some(data()?.join("toolkit"))
}

/// The toolkit that unit tests compare with: the one that set-up installs, unless another is named.
pub fn toolkit_for_tests() -> PathBuf {
    [
        variable("CUDA_PATH"),
        variable("CUDA_HOME"),
        installed_toolkit(),
        Some("/usr/local/cuda".into()),
    ]
    .into_iter()
    .flatten()
    .find(|toolkit| toolkit.join("include/cuda_runtime_api.h").exists())
    .expect("no CUDA toolkit; run `make`")
}

fn ours(name: &str, below_home: &str) -> Option<PathBuf> {
    let base = variable(name).or_else(|| Some(env::home_dir()?.join(below_home)))?;
    Some(base.join("cleavecc"))
}

/// Absolute, since a program may change its directory later.
pub fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name)?).ok()
}

/// Whether a source file is the toolkit's, the C++ library's or the prelude's, and so not the user's.
pub fn is_of_library(file: &std::path::Path, toolkit: &std::path::Path) -> bool {
    file.starts_with(toolkit.join("include"))
        || file.iter().any(|folder| folder == "c++")
        || file.parent().is_some_and(|it| it.ends_with("cleave") || it.ends_with("cleave/openmp"))
}
