//! Making a machine ready to compile.

mod install_toolkit;

pub use install_toolkit::install_toolkit;
