//! Each kernel's parameters as the source declares them. The stub and the device's signature both
//! come from here, and never from the IR's types, which the host ABI has already rearranged.

use inkwell::values::InstructionOpcode;

use inkwell::module::Module;

use crate::diagnostic::{Diagnostic, Failure, Location};
use crate::llvm::Value;
use crate::syntax::without_wrapper_numbers;

/// The call that opens each kernel's body. See `cleave/lowering.h`.
pub const ENTRY_MARKER: &str = "__cleave_kernel_entry";

#[derive(Clone)]
pub struct Kernel<'ctx> {
    pub function: Value<'ctx>,
    /// What comes before it only moves the arguments into the parameters' storage.
    pub marker: Value<'ctx>,
    pub parameters: Vec<Parameter<'ctx>>,
    /// Stream 0 in its launches is the calling thread's own.
    pub has_own_stream: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter<'ctx> {
    /// An alloca, or an argument that points to the caller's copy.
    pub storage: Value<'ctx>,
    pub layout: Layout,
    pub is_grid_constant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
}

/// What host and device must agree on when they come from different parses.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub(crate) kernels: Vec<Signature>,
    /// Those that `mark-lines` marked.
    pub lines: cleave_base::coverage::Lines,
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub name: String,
    pub parameters: Vec<Layout>,
    pub location: Option<Location>,
}

pub fn compute<'ctx>(module: &Module<'ctx>) -> Result<Vec<Kernel<'ctx>>, Failure> {
    let is_kernel = |function: &Value| function.has_mark("global");
    crate::llvm::defined_functions(module).into_iter().filter(is_kernel).map(kernel).collect()
}

fn kernel(function: Value) -> Result<Kernel, Failure> {
    let unreadable = || {
        Diagnostic::error(
            function.location(),
            format!("cannot find the parameters of {}", function.quoted()),
        )
        .with_help("write __global__ before the name in the kernel's definition too")
    };
    let is_marker = |call: &Value| call.callee_name().as_deref() == Some(ENTRY_MARKER);
    let entry = function.function().get_first_basic_block().into_iter();
    let mut instructions = entry.flat_map(|block| block.get_instructions()).map(Value::of);
    let marker = instructions.find(is_marker).ok_or_else(unreadable)?;
    let arguments = marker.arguments();
    let (slots, addresses) = arguments[1..].split_at(arguments.len() / 2);
    let parameters: Option<_> =
        slots.iter().zip(addresses).map(|(&slot, &address)| parameter(slot, address)).collect();
    let has_own_stream = arguments[0].as_integer() == Some(1);
    Ok(Kernel { function, marker, parameters: parameters.ok_or_else(unreadable)?, has_own_stream })
}

fn parameter<'ctx>(slot: Value<'ctx>, address: Value<'ctx>) -> Option<Parameter<'ctx>> {
    let slot = slot.as_integer()?;
    let is_reference = slot & 1 != 0;
    // A reference's "address" is its referent's, which was loaded from the storage that we want.
    let storage = if is_reference { address.operand(0)? } else { address };
    let layout = Layout { size: (slot >> 16).max(1), alignment: 1 << (slot >> 8 & 0xff) };
    (storage.is_argument() || storage.is(InstructionOpcode::Alloca)).then_some(Parameter {
        storage,
        layout,
        is_grid_constant: slot & 2 != 0,
    })
}

impl<'ctx> Kernel<'ctx> {
    /// The instructions before the marker, without the allocas, last first.
    pub fn prologue(&self) -> Vec<Value<'ctx>> {
        self.marker.preceding().filter(|value| !value.is(InstructionOpcode::Alloca)).collect()
    }

    pub fn parameter_bytes(&self) -> u64 {
        let layouts = self.parameters.iter().map(|parameter| parameter.layout);
        layouts.fold(0, |end, layout| end.next_multiple_of(layout.alignment) + layout.size)
    }

    pub(crate) fn signature(&self) -> Signature {
        Signature {
            name: without_wrapper_numbers(&self.function.name()),
            parameters: self.parameters.iter().map(|parameter| parameter.layout).collect(),
            location: self.function.location(),
        }
    }
}
