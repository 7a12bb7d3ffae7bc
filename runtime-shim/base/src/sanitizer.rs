//! What ThreadSanitizer is told, if the program has it.
//!
//! It sees the runtime's allocations and copies, and not its locks. So it is told to ignore the
//! runtime, and that whatever leaves the runtime comes after whatever went in.

use std::ffi::{CStr, c_void};
use std::mem;
use std::sync::OnceLock;

/// Each takes an address, or a place in the source that is not used.
type Hook = unsafe extern "C" fn(*const c_void, i32);

const ENTERING: [&CStr; 3] =
    [c"__tsan_release", c"AnnotateIgnoreReadsBegin", c"AnnotateIgnoreWritesBegin"];
const LEAVING: [&CStr; 3] =
    [c"AnnotateIgnoreWritesEnd", c"AnnotateIgnoreReadsEnd", c"__tsan_acquire"];

static HOOKS: OnceLock<Option<[Vec<Hook>; 2]>> = OnceLock::new();

#[inline]
pub fn in_runtime<T>(work: impl FnOnce() -> T) -> T {
    between(0, work)
}

/// For a call from the runtime back into the program.
pub fn in_program<T>(work: impl FnOnce() -> T) -> T {
    between(1, work)
}

#[inline]
fn between<T>(first: usize, work: impl FnOnce() -> T) -> T {
    let hooks = HOOKS.get().unwrap_or_else(|| {
        // Outside the cell's lock, for which a thread that holds the loader's may wait.
        let found = find(ENTERING).zip(find(LEAVING)).map(Into::into);
        HOOKS.get_or_init(|| found)
    });
    let call = |which: usize| {
        for hook in hooks.iter().flat_map(|hooks| &hooks[which]) {
            // SAFETY: the address is only a name to the one, and an empty text to the others.
            unsafe { hook((&raw const TOKEN).cast(), 0) };
        }
    };
    call(first);
    let result = work();
    call(1 - first);
    result
}

static TOKEN: u64 = 0;

fn find(names: [&CStr; 3]) -> Option<Vec<Hook>> {
    // SAFETY: a function of such a name has that form, and null stands for none.
    let find = |name: &CStr| unsafe {
        mem::transmute::<*mut c_void, Option<Hook>>(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()))
    };
    let found = names.into_iter().map(find).collect();
    // SAFETY: it only clears what a failed search left for the program to find.
    unsafe { libc::dlerror() };
    found
}
