//! The prelude, the runtime and the libraries, which this program carries and puts on disk for its tools.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cleave_base::cache::{Cache, Part, digest};
use cleave_base::{folders, note};
use object::elf::SHF_ALLOC;
use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind};

use crate::files;

pub static STATIC_RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcleave_runtime.a"));
pub static SHARED_RUNTIME: &[u8] =
    include_bytes!(concat!(env!("OUT_DIR"), "/libcleave_runtime.so"));

/// cuBLAS and the others.
pub static LIBRARIES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcleave_libraries.a"));
/// The name by which a program asks the loader for the shared runtime.
pub const SHARED_RUNTIME_NAME: &str = "libcleave_runtime.so";

/// The folder of the prelude's headers.
pub fn prelude(scratch: &Path) -> Result<PathBuf> {
    unpack_anywhere("prelude", &cleave_codegen::prelude::files(), scratch)
}

/// A folder in which `-lcudart_static` finds our runtime.
pub fn static_runtime(scratch: &Path) -> Result<PathBuf> {
    unpack_anywhere("runtime", &[(Path::new("libcudart_static.a"), STATIC_RUNTIME)], scratch)
}

/// The archive of our libraries.
pub fn libraries(scratch: &Path) -> Result<PathBuf> {
    let name = Path::new("libcleave_libraries.a");
    Ok(unpack_anywhere("libraries", &[(name, LIBRARIES)], scratch)?.join(name))
}

/// A folder in which `-lcudart` finds our runtime. Programs load it from there, so it is no cache.
pub fn shared_runtime() -> Result<PathBuf> {
    let root = folders::data().context("`-cudart shared` needs HOME or XDG_DATA_HOME")?;
    let redirection = format!("INPUT({SHARED_RUNTIME_NAME})\n");
    let files = [
        (Path::new(SHARED_RUNTIME_NAME), SHARED_RUNTIME),
        (Path::new("libcudart.so"), redirection.as_bytes()),
    ];
    unpack(&Cache::unbounded(root.clone()), "runtime", &files).with_context(|| {
        format!("cannot put the shared runtime in {}, as `-cudart shared` needs", root.display())
    })
}

fn unpack_anywhere(kind: &str, files: &[(&Path, &[u8])], scratch: &Path) -> Result<PathBuf> {
    match Cache::of_user(Part::Compiler).and_then(|cache| unpack(&cache, kind, files).ok()) {
        Some(folder) => Ok(folder),
        None => unpack(&Cache::unbounded(scratch.to_owned()), kind, files)
            .with_context(|| format!("cannot write the {kind} to {}", scratch.display())),
    }
}

fn unpack(cache: &Cache, kind: &str, files: &[(&Path, &[u8])]) -> io::Result<PathBuf> {
    let entry = cache.entry(&format!("{kind}-{}", digest(files)))?;
    let is_intact = |(name, contents): &(&Path, &[u8])| {
        files::map(&entry.path.join(name)).is_ok_and(|found| *found == **contents)
    };
    entry.find_or_make(
        || files.iter().all(is_intact).then_some(()),
        || {
            files
                .iter()
                .try_for_each(|(name, contents)| files::install(&entry.path.join(name), contents))
        },
    )?;
    Ok(entry.keep_until_exit())
}

/// An object that tells our runtime where something is, such as NVIDIA's toolkit.
pub fn path_object(kind: note::Kind, path: &Path) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    // Without this note, GNU ld makes the whole program's stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    let id = object.add_section(Vec::new(), note::SECTION.into(), SectionKind::Note);
    let section = object.section_mut(id);
    section.flags = SectionFlags::Elf { sh_flags: SHF_ALLOC.into() };
    section.set_data(note::write(kind, path.as_os_str().as_bytes()), 4);
    Ok(object.write()?)
}
