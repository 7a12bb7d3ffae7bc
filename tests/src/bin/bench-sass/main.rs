//! Compares cleavecc's machine code with nvcc's, kernel by kernel: `make bench-sass`.
//!
//! The arguments are `.cu` files and flags for both compilers, or two folders that hold what each
//! compiler has built, ours first. `--each` lists every kernel of the folders.

mod listing;
mod measure;
mod report;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cleave_tests::{Compiler, repository, succeed};
use listing::Kernels;
use report::Pair;

/// A `.sass` file is what `cuobjdump -sass -res-usage` has printed before.
const EXTENSIONS: [&str; 4] = ["o", "cubin", "fatbin", "sass"];

fn main() -> Result<()> {
    let compiler = Compiler::locate()?;
    let (flags, paths): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    let paths = Vec::from_iter(paths.iter().map(PathBuf::from));
    match paths.as_slice() {
        [ours, theirs] if ours.is_dir() && theirs.is_dir() => {
            compare_folders(&compiler, [ours, theirs], flags.iter().any(|flag| flag == "--each"))
        }
        [] => {
            let sources = ["kernels.cu", "patterns.cu", "tuned.cu"];
            let folder = repository().join("tests/bench/sass");
            compare_sources(&compiler, &sources.map(|name| folder.join(name)), &flags)
        }
        sources => compare_sources(&compiler, sources, &flags),
    }
}

fn compare_sources(compiler: &Compiler, sources: &[PathBuf], flags: &[String]) -> Result<()> {
    for architecture in ["sm_80", "sm_90"] {
        let mut pairs = Vec::new();
        for source in sources {
            let build = |program: &Path| {
                let cubin = tempfile::Builder::new().suffix(".cubin").tempfile()?;
                let mut command = Command::new(program);
                command.args(["-cubin", "-arch", architecture]).args(flags).arg(source);
                succeed(command.arg("-o").arg(cubin.path()))?;
                disassemble(compiler, cubin.path())
            };
            let ours = build(&compiler.executable)?;
            let theirs = build(&compiler.toolkit.join("bin/nvcc"))?;
            let loops = loop_opcodes(&std::fs::read_to_string(source)?);
            pairs.extend(ours.iter().filter_map(|(key, ours)| {
                let opcode = loops.get(&key.1).map(String::as_str);
                Some(Pair::new(key.1.clone(), [ours, theirs.get(key)?], opcode))
            }));
        }
        ensure!(!pairs.is_empty(), "the compilers have no kernel in common");
        report::table(&format!("{architecture}: cleavecc / nvcc"), &pairs);
        report::summary(&pairs);
    }
    Ok(())
}

/// Files are paired by their paths within the folders. A kernel in several files counts once.
fn compare_folders(compiler: &Compiler, folders: [&Path; 2], lists_each: bool) -> Result<()> {
    let (our_files, their_files) = (binaries(folders[0])?, binaries(folders[1])?);
    let (mut pairs, mut unpaired) = (BTreeMap::new(), 0);
    for (stem, file) in &our_files {
        let Some(other) = their_files.get(stem) else {
            eprintln!("{} has no counterpart", file.display());
            continue;
        };
        let (ours, theirs) = std::thread::scope(|scope| {
            let theirs = scope.spawn(|| disassemble(compiler, other));
            (disassemble(compiler, file), theirs.join().expect("it does not panic"))
        });
        let theirs = theirs?;
        for (key, ours) in ours? {
            let Some(theirs) = theirs.get(&key) else {
                unpaired += 1;
                if lists_each {
                    eprintln!("{}: nvcc has no {}", stem.display(), key.1);
                }
                continue;
            };
            let name = format!("{} {} {}", stem.display(), key.0, key.1);
            let size = (ours.code.len(), theirs.code.len());
            pairs.entry((key, size)).or_insert_with(|| Pair::new(name, [&ours, theirs], None));
        }
    }
    let mut pairs = Vec::from_iter(pairs.into_values());
    ensure!(!pairs.is_empty(), "the folders have no kernel in common");
    pairs.sort_by(|one, other| one.name.cmp(&other.name));
    if lists_each {
        report::table("cleavecc / nvcc", &pairs);
    }
    report::accesses(&pairs);
    report::worst(&pairs);
    report::summary(&pairs);
    println!("| Kernels that nvcc names otherwise, and that are left out | {unpaired} |");
    Ok(())
}

/// The files that may hold machine code, by their paths in the folder, without the extension.
fn binaries(folder: &Path) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let mut found = BTreeMap::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known)) {
            found.insert(path.strip_prefix(folder)?.with_extension(""), path);
        }
    }
    Ok(found)
}

fn disassemble(compiler: &Compiler, file: &Path) -> Result<Kernels> {
    if file.extension().is_some_and(|extension| extension == "sass") {
        return Ok(listing::parse(&std::fs::read_to_string(file)?));
    }
    let tools = compiler.toolkit.join("bin");
    let mut dump = Command::new(tools.join("cuobjdump"));
    dump.args(["-sass", "-res-usage"]).arg(file).env("NVDISASM_PATH", &tools);
    match succeed(&mut dump) {
        Err(error) if error.to_string().contains("does not contain device code") => {
            Ok(Kernels::new())
        }
        text => Ok(listing::parse(&text?)),
    }
}

/// For each kernel that has a `LOOP:` comment above it, the opcode there.
fn loop_opcodes(source: &str) -> HashMap<String, String> {
    let marked = source.split("\n// LOOP: ").skip(1).filter_map(|rest| {
        let (opcode, rest) = rest.split_once('\n')?;
        let mut calls = rest.split('(').filter_map(|before| before.rsplit(' ').next());
        let name = calls.find(|&name| name != "__launch_bounds__")?;
        Some((name.to_owned(), opcode.to_owned()))
    });
    marked.collect()
}
