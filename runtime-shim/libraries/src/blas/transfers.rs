//! Copies between the host and the device. They take no handle.

use super::arguments::Integer;
use super::handle::INVALID_VALUE;
use crate::call::{Failure, Result, require};
use crate::device;

const MAPPING_ERROR: u32 = 11;

pub fn vector<const IS_UPLOAD: bool, const IS_ASYNCHRONOUS: bool>(
    length: Integer,
    size: Integer,
    from: u64,
    from_step: Integer,
    to: u64,
    to_step: Integer,
    stream: u64,
) -> Result {
    let (rows, columns) = (Integer(1), length);
    matrix::<IS_UPLOAD, IS_ASYNCHRONOUS>(rows, columns, size, from, from_step, to, to_step, stream)
}

/// A synchronous form has no last argument, and `stream` is then a word that nothing uses.
#[allow(clippy::too_many_arguments, reason = "the signature is NVIDIA's")]
pub fn matrix<const IS_UPLOAD: bool, const IS_ASYNCHRONOUS: bool>(
    Integer(rows): Integer,
    Integer(columns): Integer,
    Integer(size): Integer,
    from: u64,
    Integer(from_step): Integer,
    to: u64,
    Integer(to_step): Integer,
    stream: u64,
) -> Result {
    require(rows >= 0 && columns >= 0 && size > 0 && from_step > 0 && to_step > 0, INVALID_VALUE)?;
    let [mut width, from_pitch, to_pitch] =
        [rows, from_step, to_step].map(|it| it.saturating_mul(size) as u64);
    let mut height = columns as u64;
    if from_pitch == width && to_pitch == width {
        (width, height) = (width.saturating_mul(height), 1);
    }
    let stream = IS_ASYNCHRONOUS.then_some(stream);
    // SAFETY: the API's contract.
    unsafe { device::copy([to, to_pitch], [from, from_pitch], [width, height], IS_UPLOAD, stream) }
        .or(Err(Failure::Status(MAPPING_ERROR)))
}
