//! The search for an algorithm, which finds the only one if the product is possible.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use super::descriptors::{Algorithm, Layout, Operation, Preference, give, load};
use super::matmul::Problem;
use crate::blas::{HANDLES, INVALID_VALUE};
use crate::call::{Failure, Pointer, Result, require};

/// `cublasLtMatmulHeuristicResult_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Suggestion {
    algorithm: Algorithm,
    padding: [u8; 64 - size_of::<Algorithm>()],
    workspace: usize,
    status: u32,
    waves: f32,
    reserved: [i32; 4],
}

fn suggestion(algorithm: Algorithm) -> Suggestion {
    Suggestion { algorithm, padding: [0; _], workspace: 0, status: 0, waves: 1.0, reserved: [0; 4] }
}

pub fn check(
    handle: u64,
    operation: Pointer<Operation>,
    a: Pointer<Layout>,
    b: Pointer<Layout>,
    c: Pointer<Layout>,
    d: Pointer<Layout>,
    algorithm: Pointer<Algorithm>,
    result: Pointer<Suggestion>,
) -> Result {
    HANDLES.with(handle, |_| Ok(()))?;
    Problem::new(operation, [0; 4], [a, b, c, d])?;
    result.set(suggestion(load(algorithm)?))
}

pub fn suggest(
    handle: u64,
    operation: Pointer<Operation>,
    a: Pointer<Layout>,
    b: Pointer<Layout>,
    c: Pointer<Layout>,
    d: Pointer<Layout>,
    preference: Pointer<Preference>,
    room: i32,
    results: Pointer<Suggestion>,
    count: Pointer<i32>,
) -> Result {
    HANDLES.with(handle, |_| Ok(()))?;
    require(room > 0, INVALID_VALUE).and(load(preference)).and(count.set(0))?;
    Problem::new(operation, [0; 4], [a, b, c, d])?;
    results.set(suggestion(Algorithm::default())).and_then(|()| count.set(1))
}

/// Its six types are the arguments that have no name.
pub fn list(
    handle: u64,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    room: i32,
    ids: Pointer<i32>,
    count: Pointer<i32>,
) -> Result {
    HANDLES.with(handle, |_| require(room > 0, INVALID_VALUE))?;
    ids.set(0).and_then(|()| count.set(1))
}

pub fn init(
    handle: u64,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    id: i32,
    algorithm: Pointer<Algorithm>,
) -> Result {
    HANDLES.with(handle, |_| require(id == 0, INVALID_VALUE))?;
    algorithm.set(Algorithm::default())
}

pub fn capability(
    algorithm: Pointer<Algorithm>,
    attribute: u32,
    value: Pointer<u8>,
    size: usize,
    written: Pointer<usize>,
) -> Result {
    const FUSED_MULTIPLY_ADD: u64 = 1;
    load(algorithm)?;
    let (answer, length): (u64, _) = match attribute {
        // Splits, reductions, swizzles, triangles, options, tiled orders, negative steps, emulation.
        0..=2 | 5 | 7 | 10 | 14 | 22 => (0, 4),
        // Both kinds of batch, a result apart from C, and the alignments.
        3 | 21 | 4 | 16..=19 => (1, 4),
        // The lists of tiles and of stages.
        6 | 13 => (0, 0),
        // The masks of pointer modes and of epilogues.
        11 => (31, 4),
        12 => (1023, 4),
        15 => (FUSED_MULTIPLY_ADD, 8),
        _ => return Err(Failure::Status(INVALID_VALUE)),
    };
    give(&answer.to_le_bytes()[..length], value, size, written)
}
