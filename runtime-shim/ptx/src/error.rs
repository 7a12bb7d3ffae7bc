//! Why a module could not be read, or a kernel lowered.

/// `line` counts lines of the PTX text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid PTX at line {line}: {message}")]
    Invalid { line: u32, message: String },
    #[error("the CPU device does not implement {what} (PTX line {line})")]
    Unsupported { line: u32, what: String },
    /// The verifier found a fault in this crate.
    #[error("internal error: after `{pass}`, {message}")]
    Broken { pass: &'static str, message: String },
}

impl Error {
    pub(crate) fn invalid(line: u32, message: impl Into<String>) -> Self {
        Self::Invalid { line, message: message.into() }
    }

    pub(crate) fn unsupported(line: u32, what: impl Into<String>) -> Self {
        Self::Unsupported { line, what: what.into() }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
