//! A function for each export that the CPU device supports, in the order of the C arguments.

// The signatures are NVIDIA's, and so are the names of fields.
#![allow(clippy::too_many_arguments, non_snake_case)]

pub mod array;
pub mod attribute;
pub mod batch;
pub mod capture;
pub mod copy;
pub mod device;
pub mod edge;
pub mod error;
pub mod event;
pub mod executable;
pub mod function;
pub mod graph;
pub mod launch;
pub mod library;
pub mod location;
pub mod managed;
pub mod memory;
pub mod nested;
pub mod node;
pub mod pool;
pub mod register;
pub mod reset;
pub mod stream;
pub mod texture;
pub mod transfer;
pub mod user_object;
