//! The command line of each external tool. Nothing here runs one.

pub mod clang;
pub mod host_compiler;
pub mod host_flags;
mod invocation;
pub mod linker;
pub mod nvidia;

pub use invocation::{Invocation, quote};

use crate::cli::Options;
use crate::toolchain::Toolchain;

/// The macros and the search path that nvcc gives every source, with the user's in their place.
fn preprocessor_flags(command: Invocation, options: &Options, toolchain: &Toolchain) -> Invocation {
    let version = toolchain.toolkit.version;
    let numbers = [
        ("__CUDACC_VER_MAJOR__", version.major),
        ("__CUDACC_VER_MINOR__", version.minor),
        ("__CUDACC_VER_BUILD__", version.build),
        ("__CUDA_API_VER_MAJOR__", version.major),
        ("__CUDA_API_VER_MINOR__", version.minor),
        ("__CUDACC_DEVICE_ATOMIC_BUILTINS__", 1),
        ("__NVCC_DIAG_PRAGMA_SUPPORT__", 1),
    ];
    let per_thread = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1";
    let command = command
        .args(["-D__NVCC__", "-D__CLEAVECC__"])
        .args(numbers.map(|(name, number)| format!("-D{name}={number}")))
        .args(options.source.per_thread_stream.then_some(per_thread));
    let directories = toolchain.toolkit.include_directories();
    let command = directories.iter().fold(command, |command, dir| command.arg("-isystem").arg(dir));
    command.args(&options.source.preprocessor_flags)
}
