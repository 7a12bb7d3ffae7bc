//! The CPU device: warps, blocks, memory and the scheduler.

pub mod memory;
pub mod texture;
