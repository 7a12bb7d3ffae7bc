//! `--make-toolkit`: a folder that build systems take for NVIDIA's toolkit.
//!
//! Its `bin/nvcc` is a copy of this program, its runtime and a few libraries are ours, and the rest are links
//! into the real toolkit.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cleave_base::cuda13::{DRIVER_LIBRARY, LIBRARIES, MANAGEMENT_LIBRARY};
use cleave_base::note::Kind;
use object::read::elf::{FileHeader, Sym};
use object::{Endianness, elf};

use crate::cli::Options;
use crate::execute::Session;
use crate::toolchain::{Llvm, ORIGINAL_LINK, Toolchain};
use crate::tools::Invocation;
use crate::{assets, files, scratch};

/// nvcc and the programs that only it runs.
const NOT_LINKED: [&str; 5] = ["nvcc", "nvcc.profile", "cudafe++", "nvlink", "crt"];
/// Empty archives where NVIDIA's toolkit has none. CMake links the first, and 3.25.1 fails without the second, which CUDA 13 dropped.
const EXPECTED_LIBRARIES: [&str; 2] = ["libcudadevrt.a", "libnvToolsExt.a"];

const STUBS: &str = "stubs";
const SHARED_LIBRARIES: &str = "libcleave_libraries.so";

pub fn make_toolkit(destination: &Path, options: &Options) -> Result<()> {
    let destination = std::path::absolute(destination)?;
    let is_vacant =
        fs::read_dir(&destination).map_or(!destination.exists(), |mut all| all.next().is_none());
    ensure!(
        is_vacant || destination.join(ORIGINAL_LINK).is_symlink(),
        "{} exists, and --make-toolkit did not make it\nName a new or empty folder.",
        destination.display()
    );
    let toolchain = Toolchain::find(options)?;
    let scratch = scratch::create()?;
    let session = Session::new(options, &toolchain, scratch.path());
    lay_out(&destination, &session)
        .with_context(|| format!("cannot make {}", destination.display()))?;
    files::print(&format!(
        "Made a CUDA {} toolkit. To use it with CMake:\n  cmake -DCMAKE_CUDA_COMPILER={}\n",
        toolchain.toolkit.version,
        destination.join("bin/nvcc").display()
    ))
}

/// Each file is replaced on its own, so that a second run updates a toolkit and keeps what else is there.
fn lay_out(root: &Path, session: &Session) -> Result<()> {
    let original = session.toolchain.toolkit.original();
    let (bin, lib) = (root.join("bin"), root.join("lib64"));
    // NVIDIA's installer has these second names, and Rust's cc crate knows no others.
    let target = root.join(cleave_base::x86_64::TOOLKIT_TARGET);
    [&bin, &lib, &target].into_iter().try_for_each(fs::create_dir_all)?;
    link(Path::new("../../lib64"), &target.join("lib"))?;
    link(Path::new("../../include"), &target.join("include"))?;
    link(&original.root, &root.join(ORIGINAL_LINK))?;
    for folder in ["include", "nvvm"] {
        link(&original.root.join(folder), &root.join(folder))?;
    }
    for entry in fs::read_dir(original.root.join("bin"))? {
        let entry = entry?;
        if !NOT_LINKED.iter().any(|name| entry.file_name() == *name) {
            link(&entry.path(), &bin.join(entry.file_name()))?;
        }
    }
    for entry in fs::read_dir(original.library_directory())? {
        let path = entry?.path();
        let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
        if !name.starts_with("libcudart") && name != STUBS {
            link(&path, &lib.join(name))?;
            if let Some((stem, _version)) = name.split_once(".so.") {
                link(&path, &lib.join(format!("{stem}.so")))?;
            }
        }
    }
    for name in EXPECTED_LIBRARIES.into_iter().filter(|name| !lib.join(name).exists()) {
        files::install(&lib.join(name), b"!<arch>\n")?;
    }
    // In a toolkit from an earlier release it is a link into NVIDIA's.
    if lib.join(STUBS).is_symlink() {
        fs::remove_file(lib.join(STUBS))?;
    }
    fs::create_dir_all(lib.join(STUBS))?;
    for entry in fs::read_dir(original.library_directory().join(STUBS)).into_iter().flatten() {
        let entry = entry?;
        link(&entry.path(), &lib.join(STUBS).join(entry.file_name()))?;
    }
    // Meson does not look through the link `include` for the version.
    files::write(&root.join("version.txt"), format!("CUDA Version {}\n", original.version))?;
    add_runtime(&lib, &original.root, session)?;
    add_libraries(&lib, &bin.join("nvcc"), session)?;
    // The copy looks for a carried LLVM beside itself.
    if let Some(carried) = Llvm::carried() {
        let name = root.join(Llvm::BELOW_PREFIX);
        name.parent().map_or(Ok(()), fs::create_dir_all)?;
        link(&carried.canonicalize()?, &name)?;
    }
    files::copy(&std::env::current_exe()?, &bin.join("nvcc"))?;
    Ok(())
}

