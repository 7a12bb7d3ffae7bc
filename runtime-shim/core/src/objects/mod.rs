//! Each kind of object, with the rules that need no other kind, no lock and no device.

pub mod advice;
pub mod array;
pub mod capture;
pub mod cluster;
pub mod condition;
pub mod edge;
pub mod event;
pub mod family;
pub mod graph;
mod graph_dot;
mod graph_memory;
mod graph_nesting;
pub mod mapping;
pub mod module;
pub mod operation;
pub mod plan;
pub mod plan_update;
pub mod pool;
pub mod registers;
pub mod routine;
pub mod stream;
pub mod transfer;
pub mod user_object;
