//! The CPU device: warps, blocks, memory and the scheduler.
