//! Source positions, from the line tables that every parse carries.

use std::ffi::{OsStr, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;

use super::value::Value;

type PathGetter = unsafe extern "C" fn(LLVMValueRef, *mut c_uint) -> *const c_char;

impl Value<'_> {
    /// The file and line of an instruction or of a function's definition.
    pub fn source_line(self) -> Option<(PathBuf, u32)> {
        if !self.is_instruction() && !self.is_function() {
            return None;
        }
        // SAFETY: these getters accept instructions and functions, and give 0 or null for neither.
        let line = unsafe { LLVMGetDebugLocLine(self.raw) };
        let path = |getter: PathGetter| {
            let mut length = 0;
            // SAFETY: as above; the text has the length returned and is copied at once.
            let bytes = unsafe {
                let start = getter(self.raw, &mut length);
                if length == 0 {
                    &[]
                } else {
                    std::slice::from_raw_parts(start.cast(), length as usize)
                }
            };
            Path::new(OsStr::from_bytes(bytes)).to_owned()
        };
        (line != 0)
            .then(|| (path(LLVMGetDebugLocDirectory).join(path(LLVMGetDebugLocFilename)), line))
    }

    pub fn source_column(self) -> Option<u32> {
        // SAFETY: it is an instruction.
        self.is_instruction().then(|| unsafe { LLVMGetDebugLocColumn(self.raw) })
    }
}
