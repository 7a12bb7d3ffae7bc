//! Puts the device code into the host's module, once the device side has produced it.

use std::collections::HashMap;

use inkwell::module::Linkage;

use crate::analysis::kernels::Interface;
use crate::diagnostic::{Diagnostic, Failure, readable};
use crate::llvm::{self, Emitter, Value};
use crate::unit::{Outcome, Unit};

/// Where a separately compiled object holds its device code. Executables leave the section out.
pub const RELOCATABLE_SECTION: &str = ".cleave.device";

const FATBIN: &str = "__cuda_fatbin";

/// Stands for the fatbin, so that the host can be optimised while the device is being compiled.
pub fn placeholder<'ctx>(emitter: &Emitter<'_, 'ctx>) -> Value<'ctx> {
    Value::of(emitter.module.add_global(emitter.context.i8_type(), None, FATBIN))
}

pub fn run(unit: &mut Unit) -> Outcome {
    let started = std::time::Instant::now();
    let image = unit.device_image.take().and_then(|wait| wait()).ok_or(Failure::NoDeviceImage)?;
    unit.waited = started.elapsed();
    for device in &image.interfaces {
        check_agreement(&unit.interface, device)?;
    }
    for bitcode in &image.twins {
        let twins = llvm::parse_ir(unit.module.get_context(), bitcode)?;
        unit.retarget(&twins);
        llvm::link(&unit.module, twins)?;
    }
    let emitter = unit.emitter();
    let bytes = Value::of(emitter.context.const_string(&image.bytes, false));
    let code = emitter.variable("__cleave_device_code", bytes, Linkage::Private);
    code.global().set_constant(true);
    if let Some(placeholder) = unit.variable(FATBIN) {
        code.global().set_section(Some(".nv_fatbin"));
        code.global().set_alignment(8);
        placeholder.replace_global(code);
    } else {
        code.global().set_section(Some(RELOCATABLE_SECTION));
        code.global().set_alignment(1);
        code.set_note("exclude", &[]);
        llvm::prepend_to_array(&unit.module, "llvm.compiler.used", code);
    }
    Ok(())
}

fn check_agreement(host: &Interface, device: &Interface) -> Outcome {
    let on_device: HashMap<_, _> =
        device.kernels.iter().map(|kernel| (&kernel.name, &kernel.parameters)).collect();
    let errors = host.kernels.iter().filter_map(|kernel| {
        let problem = match on_device.get(&kernel.name) {
            Some(&parameters) if *parameters == kernel.parameters => return None,
            Some(_) => "has parameters of another size or alignment",
            None => "is missing, or has other parameter types,",
        };
        let message = format!("the kernel '{}' {problem} when __CUDA_ARCH__ is defined", readable(&kernel.name));
        let help = "a kernel's signature, and which instances of it exist, must not depend on __CUDA_ARCH__";
        Some(Diagnostic::error(kernel.location.clone(), message).with_help(help))
    });
    Failure::unless_empty(errors.collect())
}
