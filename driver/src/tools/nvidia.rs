//! ptxas, which assembles PTX for a GPU, and fatbinary, which packs the images of a module.

use std::path::{Path, PathBuf};

use cleave_codegen::Architecture;

use super::Invocation;
use crate::cli::Options;
use crate::toolchain::Toolkit;

pub struct Image {
    /// `elf` or `ptx`.
    pub kind: &'static str,
    pub architecture: Architecture,
    pub file: PathBuf,
}

/// For `compute_NN`, ptxas only checks the text.
pub fn ptxas(options: &Options, toolkit: &Toolkit, architecture: &str, ptx: &Path) -> Invocation {
    let device = &options.device;
    Invocation::new(toolkit.tool("ptxas"))
        .args(["-m64", "-arch", architecture])
        .args(device.debug.then_some("-g").or(device.line_info.then_some("-lineinfo")))
        .args((device.fuse_multiply_add == Some(false)).then_some("--fmad=false"))
        .args(options.warnings.silent.then_some("--disable-warnings"))
        .args(options.warnings.all_are_errors().then_some("--warning-as-error"))
        .args(&device.ptxas_flags)
        .arg(ptx)
}

/// Links one relocatable cubin with NVIDIA's device runtime.
pub fn nvlink(toolkit: &Toolkit, architecture: &str, cubin: &Path) -> Invocation {
    Invocation::new(toolkit.original().tool("nvlink"))
        .args(["-m64", "-arch", architecture])
        .arg(cubin)
        .arg(toolkit.device_runtime())
}

/// What fatbinary cannot take in the path of an image, in any spelling.
pub const FORBIDDEN_IN_NAMES: [char; 2] = [',', '"'];

/// The images are in `folder`, where the tool runs so that the folder's name does not matter.
/// The CPU device needs the PTX uncompressed, and knows our code by the identifier.
pub fn fatbinary(toolkit: &Toolkit, folder: &Path, images: &[Image], fatbin: &Path) -> Invocation {
    let command = Invocation::new(toolkit.tool("fatbinary"))
        .within(folder)
        .args(["-64", "--compress=false", &format!("--ident={}", cleave_base::fatbin::IDENTIFIER)])
        .joined("--create=", fatbin);
    command.args(images.iter().map(|Image { kind, architecture, file }| {
        let name = file.file_name().unwrap_or_default().display();
        format!("--image3=kind={kind},sm={},file={name}", version(*architecture))
    }))
}

/// `90a`, for `sm_90a`.
pub fn version(architecture: Architecture) -> String {
    architecture.to_string().replace("sm_", "")
}
