//! The driver API, where it differs from the runtime's. [`table`] says what serves each function.

// The signatures are NVIDIA's, and so are the names of fields.
#![allow(clippy::too_many_arguments, non_snake_case)]

mod contexts;
mod copies;
mod devices;
mod functions;
mod mappings;
mod modules;
mod nodes;
mod pointers;
pub mod table;
mod tensor_maps;
mod textures;
