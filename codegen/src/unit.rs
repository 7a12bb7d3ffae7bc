//! What the phases work on.

use std::cell::Cell;
use std::time::Duration;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;

use crate::analysis::Analyses;
use crate::analysis::kernels::{Interface, Kernel};
use crate::analysis::library::Library;
use crate::analysis::reach::Reach;
use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::{self, Emitter, Messages, Value};
use crate::options::{DeviceDebug, DeviceTarget, Options};

pub type Outcome = Result<(), Failure>;

/// The metadata of device code that was compiled with `-G`, which its link may not have been given.
pub const DEBUGGED: &str = "cleave.debug";

pub struct DeviceImage {
    /// The fatbin, or with separate compilation the contents of its own section.
    pub bytes: Vec<u8>,
    /// One for each device parse.
    pub interfaces: Vec<Interface>,
    /// Bitcode for the host, from each side that was compiled with `-G`.
    pub twins: Vec<Vec<u8>>,
}

pub struct Unit<'ctx> {
    pub analyses: Analyses<'ctx>,
    pub module: Module<'ctx>,
    pub messages: Messages<'ctx>,
    pub machine: TargetMachine,
    pub options: &'ctx Options,
    /// `None` on the host side.
    pub target: Option<DeviceTarget<'ctx>>,
    /// The preprocessed text, on the host side.
    pub source: &'ctx [u8],
    /// Until it has been embedded.
    pub device_image: Option<Box<dyn FnOnce() -> Option<DeviceImage> + 'ctx>>,
    /// Whether someone will read the host's IR before it is optimised.
    pub is_inspected: bool,
    /// The modules that a device link's object registers.
    pub linked_modules: &'ctx [String],
    /// The id of NVIDIA's device runtime, if those use it.
    pub device_runtime: Option<&'ctx str>,
    pub interface: Interface,
    /// Until the manager passes them on.
    pub warnings: Vec<Diagnostic>,
    pub output: Vec<u8>,
    pub twins: Option<Vec<u8>>,
    /// For gcov.
    pub notes: Option<Vec<u8>>,
    /// Time that the running phase spent waiting for another side, and not working.
    pub waited: Duration,
    /// How many values have been given a name, for an observer that compares phases.
    pub names: Cell<u64>,
}

impl<'ctx> Unit<'ctx> {
    pub fn empty(
        context: &'ctx Context,
        target: Option<DeviceTarget<'ctx>>,
        options: &'ctx Options,
    ) -> Result<Self, Failure> {
        let messages = Messages::new(context);
        let machine = match target {
            Some(target) => llvm::device_machine(target.architecture)?,
            None => llvm::host_machine(options.host_optimization)?,
        };
        let unit = Unit {
            analyses: Analyses::default(),
            module: context.create_module("device-link"),
            messages,
            machine,
            options,
            target,
            source: &[],
            device_image: None,
            is_inspected: false,
            linked_modules: &[],
            device_runtime: None,
            interface: Interface::default(),
            warnings: Vec::new(),
            output: Vec::new(),
            twins: None,
            notes: None,
            waited: Duration::ZERO,
            names: Cell::default(),
        };
        unit.retarget(&unit.module);
        Ok(unit)
    }

    pub fn for_host(
        context: &'ctx Context,
        bitcode: &[u8],
        options: &'ctx Options,
    ) -> Result<Self, Failure> {
        let empty = Unit::empty(context, None, options)?;
        let unit = Unit { module: llvm::load_bitcode(context, bitcode)?, ..empty };
        unit.retarget(&unit.module);
        Ok(unit)
    }

    pub fn for_device(
        context: &'ctx Context,
        bitcode: &[u8],
        target: DeviceTarget<'ctx>,
        options: &'ctx Options,
    ) -> Result<Self, Failure> {
        let empty = Unit::empty(context, Some(target), options)?;
        Ok(Unit { module: llvm::load_bitcode(context, bitcode)?, ..empty })
    }

    /// Gives a module this unit's triple and data layout.
    pub fn retarget(&self, module: &Module<'ctx>) {
        module.set_triple(&self.machine.get_triple());
        module.set_data_layout(&self.machine.get_target_data().get_data_layout());
    }

    pub fn kernels(&self) -> Result<&Vec<Kernel<'ctx>>, Failure> {
        self.analyses.kernels(&self.module)
    }

    pub fn device_reach(&self) -> Result<&Reach<'ctx>, Failure> {
        self.analyses.device_reach(&self.module, self.options)
    }

    pub fn library(&self) -> Result<&Library<'ctx>, Failure> {
        let target =
            self.target.ok_or_else(|| Failure::internal("the host has no device library"))?;
        self.analyses.library(&self.module, target, self.options)
    }

    pub fn is_relocatable(&self) -> bool {
        self.options.module_id.is_some()
    }

    pub fn is_debugged(&self) -> bool {
        self.options.device_debug == DeviceDebug::Unoptimized
            || self.module.get_global_metadata_size(DEBUGGED) > 0
    }

    /// A snapshot, as are the next two, so that a phase may add and erase as it goes.
    pub fn functions(&self) -> Vec<Value<'ctx>> {
        self.module.get_functions().map(Value::of).collect()
    }

    pub fn defined_functions(&self) -> Vec<Value<'ctx>> {
        llvm::defined_functions(&self.module)
    }

    pub fn variables(&self) -> Vec<Value<'ctx>> {
        self.module.get_globals().map(Value::of).collect()
    }

    pub fn function(&self, name: &str) -> Option<Value<'ctx>> {
        self.module.get_function(name).map(Value::of)
    }

    pub fn variable(&self, name: &str) -> Option<Value<'ctx>> {
        self.module.get_global(name).map(Value::of)
    }

    pub fn size_of(&self, variable: Value<'ctx>) -> u64 {
        self.machine.get_target_data().get_abi_size(&variable.variable_type())
    }

    pub fn emitter(&self) -> Emitter<'_, 'ctx> {
        Emitter::new(&self.module)
    }

    pub fn before(&self, instruction: Value<'ctx>) -> Emitter<'_, 'ctx> {
        Emitter::before(&self.module, instruction)
    }

    /// Runs LLVM's own passes, in the syntax of `opt -passes`.
    pub fn run_passes(&self, pipeline: &str) -> Outcome {
        let vectorize = self.target.is_none() && self.options.host_optimization >= 2;
        llvm::run_passes(&self.module, &self.machine, pipeline, vectorize)
    }

    pub fn bitcode(&self) -> Vec<u8> {
        self.module.write_bitcode_to_memory().as_slice().to_vec()
    }
}
