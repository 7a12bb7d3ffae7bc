//! The runtime API on the CPU device, as a translation for `cleave-core`.
//!
//! [`api`] has a function for each export. They are ordinary Rust functions that take an
//! [`ApiCall`](call::ApiCall) and return a `Result`; [`Handler`] turns them into C functions.

pub mod api;
mod books;
mod call;
mod callback;
mod handler;
mod last_error;
mod output;
mod process;
mod registry;
mod settings;

pub use handler::Handler;
pub use last_error::record;
pub use process::is_forked_child;
pub use settings::is_checking;
