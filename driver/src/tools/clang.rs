//! clang, which preprocesses a CUDA source and parses the lowered text as plain C++.

use std::path::Path;

use cleave_codegen::{Architecture, frontend, prelude};

use super::Invocation;
use super::host_flags::HostFlags;
use crate::cli::Options;
use crate::toolchain::Toolchain;

/// Flags written for gcc may name warnings and optimisations that clang lacks, or be for the link.
const TOLERATE_GCC_FLAGS: [&str; 3] =
    ["-Qunused-arguments", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"];

pub struct Clang<'a> {
    pub options: &'a Options,
    pub toolchain: &'a Toolchain,
    pub host_flags: &'a HostFlags,
}

impl Clang<'_> {
    /// Preprocesses for the host, to standard output. The source's name is left to add.
    pub fn preprocess(&self, prelude_directory: &Path, architecture_list: &str) -> Invocation {
        let command = self.start().args(["-E", "-x", "c++"]);
        self.read_source(command, prelude_directory, prelude::ENTRY, architecture_list)
    }

    /// Reads a source as it is written, as it is for one architecture. Its name is left to add.
    pub fn for_editor(&self, prelude_directory: &Path, architecture: Architecture) -> Invocation {
        // clang knows the form of a launch by the toolkit's version, and takes nothing else from it.
        let command = (self.start().args(["-x", "cuda", "--cuda-host-only", "-fgpu-rdc"]))
            .joined("--cuda-path=", &self.toolchain.toolkit.root)
            .args(["-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version", "-ferror-limit=0"])
            .args(frontend::device_macros(architecture).iter().map(|name| format!("-D{name}")));
        let list = (architecture.number * 10).to_string();
        self.read_source(command, prelude_directory, prelude::EDITOR_ENTRY, &list)
            .args(frontend::SILENCED_WARNINGS)
            .arg("-Wno-unknown-pragmas")
    }

    fn read_source(
        &self,
        command: Invocation,
        prelude_directory: &Path,
        entry: &str,
        architecture_list: &str,
    ) -> Invocation {
        let options = self.options;
        let macros = [
            ("-D__CUDACC__", true),
            ("-D__CUDACC_RDC__", options.relocatable),
            ("-D__CUDACC_DEBUG__", options.device.debug),
            ("-D__CUDACC_EXTENDED_LAMBDA__", options.source.extended_lambda),
            ("-D__CUDACC_RELAXED_CONSTEXPR__", options.source.relaxed_constexpr),
        ];
        let command = command
            .arg(format!("-O{}", self.host_flags.optimization))
            .args(macros.iter().filter(|(_, defined)| *defined).map(|(flag, _)| flag))
            .arg(format!("-D__CUDA_ARCH_LIST__={architecture_list}"))
            .arg("-isystem")
            .arg(prelude_directory)
            .arg("-include")
            .arg(prelude_directory.join(entry));
        let mut command = super::preprocessor_flags(command, options, self.toolchain);
        let host = &self.toolchain.host_compiler;
        if let Some(installation) = &host.gcc_installation {
            command = command.joined("--gcc-install-dir=", installation);
            let openmp = Some(installation.join("include/omp.h")).filter(|header| header.exists());
            command = command
                .args(openmp.map(|it| format!("-D__CLEAVE_HOST_OMP_H__=\"{}\"", it.display())));
        }
        for directory in &host.own_include_directories {
            command = command.joined("-isystem", directory);
        }
        self.finish(command.args(&self.host_flags.host))
    }

    /// Parses lowered text to bitcode. The files are left to add.
    pub fn parse(&self, codegen: &cleave_codegen::Options, for_host: bool) -> Invocation {
        // Under its own limit of 2048, clang runs out of stack before it can say so.
        let command = self.start().args(frontend::parse_flags(codegen)).arg("-fbracket-depth=1024");
        let flags = if for_host { &self.host_flags.host } else { &self.host_flags.device };
        self.finish(command.args(flags)).args(frontend::SILENCED_WARNINGS)
    }

    /// Compiles the finished host module, for flags that only clang's own back end carries out.
    pub fn instrument(&self, bitcode: &Path, object: &Path) -> Invocation {
        let command = self.start().args(["-c", &format!("-O{}", self.host_flags.optimization)]);
        // The module's triple names no vendor, and GCC's library lacks clang's hooks for `memcpy`.
        let command = command.args([
            "-Wno-override-module",
            "-mllvm",
            "-tsan-instrument-memintrinsics=false",
        ]);
        // Vectors that are made only now would miss the shield against LLVM's faults.
        let command =
            command.args(&self.host_flags.host).args(["-fno-vectorize", "-fno-slp-vectorize"]);
        self.finish(command).arg(bitcode).output(object)
    }

    fn start(&self) -> Invocation {
        let standard = self.options.source.standard.as_deref().unwrap_or("gnu++17");
        Invocation::new(self.toolchain.llvm.clang()).arg(format!("-std={standard}"))
    }

    fn finish(&self, command: Invocation) -> Invocation {
        command.args(self.options.warnings.compiler_flags()).args(TOLERATE_GCC_FLAGS)
    }
}

/// Turns a parse command into one that precompiles `text`.
pub fn precompile(parse: Invocation, text: &Path, output: &Path, instantiates: bool) -> Invocation {
    let flags = ["-emit-pch", "-fno-pch-timestamp"].into_iter();
    let flags = flags.chain(instantiates.then_some("-fpch-instantiate-templates"));
    parse.args(flags.flat_map(|flag| ["-Xclang", flag])).arg(text).output(output)
}

/// clang's driver would drop `-include-pch`, because the input is already preprocessed.
pub fn with_precompiled(parse: Invocation, headers: &Path) -> Invocation {
    parse.args(["-Xclang", "-include-pch", "-Xclang"]).arg(headers)
}
