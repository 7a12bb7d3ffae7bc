//! The phases that turn what was parsed for x86 into NVPTX.

pub mod allow_type_punning;
pub mod assign_address_spaces;
pub mod check_program;
pub mod confine_restrict;
pub mod debug_info;
pub mod emit_ptx;
pub mod export_symbols;
pub mod internalize;
pub mod keep_signed_zeros;
pub mod limit_inlined_restrict;
mod line_table;
pub mod link;
pub mod link_library;
pub mod lower_kernels;
pub mod lower_nested_launches;
pub mod lower_pointer_masks;
pub mod lower_printf;
pub mod lower_wide_conversions;
pub mod make_twins;
pub mod mark_convergent;
pub mod mark_lines;
pub mod read_builtins;
pub mod restore_inline_ptx;
pub mod retarget;
pub mod scope_atomics;
pub mod set_float_semantics;
pub mod shield_back_end;
pub mod shield_indices;

use crate::llvm::Value;

/// LLVM's number for the calling convention `ptx_kernel`.
const KERNEL_CONVENTION: u32 = 71;

/// NVPTX's address spaces.
pub const GLOBAL: u16 = 1;
pub const SHARED: u16 = 3;
pub const CONSTANT: u16 = 4;

/// Holds once `lower-kernels` has run.
pub fn is_kernel(value: Value) -> bool {
    value.is_function() && value.function().get_call_conventions() == KERNEL_CONVENTION
}
