//! The files that the process has loaded, and cleavecc's notes in them.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::slice;

use crate::note;

pub struct File<'a>(&'a libc::dl_phdr_info);

/// The first result, in the order in which the files were loaded.
pub fn find_map<T>(look: impl Fn(File) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(File) -> bool;
    unsafe extern "C" fn visit(
        file: *mut libc::dl_phdr_info,
        _: usize,
        visitor: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given below.
        unsafe { (*visitor.cast::<Visitor>())(File(&*file)).into() }
    }
    let mut found = None;
    let mut visitor: Visitor = &mut |file| {
        found = look(file);
        found.is_some()
    };
    // SAFETY: `visit` expects a pointer to a `Visitor`, and this one outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut visitor).cast()) };
    found
}

/// The path that the first note of this kind holds.
pub fn noted_path(kind: note::Kind) -> Option<PathBuf> {
    find_map(|file| Some(OsStr::from_bytes(file.note(kind)?).into()))
}

impl File<'_> {
    /// Empty for the executable.
    pub fn name(&self) -> &CStr {
        // SAFETY: it is the loader's C string.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|segment| segment.contains(&address))
    }

    pub fn note(&self, kind: note::Kind) -> Option<&[u8]> {
        self.note_starting(kind, &[])
    }

    pub fn note_starting(&self, kind: note::Kind, start: &[u8]) -> Option<&[u8]> {
        self.segments(libc::PT_NOTE).find_map(|segment| {
            // SAFETY: a loaded file's notes are mapped and read-only.
            note::find(
                unsafe { slice::from_raw_parts(segment.start as *const u8, segment.len()) },
                kind,
                start,
            )
        })
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the loader gives the address and the number of the file's program headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
    }
}
