//! What the shim does for the libraries, such as cuBLAS, beyond the runtime API.
//!
//! The two may come from different releases, so this is a C ABI, and a change needs a new [`NAME`].

use std::ffi::{CStr, c_char, c_void};

use crate::leader::Code;

/// The shim's resolver answers this name with the address of its [`Services`].
pub const NAME: &CStr = c"cleaveServices1";

/// Every string is a C string.
#[repr(C)]
pub struct Services {
    /// Who serves a function of the library that has this file name.
    pub route: unsafe extern "C" fn(library: *const c_char, function: *const c_char) -> Route,
    /// NVIDIA's own function, whichever device is in use. It is null if that is not installed.
    pub borrow: unsafe extern "C" fn(library: *const c_char, function: *const c_char) -> Code,
    /// Adds the routine to a stream of the runtime API. Returns a `cudaError_t`.
    pub enqueue: unsafe extern "C" fn(stream: u64, routine: Routine, waits: bool) -> u32,
    /// Tells the checker of a call that is refused for an operand's shape.
    pub refuse: unsafe extern "C" fn(reason: *const c_char),
}

#[repr(C, u8)]
pub enum Route {
    /// This code, from now on.
    Code(Code),
    /// The library's own form for the CPU device.
    Cpu,
    /// The shim serves this library on the CPU device, and lacks the function.
    NotOnCpu,
    /// NVIDIA's library is in use, and lacks the function.
    NotInLibrary,
    /// No library can serve it now. The user has been told why.
    Unavailable,
}

/// Work of a library's, which a graph may run many times and on any thread.
#[repr(C)]
pub struct Routine {
    pub name: *const c_char,
    pub state: *mut c_void,
    pub run: unsafe extern "C" fn(state: *mut c_void, turn: &Turn),
    pub drop: unsafe extern "C" fn(state: *mut c_void),
}

/// What a routine may use while it runs, from any thread.
#[repr(C)]
pub struct Turn {
    pub state: *const c_void,
    pub processors: usize,
    /// Whether [`Operand::runs`] are wanted.
    pub is_observed: bool,
    /// Where the operand's first byte really is. After a null, the routine must give up.
    pub locate: unsafe extern "C" fn(state: *const c_void, operand: &Operand) -> *mut u8,
    /// Calls `part` with each index below `count`, on as many processors as are free.
    pub share: unsafe extern "C" fn(state: *const c_void, count: usize, part: &Part),
}

#[repr(C)]
pub struct Part {
    pub state: *const c_void,
    pub run: unsafe extern "C" fn(state: *const c_void, index: usize),
}

#[repr(C)]
pub struct Operand {
    pub name: *const c_char,
    pub reads: bool,
    pub writes: bool,
    /// The first byte's address, and the one after the last.
    pub extent: [u64; 2],
    /// The parts of the extent that are used.
    pub runs: *const [u64; 2],
    pub run_count: usize,
}
