//! Device code inside objects, libraries and executables.

mod container;
mod list;
mod survey;

use std::path::Path;

use anyhow::{Context, Result};
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection};

use crate::files;
pub use container::DeviceModule;
pub use list::{describe, list};
pub use survey::Survey;

/// Where nvcc puts relocatable device code.
const NVCC_RELOCATABLE_SECTION: &str = "__nv_relfatbin";

/// Calls `visit` with the name and the bytes of the file, or of each member if it is an archive.
fn for_each_member(path: &Path, mut visit: impl FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
    let mut visit = |name: &str, data: &[u8]| visit(name, data).with_context(|| name.to_owned());
    let map =
        |path: &Path| files::map(path).with_context(|| format!("cannot read {}", path.display()));
    let (name, data) = (path.display().to_string(), map(path)?);
    if FileKind::parse(&*data) != Ok(FileKind::Archive) {
        return visit(&name, &data);
    }
    let damaged = || format!("the library {name} is damaged");
    for member in ArchiveFile::parse(&*data).with_context(damaged)?.members() {
        let member = member.with_context(damaged)?;
        let member_name = String::from_utf8_lossy(member.name());
        let name = format!("{name}({member_name})");
        if member.is_thin() {
            visit(&name, &map(&path.with_file_name(&*member_name))?)?;
        } else {
            visit(&name, member.data(&*data).with_context(damaged)?)?;
        }
    }
    Ok(())
}

/// The contents of every section with this name.
fn sections<'data>(file: &object::File<'data>, name: &str) -> Result<Vec<&'data [u8]>> {
    let named = file.sections().filter(|section| section.name() == Ok(name));
    named.map(|section| Ok(section.data()?)).collect()
}

fn device_modules(file: &object::File) -> Result<Vec<DeviceModule>> {
    let mut modules = Vec::new();
    for section in sections(file, cleave_codegen::RELOCATABLE_SECTION)? {
        modules.extend(DeviceModule::unpack_all(section)?);
    }
    Ok(modules)
}
