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
pub const CACHE_LINE: usize = 64;

/// The most bytes that one aligned load or store moves without tearing.
pub type WidestAtom = __m128i;

/// Code that jumps to `target` from anywhere: `jmp [rip]`, and the address.
pub fn far_jump(target: usize) -> impl Iterator<Item = u8> {
    [0xff, 0x25, 0, 0, 0, 0].into_iter().chain(target.to_le_bytes())
}

/// From the context of a `SIGSEGV`: the address of the instruction, and whether it was writing.
pub fn faulting_access(context: &libc::ucontext_t) -> (usize, bool) {
    let registers = &context.uc_mcontext.gregs;
    (registers[libc::REG_RIP as usize] as usize, registers[libc::REG_ERR as usize] & 2 != 0)
}

/// Stops the thread in a debugger, and kills the process if there is none.
pub fn breakpoint() {
    // SAFETY: it changes nothing.
    unsafe { std::arch::asm!("int3") };
}

/// The model and its features, without the parts of CPUID that differ from core to core.
pub fn processor_identity() -> [u32; 7] {
    #[allow(unused_unsafe, reason = "the intrinsic is safe only in newer Rust")]
    // SAFETY: every x86-64 processor has CPUID.
    let [basic, extended, amd] = [1, 7, 0x8000_0001].map(|leaf| unsafe { __cpuid_count(leaf, 0) });
    [basic.eax, basic.ecx, basic.edx, extended.ebx, extended.ecx, extended.edx, amd.ecx]
}

/// The vector extensions that compiled kernels use in so many words. LLVM finds the others itself.
#[derive(Clone, Copy)]
pub struct Extensions {
    pub avx2: bool,
    /// With its byte, word, quadword and shorter forms.
    pub avx512: bool,
    /// Dot products of bytes, at the widest width.
    pub vnni: bool,
}

impl Extensions {
    pub fn detect(may_use_avx512: bool) -> Self {
        let avx512 = may_use_avx512
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        let vnni = avx512 && is_x86_feature_detected!("avx512vnni");
        Self { avx2: is_x86_feature_detected!("avx2"), avx512, vnni }
    }

    pub fn vector_bytes(self) -> usize {
        if self.avx512 { 64 } else { 32 }
    }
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

/// The word at each of these offsets. The compiler would read them one by one.
///
/// # Safety
/// Each can be read, and lies less than 2 GiB from `start`.
#[inline(always)]
pub unsafe fn gather(start: *const u8, offsets: &[u32; 32]) -> [u32; 32] {
    use std::arch::x86_64::{__m256i, _mm256_i32gather_epi32};
    use std::mem::transmute;
    // SAFETY: the caller vouches for the addresses, and any bits are vectors as well as words.
    unsafe {
        if !is_x86_feature_detected!("avx2") {
            return offsets.map(|offset| start.add(offset as usize).cast::<u32>().read_unaligned());
        }
        let mut vectors = transmute::<[u32; 32], [__m256i; 4]>(*offsets);
        for vector in &mut vectors {
            *vector = _mm256_i32gather_epi32::<1>(start.cast(), *vector);
        }
        transmute(vectors)
    }
}

/// Orders the stores that bypassed the caches before any later one, as all others are anyway.
#[inline]
pub fn finish_streaming() {
    #[allow(unused_unsafe, reason = "the intrinsic is safe only in newer Rust")]
    // SAFETY: every x86-64 has the instruction.
    unsafe {
        std::arch::x86_64::_mm_sfence()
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
