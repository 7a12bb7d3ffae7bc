//! Makes all copies of the shim in a process act as one.
//!
//! Every library that links the shim statically has a copy, and under `RTLD_LOCAL` they cannot see
//! each other's symbols. So each copy carries an ELF note that points to its resolver. The copy
//! that was loaded first is the leader: it serves every call, and is never unloaded.

use std::ffi::{CString, c_char};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use cleave_base::note::Kind;

use super::loaded;
use crate::abi::Code;

pub type Resolver = unsafe extern "C" fn(*const c_char) -> Code;

/// The leader's resolver, unless a linker script has dropped the notes.
pub fn resolver() -> Option<Resolver> {
    static PINNED: AtomicBool = AtomicBool::new(false);
    let (resolver, file) = loaded::find_map(|file| {
        let distance: &[u8; 4] = file.note(Kind::Resolver)?.first_chunk()?;
        let address = distance.as_ptr().wrapping_offset(i32::from_ne_bytes(*distance) as isize);
        // SAFETY: this kind of note holds the distance to a resolver.
        Some((
            unsafe { mem::transmute::<*const u8, Resolver>(address) },
            CString::from(file.name()),
        ))
    })?;
    if !file.is_empty() && !PINNED.swap(true, Ordering::Relaxed) {
        // SAFETY: the name is a C string, and `RTLD_NOLOAD` loads nothing new.
        unsafe {
            libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
    Some(resolver)
}

/// Whether `code` lies in a file that holds a copy of the shim.
pub fn is_in_shim(code: Code) -> bool {
    loaded::find_map(|file| {
        file.note(Kind::Resolver).filter(|_| file.holds(code as usize)).map(drop)
    })
    .is_some()
}
