//! The processor's rounding, flushing and trapping modes.
//!
//! Device results must not depend on them, yet a host program may set any, and threads inherit them.

use std::arch::asm;

const DEFAULT: FloatMode = FloatMode { sse: 0x1f80, x87: 0x037f };
/// The bits of MXCSR that record exceptions and steer nothing.
const SSE_FLAGS: u32 = 0x3f;

#[derive(Clone, Copy, PartialEq, Eq)]
struct FloatMode {
    sse: u32,
    x87: u16,
}

/// Gives this thread the default mode.
pub fn reset() {
    DEFAULT.enter();
}

/// Runs `work` in the default mode, on a thread that belongs to the host program.
pub fn with_default<T>(work: impl FnOnce() -> T) -> T {
    let programs = FloatMode::current();
    if (FloatMode { sse: programs.sse & !SSE_FLAGS, ..programs }) == DEFAULT {
        return out_of_line(work);
    }
    reset();
    let result = out_of_line(work);
    programs.enter();
    result
}

/// MXCSR with this rounding control, and with or without the flushing of subnormals.
pub const fn control_word(rounding: u32, flushes: bool) -> u32 {
    DEFAULT.sse | rounding << 13 | if flushes { 0x8040 } else { 0 }
}

/// Runs `work` with subnormals flushed or not, if `switches`, on a thread that is in the other mode.
/// While they are flushed, only compiled kernels may compute with floats.
#[inline]
pub fn with_flushing<T>(switches: bool, flushes: bool, work: impl FnOnce() -> T) -> T {
    let enter = |flushes| {
        if switches {
            // SAFETY: see above. No exception is unmasked.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &control_word(0, flushes), options(nostack)) }
        }
    };
    enter(flushes);
    let result = out_of_line(work);
    enter(!flushes);
    result
}

/// The optimiser knows of no modes, and would move arithmetic past a change of them.
#[inline(never)]
fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

impl FloatMode {
    fn current() -> Self {
        let mut mode = DEFAULT;
        // SAFETY: each instruction writes one field, of its own size.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut mode.sse, in(reg) &mut mode.x87, options(nostack));
        }
        mode
    }

    fn enter(self) {
        // SAFETY: the mode is the one that Rust assumes, or the caller's own on the way back to it.
        // A pending x87 exception would be raised as soon as the new mode unmasked it.
        unsafe {
            asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &self.sse, in(reg) &self.x87, options(nostack));
        }
    }
}
