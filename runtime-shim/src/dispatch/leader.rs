//! Makes all copies of the shim in a process act as one.
//!
//! Every library that links the shim statically has a copy, and under `RTLD_LOCAL` they cannot see
//! each other's symbols. So each copy carries an ELF note that points to its resolver. The copy
//! that was loaded first is the leader: it serves every call, and is never unloaded.

use std::arch::global_asm;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, slice};

use super::Code;

type Resolver = unsafe extern "C" fn(*const c_char) -> Code;

/// The note up to its descriptor: the two lengths, the type and the name.
const NOTE_HEAD: &[u8; 20] = b"\x07\0\0\0\x04\0\0\0\x01\0\0\0cleave\0\0";

global_asm!(
    ".pushsection .note.cleave, \"aR\", @note",
    ".balign 4",
    ".long 7, 4, 1",
    ".asciz \"cleave\"",
    ".balign 4",
    ".long {} - .",
    ".popsection",
    sym super::resolve,
);

struct ShimCopy {
    resolver: Resolver,
    /// The file's name; empty for the executable.
    file: *const c_char,
}

/// The leader's resolver.
pub fn resolver() -> Resolver {
    static PINNED: AtomicBool = AtomicBool::new(false);
    // A linker script may have dropped the notes, which leaves this copy on its own.
    let Some(leader) = find_copy(|_| true) else { return super::resolve };
    // SAFETY: the name is the loader's C string, and `RTLD_NOLOAD` loads nothing new.
    unsafe {
        if *leader.file != 0 && !PINNED.swap(true, Ordering::Relaxed) {
            libc::dlopen(leader.file, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
    leader.resolver
}

/// Whether `code` lies in a file that holds a copy of the shim.
pub fn is_in_shim(code: Code) -> bool {
    let holds_code = |file: &libc::dl_phdr_info| {
        segments(file, libc::PT_LOAD).any(|segment| segment.contains(&(code as usize)))
    };
    find_copy(holds_code).is_some()
}

/// The first copy, in load order, among the files that `wanted` accepts.
fn find_copy(wanted: impl Fn(&libc::dl_phdr_info) -> bool) -> Option<ShimCopy> {
    type Visitor<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;
    unsafe extern "C" fn visit(
        file: *mut libc::dl_phdr_info,
        _: usize,
        visitor: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        unsafe { (*visitor.cast::<Visitor>())(&*file).into() }
    }

    let mut found = None;
    let mut visitor: Visitor = &mut |file| {
        found = wanted(file).then(|| copy_in(file)).flatten();
        found.is_some()
    };
    // SAFETY: `visit` expects a pointer to a `Visitor`, and this one outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
    found
}

fn copy_in(file: &libc::dl_phdr_info) -> Option<ShimCopy> {
    segments(file, libc::PT_NOTE).find_map(|segment| {
        // SAFETY: a loaded file's notes are mapped and read-only.
        let notes = unsafe { slice::from_raw_parts(segment.start as *const u8, segment.len()) };
        let note = notes.windows(NOTE_HEAD.len() + 4).find(|bytes| bytes.starts_with(NOTE_HEAD))?;
        let offset: &[u8; 4] = note.last_chunk()?;
        let address = offset.as_ptr().wrapping_offset(i32::from_ne_bytes(*offset) as isize);
        // SAFETY: the descriptor of this note is the distance to a resolver.
        let resolver = unsafe { mem::transmute::<*const u8, Resolver>(address) };
        Some(ShimCopy { resolver, file: file.dlpi_name })
    })
}

fn segments(file: &libc::dl_phdr_info, kind: u32) -> impl Iterator<Item = std::ops::Range<usize>> {
    // SAFETY: the loader gives the address and the number of the file's program headers.
    let headers = unsafe { slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()) };
    headers.iter().filter(move |header| header.p_type == kind).map(|header| {
        let start = file.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
        start..start + header.p_memsz as usize
    })
}
