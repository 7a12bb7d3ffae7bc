//! The limits that calls are checked against. They are those of compute capability 9.0, so that what
//! is accepted here is accepted there.

use std::ops::RangeInclusive;

/// 90 for compute capability 9.0.
pub const ARCHITECTURE: u32 = 90;
/// Lower is more urgent.
pub const PRIORITIES: RangeInclusive<i32> = -5..=0;

pub const GRID: [u32; 3] = [0x7fff_ffff, 65535, 65535];
pub const BLOCK: [u32; 3] = [1024, 1024, 64];
pub const THREADS_PER_BLOCK: u32 = 1024;
pub const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
pub const BLOCKS_PER_CLUSTER: u32 = 8;
/// For a kernel that asks for more.
pub const BLOCKS_PER_CLUSTER_OPT_IN: u32 = cleave_vm::ir::cluster::MOST_BLOCKS;
pub const REGISTERS_PER_MULTIPROCESSOR: u32 = 65536;

pub const SHARED_PER_BLOCK: u64 = 48 << 10;
/// For a kernel that asks for more.
pub const SHARED_PER_BLOCK_OPT_IN: u64 = 227 << 10;
pub const SHARED_PER_MULTIPROCESSOR: u64 = 228 << 10;
pub const SHARED_RESERVED_PER_BLOCK: u64 = 1024;

/// The most bytes from one row of a copy to the next.
pub const PITCH: u64 = 0x7fff_ffff;

pub const TEXTURE_ALIGNMENT: u64 = cleave_vm::memory::ALIGNMENT;
pub const TEXTURE_PITCH_ALIGNMENT: u64 = 32;
pub const LINEAR_TEXTURE_WIDTH: u32 = 1 << 28;
/// Width, height and pitch.
pub const PITCHED_TEXTURE: [u32; 3] = [131072, 65000, 2097120];
pub const TEXTURE_2D: [u32; 2] = [131072, 65536];
pub const GATHER_TEXTURE: [u32; 2] = [32768; 2];
pub const TEXTURE_3D: [u32; 3] = [16384; 3];
/// A volume may fit this instead, unless it is for surfaces.
pub const DEEP_TEXTURE_3D: [u32; 3] = [8192, 8192, 32768];
/// The sides of a mipmap that has one or two.
pub const MIPMAP: u32 = 32768;
pub const SURFACE_1D: u32 = 32768;
pub const LAYERED_TEXTURE: [u32; 3] = [32768, 32768, 2048];
pub const CUBEMAP: u32 = 32768;
/// The side, and the faces of all layers.
pub const LAYERED_CUBEMAP: [u32; 2] = [32768, 2046];
