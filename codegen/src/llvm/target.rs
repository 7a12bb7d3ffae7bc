//! The two target machines, and LLVM's own passes.

use cleave_base::{cuda13, x86_64};
use std::ffi::CStr;

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::transforms::pass_builder::LLVMRunPasses;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};

use super::liveness;
use crate::diagnostic::Failure;
use crate::options::Architecture;

pub fn device_machine(architecture: Architecture) -> Result<TargetMachine, Failure> {
    let triple = TargetTriple::create("nvptx64-nvidia-cuda");
    // The highest level only adds two runs of GVN, which find nothing more.
    machine(&triple, &architecture.to_string(), cuda13::PTX_FEATURE, OptimizationLevel::Default)
}

/// Each function names its own processor and features, so the machine has only the baseline.
pub fn host_machine(optimization: u8) -> Result<TargetMachine, Failure> {
    let level = match optimization {
        0 => OptimizationLevel::None,
        1 => OptimizationLevel::Less,
        2 => OptimizationLevel::Default,
        _ => OptimizationLevel::Aggressive,
    };
    machine(&TargetTriple::create(x86_64::TRIPLE), x86_64::BASELINE, "", level)
}

fn machine(
    triple: &TargetTriple,
    processor: &str,
    features: &str,
    level: OptimizationLevel,
) -> Result<TargetMachine, Failure> {
    Target::from_triple(triple)
        .map_err(Failure::internal)?
        .create_target_machine(
            triple,
            processor,
            features,
            level,
            RelocMode::PIC,
            CodeModel::Default,
        )
        .ok_or_else(|| Failure::internal(format!("LLVM has no target machine for {processor}")))
}

/// For passes that hold back where they know that the target is a GPU.
pub fn run_passes_for_any_target(module: &Module, pipeline: &CStr) {
    let options = PassBuilderOptions::create();
    // SAFETY: the module and the options are live, and the machine may be null.
    let error = unsafe {
        let machine = std::ptr::null_mut();
        LLVMRunPasses(module.as_mut_ptr(), pipeline.as_ptr(), machine, options.as_mut_ptr())
    };
    liveness::retire_all();
    assert!(error.is_null(), "{pipeline:?} is no pipeline");
}

/// Runs a pipeline in the syntax of `opt -passes`.
pub fn run_passes(
    module: &Module,
    machine: &TargetMachine,
    pipeline: &str,
    vectorize: bool,
) -> Result<(), Failure> {
    let options = PassBuilderOptions::create();
    options.set_loop_vectorization(vectorize);
    options.set_loop_interleaving(vectorize);
    options.set_loop_slp_vectorization(vectorize);
    let outcome = module.run_passes(pipeline, machine, options);
    liveness::retire_all();
    outcome.map_err(Failure::internal)
}

pub fn link<'ctx>(module: &Module<'ctx>, other: Module<'ctx>) -> Result<(), Failure> {
    let outcome = module.link_in_module(other);
    liveness::retire_all();
    outcome.map_err(Failure::internal)
}
