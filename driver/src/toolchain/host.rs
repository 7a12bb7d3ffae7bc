//! The host compiler, which compiles C and C++ sources and drives the link.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use cleave_codegen::Gcov;

use super::Llvm;

pub struct HostCompiler {
    pub program: PathBuf,
    /// The GCC whose C++ library it links, and whose headers clang must therefore read.
    pub gcc_installation: Option<PathBuf>,
    /// What it searches for headers ahead of the standard ones, as a wrapper such as mpicxx does.
    pub own_include_directories: Vec<PathBuf>,
}

impl HostCompiler {
    /// The program that `-ccbin` names, or else g++, or else LLVM's clang++.
    pub fn find(ccbin: Option<&Path>, llvm: &Llvm) -> Result<Self> {
        let named = ccbin.map(Path::to_owned).or_else(|| env::var_os("NVCC_CCBIN").map(Into::into));
        let Some(named) = named else {
            let program = which::which("g++").unwrap_or_else(|_| llvm.bin().join("clang++"));
            return Self::examine(program);
        };
        let name = if named.is_dir() { named.join("g++") } else { named };
        let program = which::which(&name).ok().with_context(|| {
            format!(
                "the host compiler {} was not found\nCorrect -ccbin or NVCC_CCBIN, or leave it out.",
                name.display()
            )
        })?;
        let report = ask(&program, &["-E", "-v", "-x", "c++", "/dev/null"])?.stderr;
        let own_include_directories = own_directories(&String::from_utf8_lossy(&report));
        Ok(Self { own_include_directories, ..Self::examine(program)? })
    }

    /// The version in the notes that it writes for gcov.
    pub fn gcov_version(&self, scratch: &Path) -> Result<u32> {
        let probe = scratch.join("gcov-probe.c");
        fs::write(&probe, "void probe(void) {}\n")?;
        let mut compile = Command::new(&self.program);
        compile.args(["-S", "--coverage"]).arg(&probe).current_dir(scratch).output()?;
        let read = |extension| fs::read(probe.with_extension(extension)).unwrap_or_default();
        let is_gcc = memchr::memmem::find(&read("s"), b"__gcov_init").is_some();
        let version = read("gcno").get(4..8).and_then(|bytes| bytes.try_into().ok());
        let version = version.map(u32::from_le_bytes);
        version.filter(|&it| is_gcc && Gcov::KNOWN.contains(&Gcov::release(it))).with_context(
            || {
                let (oldest, newest) = Gcov::KNOWN.into_inner();
                format!("that needs GCC {oldest} to {newest} as the host compiler")
            },
        )
    }

    fn examine(program: PathBuf) -> Result<Self> {
        let answer = ask(&program, &["-print-file-name=crtbegin.o"])?.stdout;
        let startup_file = PathBuf::from(String::from_utf8_lossy(&answer).trim_end());
        let gcc_installation = startup_file.parent().filter(|folder| folder.is_absolute());
        let gcc_installation = gcc_installation.and_then(|folder| folder.canonicalize().ok());
        Ok(Self { program, gcc_installation, own_include_directories: Vec::new() })
    }
}

fn ask(program: &Path, arguments: &[&str]) -> Result<Output> {
    let output =
        Command::new(program).args(arguments).env("LC_ALL", "C").stdin(Stdio::null()).output();
    output.with_context(|| format!("cannot start {}", program.display()))
}

/// The folders that `-v` lists before the C++ library's.
fn own_directories(report: &str) -> Vec<PathBuf> {
    let list = report.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
    let mut list: Vec<_> = list.map_while(|line| line.strip_prefix(' ')).collect();
    list.truncate(list.iter().position(|folder| folder.contains("/include/c++")).unwrap_or(0));
    list.into_iter().map(PathBuf::from).collect()
}
