//! Runs LLVM: from a plan to an object file for this machine.

use std::error::Error;
use std::path::PathBuf;
use std::{fs, io};

use cleave_ptx::ir::Program;
use cleave_vm::jit::plan::Plan;
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{
    CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine,
};

use crate::emit;

/// The PTX was optimised already and the emitter vectorises, so tidying up is all that is left.
const PASSES: &str = "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,\
    loop-mssa(licm),early-cse<memssa>,sink,adce,simplifycfg)";

/// Beyond either of these, LLVM's full code generator can take minutes, so its quick one runs.
const MOST_OPTIMISED_VERSIONS: usize = 512;
const MOST_OPTIMISED_INSTRUCTIONS: usize = 40_000;
/// Beyond this the quick one can too, and the kernel stays with the interpreter.
const MOST_INSTRUCTIONS: usize = 120_000;

/// The stem of the files to write, if any.
pub struct Dump(pub Option<PathBuf>);

impl Dump {
    fn write<T: AsRef<[u8]>>(
        &self,
        extension: &str,
        contents: impl FnOnce() -> T,
    ) -> io::Result<()> {
        let Some(stem) = &self.0 else { return Ok(()) };
        stem.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut path = stem.clone().into_os_string();
        path.push(extension);
        fs::write(path, contents())
    }
}

pub fn compile(program: &Program, plan: &Plan, dump: &Dump) -> Result<Vec<u8>, Box<dyn Error>> {
    dump.write(".ops", || format!("{program}\n{plan}"))?;
    let (full_machine, context) = (host_machine(OptimizationLevel::Default)?, Context::create());
    let module = context.create_module("kernel");
    module.set_triple(&full_machine.get_triple());
    module.set_data_layout(&full_machine.get_target_data().get_data_layout());
    emit::emit(&context, &module, program, plan);
    let blocks = module.get_functions().flat_map(|function| function.get_basic_block_iter());
    let size = blocks.flat_map(|block| block.get_instructions()).count();
    if size > MOST_INSTRUCTIONS {
        return Err(format!("the kernel is too large to compile: {size} instructions").into());
    }
    let is_huge =
        plan.versions.len() > MOST_OPTIMISED_VERSIONS || size > MOST_OPTIMISED_INSTRUCTIONS;
    let machine = if is_huge { host_machine(OptimizationLevel::None)? } else { full_machine };
    dump.write(".ll", || module.to_string())?;
    module.verify()?;
    module.run_passes(PASSES, &machine, PassBuilderOptions::create())?;
    dump.write(".opt.ll", || module.to_string())?;
    if dump.0.is_some() {
        let assembly = machine.write_to_memory_buffer(&module.clone(), FileType::Assembly)?;
        dump.write(".s", || assembly.as_slice().strip_suffix(&[0]).unwrap_or(assembly.as_slice()))?;
    }
    Ok(machine.write_to_memory_buffer(&module, FileType::Object)?.as_slice().into())
}

fn host_machine(level: OptimizationLevel) -> Result<TargetMachine, Box<dyn Error>> {
    Target::initialize_x86(&InitializationConfig::default());
    let (triple, processor) =
        (TargetMachine::get_default_triple(), TargetMachine::get_host_cpu_name());
    // Without the last, LLVM may expand each gather into 32 branches.
    let features = format!("{},+fast-gather", TargetMachine::get_host_cpu_features().to_str()?);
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
