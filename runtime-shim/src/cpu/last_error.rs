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

pub fn record(result: Result) -> Status {
    if result.is_err_and(|error| error != Error::NotReady) {
        LAST_ERROR.set(result.into());
    }
    tell_lack(result)
}

/// Names what the device lacks, the first time that it is asked for.
pub fn tell_lack(result: Result) -> Status {
    if let Err(Error::Lacks(feature)) = result {
        name_once(feature);
    }
    result.into()
}

pub fn name_once(feature: &str) {
    static NAMED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&NAMED).insert(feature.into()) {
        crate::say(format_args!("{feature} is not supported on the CPU device"));
    }
}
