//! Turns PTX text into typed micro-ops.
//!
//! [`Module::parse`] reads a module's declarations and skips the function bodies.
//! [`Module::lower_kernel`] then parses and lowers what one kernel reaches, and links it into a
//! flat [`ir::Program`] with no calls left in it.
//!
//! This crate knows what PTX means. It must not know how micro-ops are run, where memory lies, or
//! the C ABI.

mod error;
pub mod ir;
mod link;
mod lower;
mod module;
mod scalar;
mod syntax;
mod verify;

pub use error::Error;
use error::Result;
pub use module::{
    Datum, Function, MAX_TEXT_MIB, Module, Options, Parameter, Signature, Variable, VariableSpace,
};

impl Module {
    /// Lowers a kernel, with all that it calls.
    pub fn lower_kernel(&self, kernel: ir::FunctionId) -> Result<ir::Program> {
        let parameter_size = self.functions[kernel].signature.parameter_size;
        link::link(lower::lower_reachable(self, kernel)?, parameter_size, self.options.verifies)
    }
}
