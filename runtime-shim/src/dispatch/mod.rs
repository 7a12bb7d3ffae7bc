//! How an exported function finds the code that serves it.
//!
//! Each export is a jump through its [`Entry`]. The first call binds the entry, much as the dynamic
//! linker binds a PLT slot, so forwarding needs no signatures and costs one indirect jump.

mod backend;
mod entry;
mod exports;
mod libraries;
mod nvidia;
pub mod registration;
mod search;

use std::ffi::CStr;
use std::sync::atomic::Ordering;

use cleave_base::{leader, services};

use crate::abi::{Code, Error, Status};
use backend::Backend;
pub use entry::{Entry, Implementation};
pub(crate) use exports::exports;

/// `own` is this copy's resolver.
pub fn bind(entry: &Entry, own: leader::Resolver) {
    // SAFETY: the name is a C string.
    let code = unsafe { leader::resolver().unwrap_or(own)(entry.name().as_ptr()) };
    entry.target.store(code.cast_mut(), Ordering::Release);
}

/// Finds the code for an export, on behalf of every copy of the shim in the process.
pub fn resolve(entries: &'static [&Entry], name: &CStr) -> Code {
    entry::ENTRIES.get_or_init(|| entries);
    match entry::named(name) {
        Some(Entry { implementation: Implementation::Deferred(hold, _), .. }) => {
            Backend::prepare();
            hold()
        }
        Some(entry) => registration::open_backend().code(entry).unwrap_or(unsupported as Code),
        None if name == services::NAME => (&raw const libraries::SERVICES).cast(),
        None => unsupported as Code,
    }
}

#[unsafe(naked)]
extern "C" fn unsupported() {
    cleave_base::answer_with_entry!(report_unsupported)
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
