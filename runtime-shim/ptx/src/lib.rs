//! Turns PTX text into typed micro-ops.
//!
//! [`Module::parse`] reads a module's declarations and skips the function bodies.
//! [`Module::lower_kernel`] then parses and lowers what one kernel reaches, and links it into a
//! flat [`ir::Program`] with no calls left in it.
//!
//! This crate knows what PTX means. It must not know how micro-ops are run, where memory lies, or
//! the C ABI.

pub mod ir;
mod link;
mod lower;
mod module;
mod scalar;
mod syntax;

pub use module::{Datum, Function, Module, Parameter, Signature, Variable, VariableSpace};

/// Why a module could not be read, or a kernel lowered. `line` counts lines of the PTX text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid PTX at line {line}: {message}")]
    Invalid { line: u32, message: String },
    #[error("the CPU device does not implement {what} (PTX line {line})")]
    Unsupported { line: u32, what: String },
}

impl Error {
    fn invalid(line: u32, message: impl Into<String>) -> Self {
        Self::Invalid { line, message: message.into() }
    }

    fn unsupported(line: u32, what: impl Into<String>) -> Self {
        Self::Unsupported { line, what: what.into() }
    }
}

type Result<T> = std::result::Result<T, Error>;
