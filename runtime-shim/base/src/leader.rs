//! Makes all copies of the shim in a process act as one, and all copies of the libraries.
//!
//! Every shared library that links one statically has a copy, and under `RTLD_LOCAL` they cannot see
//! each other's symbols. So each copy carries an ELF note that points to its entrance. The copy
//! that was loaded first is the leader: it serves every call, and is never unloaded.

use std::ffi::{CString, c_char};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::loaded;
use crate::note::Kind;

/// The address of a function whose signature is that of the export it serves.
pub type Code = *const ();

/// The shim's entrance. It finds the code for an export's name.
pub type Resolver = unsafe extern "C" fn(*const c_char) -> Code;

/// The leading shim's, unless a linker script has dropped the notes.
pub fn resolver() -> Option<Resolver> {
    // SAFETY: this kind of note points to a resolver.
    entrance(Kind::Resolver).map(|code| unsafe { mem::transmute::<Code, Resolver>(code) })
}

/// Where the first note of this kind points.
pub fn entrance(kind: Kind) -> Option<Code> {
    static PINNED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let (code, file) = loaded::find_map(|file| {
        let distance: &[u8; 4] = file.note(kind)?.first_chunk()?;
        let address = distance.as_ptr().wrapping_offset(i32::from_ne_bytes(*distance) as isize);
        Some((address.cast(), CString::from(file.name())))
    })?;
    let pinned = &PINNED[usize::from(matches!(kind, Kind::Libraries))];
    if !file.is_empty() && !pinned.swap(true, Ordering::Relaxed) {
        // SAFETY: the name is a C string, and `RTLD_NOLOAD` loads nothing new.
        unsafe {
            libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
    Some(code)
}

/// Whether `code` lies in a file that holds a copy of the shim.
pub fn is_in_shim(code: Code) -> bool {
    loaded::find_map(|file| {
        file.note(Kind::Resolver).filter(|_| file.holds(code as usize)).map(drop)
    })
    .is_some()
}

/// Leaves the note that points to this copy's entrance.
#[macro_export]
macro_rules! note_entrance {
    ($kind:ident, $entrance:path) => {
        std::arch::global_asm!(
            ".pushsection .note.cleave, \"aR\", @note",
            ".balign 4",
            ".long 7, 4, {kind}",
            ".asciz \"cleave\"",
            ".balign 4",
            ".long {entrance} - .",
            ".popsection",
            kind = const $crate::note::Kind::$kind as u32,
            entrance = sym $entrance,
        );
    };
}
