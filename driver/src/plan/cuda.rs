//! The jobs for one CUDA source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cleave_codegen::{Architecture, DeviceDebug, FloatingPoint, frontend};

use super::Planner;
use super::targets::Targets;
use crate::assets;
use crate::cli::{Mode, Options, Runtime};
use crate::dependencies::Rule;
use crate::tools::Invocation;
use crate::tools::clang::Clang;
use crate::tools::host_flags::HostFlags;
use crate::tools::nvidia::{self, Image};

pub struct CudaCompilation {
    pub source: PathBuf,
    pub codegen: cleave_codegen::Options,
    /// The folder of the prelude, which no rule for make may name: it can vanish.
    pub prelude: PathBuf,
    /// The host's view of the source, unless only device code is wanted.
    pub host: Option<Frontend>,
    pub devices: BTreeMap<Architecture, Frontend>,
    /// A `-D` flag may bring `__CUDA_ARCH__` into a text that never names it.
    pub flags_name_architecture: bool,
    /// The host needs a parse of its own, whatever the text.
    pub flags_part_the_sides: bool,
    pub rule: Option<Rule>,
    pub coverage: CoverageFiles,
    pub product: Product,
}

/// Where a compilation writes each of the files of `--coverage`.
#[derive(Default)]
pub struct CoverageFiles {
    pub notes: Option<PathBuf>,
    pub lines: Option<PathBuf>,
}

/// How one side comes by its bitcode. Sides that turn out to see the same text share the work.
pub struct Frontend {
    /// Prints the preprocessed text. It lacks the source, so that it can be a key in the cache.
    pub preprocess: Invocation,
    /// Lacks its input and output.
    pub parse: Invocation,
    pub files: SideFiles,
}

/// The intermediate files of one side, which differ only in their extensions.
#[derive(Clone)]
pub struct SideFiles(PathBuf);

pub enum Product {
    /// The newest architecture's preprocessed text.
    Text(PathBuf),
    Images(Images),
    Object {
        /// Absent under separate compilation, where the object carries bitcode.
        images: Option<Images>,
        /// The host module's bitcode and the command that compiles it, if codegen is not to.
        back_end: Option<(PathBuf, Invocation)>,
        file: PathBuf,
    },
}

/// What becomes of a program's or a file's device code.
pub struct Images {
    pub modules: Vec<PtxModule>,
    pub fatbin: Option<(Invocation, PathBuf)>,
}

pub struct PtxModule {
    pub architecture: Architecture,
    pub files: SideFiles,
    pub ptx: PathBuf,
    pub assemble: Vec<Invocation>,
    /// In their place if the PTX turns out to call the device runtime: ptxas, and then nvlink.
    pub assemble_with_runtime: Vec<Vec<Invocation>>,
}

impl SideFiles {
    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn with(&self, extension: &str) -> PathBuf {
        let mut name = self.0.clone().into_os_string();
        name.push(format!(".{extension}"));
        name.into()
    }
}

impl CudaCompilation {
    /// The host's, then the newest architecture's.
    pub fn frontends(&self) -> impl Iterator<Item = &Frontend> {
        self.host.iter().chain(self.devices.values().rev())
    }

    pub fn newest_device(&self) -> &Frontend {
        self.devices.values().next_back().expect("there is always an architecture")
    }
}

impl PtxModule {
    /// CMake finds the default architecture by looking for `-arch compute_NN`.
    pub fn step(&self) -> String {
        let version = nvidia::version(self.architecture);
        format!("[device code -arch compute_{version}] -> {}", self.ptx.display())
    }
}

impl Frontend {
    /// `parse` is this side's command, perhaps with precompiled headers.
    pub fn with_files(&self, parse: &Invocation) -> Invocation {
        parse.clone().arg(self.files.with("ii")).output(&self.files.with("bc"))
    }
}

