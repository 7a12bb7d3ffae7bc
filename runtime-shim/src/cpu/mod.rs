//! The runtime and driver APIs on the CPU device, as a translation for `cleave-core`.
//!
//! [`api`] has a function for each of the runtime's exports, and [`driver`] the others. They are ordinary Rust functions that take an
//! [`ApiCall`](call::ApiCall) and return a `Result`; [`Handler`] turns them into C functions.

pub mod api;
mod books;
mod call;
mod callback;
mod contexts;
pub mod driver;
mod handler;
mod host_faults;
mod last_error;
mod output;
mod process;
mod registry;
pub mod routines;
mod settings;

pub use handler::{Handler, named, rules};
pub use last_error::record;
pub use process::is_forked_child;
pub use settings::tool_variable;
