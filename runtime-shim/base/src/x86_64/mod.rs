//! What cleavecc assumes of x86-64 and of Linux on it.
//!
//! Besides what is named here, the device relies on the processor's memory order: every load
//! acquires and every store releases, so only the compiler has to be kept from moving them.

pub mod float_mode;
mod trampolines;

use std::arch::x86_64::{__cpuid_count, __m128i, _MM_HINT_T0, _mm_prefetch};

pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";
/// LLVM's name for the least processor.
pub const BASELINE: &str = "x86-64";
/// The toolkit's folder for this host.
pub const TOOLKIT_TARGET: &str = "targets/x86_64-linux";
pub const MULTIARCH_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu";

pub const PAGE: u64 = 4 << 10;
pub const HUGE_PAGE: u64 = 2 << 20;
const CACHE_LINE: usize = 64;

/// The most bytes that one aligned load or store moves without tearing.
pub type WidestAtom = __m128i;

/// Code that jumps to `target` from anywhere: `jmp [rip]`, and the address.
pub fn far_jump(target: usize) -> impl Iterator<Item = u8> {
    [0xff, 0x25, 0, 0, 0, 0].into_iter().chain(target.to_le_bytes())
}

/// The model and its features, without the parts of CPUID that differ from core to core.
pub fn processor_identity() -> [u32; 7] {
    #[allow(unused_unsafe, reason = "the intrinsic is safe only in newer Rust")]
    // SAFETY: every x86-64 processor has CPUID.
    let [basic, extended, amd] = [1, 7, 0x8000_0001].map(|leaf| unsafe { __cpuid_count(leaf, 0) });
    [basic.eax, basic.ecx, basic.edx, extended.ebx, extended.ecx, extended.edx, amd.ecx]
}

/// Whether the processor converts between vectors of floats and of 64-bit integers.
pub fn converts_long_vectors() -> bool {
    is_x86_feature_detected!("avx512dq")
}

/// Runs `work`, which is compiled twice if it is `#[inline(always)]`: for AVX2 and for any processor.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[target_feature(enable = "avx2,fma")]
    fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(never)]
    fn anywhere<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        // SAFETY: the processor has the features.
        unsafe { with_avx2(work) }
    } else {
        anywhere(work)
    }
}

/// Starts to fetch all of `item` into the cache.
#[inline]
pub fn prefetch<T>(item: &T) {
    let start = std::ptr::from_ref(item).cast::<i8>();
    for offset in (0..size_of::<T>()).step_by(CACHE_LINE).chain([size_of::<T>() - 1]) {
        // SAFETY: every x86-64 has the instruction, and it changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset)) }
    }
}
