//! Loads and stores.

use std::arch::x86_64::__m128i;
use std::sync::atomic::{Ordering, compiler_fence};

use cleave_ptx::ir::{Access, Operand, Order, Reg, WARP_SIZE};

use super::address::Located;
use super::{Executor, LaneFault};
use crate::lanes::{FULL, Lanes, Value, each, first, mask_where, members};
use crate::observe::Effect;

/// The most bytes that one lane moves at once: `.v8.b64`.
const WIDEST: usize = 64;

impl Executor<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn load(&mut self, dsts: &[Reg], access: &Access) -> Result<(), LaneFault> {
        let width = usize::from(access.width);
        let located = self.locate(access, width * dsts.len(), Effect::Read)?;
        match (dsts, width) {
            (&[dst], 4) => self.registers.write(dst, self.written, located.gather::<u32>()),
            (&[dst], 8) if located.local == 0 => {
                self.registers.write(dst, self.written, located.gather::<u64>());
            }
            _ => self.load_elements(dsts, width, &located),
        }
        if access.order != Order::Weak {
            let values = self.registers.read_raw(Operand::Reg(dsts[0]));
            self.note_polled(&located, &values);
        }
        Ok(())
    }

    fn load_elements(&mut self, dsts: &[Reg], width: usize, located: &Located) {
        // Padded, so that every element can be read as eight bytes.
        let mut rows = [[0; WIDEST + 8]; WARP_SIZE];
        members(located.lanes)
            .for_each(|lane| located.read(lane, &mut rows[lane][..width * dsts.len()]));
        for (index, &dst) in dsts.iter().enumerate() {
            let values = each(|lane| {
                let bytes = rows[lane][index * width..].first_chunk().expect("the row is padded");
                u64::from_le_bytes(*bytes) & (u64::MAX >> (64 - 8 * width))
            });
            self.registers.write_raw(dst, self.written, values);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn store(&mut self, values: &[Operand], access: &Access) -> Result<(), LaneFault> {
        let width = usize::from(access.width);
        let located = self.locate(access, width * values.len(), Effect::Write)?;
        match (values, width) {
            (&[value], 4) => located.scatter(self.registers.read::<u32>(value)),
            (&[value], 8) if located.local == 0 => {
                located.scatter(self.registers.read::<u64>(value))
            }
            _ => self.store_elements(values, width, &located),
        }
        // On x86 the processor itself gives loads acquire and stores release order.
        compiler_fence(Ordering::SeqCst);
        Ok(())
    }

    fn store_elements(&mut self, values: &[Operand], width: usize, located: &Located) {
        let mut rows = [[0; WIDEST + 8]; WARP_SIZE];
        for (index, &value) in values.iter().enumerate() {
            for (row, value) in rows.iter_mut().zip(self.registers.read_raw(value)) {
                row[index * width..][..8].copy_from_slice(&value.to_le_bytes());
            }
        }
        members(located.lanes)
            .for_each(|lane| located.write(lane, &rows[lane][..width * values.len()]));
    }

    pub(super) fn note_polled(&mut self, located: &Located, values: &Lanes<u64>) {
        let sum = members(located.lanes).fold(0u64, |sum, lane| sum.wrapping_add(values[lane]));
        self.note_poll(located.pointers[first(located.lanes)], sum);
    }
}

// Other threads use device memory at the same time, so each lane's value moves in one piece of up
// to 16 bytes: programs publish a flag and its data in a single vector store.
impl Located {
    /// Whether all 32 lanes lie one after another, `stride` bytes apart.
    #[inline(always)]
    fn has_stride(&self, stride: usize) -> bool {
        let expected = |lane: usize| self.pointers[0].wrapping_add((lane * stride) as u64);
        self.lanes == FULL && mask_where(|lane| self.pointers[lane] == expected(lane)) == FULL
    }

    #[inline(always)]
    fn gather<T: Value>(&self) -> Lanes<T> {
        let mut values = [T::default(); WARP_SIZE];
        // SAFETY: only the pointers of `lanes` are read, and each is valid for a `T`.
        unsafe {
            if self.has_stride(size_of::<T>()) {
                values = (self.pointers[0] as *const Lanes<T>).read();
            } else if self.has_stride(0) {
                values = [(self.pointers[0] as *const T).read_volatile(); WARP_SIZE];
            } else {
                for lane in members(self.lanes) {
                    values[lane] = (self.pointers[lane] as *const T).read_volatile();
                }
            }
        }
        values
    }

    #[inline(always)]
    fn scatter<T: Value>(&self, values: Lanes<T>) {
        // SAFETY: only the pointers of `lanes` are written, and each is valid for a `T`.
        unsafe {
            if self.has_stride(size_of::<T>()) {
                (self.pointers[0] as *mut Lanes<T>).write(values);
            } else {
                for lane in members(self.lanes) {
                    (self.pointers[lane] as *mut T).write_volatile(values[lane]);
                }
            }
        }
    }

    /// Reads as many bytes as were located, for a lane in `lanes`.
    #[inline]
    pub fn read(&self, lane: usize, bytes: &mut [u8]) {
        let piece = self.piece_size(lane, bytes.len());
        for (index, chunk) in bytes.chunks_exact_mut(piece).enumerate() {
            let (from, to) = (self.byte(lane, index * piece), chunk.as_mut_ptr());
            // SAFETY: the piece is part of what was located, and aligned to its size.
            unsafe {
                by_size!(piece, T => to.cast::<T>().write_unaligned(from.cast::<T>().read_volatile()))
            }
        }
    }

    /// Writes as many bytes as were located, for a lane in `lanes`.
    #[inline]
    pub fn write(&self, lane: usize, bytes: &[u8]) {
        let piece = self.piece_size(lane, bytes.len());
        for (index, chunk) in bytes.chunks_exact(piece).enumerate() {
            let (from, to) = (chunk.as_ptr(), self.byte(lane, index * piece));
            // SAFETY: the piece is part of what was located, and aligned to its size.
            unsafe {
                by_size!(piece, T => to.cast::<T>().write_volatile(from.cast::<T>().read_unaligned()))
            }
        }
    }

    #[inline(always)]
    fn piece_size(&self, lane: usize, size: usize) -> usize {
        size.min(if self.local & (1 << lane) != 0 { 4 } else { 16 })
    }
}

/// Evaluates `$body` with `$type` as a type of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $type:ident => $body:expr) => {
        by_size!($size, $type => $body; 1: u8, 2: u16, 4: u32, 8: u64, _: __m128i)
    };
    ($size:expr, $type:ident => $body:expr; $($bytes:tt: $actual:ty),*) => {
        match $size {
            $($bytes => {
                type $type = $actual;
                $body
            })*
        }
    };
}
use by_size;
