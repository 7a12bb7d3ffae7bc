//! The bodies of naked functions that pass a call on, whatever its signature. An *entry* is a static
//! whose first word is the code to run. It travels in r11, which is free at a call.

/// Jumps through the entry.
#[macro_export]
macro_rules! jump_through {
    ($entry:path) => {
        std::arch::naked_asm!("lea r11, [rip + {}]", "jmp [r11]", sym $entry)
    };
}

/// Calls `$bind(entry)` and then jumps through the entry again. It keeps the integer arguments; no
/// runtime function takes a floating-point one.
#[macro_export]
macro_rules! bind_then_jump {
    ($bind:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9, r11",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            "mov rdi, r11",
            "call {bind}",
            ".irp register, r11, r9, r8, rcx, rdx, rsi, rdi",
            "pop \\register",
            ".cfi_adjust_cfa_offset -8",
            ".endr",
            "jmp [r11]",
            ".cfi_endproc",
            bind = sym $bind,
        )
    };
}

/// Answers the call with `$function(entry)`.
#[macro_export]
macro_rules! answer_with_entry {
    ($function:path) => {
        std::arch::naked_asm!("mov rdi, r11", "jmp {}", sym $function)
    };
}
