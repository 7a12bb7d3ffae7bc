//! The routines of libraries such as cuBLAS, which reach the device through a C ABI.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use std::{ptr, slice};

use cleave_base::services::{self, Part};
use cleave_core::{Operation, Routine, Turn};
use cleave_vm::observe::{Operand, Refused};

use super::call::ApiCall;
use super::callback::is_in_callback;
use super::{contexts, process};
use crate::abi::{Error, Handle, Result, Status, require};

struct Foreign {
    name: Arc<str>,
    routine: services::Routine,
}

// SAFETY: the ABI lets any thread run a routine, and several at once.
unsafe impl Send for Foreign {}
// SAFETY: likewise.
unsafe impl Sync for Foreign {}

impl Routine for Foreign {
    fn name(&self) -> &Arc<str> {
        &self.name
    }

    fn run(&self, turn: &Turn) {
        let (processors, is_observed) = (turn.crew.size(), turn.is_observed());
        let state = ptr::from_ref(turn).cast();
        let turn = services::Turn { state, processors, is_observed, locate, share };
        // SAFETY: the state is the routine's own, and has not been dropped.
        unsafe { (self.routine.run)(self.routine.state, &turn) };
    }
}

impl Drop for Foreign {
    fn drop(&mut self) {
        // SAFETY: nothing runs the routine any more.
        unsafe { (self.routine.drop)(self.routine.state) };
    }
}

unsafe extern "C" fn locate(turn: *const c_void, operand: &services::Operand) -> *mut u8 {
    let &services::Operand { name, reads, writes, extent: [start, end], runs, run_count } = operand;
    // SAFETY: `turn` is the one that is running, and the ABI gives the operand's pointers their types.
    let (turn, name, runs) = unsafe {
        (&*turn.cast::<Turn>(), CStr::from_ptr(name), slice::from_raw_parts(runs, run_count))
    };
    let name = &name.to_string_lossy();
    turn.locate(&Operand { name, reads, writes, extent: start..end, runs }).unwrap_or(0) as *mut u8
}

unsafe extern "C" fn share(turn: *const c_void, count: usize, part: &Part) {
    let (run, state) = (part.run, part.state as usize);
    // SAFETY: `turn` is the one that is running, and the ABI lets any thread run a part.
    unsafe { (*turn.cast::<Turn>()).crew.share(count, &|index| run(state as _, index)) };
}

/// It leaves the runtime's last error alone, as a library with a runtime of its own does.
pub unsafe extern "C" fn enqueue(stream: Handle, routine: services::Routine, waits: bool) -> u32 {
    // SAFETY: the name is a C string.
    let name = unsafe { CStr::from_ptr(routine.name) }.to_string_lossy().into();
    let result = submit(stream, Foreign { name, routine }, waits);
    process::runtime()
        .into_iter()
        .filter(|_| !is_in_callback())
        .for_each(process::return_to_program);
    Status::from(result).0
}

fn submit(stream: Handle, routine: Foreign, waits: bool) -> Result {
    let runtime = process::runtime()?;
    require(!is_in_callback(), Error::NotPermitted)?;
    runtime.sticky_error()?;
    contexts::enter_runtime();
    let mut call = ApiCall::new(runtime, false, false);
    let stream = call.resolve(stream)?;
    if waits {
        call.forbid_capturing(stream)?;
    }
    call.enqueue(stream, Operation::Routine(Arc::new(routine)))?;
    if waits { call.synchronize_stream(stream) } else { Ok(()) }
}

pub unsafe extern "C" fn refuse(reason: *const c_char) {
    // SAFETY: it is a C string.
    let reason = &unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    if let Ok(runtime) = process::runtime() {
        runtime.call().refuse(Refused::Shape { reason });
    }
}
