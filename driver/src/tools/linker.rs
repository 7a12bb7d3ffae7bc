//! The host compiler as the linker's driver, and the archiver.

use std::path::{Path, PathBuf};

use super::Invocation;
use crate::cli::{LinkInput, Options};
use crate::toolchain::Toolchain;

/// What either runtime needs of the system.
const SYSTEM_LIBRARIES: [&str; 4] = ["-lrt", "-lpthread", "-ldl", "-lm"];

#[derive(Default)]
pub struct LinkLine {
    pub inputs: Vec<LinkInput>,
    /// Where the runtime is. It is searched before the user's folders, so that
    /// `-L/usr/local/cuda/lib64 -lcudart` still means the runtime that was chosen.
    pub runtime_directory: Option<PathBuf>,
    /// Where the loader is to look for shared libraries.
    run_paths: Vec<PathBuf>,
    /// An input holds gcc's intermediate code, which only GNU ld compiles.
    pub needs_gnu_linker: bool,
}

impl LinkLine {
    pub fn add_run_path(&mut self, directory: PathBuf) {
        if !self.run_paths.contains(&directory) {
            self.run_paths.push(directory);
        }
    }
}

pub fn link(
    options: &Options,
    toolchain: &Toolchain,
    line: &LinkLine,
    output: &Path,
) -> Invocation {
    let user_flags = || options.host.flags.iter().chain(&options.link.flags);
    let mut command = Invocation::new(&toolchain.host_compiler.program)
        .args(user_flags())
        .args(options.link.shared.then_some("-shared"));
    let has_own_linker = line.needs_gnu_linker
        || user_flags().any(|flag| flag.starts_with("-fuse-ld=") || flag.starts_with("-flto"));
    if toolchain.llvm.lld().is_ok() && !has_own_linker {
        command = command.arg("-fuse-ld=lld").joined("-B", &toolchain.llvm.bin());
    }
    for directory in line.runtime_directory.iter().chain(&options.link.directories) {
        command = command.joined("-L", directory);
    }
    command = command.joined("-L", &toolchain.toolkit.library_directory()).arg("-Wl,--start-group");
    for input in &line.inputs {
        command = match input {
            LinkInput::File(path) => command.arg(path),
            LinkInput::Library(name) => command.arg(format!("-l{name}")),
            LinkInput::LinkerFlag(flag) => command.args(["-Xlinker", flag]),
        };
    }
    // `-ccbin gcc` is common, and only the C++ driver adds this itself.
    let is_c_driver = !["++", "cxx"].iter().any(|mark| command.name().contains(mark));
    command = command.args(is_c_driver.then_some("-lstdc++"));
    command = command.args(SYSTEM_LIBRARIES).arg("-Wl,--end-group");
    for directory in &line.run_paths {
        command = command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(directory);
    }
    command.output(output)
}

pub fn archive(options: &Options, objects: &[&Path], output: &Path) -> Invocation {
    // `q` appends, so two objects with one base name both stay.
    Invocation::new(options.link.archiver.as_deref().unwrap_or(Path::new("ar")))
        .arg("qcs")
        .args(&options.link.archiver_flags)
        .arg(output)
        .args(objects)
}
