//! Accesses that have been checked. All that device code reads and writes goes through here.

use std::sync::atomic::Ordering::SeqCst;

use cleave_base::x86_64::WidestAtom;
use cleave_ptx::ir::WARP_SIZE;
use portable_atomic::AtomicU128;

use crate::lanes::{FULL, Lanes, Mask, SLOT_SIZE, Value, has, mask_where, members};
use crate::memory::update_atomically;

/// Where each lane's bytes are. A method that is asked for other lanes or bytes panics.
pub struct Located {
    pointers: Lanes<u64>,
    size: usize,
    lanes: Mask,
    local: Mask,
    global: Mask,
}

impl Located {
    /// Of the `lanes`, those in `local` have their words a slot apart, and those in `global` have
    /// bytes that another block can see.
    ///
    /// # Safety
    /// `size` is a power of two. For as long as the result lives, the pointer of each of `lanes` is
    /// aligned to it, and valid for that many bytes and for what the op does with them.
    #[inline(always)]
    pub unsafe fn new(
        pointers: Lanes<u64>,
        size: usize,
        [lanes, local, global]: [Mask; 3],
    ) -> Self {
        Self { pointers, size, lanes, local, global }
    }

    #[inline(always)]
    pub fn pointers(&self) -> &Lanes<u64> {
        &self.pointers
    }

    /// The active lanes, less those that an observer held back.
    #[inline(always)]
    pub fn lanes(&self) -> Mask {
        self.lanes
    }

    #[inline(always)]
    pub fn is_global(&self, lane: usize) -> bool {
        has(self.global, lane)
    }

    /// Whether each lane's bytes are one `T`, side by side.
    #[inline(always)]
    pub fn holds<T>(&self) -> bool {
        self.size == size_of::<T>() && (self.local == 0 || size_of::<T>() == 4)
    }

    #[inline(always)]
    fn expect(&self, lane: usize, size: usize) {
        assert!(has(self.lanes, lane) && size == self.size, "these bytes were not located");
    }

    /// The host address of the byte at `offset` from a lane's own.
    #[inline(always)]
    fn byte(&self, lane: usize, offset: usize) -> *mut u8 {
        let distance =
            if has(self.local, lane) { offset / 4 * SLOT_SIZE + offset % 4 } else { offset };
        (self.pointers[lane] as usize + distance) as *mut u8
    }
}

impl Located {
    /// Replaces a lane's value of `width` bytes by `change(value)`, which may be tried many times.
    #[inline(always)]
    pub fn update(&self, lane: usize, width: usize, mut change: impl FnMut(u64) -> u64) {
        self.expect(lane, width);
        if !has(self.global, lane) {
            // Only the thread that runs this block can see it.
            let mut bytes = [0; 8];
            self.read(lane, &mut bytes[..width]);
            return self.write(lane, &change(u64::from_le_bytes(bytes)).to_le_bytes()[..width]);
        }
        // SAFETY: the pointer is valid and aligned for `width` bytes.
        unsafe { update_atomically(self.byte(lane, 0), width, change) }
    }

    /// The same for 16 bytes. Returns the value that was replaced.
    pub fn update_wide(&self, lane: usize, change: impl Fn(u128) -> u128) -> u128 {
        self.expect(lane, 16);
        if !has(self.global, lane) {
            let mut bytes = [0; 16];
            self.read(lane, &mut bytes);
            self.write(lane, &change(u128::from_le_bytes(bytes)).to_le_bytes());
            return u128::from_le_bytes(bytes);
        }
        // SAFETY: the pointer is valid and aligned for 16 bytes.
        let atomic = unsafe { AtomicU128::from_ptr(self.byte(lane, 0).cast()) };
        atomic.fetch_update(SeqCst, SeqCst, |old| Some(change(old))).unwrap_or_else(|old| old)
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
    pub fn gather<T: Value>(&self) -> Lanes<T> {
        assert!(self.holds::<T>());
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
    pub fn scatter<T: Value>(&self, values: Lanes<T>) {
        assert!(self.holds::<T>());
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
        self.expect(lane, bytes.len());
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
        self.expect(lane, bytes.len());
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
        by_size!($size, $type => $body; 1: u8, 2: u16, 4: u32, 8: u64, _: WidestAtom)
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
