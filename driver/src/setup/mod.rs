//! Making a machine ready to compile.

mod clangd;
mod doctor;
mod install_toolkit;
mod make_toolkit;

pub use clangd::set_up_clangd;
pub use doctor::doctor;
pub use install_toolkit::{install_libraries, install_toolkit};
pub use make_toolkit::make_toolkit;
