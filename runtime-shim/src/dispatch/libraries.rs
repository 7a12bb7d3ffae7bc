//! Who serves the functions of the driver and of libraries such as cuBLAS. They follow the runtime.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::Mutex;

use cleave_base::cuda13::{DRIVER_LIBRARY, MANAGEMENT_LIBRARY};
use cleave_base::lock;
use cleave_base::services::{Route, Services};

use super::backend::{self, Backend};
use super::registration;
use super::search::{self, Opened};
use crate::abi::Code;
use crate::cpu::{driver, routines};

pub static SERVICES: Services =
    Services { route, borrow, enqueue: routines::enqueue, refuse: routines::refuse };

unsafe extern "C" fn route(library: *const c_char, function: *const c_char) -> Route {
    // SAFETY: both are C strings.
    let [library, function] = [library, function].map(|name| unsafe { CStr::from_ptr(name) });
    let library = &*library.to_string_lossy();
    let forward = |to: Opened| to.function(function).map_or(Route::NotInLibrary, Route::Code);
    if library == MANAGEMENT_LIBRARY {
        return search::find(library, function).map_or(Route::Cpu, forward);
    }
    let is_driver = library == DRIVER_LIBRARY;
    if is_driver && let Some(driver) = backend::chosen_driver() {
        return forward(driver);
    }
    if backend::IS_CHOOSING.get() {
        return Route::Unavailable;
    }
    let name = &*function.to_string_lossy();
    match registration::open_backend() {
        backend
            if is_driver && (matches!(backend, Backend::Cpu) || name.starts_with("cuGetError")) =>
        {
            driver::table::exported(name).map_or(Route::NotOnCpu, Route::Code)
        }
        Backend::Cpu => Route::Cpu,
        Backend::Nvidia(_) => search::find(library, function).map_or_else(complain, forward),
        Backend::Unavailable(_) => Route::Unavailable,
    }
}

fn complain(reason: String) -> Route {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&SAID).insert(reason.clone()) {
        crate::say(format_args!("the program runs on a GPU, but {reason}"));
    }
    Route::Unavailable
}

unsafe extern "C" fn borrow(library: *const c_char, function: *const c_char) -> Code {
    // SAFETY: both are C strings.
    let [library, function] = [library, function].map(|name| unsafe { CStr::from_ptr(name) });
    let found = search::find(&library.to_string_lossy(), function).ok();
    found.and_then(|library| library.function(function)).unwrap_or(ptr::null())
}
