//! Source positions, from the line tables that every parse carries.

use std::ffi::{OsStr, c_char, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::LLVMMetadataRef;

use super::value::{Value, text};

type TextGetter<T> = unsafe extern "C" fn(T, *mut c_uint) -> *const c_char;

/// One level of an instruction's position, in a function that may have been inlined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

impl Value<'_> {
    /// The file and line of an instruction or of a function's definition.
    pub fn source_line(self) -> Option<(PathBuf, u32)> {
        if !self.is_instruction() && !self.is_function() {
            return None;
        }
        // SAFETY: these getters accept instructions and functions, and give 0 or null for neither.
        let line = unsafe { LLVMGetDebugLocLine(self.raw()) };
        // SAFETY: as above.
        let file =
            || unsafe { path(self.raw(), LLVMGetDebugLocDirectory, LLVMGetDebugLocFilename) };
        (line != 0).then(|| (file(), line))
    }

    pub fn source_column(self) -> Option<u32> {
        // SAFETY: it is an instruction.
        self.is_instruction().then(|| unsafe { LLVMGetDebugLocColumn(self.raw()) })
    }

    /// An instruction's positions, from its own to that in the function which now holds it.
    pub fn frames(self) -> Vec<Frame> {
        // SAFETY: each is a location, whose scope is a local scope with a file.
        let frame = |location| unsafe {
            let scope = LLVMDILocationGetScope(location);
            Frame {
                function: self.function_name(scope).unwrap_or_default(),
                file: path(
                    LLVMDIScopeGetFile(scope),
                    LLVMDIFileGetDirectory,
                    LLVMDIFileGetFilename,
                ),
                line: LLVMDILocationGetLine(location),
                column: LLVMDILocationGetColumn(location),
            }
        };
        self.locations().map(frame).collect()
    }

    /// Puts an instruction that has a position on this line: in its own scope if `keeps_scope`, and else
    /// in the function which holds it.
    pub fn set_source_line(self, line: u32, keeps_scope: bool) {
        let Some(old) =
            (if keeps_scope { self.locations().next() } else { self.locations().last() })
        else {
            return;
        };
        // SAFETY: it is an instruction, and the new location has a scope of its function.
        unsafe {
            let (scope, caller) = (LLVMDILocationGetScope(old), LLVMDILocationGetInlinedAt(old));
            let location =
                LLVMDIBuilderCreateDebugLocation(self.context().raw(), line, 0, scope, caller);
            LLVMInstructionSetDebugLoc(self.raw(), location);
        }
    }

    fn locations(self) -> impl Iterator<Item = LLVMMetadataRef> {
        assert!(self.is_instruction());
        let present = |location: LLVMMetadataRef| (!location.is_null()).then_some(location);
        // SAFETY: it is an instruction.
        let first = present(unsafe { LLVMInstructionGetDebugLoc(self.raw()) });
        std::iter::successors(first, move |&inner| {
            // SAFETY: each is a location.
            present(unsafe { LLVMDILocationGetInlinedAt(inner) })
        })
    }

    /// The C API has no getter for it. A block's operand 1 is its parent, and a subprogram's
    /// operand 2 is its name.
    fn function_name(self, mut scope: LLVMMetadataRef) -> Option<String> {
        // SAFETY: a local scope is a block or a subprogram, and has those operands.
        unsafe {
            let operand = |node, index| {
                Value::from_raw(LLVMMetadataAsValue(self.context().raw(), node))
                    .and_then(|node| Value::from_raw(LLVMGetOperand(node.raw(), index)))
            };
            while !matches!(
                LLVMGetMetadataKind(scope),
                LLVMMetadataKind::LLVMDISubprogramMetadataKind
            ) {
                scope = LLVMValueAsMetadata(operand(scope, 1)?.raw());
            }
            let mut length = 0;
            Some(text(LLVMGetMDString(operand(scope, 2)?.raw(), &mut length), length as usize))
        }
    }
}

/// # Safety
/// Both getters accept the subject.
unsafe fn path<T: Copy>(subject: T, folder: TextGetter<T>, name: TextGetter<T>) -> PathBuf {
    let parts = [folder, name].map(|getter| {
        let mut length = 0;
        // SAFETY: by the caller's promise, and the text has the length returned.
        let bytes = unsafe {
            let start = getter(subject, &mut length);
            if length == 0 {
                &[]
            } else {
                std::slice::from_raw_parts(start.cast(), length as usize)
            }
        };
        Path::new(OsStr::from_bytes(bytes))
    });
    parts.into_iter().collect()
}
