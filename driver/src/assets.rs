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
    let files = cleave_codegen::prelude::files();
    match Cache::of_user(Part::Compiler).and_then(|cache| unpack(&cache, "prelude", &files).ok()) {
        Some(folder) => Ok(folder),
        None => unpack(&Cache::unbounded(scratch.to_owned()), "prelude", &files)
            .with_context(|| format!("cannot write the prelude to {}", scratch.display())),
    }
}

/// A folder in which `-lcudart_static` finds our runtime. Writing it takes no longer than checking a
/// copy in the cache would, and that could be deleted before the link.
pub fn static_runtime(scratch: &Path) -> Result<PathBuf> {
    let folder = scratch.join("runtime");
    std::fs::create_dir_all(&folder)?;
    files::write(&folder.join("libcudart_static.a"), STATIC_RUNTIME).map(|()| folder)
}

/// The archive of our libraries.
pub fn libraries(scratch: &Path) -> Result<PathBuf> {
    let file = scratch.join("libcleave_libraries.a");
    files::write(&file, LIBRARIES).map(|()| file)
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
pub fn path_object(paths: &[(note::Kind, &Path)]) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    // Without this note, GNU ld makes the whole program's stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    let id = object.add_section(Vec::new(), note::SECTION.into(), SectionKind::Note);
    let section = object.section_mut(id);
    section.flags = SectionFlags::Elf { sh_flags: SHF_ALLOC.into() };
    let notes =
        paths.iter().flat_map(|(kind, path)| note::write(*kind, path.as_os_str().as_bytes()));
    section.set_data(Vec::from_iter(notes), 4);
    Ok(object.write()?)
}
