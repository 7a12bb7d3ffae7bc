//! A read-modify-write of memory that other cores use.

use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

/// `change` may be tried many times.
///
/// # Safety
/// `place` is valid and aligned for `width` bytes.
#[inline(always)]
pub unsafe fn update_atomically(place: *mut u8, width: usize, mut change: impl FnMut(u64) -> u64) {
    macro_rules! update {
        ($atomic:ty) => {{
            // SAFETY: the caller's promise.
            let atomic = unsafe { <$atomic>::from_ptr(place.cast()) };
            _ = atomic.fetch_update(SeqCst, SeqCst, |old| Some(change(old.into()) as _));
        }};
    }
    match width {
        2 => update!(AtomicU16),
        4 => update!(AtomicU32),
        8 => update!(AtomicU64),
        _ => unreachable!("no atomic has {width} bytes"),
    }
}
