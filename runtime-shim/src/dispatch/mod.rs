//! How an exported function finds the code that serves it.
//!
//! Each export is a jump through its [`Entry`]. The first call binds the entry, much as the dynamic
//! linker binds a PLT slot, so forwarding needs no signatures and costs one indirect jump.

mod backend;
mod leader;
mod nvidia;
pub mod registration;

use std::arch::{global_asm, naked_asm};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use crate::abi::{Error, Status};
use crate::table::ENTRIES;
use backend::Backend;

/// The address of a function whose signature is that of the export it serves.
pub type Code = *const ();

/// What an export does when it is not forwarded to NVIDIA's library.
#[derive(Clone, Copy)]
pub enum Service {
    /// The CPU device has no such function.
    Missing,
    Cpu(fn() -> Code),
    /// Needs no device, so it answers even where none could be opened.
    Pure(fn() -> Code),
    /// Held back until a device is chosen: the code that does so, and the CPU device's own.
    Deferred(fn() -> Code, fn() -> Code),
    /// A name that CUDA 13 removed, served by its successor.
    Renamed(&'static Entry),
}

/// One exported function. Copies of the shim read the first three fields of each other's entries.
#[repr(C)]
pub struct Entry {
    target: AtomicPtr<()>,
    name: *const c_char,
    reported: AtomicBool,
    service: Service,
}

// SAFETY: `name` points to a string constant.
unsafe impl Sync for Entry {}

impl Entry {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str, service: Service) -> Self {
        let target = AtomicPtr::new(bind_and_jump as *mut ());
        Self { target, name: name.as_ptr().cast(), reported: AtomicBool::new(false), service }
    }

    pub fn name(&self) -> &'static CStr {
        // SAFETY: `new` stored a string constant that ends in a NUL.
        unsafe { CStr::from_ptr(self.name) }
    }
}

/// Defines the exports and `ENTRIES`. See [`crate::table`] for the syntax.
macro_rules! exports {
    ($($name:ident $(| $per_thread:ident)? $(=> $kind:ident($($path:path),+))?;)*) => {
        $($crate::dispatch::exports!(@both $name [$($per_thread)?] [$($kind($($path),+))?]);)*
        pub static ENTRIES: &[&Entry] = &[$(&$name::ENTRY, $(&$per_thread::ENTRY,)?)*];
    };
    (@both $name:ident [$($per_thread:ident)?] $service:tt) => {
        $crate::dispatch::exports!(@one $name false $service);
        $($crate::dispatch::exports!(@one $per_thread true $service);)?
    };
    (@one $name:ident $per_thread:literal $service:tt) => {
        #[allow(non_snake_case)]
        pub mod $name {
            use super::*;

            pub static ENTRY: Entry = Entry::new(
                concat!(stringify!($name), "\0"),
                $crate::dispatch::exports!(@service $per_thread $service),
            );

            // r11 is free at a call, and tells the target which entry it serves.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $name() {
                std::arch::naked_asm!("lea r11, [rip + {}]", "jmp [r11]", sym ENTRY)
            }
        }
    };
    (@service $per_thread:literal []) => { Service::Missing };
    (@service $per_thread:literal [cpu($handler:path)]) => {
        Service::Cpu(|| $crate::cpu::Handler::export::<$per_thread, true>($handler))
    };
    (@service $per_thread:literal [query($handler:path)]) => {
        Service::Cpu(|| $crate::cpu::Handler::export::<$per_thread, false>($handler))
    };
    (@service $per_thread:literal [raw($function:path)]) => { Service::Cpu(|| $function as _) };
    (@service $per_thread:literal [pure($function:path)]) => { Service::Pure(|| $function as _) };
    (@service $per_thread:literal [deferred($hold:path, $function:path)]) => {
        Service::Deferred(|| $hold as _, || $function as _)
    };
    (@service $per_thread:literal [renamed($successor:path)]) => {
        Service::Renamed({
            use $successor as successor;
            &successor::ENTRY
        })
    };
}
pub(crate) use exports;

/// Where an unbound entry leads: keeps the argument registers, binds the entry in r11, and jumps.
/// No runtime function takes a floating-point argument.
#[unsafe(naked)]
extern "C" fn bind_and_jump() {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, r11",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "mov rdi, r11",
        "call {bind}",
        ".irp register, r11, r9, r8, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "jmp [r11]",
        ".cfi_endproc",
        bind = sym bind,
    )
}

extern "C" fn bind(entry: &Entry) {
    // SAFETY: an entry's name is a C string.
    let code = unsafe { leader::resolver()(entry.name) };
    entry.target.store(code.cast_mut(), Ordering::Release);
}

// At the priority of the constructor in NVIDIA's static runtime.
global_asm!(
    ".pushsection .init_array.00150, \"awR\", @init_array",
    ".balign 8",
    ".quad {}",
    ".popsection",
    sym prepare_before_constructors,
);

/// Other compilers' objects register late, and a host-only file never does.
extern "C" fn prepare_before_constructors() {
    bind(&crate::table::__cudaRegisterFatBinary::ENTRY);
}

/// Finds the code for an export, on behalf of every copy of the shim in the process.
///
/// # Safety
/// `name` is a C string.
unsafe extern "C" fn resolve(name: *const c_char) -> Code {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) };
    match ENTRIES.iter().find(|entry| entry.name() == name) {
        Some(Entry { service: Service::Deferred(hold, _), .. }) => {
            Backend::prepare();
            hold()
        }
        Some(entry) => registration::open_backend().code(entry).unwrap_or(unsupported as Code),
        None => unsupported as Code,
    }
}

#[unsafe(naked)]
extern "C" fn unsupported() {
    naked_asm!("mov rdi, r11", "jmp {}", sym report_unsupported)
}

extern "C" fn report_unsupported(entry: &Entry) -> Status {
    let lack = match Backend::get() {
        Backend::Unavailable(error) => return (*error).into(),
        Backend::Cpu => "is not supported on the CPU device",
        Backend::Nvidia(_) => "is not in NVIDIA's runtime library",
    };
    if !entry.reported.swap(true, Ordering::Relaxed) {
        crate::say(format_args!("{} {lack}", entry.name().to_string_lossy()));
    }
    crate::cpu::record(Err(Error::NotSupported))
}
