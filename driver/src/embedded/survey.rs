//! What the objects and static libraries of a link hold and need.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol};

use super::{DeviceModule, NVCC_RELOCATABLE_SECTION, device_modules, for_each_member};

/// A device link, ours or nvcc's, defines one of these followed by each module's id.
const LINK_SYMBOLS: [&str; 2] = ["__cuda_device_link_", "__cudaRegisterLinkedBinary_"];

#[derive(Default)]
pub struct Survey {
    /// Relocatable device code, each module once, with the name of the file that holds it.
    modules: Vec<(String, DeviceModule)>,
    /// The ids of the modules that earlier device links took in.
    linked: HashSet<String>,
    /// The files that hold nvcc's relocatable device code, each with its module's id.
    foreign: Vec<(String, String)>,
    /// The id of NVIDIA's device runtime, which our own device link takes in.
    pub device_runtime: Option<String>,
    pub calls_llvm_openmp: bool,
    pub calls_gnu_openmp: bool,
    pub has_gcc_lto: bool,
}

impl Survey {
    pub fn add(&mut self, path: &Path) -> Result<()> {
        for_each_member(path, |name, data| {
            // What is not an object, such as a linker script, is for the linker to judge.
            match object::File::parse(data) {
                Ok(file) if file.kind() == ObjectKind::Relocatable => self.add_object(name, &file),
                _ => Ok(()),
            }
        })
    }

    fn add_object(&mut self, name: &str, file: &object::File) -> Result<()> {
        for module in device_modules(file)? {
            if self.modules.iter().all(|(_, known)| known.id != module.id) {
                self.modules.push((name.to_owned(), module));
            }
        }
        let from_nvcc = file.section_by_name(NVCC_RELOCATABLE_SECTION).is_some();
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            let symbol_name = symbol.name().unwrap_or_default();
            self.calls_llvm_openmp |= symbol_name.starts_with("__kmpc_");
            self.calls_gnu_openmp |= symbol_name.starts_with("GOMP_") && symbol.is_undefined();
            if let Some(id) =
                LINK_SYMBOLS.iter().find_map(|prefix| symbol_name.strip_prefix(prefix))
            {
                if !symbol.is_undefined() {
                    self.linked.insert(id.to_owned());
                } else if id.contains("_cuda_device_runtime_cu_") {
                    self.device_runtime = Some(id.to_owned());
                } else if from_nvcc {
                    self.foreign.push((name.to_owned(), id.to_owned()));
                }
            }
        }
        self.has_gcc_lto |=
            file.sections().any(|s| s.name().is_ok_and(|n| n.starts_with(".gnu.lto_")));
        Ok(())
    }

    /// A file with nvcc's relocatable device code that no device link by nvcc has taken in.
    pub fn unlinked_foreign_file(&self) -> Option<&str> {
        let unlinked = self.foreign.iter().find(|(_, id)| !self.linked.contains(id));
        unlinked.map(|(name, _)| &name[..])
    }

    pub fn has_modules(&self) -> bool {
        !self.modules.is_empty()
    }

    /// The modules that still need a device link.
    pub fn into_unlinked_modules(mut self) -> Vec<(String, DeviceModule)> {
        self.modules.retain(|(_, module)| !self.linked.contains(&module.id));
        self.modules
    }
}
