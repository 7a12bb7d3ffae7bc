//! Links the relocatable device code of many objects into one fatbin.

use anyhow::{Context, Result};
use cleave_codegen::{DeviceImage, DeviceTarget};

use super::{Session, codegen, images};
use crate::embedded::Survey;
use crate::files;
use crate::plan::DeviceLink;

pub fn link(link: &DeviceLink, session: &Session, threads: usize) -> Result<()> {
    let mut survey = Survey::default();
    link.new_objects.iter().try_for_each(|object| survey.add(object))?;
    let new_modules = survey.into_unlinked_modules();
    let modules: Vec<_> = new_modules.iter().chain(&link.modules).collect();
    let libdevice = files::read(&session.toolchain.toolkit.libdevice())?;

    let (bytes, sides) = images::make(&link.images, session, threads, |ptx| {
        let architecture = ptx.architecture;
        let bitcodes = modules.iter().map(|(file, module)| {
            module.variant_for(architecture).with_context(|| {
                format!(
                    "{file} has no device code that {architecture} can run\n\
                     Give the compilation and the link the same -arch."
                )
            })
        });
        let bitcodes = bitcodes.collect::<Result<Vec<_>>>()?;
        let target = DeviceTarget { architecture, libdevice: &libdevice };
        codegen::run(session, &ptx.files, &[], |observer| {
            let code = cleave_codegen::link_device(&bitcodes, target, &link.codegen, observer)?;
            let nests = images::calls_device_runtime(&code.bytes);
            Ok((code.bytes, (nests, code.twins)))
        })
    })?;

    session.announce(&format!("[device link] -> {}", link.object.display()));
    let ids: Vec<_> = modules.iter().map(|(_, module)| module.id.clone()).collect();
    let mut runtime = Survey::default();
    if sides.iter().any(|(nests, _)| *nests) {
        runtime.add(&session.toolchain.toolkit.device_runtime())?;
    }
    let object = codegen::run(session, &link.host_files, &[], |observer| {
        cleave_codegen::device_link_object(
            DeviceImage {
                bytes,
                interfaces: Vec::new(),
                twins: sides.into_iter().filter_map(|side| side.1).collect(),
            },
            &ids,
            runtime.device_runtime.as_deref(),
            observer,
        )
    })?;
    files::write(&link.object, object)
}
