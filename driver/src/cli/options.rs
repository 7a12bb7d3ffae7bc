//! What the command line asked for, before any tool or file has been looked at.

use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Options {
    /// A question to answer instead of compiling.
    pub query: Option<Query>,
    pub mode: Mode,
    /// Files, libraries and linker flags, in the order given, which matters to a linker.
    pub inputs: Vec<LinkInput>,
    /// Those that were read, which are inputs too.
    pub option_files: Vec<PathBuf>,
    pub language: Option<String>,
    pub output: Option<PathBuf>,
    pub output_directory: PathBuf,
    pub relocatable: bool,
    pub run: bool,
    pub check: bool,
    pub run_arguments: Vec<String>,

    pub source: SourceOptions,
    pub targets: TargetOptions,
    pub device: DeviceOptions,
    pub host: HostOptions,
    pub link: LinkOptions,
    pub dependencies: DependencyOptions,
    pub warnings: WarningOptions,
    pub phases: PhaseOptions,

    pub cuda_path: Option<PathBuf>,
    pub threads: usize,
    pub verbose: bool,
    pub dry_run: bool,
    /// The page to write.
    pub inspect: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    pub keep: bool,
    pub keep_directory: PathBuf,
}

impl Options {
    /// Of several flags that choose a mode, the one that stops earliest wins, as in gcc.
    pub fn stop_at(&mut self, mode: Mode) {
        self.mode = self.mode.min(mode);
    }

    /// Reports name lines in device code, and in host code that allocates, copies and frees.
    pub fn run_checked(&mut self) {
        (self.run, self.check, self.device.line_info) = (true, true, true);
        self.host.flags.push("-g".into());
    }
}

pub enum Query {
    Help,
    Version,
    Phases,
    Architectures { prefix: &'static str },
    ToolkitPath,
    LlvmPath,
    ListEmbedded(PathBuf),
    InstallToolkit,
    InstallLibraries(Vec<String>),
    MakeToolkit(PathBuf),
    Clangd(PathBuf),
    Requirements,
    Doctor,
    ManPage,
    Completions { shell: String },
}

/// Where compilation stops, earliest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Dependencies,
    Preprocess,
    Ptx,
    Cubin,
    Fatbin,
    Object,
    DeviceLink,
    Library,
    #[default]
    Link,
}

#[derive(Clone)]
pub enum LinkInput {
    File(PathBuf),
    Library(String),
    LinkerFlag(String),
}

impl LinkInput {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

#[derive(Default)]
pub struct SourceOptions {
    pub standard: Option<String>,
    /// `-I`, `-D` and their like, each with its value.
    pub preprocessor_flags: Vec<String>,
    pub extended_lambda: bool,
    pub relaxed_constexpr: bool,
    pub per_thread_stream: bool,
}

impl SourceOptions {
    pub fn preprocessor_flag(&mut self, flag: &str, value: &str) {
        self.preprocessor_flags.extend([flag.into(), value.into()]);
    }
}

#[derive(Default)]
pub struct TargetOptions {
    pub architecture: Option<String>,
    pub codes: Vec<String>,
    /// The values of `-gencode`.
    pub pairs: Vec<String>,
}

#[derive(Default)]
pub struct DeviceOptions {
    pub fast_math: bool,
    pub flush_to_zero: Option<bool>,
    pub precise_division: Option<bool>,
    pub precise_square_root: Option<bool>,
    pub fuse_multiply_add: Option<bool>,
    pub hides_entities: Option<bool>,
    pub has_static_template_stubs: Option<bool>,
    pub line_info: bool,
    pub debug: bool,
    pub ptxas_flags: Vec<String>,
}

#[derive(Default)]
pub struct HostOptions {
    pub compiler: Option<PathBuf>,
    /// In gcc's spelling.
    pub flags: Vec<String>,
    pub takes_unknown_flags: bool,
}

#[derive(Default)]
pub struct LinkOptions {
    pub shared: bool,
    pub runtime: Runtime,
    pub cudart: Cudart,
    pub directories: Vec<PathBuf>,
    pub skip_device_link: bool,
    pub takes_unknown_flags: bool,
    /// For the host compiler when it links, in gcc's spelling.
    pub flags: Vec<String>,
    pub archiver: Option<PathBuf>,
    pub archiver_flags: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Runtime {
    #[default]
    Cleave,
    Nvidia,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Cudart {
    #[default]
    Static,
    Shared,
    None,
}

#[derive(Default)]
pub struct DependencyOptions {
    pub wanted: bool,
    pub system_headers: bool,
    pub phony_headers: bool,
    pub file: Option<PathBuf>,
    pub target: Option<String>,
}

impl DependencyOptions {
    pub fn want(&mut self, system_headers: bool) {
        self.wanted = true;
        self.system_headers = system_headers;
    }
}

#[derive(Default)]
pub struct WarningOptions {
    pub silent: bool,
    /// The values of `-Werror`.
    pub errors: Vec<String>,
    pub allow_old_targets: bool,
}

impl WarningOptions {
    /// The kinds that nvcc's `-Werror` takes, each with gcc's flag for it where there is one.
    pub const ERROR_KINDS: [(&str, Option<&str>); 7] = [
        ("all-warnings", Some("-Werror")),
        ("reorder", Some("-Werror=reorder")),
        ("deprecated-declarations", Some("-Werror=deprecated-declarations")),
        ("cross-execution-space-call", None),
        ("default-stream-launch", None),
        ("missing-launch-bounds", None),
        ("ext-lambda-captures-this", None),
    ];

    pub fn all_are_errors(&self) -> bool {
        !self.silent && self.errors.iter().any(|kind| kind == "all-warnings")
    }

    /// The same choices in the spelling of gcc and clang.
    pub fn compiler_flags(&self) -> impl Iterator<Item = &'static str> {
        let chosen =
            Self::ERROR_KINDS.iter().filter(|(kind, _)| self.errors.iter().any(|e| e == kind));
        chosen.filter_map(|(_, flag)| *flag).chain(self.silent.then_some("-w"))
    }
}

#[derive(Default)]
pub struct PhaseOptions {
    pub time: bool,
    pub dump_before: Vec<String>,
    pub dump_after: Vec<String>,
    pub skip: Vec<String>,
    pub verify_each: bool,
}
