//! The handler of `SIGSEGV`, for host code that touches memory which is the device's.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::{mem, ptr};

use cleave_base::lock;
use cleave_base::x86_64::faulting_access;
use cleave_check::{Origin, explain_crash};
use cleave_core::Runtime;
use cleave_vm::observe::{Effect, HostFault};

use crate::abi::Address;
use crate::say;

/// By the address of each allocation of device memory.
static ORIGINS: Mutex<BTreeMap<Address, Origin>> = Mutex::new(BTreeMap::new());

pub type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

fn current() -> libc::sighandler_t {
    // SAFETY: zeros are a valid action, and this call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

/// A program that has a handler of its own keeps it.
pub fn install(handler: Handler) {
    if current() == libc::SIG_DFL {
        // SAFETY: zeros are a valid action, the handler fits the flag, and it is never unloaded.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
        }
    }
}

pub fn is_installed(handler: Handler) -> bool {
    current() == handler as usize
}

pub fn note_allocation(address: Address) {
    lock(&ORIGINS).insert(address, Origin::here());
}

pub fn note_free(address: Address) {
    lock(&ORIGINS).remove(&address);
}

/// Unless the program may go on, the signal comes again, with no handler.
///
/// # Safety
/// The pointers are those that a [`Handler`] was given.
pub unsafe fn handle(runtime: Option<&Runtime>, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the caller's promise.
    let (is_fault, address, (code, writes)) = unsafe {
        ((*info).si_code > 0, (*info).si_addr() as u64, faulting_access(&*context.cast()))
    };
    if let Some(runtime) = runtime.filter(|it| is_fault && it.memory().is_reserved(address)) {
        let (memory, effect) =
            (runtime.memory(), if writes { Effect::Write } else { Effect::Read });
        let (fault, allocation) = (HostFault { address, effect, code }, memory.find(address));
        let tool = runtime.device().tool().filter(|tool| tool.claim_host_fault(memory, fault));
        match tool {
            Some(_) if memory.is_open_to_host(address) => return,
            Some(tool) => _ = tool.finish(),
            None => {
                let origin = allocation.and_then(|it| lock(&ORIGINS).get(&it.address).cloned());
                say(explain_crash(fault, allocation, origin));
            }
        }
    }
    // SAFETY: these have no preconditions.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        // A fault comes again by itself, and the core dump then shows its place.
        if !is_fault {
            libc::raise(libc::SIGSEGV);
        }
    }
}
