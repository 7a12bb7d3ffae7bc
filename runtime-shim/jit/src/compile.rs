//! Runs LLVM: from a plan to an object file for this machine.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::error::Error;
use std::path::Path;
use std::{fs, io};

use cleave_base::x86_64::Extensions;
use cleave_vm::jit::protocol::{Received, Request};
use cleave_vm::jit::switches::Switch;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine,
};

use crate::{emit, x86_shield};

/// The PTX was optimised already and the emitter vectorises, so tidying up is all that is left.
const PASSES: &str = "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,\
    loop-mssa(licm),early-cse<memssa>,sink,adce,simplifycfg)";

/// Beyond either of these, LLVM's passes and its full code generator can take minutes, so only its quick one runs.
const MOST_OPTIMISED_VERSIONS: usize = 512;
const MOST_OPTIMISED_INSTRUCTIONS: usize = 60_000;

/// The stem of the files to write, if any.
struct Dump<'a>(Option<&'a Path>);

impl Dump<'_> {
    fn write<T: AsRef<[u8]>>(
        &self,
        extension: &str,
        contents: impl FnOnce() -> T,
    ) -> io::Result<()> {
        let Some(stem) = self.0 else { return Ok(()) };
        stem.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut path = stem.as_os_str().to_owned();
        path.push(extension);
        fs::write(path, contents())
    }
}

/// By whether each optimises, and whether it may use AVX-512. Making one takes milliseconds.
#[derive(Default)]
pub struct Machines(HashMap<(bool, bool), TargetMachine>);

pub fn compile(request: &Received, machines: &mut Machines) -> Result<Vec<u8>, Box<dyn Error>> {
    let (Request { program, part, setting, .. }, dump) = (request, Dump(request.dump.as_deref()));
    dump.write(".ops", || format!("{program}\n{part}"))?;
    let (extensions, context) =
        (Extensions::detect(setting.switches.has(Switch::Avx512)), Context::create());
    let module = context.create_module("kernel");
    emit::emit(&context, &module, request, extensions);
    let blocks = module.get_functions().flat_map(|function| function.get_basic_block_iter());
    let size = blocks.flat_map(|block| block.get_instructions()).count();
    let optimises =
        part.versions.len() <= MOST_OPTIMISED_VERSIONS && size <= MOST_OPTIMISED_INSTRUCTIONS;
    let machine = match machines.0.entry((optimises, extensions.avx512)) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => place.insert(host_machine(optimises, extensions.avx512)?),
    };
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    dump.write(".ll", || module.to_string())?;
    module.verify()?;
    x86_shield::before_optimising(&module);
    module.run_passes(
        if optimises { PASSES } else { "function(sroa)" },
        machine,
        PassBuilderOptions::create(),
    )?;
    x86_shield::before_generating(&module)?;
    dump.write(".opt.ll", || module.to_string())?;
    if dump.0.is_some() {
        let assembly = machine.write_to_memory_buffer(&module.clone(), FileType::Assembly)?;
        dump.write(".s", || assembly.as_slice().strip_suffix(&[0]).unwrap_or(assembly.as_slice()))?;
    }
    Ok(machine.write_to_memory_buffer(&module, FileType::Object)?.as_slice().into())
}

fn host_machine(optimises: bool, has_avx512: bool) -> Result<TargetMachine, Box<dyn Error>> {
    // With the parser, for the inline assembly that sets the float mode.
    Target::initialize_x86(&InitializationConfig::default());
    let (triple, processor) =
        (TargetMachine::get_default_triple(), TargetMachine::get_host_cpu_name());
    // Without the last, LLVM may expand each gather into 32 branches.
    let mut features = format!("{},+fast-gather", TargetMachine::get_host_cpu_features().to_str()?);
    if !has_avx512 {
        features += ",-avx512f";
    }
    let level = if optimises { OptimizationLevel::Default } else { OptimizationLevel::None };
    let machine = Target::from_triple(&triple)?.create_target_machine(
        &triple,
        processor.to_str()?,
        &features,
        level,
        RelocMode::PIC,
        CodeModel::Small,
    );
    Ok(machine.ok_or("LLVM cannot generate code for this processor")?)
}
