//! `--clangd`: a compilation database in clang's own flags, and the file that points clangd to it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::cli::{self, LinkInput, Options};
use crate::files;
use crate::plan::targets::Targets;
use crate::plan::{InputKind, kind_of};
use crate::toolchain::Toolchain;
use crate::tools::clang::Clang;
use crate::tools::host_compiler;
use crate::tools::host_flags::HostFlags;

const DATABASE: &str = "compile_commands.json";
const SETTINGS: &str = ".clangd";

/// clangd's names for the errors that only the lowering would have prevented.
const FALSE_ERRORS: [&str; 6] = [
    "asm_invalid_input_constraint",
    "asm_invalid_output_constraint",
    "attribute_not_type_attr",
    "attributes_not_allowed",
    "cuda_ovl_target",
    "pragma_loop_precedes_nonloop",
];

#[derive(Deserialize, Serialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default, skip_serializing)]
    command: String,
}

pub fn set_up_clangd(build: &Path, options: &Options) -> Result<()> {
    let (here, folder) = (env::current_dir()?, std::path::absolute(build.join("clangd"))?);
    let prelude = folder.join("include");
    let mut translator = Translator { prelude: &prelude, toolchain: None };
    let mut entries = Vec::new();
    for file in options.inputs.iter().filter_map(LinkInput::file) {
        let (arguments, command) = (translator.arguments(options, file)?, String::new());
        entries.push(Entry { directory: here.clone(), file: file.into(), arguments, command });
    }
    if entries.is_empty() {
        entries = read(&build.join(DATABASE))?;
        for entry in &mut entries {
            translator.translate(entry).with_context(|| entry.file.display().to_string())?;
        }
    }
    let headers = cleave_codegen::prelude::files();
    (headers.iter().try_for_each(|(name, text)| files::install(&prelude.join(name), text)))
        .with_context(|| format!("cannot write to {}", prelude.display()))?;
    files::write(&folder.join(DATABASE), serde_json::to_string_pretty(&entries)?)?;

    let place = serde_json::to_string(folder.strip_prefix(&here).unwrap_or(&folder))?;
    let settings = format!(
        "CompileFlags:\n  CompilationDatabase: {place}\nDiagnostics:\n  Suppress:\n{}",
        FALSE_ERRORS.map(|name| format!("    - {name}\n")).concat()
    );
    match std::fs::read_to_string(here.join(SETTINGS)) {
        Ok(existing) if existing.contains(&settings) => Ok(()),
        Ok(_) => files::print(&format!("Add this to {SETTINGS}:\n---\n{settings}")),
        Err(_) => files::write(&here.join(SETTINGS), settings),
    }
}

fn read(database: &Path) -> Result<Vec<Entry>> {
    let text = files::read(database).context(
        "there is no compilation database\n\
         Configure CMake with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, or name the sources and their flags",
    )?;
    serde_json::from_slice(&text).with_context(|| format!("cannot read {}", database.display()))
}

struct Translator<'a> {
    prelude: &'a Path,
    /// The last one, with the choices that it was found by. Finding one starts several programs.
    toolchain: Option<([Option<PathBuf>; 2], Toolchain)>,
}

impl Translator<'_> {
    /// Another compiler's command stays as it is.
    fn translate(&mut self, entry: &mut Entry) -> Result<()> {
        if entry.arguments.is_empty() {
            entry.arguments = shlex::split(&entry.command).context("a quote is not closed")?;
        }
        let is_ours =
            |word: &String| ["nvcc", "cleavecc"].iter().any(|it| Path::new(word).ends_with(it));
        // A launcher such as ccache may come first.
        if let Some(compiler) = entry.arguments.iter().take(2).position(is_ours) {
            env::set_current_dir(&entry.directory)?;
            let options = cli::parse(entry.arguments.split_off(compiler + 1))?;
            entry.arguments = self.arguments(&options, &entry.file)?;
        }
        Ok(())
    }

    fn arguments(&mut self, options: &Options, source: &Path) -> Result<Vec<String>> {
        let choices = [options.cuda_path.clone(), options.host.compiler.clone()];
        let (_, toolchain) = match self.toolchain.take().filter(|(old, _)| *old == choices) {
            Some(known) => self.toolchain.insert(known),
            None => self.toolchain.insert((choices, Toolchain::find(options)?)),
        };
        if let InputKind::Host(language) = kind_of(source, options.language.as_deref())? {
            return Ok(host_compiler::compile(options, toolchain, source, language).words());
        }
        let targets = Targets::resolve(&options.targets, true)?;
        let newest = *targets.codes.keys().next_back().context("there is no architecture")?;
        let clang = Clang { options, toolchain, host_flags: &HostFlags::sort(&options.host.flags) };
        Ok(clang.for_editor(self.prelude, newest).arg("-c").arg(source).words())
    }
}
