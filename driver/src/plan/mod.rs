//! The jobs that a command line asks for, as data. `--dryrun` prints them, and `execute` runs them.
//!
//! Planning reads the inputs and unpacks the prelude and the runtime, but starts no compiler.

mod coverage;
mod cuda;
mod describe;
mod inputs;
mod link;
pub mod targets;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::{LinkInput, Mode, Options};
use crate::dependencies::{self, Rule};
use crate::files::{self, Delivery};
use crate::toolchain::Toolchain;
use crate::tools::{Invocation, host_compiler, nvidia};
pub use cuda::{CudaCompilation, Frontend, Images, Product, PtxModule, SideFiles};
pub use inputs::{InputKind, MAX_SOURCE_BYTES, kind_of};
pub use link::DeviceLink;
use targets::Targets;

#[derive(Default)]
pub struct Plan {
    pub warnings: Vec<String>,
    /// Independent of one another.
    pub compilations: Vec<Compilation>,
    pub device_link: Option<DeviceLink>,
    /// The linker or the archiver.
    pub link: Option<Invocation>,
    /// In its place if one of these new objects turns out to need LLVM's OpenMP runtime.
    pub link_with_llvm_openmp: Option<(Vec<PathBuf>, Result<Invocation>)>,
    pub deliveries: Vec<Delivery>,
    pub run: Option<Invocation>,
}

pub enum Compilation {
    Cuda(Box<CudaCompilation>),
    Host(Invocation),
}

struct Planner<'a> {
    options: &'a Options,
    toolchain: &'a Toolchain,
    scratch: &'a Path,
    /// Where the files go that `--keep` keeps.
    intermediates: &'a Path,
    targets: Targets,
    /// The names given to intermediate files so far.
    stems: HashSet<String>,
    plan: Plan,
}

pub fn make(options: &Options, toolchain: &Toolchain, scratch: &Path) -> Result<Plan> {
    let targets = Targets::resolve(&options.targets, options.mode >= Mode::Fatbin)?;
    let warnings = targets.warnings(options.warnings.allow_old_targets);
    let plan = Plan { warnings, ..Plan::default() };
    let kept = std::path::absolute(Path::new(".").join(&options.keep_directory))?;
    let intermediates = if options.keep { &kept } else { scratch };
    let stems = HashSet::new();
    let mut planner = Planner { options, toolchain, scratch, intermediates, targets, stems, plan };

    let files: Vec<_> = options.inputs.iter().filter_map(LinkInput::file).collect();
    let has_libraries = options.inputs.iter().any(|input| matches!(input, LinkInput::Library(_)));
    ensure!(
        !files.is_empty() || has_libraries && options.mode > Mode::Object,
        "no input files\nTry `cleavecc file.cu -o program`, or `cleavecc --help`."
    );
    let inputs = planner.compile_sources()?;
    if options.mode > Mode::Object {
        planner.link(inputs)?;
    }
    ensure!(
        !options.run || planner.plan.run.is_some(),
        "`--run` needs an executable, and another flag asks for something else"
    );

    let option_files = options.option_files.iter().map(PathBuf::as_path);
    let files: Vec<_> = files.into_iter().chain(option_files).collect();
    let mut destinations = HashSet::new();
    for delivery in &planner.plan.deliveries {
        delivery.check(&files)?;
        ensure!(
            delivery.to == files::standard_output() || destinations.insert(&delivery.to),
            "two results would both be written to {}\nCompile the sources one at a time.",
            delivery.to.display()
        );
    }
    Ok(planner.plan)
}