/// Other programs will link these, so the path of NVIDIA's runtime goes inside them.
fn add_runtime(lib: &Path, original: &Path, session: &Session) -> Result<()> {
    let shared = assets::SHARED_RUNTIME_NAME;
    let scratch = session.scratch;
    files::write(&scratch.join("shim.a"), assets::STATIC_RUNTIME)?;
    let paths = [(Kind::Toolkit, original), (Kind::Llvm, &session.toolchain.llvm.root)];
    files::write(&scratch.join("path.o"), assets::path_object(&paths)?)?;
    let compiler = || Invocation::new(&session.toolchain.host_compiler.program);
    let run = |step: Invocation| session.run_aloud("link", &step.within(scratch));
    let inputs = ["-Wl,--whole-archive", "shim.a", "path.o"];
    run(compiler().args(["-r", "-nostdlib"]).args(inputs).args(["-o", "runtime.o"]))?;
    run(Invocation::new("ar").args(["rcs", "libcudart_static.a", "runtime.o"]))?;
    let hidden = files::read(&scratch.join("runtime.o"))?;
    files::write(&scratch.join("visible.o"), export_definitions(hidden)?)?;
    files::write(&scratch.join("runtime.map"), include_str!("../runtime.map"))?;
    // Other linkers add no run path, so what they link names the runtime by its whole path.
    for (name, soname) in [(shared, shared.into()), ("libcudart.so", lib.join(shared))] {
        let command = compiler().args(["-shared", "visible.o", "-lpthread", "-ldl", "-o", name]);
        run(command
            .args(["-Wl,--version-script=runtime.map", "-Xlinker"])
            .joined("-soname=", &soname))?;
    }
    for name in ["libcudart_static.a", shared, "libcudart.so"] {
        files::copy(&scratch.join(name), &lib.join(name))?;
    }
    Ok(())
}

/// One shared library, with a hidden copy of the runtime that `add_runtime` has left, has them all.
fn add_libraries(lib: &Path, compiler: &Path, session: &Session) -> Result<()> {
    let scratch = session.scratch;
    let archive = object::read::archive::ArchiveFile::parse(assets::LIBRARIES)?;
    let member =
        archive.members().next().context("this cleavecc was built without its libraries")??;
    let hidden = member.data(assets::LIBRARIES)?;
    files::write(&scratch.join("libraries.o"), export_definitions(hidden.into())?)?;
    files::write(&scratch.join("compiler.o"), assets::path_object(&[(Kind::Compiler, compiler)])?)?;
    files::write(&scratch.join("libraries.map"), include_str!("../libraries.map"))?;
    let command = Invocation::new(&session.toolchain.host_compiler.program)
        .args(["-shared", "libraries.o", "compiler.o", "runtime.o", "-lpthread", "-ldl", "-lm"])
        .args(["-o", SHARED_LIBRARIES, "-Wl,--version-script=libraries.map", "-Xlinker"])
        .joined("-soname=", &lib.join(SHARED_LIBRARIES));
    session.run_aloud("link", &command.within(scratch))?;
    files::copy(&scratch.join(SHARED_LIBRARIES), &lib.join(SHARED_LIBRARIES))?;

    // NVIDIA's other libraries need its own cuBLAS and the rest, which so keep their versioned names.
    for (name, file) in LIBRARIES {
        if [DRIVER_LIBRARY, MANAGEMENT_LIBRARY].contains(&file) {
            link(
                &Path::new("..").join(SHARED_LIBRARIES),
                &lib.join(STUBS).join(format!("lib{name}.so")),
            )?;
        } else {
            link(Path::new(SHARED_LIBRARIES), &lib.join(format!("lib{name}.so")))?;
        }
        if matches!(name, "cuda" | "nvrtc") {
            link(Path::new(SHARED_LIBRARIES), &lib.join(file))?;
        }
    }
    Ok(())
}

/// Gives an object's global definitions default visibility, which no tool of binutils can do.
fn export_definitions(mut object: Vec<u8>) -> Result<Vec<u8>> {
    let (data, endian) = (&object[..], Endianness::Little);
    let sections = elf::FileHeader64::<Endianness>::parse(data)?.sections(endian, data)?;
    let symbols = sections.symbols(endian, data, elf::SHT_SYMTAB)?;
    let visibilities: Vec<_> = symbols
        .iter()
        .filter(|symbol| !symbol.is_local() && !symbol.is_undefined(endian))
        .map(|symbol| (&raw const symbol.st_other).addr() - data.as_ptr().addr())
        .collect();
    visibilities.into_iter().for_each(|offset| object[offset] = elf::STV_DEFAULT);
    Ok(object)
}

fn link(target: &Path, name: &Path) -> Result<()> {
    if name.is_symlink() {
        fs::remove_file(name)?;
    }
    Ok(symlink(target, name)?)
}
