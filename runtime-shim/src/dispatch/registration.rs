//! Holds registrations back until the first real call chooses a device.
//!
//! Constructors register kernels before `main`. Looking for a GPU then would start NVIDIA's driver
//! before the program has had a chance to fork or to set `CUDA_VISIBLE_DEVICES`.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::mem;
use std::sync::{Mutex, MutexGuard};

use super::backend::Backend;
use super::entry;
use crate::abi::Code;

/// An integer or pointer argument, passed on unread.
type Word = usize;
/// The most arguments that a registration takes after the handle.
type Arguments = [Word; 9];

static JOURNAL: Mutex<Journal> =
    Mutex::new(Journal { backend: None, binaries: BTreeMap::new(), next_handle: 1 });

struct Journal {
    backend: Option<&'static Backend>,
    /// By the handle that the program holds, which counts up in the order of registration.
    binaries: BTreeMap<Word, Binary>,
    next_handle: Word,
}

struct Binary {
    wrapper: Word,
    /// The backend's own handle, once it has been told.
    handle: Option<Word>,
    held: Vec<(&'static CStr, Arguments)>,
}

impl Binary {
    fn flush(&mut self, backend: &Backend) {
        let register = || call(backend, c"__cudaRegisterFatBinary", self.wrapper, [0; 9]);
        let handle = *self.handle.get_or_insert_with(register);
        for (name, arguments) in mem::take(&mut self.held) {
            call(backend, name, handle, arguments);
        }
    }
}

fn call(
    backend: &Backend,
    name: &CStr,
    first: Word,
    [a, b, c, d, e, f, g, h, i]: Arguments,
) -> Word {
    type Function =
        extern "C" fn(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word) -> Word;
    entry::named(name).and_then(|entry| backend.code(entry)).map_or(0, |code| {
        // SAFETY: registrations take only integers and pointers, and under the System V ABI a
        // function ignores the arguments that it does not declare.
        unsafe { mem::transmute::<Code, Function>(code)(first, a, b, c, d, e, f, g, h, i) }
    })
}

fn journal() -> MutexGuard<'static, Journal> {
    cleave_base::lock(&JOURNAL)
}

/// Chooses the backend, if that is still to do, and tells it all that was held back.
pub(super) fn open_backend() -> &'static Backend {
    let backend = Backend::get();
    let mut journal = journal();
    if journal.backend.replace(backend).is_none() {
        journal.binaries.values_mut().for_each(|binary| binary.flush(backend));
        if matches!(backend, Backend::Nvidia(library) if !library.was_preloaded()) {
            // SAFETY: the leader is never unloaded, so the handler outlives the process's exit.
            unsafe { libc::atexit(unregister_all) };
        }
    }
    backend
}

/// The program chose a library after its constructors had run, so at exit that one shuts down
/// before their destructors would unregister.
extern "C" fn unregister_all() {
    let handles: Vec<Word> = journal().binaries.keys().rev().copied().collect();
    handles.into_iter().for_each(|handle| unregister(handle));
}

pub extern "C" fn fat_binary(wrapper: Word) -> Word {
    let mut journal = journal();
    let mut binary = Binary { wrapper, handle: None, held: Vec::new() };
    if let Some(backend) = journal.backend {
        binary.flush(backend);
    }
    let handle = journal.next_handle;
    journal.next_handle += 1;
    journal.binaries.insert(handle, binary);
    handle
}

fn hold(name: &'static CStr, handle: Word, given: &[Word]) {
    let mut arguments = [0; 9];
    arguments[..given.len()].copy_from_slice(given);
    let Journal { backend, binaries, .. } = &mut *journal();
    if let Some(binary) = binaries.get_mut(&handle) {
        binary.held.push((name, arguments));
        if let Some(backend) = backend {
            binary.flush(backend);
        }
    }
}

macro_rules! held {
    ($($function:ident = $export:literal($($argument:ident),*);)*) => {$(
        pub extern "C" fn $function(handle: Word, $($argument: Word),*) {
            hold($export, handle, &[$($argument),*]);
        }
    )*};
}

held! {
    end = c"__cudaRegisterFatBinaryEnd"();
    function = c"__cudaRegisterFunction"(stub, device, name, limit, tid, bid, block, grid, warp);
    variable = c"__cudaRegisterVar"(shadow, device, name, external, size, constant, global);
    managed = c"__cudaRegisterManagedVar"(pointer, device, name, external, size, constant, global);
    // No header declares these two, so every argument register is passed on.
    host_variable = c"__cudaRegisterHostVar"(rsi, rdx, rcx, r8, r9);
    unified_table = c"__cudaRegisterUnifiedTable"(rsi, rdx, rcx, r8, r9);
}

/// The host is about to touch a `__managed__` variable, which needs a device.
pub extern "C" fn init_module(handle: Word) -> u8 {
    let backend = open_backend();
    let handle = journal().binaries.get(&handle).and_then(|binary| binary.handle);
    handle.map_or(0, |handle| call(backend, c"__cudaInitModule", handle, [0; 9]) as u8)
}

pub extern "C" fn unregister(handle: Word) {
    if crate::cpu::is_forked_child() {
        return;
    }
    let mut journal = journal();
    let handle = journal.binaries.remove(&handle).and_then(|binary| binary.handle);
    if let (Some(backend), Some(handle)) = (journal.backend, handle) {
        call(backend, c"__cudaUnregisterFatBinary", handle, [0; 9]);
    }
}
