//! The jobs after compilation: the device link, and the link or the archive.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cleave_base::cuda13::LIBRARIES;
use cleave_base::note::Kind;

use super::cuda::codegen_options;
use super::targets::Targets;
use super::{Compilation, Images, Planner, Product, SideFiles};
use crate::cli::{Cudart, LinkInput, Mode, Runtime};
use crate::embedded::{DeviceModule, Survey};
use crate::tools::Invocation;
use crate::tools::host_flags::HostFlags;
use crate::tools::linker::{self, LinkLine};
use crate::{assets, files};

/// Where the loader of a machine with NVIDIA's driver finds `libcuda.so`.
const DRIVER_DIRECTORIES: [&str; 4] =
    [cleave_base::x86_64::MULTIARCH_LIBRARIES, "/usr/lib64", "/usr/lib", "/usr/lib/wsl/lib"];

pub struct DeviceLink {
    /// The modules of the objects and libraries that exist already, each with its file's name.
    pub modules: Vec<(String, DeviceModule)>,
    /// The objects that this run compiles first.
    pub new_objects: Vec<PathBuf>,
    pub codegen: cleave_codegen::Options,
    pub images: Images,
    pub host_files: SideFiles,
    pub object: PathBuf,
}

impl Planner<'_> {
    pub(super) fn link(&mut self, mut inputs: Vec<LinkInput>) -> Result<()> {
        let options = self.options;
        let destination = self.output_or(Path::new(match options.mode {
            Mode::DeviceLink => "a_dlink.o",
            Mode::Library => "a.a",
            _ => "a.out",
        }));
        let result = self.scratch.join("result");
        self.deliver(&result, destination.clone());
        if options.mode == Mode::Library {
            return self.archive(&inputs, &result);
        }

        let survey = self.survey()?;
        let mut line = LinkLine::default();
        line.needs_gnu_linker = survey.has_gcc_lto;
        let (llvm_openmp, gnu_openmp) = (survey.calls_llvm_openmp, survey.calls_gnu_openmp);
        if options.mode == Mode::DeviceLink {
            return self.link_device(survey, &destination, &result).map(drop);
        }
        let object = self.scratch.join("device-link.o");
        let mut is_separate = survey.has_modules();
        if !options.link.skip_device_link && self.link_device(survey, &destination, &object)? {
            inputs.push(LinkInput::File(object));
            is_separate = true;
        }
        // The linker takes it only if a kernel launches another.
        let device_runtime = self.toolchain.toolkit.device_runtime();
        inputs.extend(
            (is_separate && device_runtime.is_file()).then_some(LinkInput::File(device_runtime)),
        );

        for input in inputs {
            self.add_input(&mut line, input);
        }
        self.add_libraries(&mut line)?;
        self.add_runtime(&mut line)?;
        line.inputs.extend(gnu_openmp.then(|| LinkInput::Library("gomp".into())));
        self.plan.link = Some(linker::link(options, self.toolchain, &line, &result));
        if llvm_openmp {
            self.plan.link = Some(self.link_with_llvm_openmp(line, &result)?);
        } else if self.compiles_openmp() {
            let link = self.link_with_llvm_openmp(line, &result);
            self.plan.link_with_llvm_openmp = Some((self.cuda_objects().cloned().collect(), link));
        }
        if options.run && !options.link.shared {
            let program = Path::new(".").join(destination);
            let checks_are_chosen =
                std::env::var_os("CLEAVE_CHECK").is_some_and(|it| !it.is_empty());
            let run = match options.check {
                true => Invocation::new("env")
                    .arg("CLEAVE_DEVICE=cpu")
                    .args((!checks_are_chosen).then_some("CLEAVE_CHECK=all"))
                    .arg(program),
                false => Invocation::new(program),
            };
            self.plan.run = Some(run.args(&options.run_arguments));
        }
        Ok(())
    }

    /// It also answers to GNU's entry points. Coming first, it is the program's only OpenMP.
    fn link_with_llvm_openmp(&self, mut line: LinkLine, result: &Path) -> Result<Invocation> {
        let library = self.toolchain.llvm.openmp_library()?;
        library.parent().into_iter().for_each(|folder| line.add_run_path(folder.into()));
        line.inputs.insert(0, LinkInput::File(library));
        Ok(linker::link(self.options, self.toolchain, &line, result))
    }

    fn archive(&mut self, inputs: &[LinkInput], result: &Path) -> Result<()> {
        let objects: Vec<_> = inputs.iter().filter_map(LinkInput::file).collect();
        if let Some(library) =
            objects.iter().find(|path| path.extension().is_some_and(|e| e == "a" || e == "so"))
        {
            bail!("`-lib` takes sources and objects, and {} is a library", library.display());
        }
        self.plan.link = Some(linker::archive(self.options, &objects, result));
        Ok(())
    }

    /// Looks into the objects and static libraries that the command line names.
    fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        for input in &self.options.inputs {
            match input {
                LinkInput::File(path) if path.is_file() => survey.add(path)?,
                LinkInput::LinkerFlag(word)
                    if word.ends_with(".a") && Path::new(word).is_file() =>
                {
                    survey.add(Path::new(word))?;
                }
                // NVIDIA's device runtime is on many link lines, and has no module of ours.
                LinkInput::Library(name) if name != "cudadevrt" => {
                    self.find_user_library(name).map_or(Ok(()), |path| survey.add(&path))?;
                }
                _ => {}
            }
        }
        Ok(survey)
    }

    /// The file that the linker will take for `-l{name}`, if it is in one of the user's folders.
    fn find_user_library(&self, name: &str) -> Option<PathBuf> {
        let files = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let from_environment = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
        let given = self.options.link.directories.iter().cloned();
        let directories = given.chain(std::env::split_paths(&from_environment));
        let mut candidates =
            directories.flat_map(|dir| files.iter().map(move |file| dir.join(file)));
        candidates.find(|path| path.is_file())
    }

    fn cuda_objects(&self) -> impl Iterator<Item = &PathBuf> {
        self.plan.compilations.iter().filter_map(|compilation| match compilation {
            Compilation::Cuda(cuda) => match &cuda.product {
                Product::Object { file, .. } => Some(file),
                _ => None,
            },
            Compilation::Host(_) => None,
        })
    }

    fn compiles_openmp(&self) -> bool {
        let is_asked_for = self.options.host.flags.iter().any(|flag| flag == "-fopenmp");
        is_asked_for && self.cuda_objects().next().is_some()
    }

    /// Returns whether there is a device link to do. `-dlink` always makes its object.
    fn link_device(&mut self, survey: Survey, destination: &Path, object: &Path) -> Result<bool> {
        let options = self.options;
        if let Some(name) = survey.unlinked_foreign_file() {
            bail!(
                "{name} holds relocatable device code from nvcc, which cleavecc cannot link\n\
                 Compile it with `cleavecc -dc`, or without -rdc, or add the object from `nvcc -dlink`."
            );
        }
        let modules = survey.into_unlinked_modules();
        let new_objects: Vec<_> =
            self.cuda_objects().filter(|_| options.relocatable).cloned().collect();
        if modules.is_empty() && new_objects.is_empty() && options.mode != Mode::DeviceLink {
            return Ok(false);
        }

        let is_chosen = options.targets.architecture.is_some() || !options.targets.pairs.is_empty();
        let targets = if is_chosen || modules.is_empty() || !new_objects.is_empty() {
            self.targets.clone()
        } else {
            common_targets(&modules)?
        };
        let stem = format!("{}_dlink", self.unique_stem(destination));
        self.plan.device_link = Some(DeviceLink {
            modules,
            new_objects,
            codegen: codegen_options(
                options,
                &HostFlags::sort(&options.host.flags),
                &self.toolchain.toolkit.root,
            ),
            images: self.images(&targets, &stem, None),
            host_files: self.host_files(&stem),
            object: object.to_owned(),
        });
        Ok(true)
    }

    fn add_input(&mut self, line: &mut LinkLine, input: LinkInput) {
        match &input {
            // `add_runtime` and `add_libraries` answer for these.
            LinkInput::Library(name) if matches!(&name[..], "cudart" | "cudart_static") => {}
            LinkInput::Library(name) if self.own_libraries().any(|own| own == name) => {}
            LinkInput::Library(name) => match self.find_library(line, name) {
                None if name == "cuda" => self.plan.warnings.push(
                    "-lcuda is left out, because NVIDIA's driver library is not installed\n\
                     Calls to the driver API, such as cuInit, will be undefined."
                        .into(),
                ),
                found => line.inputs.push(found.unwrap_or(input)),
            },
            _ => line.inputs.push(input),
        }
    }

    /// The user's library of this name, or else NVIDIA's.
    fn find_library(&self, line: &mut LinkLine, name: &str) -> Option<LinkInput> {
        let toolkit = self.toolchain.toolkit.original();
        if self.find_user_library(name).is_some() {
            return Some(LinkInput::Library(name.into()));
        }
        if name == "cuda" {
            let stubs = toolkit.library_directory().join("stubs");
            let directories = DRIVER_DIRECTORIES.iter().map(PathBuf::from).chain([stubs]);
            let mut files = directories.map(|directory| directory.join("libcuda.so"));
            return files.find(|file| file.exists()).map(LinkInput::File);
        }
        let file = toolkit.library_directory().join(toolkit.shared_library(name)?);
        line.add_run_path(toolkit.library_directory());
        Some(LinkInput::File(file))
    }

    fn names(&self, library: &str) -> bool {
        let is_it =
            |input: &LinkInput| matches!(input, LinkInput::Library(name) if name == library);
        self.options.inputs.iter().any(is_it)
    }

    /// Those that the command line names, and that run without a GPU too.
    fn own_libraries(&self) -> impl Iterator<Item = &'static str> {
        let is_ours = self.options.link.runtime != Runtime::Nvidia;
        LIBRARIES.iter().map(|library| library.0).filter(move |name| is_ours && self.names(name))
    }

    /// Ours are static, so the program needs no file of ours to start. NVIDIA's follow, and are kept
    /// only for a function that is newer than ours, or for another shared library's sake.
    fn add_libraries(&self, line: &mut LinkLine) -> Result<()> {
        if self.own_libraries().next().is_none() {
            return Ok(());
        }
        line.inputs.push(LinkInput::File(assets::libraries(self.scratch)?));
        if self.names("nvrtc") {
            let object = self.scratch.join("compiler-path.o");
            files::write(
                &object,
                assets::path_object(&[(Kind::Compiler, &std::env::current_exe()?)])?,
            )?;
            line.inputs.push(LinkInput::File(object));
        }
        let flag = |flag: &str| LinkInput::LinkerFlag(flag.into());
        let others =
            Vec::from_iter(self.own_libraries().filter_map(|it| self.find_library(line, it)));
        line.inputs.extend([flag("--push-state"), flag("--as-needed")]);
        line.inputs.extend(others.into_iter().chain([flag("--pop-state")]));
        Ok(())
    }

    fn add_runtime(&self, line: &mut LinkLine) -> Result<()> {
        let toolkit = &self.toolchain.toolkit;
        let is_static = match self.options.link.cudart {
            Cudart::Static => true,
            Cudart::None if self.names("cudart_static") => true,
            Cudart::None if self.names("cudart") => false,
            // Our libraries stand on the shim.
            Cudart::None if self.own_libraries().next().is_some() => true,
            Cudart::None => return Ok(()),
            Cudart::Shared => false,
        };
        let mut library = if is_static { "cudart_static" } else { "cudart" }.to_owned();
        let directory = if self.options.link.runtime == Runtime::Nvidia {
            let original = toolkit.original();
            if !is_static {
                let file = original.shared_library("cudart");
                library = format!(":{}", file.context("the toolkit has no libcudart.so")?);
            }
            original.library_directory()
        } else if toolkit.has_our_runtime() {
            if !is_static {
                library = format!(":{}", assets::SHARED_RUNTIME_NAME);
            }
            toolkit.library_directory()
        } else {
            let object = self.scratch.join("toolkit-path.o");
            let paths = [(Kind::Toolkit, &*toolkit.root), (Kind::Llvm, &self.toolchain.llvm.root)];
            files::write(&object, assets::path_object(&paths)?)?;
            line.inputs.push(LinkInput::File(object));
            if is_static {
                assets::static_runtime(self.scratch)?
            } else {
                assets::shared_runtime()?
            }
        };
        if !is_static {
            line.add_run_path(directory.clone());
        }
        line.runtime_directory = Some(directory);
        line.inputs.push(LinkInput::Library(library));
        Ok(())
    }
}

/// The architectures that some module was compiled for and that every module can serve.
fn common_targets(modules: &[(String, DeviceModule)]) -> Result<Targets> {
    let variants = modules.iter().flat_map(|(_, module)| &module.variants);
    let mut common: BTreeSet<_> = variants.map(|(architecture, _)| *architecture).collect();
    common.retain(|&each| modules.iter().all(|(_, module)| module.variant_for(each).is_some()));
    ensure!(
        !common.is_empty(),
        "the objects have no GPU architecture in common\nCompile them with one -arch."
    );
    Ok(Targets::of(common))
}