impl Planner<'_> {
    pub(super) fn compile_cuda(
        &self,
        source: &Path,
        stem: &str,
        product: &Path,
        rule: Option<Rule>,
    ) -> Result<CudaCompilation> {
        let (options, mode) = (self.options, self.options.mode);
        let host_flags = HostFlags::sort(&options.host.flags);
        let clang = Clang { options, toolchain: self.toolchain, host_flags: &host_flags };
        let mut codegen = codegen_options(options, &host_flags, &self.toolchain.toolkit.root);
        if options.relocatable {
            // One source may be compiled twice into a program, with different macros.
            let identity =
                (source.canonicalize()?, &options.source.preprocessor_flags, &options.output);
            codegen.module_id = Some(cleave_base::cache::digest(identity));
        }

        let prelude = assets::prelude(self.scratch)?;
        let preprocess = clang.preprocess(&prelude, &self.targets.version_list());
        let host_files = self.host_files(stem);
        let host = (mode >= Mode::Object || mode <= Mode::Preprocess).then(|| Frontend {
            preprocess: preprocess.clone(),
            parse: clang.parse(&codegen, true),
            files: host_files.clone(),
        });
        let devices = self.targets.codes.keys().map(|&architecture| {
            let macros =
                frontend::device_macros(architecture).into_iter().map(|m| format!("-D{m}"));
            let frontend = Frontend {
                preprocess: preprocess.clone().args(macros),
                parse: clang.parse(&codegen, false),
                files: self.device_files(stem, architecture),
            };
            (architecture, frontend)
        });

        let product = match mode {
            Mode::Dependencies | Mode::Preprocess => Product::Text(product.to_owned()),
            Mode::Ptx | Mode::Cubin | Mode::Fatbin => {
                self.check_single_image()?;
                Product::Images(self.images(&self.targets, stem, Some(product)))
            }
            _ => Product::Object {
                images: (!options.relocatable).then(|| self.images(&self.targets, stem, None)),
                back_end: host_flags.instrument().then(|| {
                    let bitcode = host_files.with("split.bc");
                    (bitcode.clone(), clang.instrument(&bitcode, product))
                }),
                file: product.to_owned(),
            },
        };
        let mut flags = options.source.preprocessor_flags.iter().chain(&options.host.flags);
        Ok(CudaCompilation {
            source: source.to_owned(),
            flags_name_architecture: flags
                .any(|flag| frontend::mentions_device_macros(flag.as_bytes())),
            flags_part_the_sides: host_flags.parts_the_sides,
            devices: devices.collect(),
            codegen,
            prelude,
            host,
            rule,
            coverage: CoverageFiles::default(),
            product,
        })
    }

    fn check_single_image(&self) -> Result<()> {
        let codes = &self.targets.codes;
        let cubins: usize = codes.values().map(|codes| codes.cubins.len()).sum();
        match self.options.mode {
            Mode::Ptx => {
                ensure!(codes.len() == 1, "`-ptx` takes one architecture, not {}", codes.len())
            }
            Mode::Cubin => ensure!(cubins == 1, "`-cubin` takes one `sm_NN`, not {cubins}"),
            _ => {}
        }
        Ok(())
    }

    /// The image that the mode stops at goes to `product`, and the others are intermediate.
    pub(super) fn images(&self, targets: &Targets, stem: &str, product: Option<&Path>) -> Images {
        let (options, toolkit) = (self.options, &self.toolchain.toolkit);
        let place = |mode: Mode, intermediate: PathBuf| match product {
            Some(product) if options.mode == mode => product.to_owned(),
            _ => intermediate,
        };
        let mut modules = Vec::new();
        let mut images = Vec::new();
        for (&architecture, codes) in &targets.codes {
            let files = self.device_files(stem, architecture);
            let ptx = place(Mode::Ptx, files.with("ptx"));
            let ptxas = |name: &str| {
                let may_have_externs = options.relocatable && product.is_some();
                nvidia::ptxas(options, toolkit, name, &ptx).args(may_have_externs.then_some("-c"))
            };
            let (mut assemble, mut assemble_with_runtime) = (Vec::new(), Vec::new());
            for &real in codes.cubins.iter().filter(|_| options.mode > Mode::Ptx) {
                let extension =
                    if real == architecture { "cubin".into() } else { format!("{real}.cubin") };
                let file = place(Mode::Cubin, files.with(&extension));
                assemble.push(ptxas(&real.to_string()).output(&file));
                let (name, object) =
                    (real.to_string(), files.with(&format!("{real}.unlinked.cubin")));
                assemble_with_runtime.push(vec![
                    ptxas(&name).arg("-c").output(&object),
                    nvidia::nvlink(toolkit, &name, &object).output(&file),
                ]);
                images.push(Image { kind: "elf", architecture: real, file });
            }
            if assemble.is_empty() && options.mode > Mode::Cubin {
                let check = || ptxas(&format!("compute_{}", nvidia::version(architecture)));
                assemble.push(check());
                assemble_with_runtime.push(vec![check().arg("-c")]);
            }
            // Only a device link has the whole program.
            assemble_with_runtime.retain(|_| product.is_none());
            if codes.ptx || options.link.runtime == Runtime::Cleave {
                images.push(Image { kind: "ptx", architecture, file: ptx.clone() });
            }
            modules.push(PtxModule { architecture, files, ptx, assemble, assemble_with_runtime });
        }
        let fatbin = (options.mode >= Mode::Fatbin).then(|| {
            let file = place(Mode::Fatbin, self.intermediates.join(format!("{stem}.fatbin")));
            (nvidia::fatbinary(toolkit, self.intermediates, &images, &file), file)
        });
        Images { modules, fatbin }
    }

    pub(super) fn host_files(&self, stem: &str) -> SideFiles {
        SideFiles(self.intermediates.join(format!("{stem}-host-{}", cleave_base::x86_64::TRIPLE)))
    }

    fn device_files(&self, stem: &str, architecture: Architecture) -> SideFiles {
        SideFiles(
            self.intermediates.join(format!("{stem}-cuda-nvptx64-nvidia-cuda-{architecture}")),
        )
    }
}

pub(super) fn codegen_options(
    options: &Options,
    host: &HostFlags,
    toolkit: &std::path::Path,
) -> cleave_codegen::Options {
    let device = &options.device;
    let implied = if device.fast_math { FloatingPoint::FAST } else { FloatingPoint::default() };
    cleave_codegen::Options {
        host_optimization: host.optimization,
        host_debug: host.debug,
        toolkit: toolkit.into(),
        host_bitcode: host.instrument(),
        device_debug: match (device.debug, device.line_info) {
            (true, _) => DeviceDebug::Unoptimized,
            (false, true) => DeviceDebug::Lines,
            (false, false) => DeviceDebug::None,
        },
        floating_point: FloatingPoint {
            flush_to_zero: device.flush_to_zero.unwrap_or(implied.flush_to_zero),
            precise_division: device.precise_division.unwrap_or(implied.precise_division),
            precise_square_root: device.precise_square_root.unwrap_or(implied.precise_square_root),
            fused_multiply_add: device.fuse_multiply_add.unwrap_or(implied.fused_multiply_add),
            ..implied
        },
        relaxed_constexpr: options.source.relaxed_constexpr,
        exports_kernels: options.device.hides_entities == Some(false),
        shares_template_stubs: options.device.has_static_template_stubs == Some(false),
        module_id: None,
        gcov: None,
        line_report: None,
        skipped_phases: options.phases.skip.clone(),
        verify_each: options.phases.verify_each,
    }
}
