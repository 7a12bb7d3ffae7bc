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

/// Calls `$serve(entry, registers, stack)`, where `registers` holds the six integer arguments and
/// then two floating-point ones. If the second word of its answer is not zero, the call goes on to
/// that address, with its arguments as they were. Otherwise the first word is its result.
#[macro_export]
macro_rules! serve_or_jump {
    ($serve:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 24",
            ".cfi_adjust_cfa_offset 24",
            "movsd [rsp], xmm0",
            "movsd [rsp + 8], xmm1",
            ".irp register, r9, r8, rcx, rdx, rsi, rdi",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            "mov rdi, r11",
            "mov rsi, rsp",
            "lea rdx, [rsp + 80]",
            "call {serve}",
            "mov r11, rdx",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9",
            "pop \\register",
            ".cfi_adjust_cfa_offset -8",
            ".endr",
            "movsd xmm0, [rsp]",
            "movsd xmm1, [rsp + 8]",
            "add rsp, 24",
            ".cfi_adjust_cfa_offset -24",
            "test r11, r11",
            "jz 2f",
            "jmp r11",
            "2: ret",
            ".cfi_endproc",
            serve = sym $serve,
        )
    };
}

/// The text of an assembler macro, `export NAME, LIBRARY`. It defines a function that jumps through
/// an entry: `{first}`, the function's name, that library's number, a zero, and the function.
#[macro_export]
macro_rules! export_macro {
    () => {
        r#".macro export name, library
        .pushsection .rodata.exports, "a"
        2: .asciz "\name"
        .section .data.exports, "aw"
        .balign 8
        3: .quad {first}, 2b, \library, 0, 4f
        .section .text.exports, "ax"
        .globl \name
        .type \name, @function
        \name: 4: lea r11, [rip + 3b]
        jmp [r11]
        .popsection
        .endm"#
    };
}
