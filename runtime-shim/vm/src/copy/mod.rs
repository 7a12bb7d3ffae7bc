//! A bulk copy: where its bytes lie on each side, and how they are moved.

mod tensor;

use std::ptr;

use cleave_ptx::ir::{Element, Reduction};

use crate::compute::combine::combine;
use crate::memory::update_atomically;
pub use tensor::Tensor;

/// What a swizzle keeps together.
pub const CHUNK: u32 = 16;

#[derive(Clone)]
pub struct Copy {
    pub from: Side,
    pub to: Side,
    pub length: u32,
    /// What is read where the source has no run, again and again.
    pub fill: [u8; 2],
    pub rounds_to_tf32: bool,
    pub reduction: Option<Reduction>,
}

#[derive(Clone)]
pub enum Side {
    Shared {
        rank: usize,
        rows: Rows,
    },
    Global(Vec<Run>),
    /// A source that has been read.
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy)]
pub struct Rows {
    pub start: u32,
    pub width: u32,
    /// The span of the swizzle, which each row takes whole. [`CHUNK`] if there is none.
    pub swizzle: u32,
}

/// Bytes that are neighbours both in the copy and in memory.
#[derive(Clone, Copy)]
pub struct Run {
    /// From the start of the copy.
    pub position: u32,
    pub length: u32,
    pub address: u64,
    /// Set once the address has been checked.
    pub host: u64,
}

impl Rows {
    /// The end of all that a copy of this length may touch.
    pub fn end(self, length: u32) -> u64 {
        let pitch = if self.swizzle == CHUNK { self.width } else { self.swizzle };
        u64::from(self.start)
            + u64::from(length.checked_div(self.width).unwrap_or(0)) * u64::from(pitch)
    }
}

impl Side {
    /// `shared` gives the host address of a block's shared memory.
    #[inline(always)]
    pub fn each_run(&self, length: u32, shared: impl Fn(usize) -> u64, mut visit: impl FnMut(Run)) {
        match *self {
            Self::Global(ref runs) => runs.iter().copied().for_each(visit),
            Self::Bytes(ref bytes) => {
                visit(Run { position: 0, length, address: 0, host: bytes.as_ptr() as u64 })
            }
            Self::Shared { rank, rows: Rows { start, width, swizzle } } => {
                let base = shared(rank);
                let run = |position, length, address: u32| Run {
                    position,
                    length,
                    address: address.into(),
                    host: base + u64::from(address),
                };
                if swizzle == CHUNK {
                    return visit(run(0, length, start));
                }
                for row in 0..length / width {
                    for column in (0..width / CHUNK).map(|chunk| chunk * CHUNK) {
                        let plain = start + row * swizzle + column;
                        visit(run(
                            row * width + column,
                            CHUNK,
                            plain ^ (plain >> 3 & (swizzle - CHUNK)),
                        ));
                    }
                }
            }
        }
    }
}

impl Copy {
    /// Takes the source's bytes, after which it may change.
    ///
    /// # Safety
    /// The runs of the source can be read.
    pub unsafe fn read(&mut self, shared: impl Fn(usize) -> u64) {
        if matches!(self.from, Side::Bytes(_)) {
            return;
        }
        let mut bytes = self.fill.repeat(self.length as usize / 2);
        self.from.each_run(
            self.length,
            shared,
            #[inline(always)]
            |run| {
                let part = &mut bytes[run.position as usize..][..run.length as usize];
                // SAFETY: the caller's promise.
                unsafe { move_bytes(run.host as *const u8, part.as_mut_ptr(), run.length) }
            },
        );
        if self.rounds_to_tf32 {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .for_each(|word| *word = to_tf32(u32::from_le_bytes(*word)).to_le_bytes());
        }
        self.from = Side::Bytes(bytes);
    }

    /// # Safety
    /// The runs of the source can be read, and those of the destination written. For a reduction
    /// they are aligned to its elements.
    pub unsafe fn finish(mut self, shared: impl Fn(usize) -> u64) {
        // SAFETY: the caller's promise.
        unsafe { self.read(&shared) };
        let Side::Bytes(bytes) = &self.from else { unreachable!("it has been read") };
        let part_for = |run: Run| {
            (&bytes[run.position as usize..][..run.length as usize], run.host as *mut u8)
        };
        let Some(Reduction { operator, ty, width }) = self.reduction else {
            return self.to.each_run(
                self.length,
                shared,
                #[inline(always)]
                |run| {
                    let (part, to) = part_for(run);
                    // SAFETY: the caller's promise.
                    unsafe { move_bytes(part.as_ptr(), to, run.length) }
                },
            );
        };
        self.to.each_run(self.length, shared, |run| {
            let (part, to) = part_for(run);
            for (index, element) in part.chunks_exact(width.into()).enumerate() {
                let value = element.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
                // SAFETY: the caller's promise.
                unsafe {
                    update_atomically(to.add(index * element.len()), element.len(), |old| {
                        combine(operator, ty, old, [value, 0])
                    })
                }
            }
        });
    }
}

/// Most runs are one chunk, for which a call would cost more than the move.
///
/// # Safety
/// That of [`ptr::copy_nonoverlapping`].
#[inline(always)]
unsafe fn move_bytes(from: *const u8, to: *mut u8, length: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        match length {
            CHUNK => ptr::copy_nonoverlapping(from, to, CHUNK as usize),
            _ => ptr::copy_nonoverlapping(from, to, length as usize),
        }
    }
}

/// To nearest, with ties to even.
fn to_tf32(bits: u32) -> u32 {
    let unit = 1 << Element::TF32_DROPPED_BITS;
    if f32::from_bits(bits).is_nan() {
        bits
    } else {
        (bits + (unit / 2 - 1) + bits / unit % 2) & !(unit - 1)
    }
}
