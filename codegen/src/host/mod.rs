//! The phases that make the host's object: stubs, registration and the embedded device code.
//! Generated symbols have the names that clang's CUDA mode gives them.

pub mod build_stubs;
pub mod call_gnu_openmp;
pub mod count_arcs;
pub mod embed;
pub mod emit_object;
pub mod keep_restrict_in_function;
mod managed;
pub mod mangle_as_gcc;
pub mod place_large_variables;
pub mod register;
pub mod remove_device_code;
pub mod wrap_products;
