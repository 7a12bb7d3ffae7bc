//! What inkwell lacks. All raw LLVM calls, and so all `unsafe` code, are in this module.
//!
//! The handles here borrow their context, and one that is used after what it names may have been
//! freed panics. Each function checks the kind of value that its LLVM call assumes.

mod alias;
mod attribute;
mod build;
mod debug;
pub mod describe;
mod global;
mod hint;
mod instruction;
mod liveness;
mod session;
mod target;
mod value;
pub mod x86_shield;

pub use build::{Emitter, expand_uses, prepend_to_array};
pub use debug::Frame;
pub use global::{defined_functions, global_values};
pub use instruction::InlineAsm;
pub use session::{
    Messages, load_bitcode, load_bitcode_lazily, on_fatal_error, on_out_of_memory, parse_ir,
};
pub use target::{device_machine, host_machine, link, run_passes, run_passes_for_any_target};
pub use value::Value;
