//! Error handling, and the versions.

use std::ffi::c_char;

use cleave_core::Runtime;

use crate::abi::*;
use crate::cpu::last_error::{LAST_ERROR, record};
use crate::cpu::process;

pub extern "C" fn take_last() -> Status {
    let last = peek_at_last();
    LAST_ERROR.set(Status::SUCCESS);
    last
}

pub extern "C" fn peek_at_last() -> Status {
    match LAST_ERROR.get() {
        Status::SUCCESS => process::runtime().and_then(Runtime::sticky_error).into(),
        last => last,
    }
}

pub extern "C" fn name(status: Status) -> *const c_char {
    status.name().as_ptr()
}

pub extern "C" fn description(status: Status) -> *const c_char {
    status.description().as_ptr()
}

pub extern "C" fn version(version: Out<i32>) -> Status {
    record(version.set(CUDART_VERSION))
}