impl Planner<'_> {
    /// Plans each source, and returns the link's inputs with objects in the sources' places.
    fn compile_sources(&mut self) -> Result<Vec<LinkInput>> {
        let mut inputs = self.options.inputs.clone();
        for (position, input) in inputs.iter_mut().enumerate() {
            let LinkInput::File(path) = input else { continue };
            let folder = self.scratch.join(format!("stream-{position}"));
            if let Some(copy) = inputs::copy_if_streamed(path, &folder)? {
                *path = copy;
            }
            match inputs::classify(path, self.options.language.as_deref())? {
                InputKind::Linkable if self.options.mode > Mode::Object => {}
                InputKind::Linkable => {
                    self.plan
                        .warnings
                        .push(format!("{} is unused: nothing is linked", path.display()));
                }
                kind => *path = self.compile(path, kind)?,
            }
        }
        Ok(inputs)
    }

    /// Returns the file in the scratch folder that the compilation ends with.
    fn compile(&mut self, source: &Path, kind: InputKind) -> Result<PathBuf> {
        let mode = self.options.mode;
        let extension = match mode {
            Mode::Dependencies | Mode::Preprocess => "ii",
            Mode::Ptx => "ptx",
            Mode::Cubin => "cubin",
            Mode::Fatbin => "fatbin",
            _ => "o",
        };
        let stem = self.unique_stem(source);
        let product = self.scratch.join(format!("{stem}.{extension}"));
        let destination = match mode {
            Mode::Preprocess => Some(self.output_or_standard_output()),
            Mode::Ptx | Mode::Cubin | Mode::Fatbin | Mode::Object => {
                Some(self.output_or(&default_name(source, extension)))
            }
            _ => None,
        };
        let object = destination.as_ref().filter(|_| mode > Mode::Preprocess);
        let rule = self.dependency_rule(source, &stem, object.map(PathBuf::as_path));
        let usual_object = default_name(source, "o");
        let named_after = object.unwrap_or(&usual_object);

        let compilation = if let InputKind::Host(language) = kind {
            ensure!(
                !(Mode::Ptx..Mode::Object).contains(&mode),
                "{} is not a CUDA source, so it has no {extension}\nUse `-x cu` if it is one.",
                source.display()
            );
            let mut command =
                host_compiler::compile(self.options, self.toolchain, source, language);
            command = host_compiler::with_side_files(command, self.options, named_after);
            if let Some(Rule { target, file }) = &rule {
                let wanted = &self.options.dependencies;
                command = host_compiler::with_dependencies(command, wanted, target, file);
            }
            Compilation::Host(command.output(&product))
        } else {
            let compilation = self.compile_cuda(source, &stem, &product, rule);
            let mut compilation = compilation.with_context(|| source.display().to_string())?;
            self.measure_coverage(&mut compilation, &stem, named_after)?;
            Compilation::Cuda(Box::new(compilation))
        };
        self.plan.compilations.push(compilation);
        if let Some(to) = destination {
            self.deliver(&product, to);
        }
        Ok(product)
    }

    /// `object` is the file that the user will find, where the compilation ends with one.
    fn dependency_rule(
        &mut self,
        source: &Path,
        stem: &str,
        object: Option<&Path>,
    ) -> Option<Rule> {
        let wanted = &self.options.dependencies;
        if !wanted.wanted {
            return None;
        }
        let default_object = self.options.output_directory.join(default_name(source, "o"));
        let object = object.unwrap_or(&default_object);
        let destination = match (&wanted.file, self.options.mode) {
            (Some(file), _) => file.clone(),
            (None, Mode::Dependencies) => self.output_or_standard_output(),
            (None, _) => object.with_extension("d"),
        };
        let target = wanted.target.clone().unwrap_or_else(|| dependencies::escape(object));
        let file = self.scratch.join(format!("{stem}.d"));
        self.deliver(&file, destination);
        Some(Rule { target, file })
    }

    fn deliver(&mut self, from: &Path, to: PathBuf) {
        self.plan.deliveries.push(Delivery { from: from.to_owned(), to });
    }

    fn output_or(&self, default: &Path) -> PathBuf {
        self.options.output.clone().unwrap_or_else(|| self.options.output_directory.join(default))
    }

    fn output_or_standard_output(&self) -> PathBuf {
        self.options.output.clone().unwrap_or_else(files::standard_output)
    }

    /// Two sources may have one base name, and their intermediate files must not.
    fn unique_stem(&mut self, path: &Path) -> String {
        let base = path.file_stem().unwrap_or_default().to_string_lossy();
        let base = base.replace(nvidia::FORBIDDEN_IN_NAMES, "_");
        let mut stem = base.clone();
        for number in 2.. {
            if self.stems.insert(stem.clone()) {
                break;
            }
            stem = format!("{base}-{number}");
        }
        stem
    }
}

fn default_name(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}
