//! The error that each thread keeps for `cudaGetLastError`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Mutex;

use cleave_base::lock;

use crate::abi::{Error, Result, Status};

// It has no destructor, so it still works while the process exits.
thread_local! {
    pub static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

/// Keeps an error, and names what the device lacks the first time that it is asked for.
pub fn record(result: Result) -> Status {
    static NAMED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    if let Err(Error::Lacks(feature)) = result
        && lock(&NAMED).insert(feature)
    {
        crate::say(format_args!("{feature} is not supported on the CPU device"));
    }
    if result.is_err_and(|error| error != Error::NotReady) {
        LAST_ERROR.set(result.into());
    }
    result.into()
}
