//! The runtime API on the CPU device.
//!
//! [`api`] has a function for each export. They are ordinary Rust functions that take a
//! [`Context`] and return a `Result`; [`Handler`] turns them into C functions.

pub mod api;
mod capture;
mod checking;
mod context;
mod graph;
mod handles;
mod jit;
mod module;
mod operation;
mod output;
mod runtime;
mod stream;
mod transfer;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::mem;
use std::sync::Mutex;

use crate::abi::{Error, Result, Status};
use crate::dispatch::Code;
pub use checking::is_checking;
use context::Context;
use runtime::Runtime;
pub use runtime::is_forked_child;

// None of these has a destructor, so they still work while the process exits.
thread_local! {
    static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Keeps an error for `cudaGetLastError`.
pub fn record(result: Result) -> Status {
    if result.is_err_and(|error| error != Error::NotReady) {
        LAST_ERROR.set(result.into());
    }
    result.into()
}

/// Calls back into the program, which may not use the API meanwhile.
fn call_program(callback: impl FnOnce()) {
    let outer = IN_CALLBACK.replace(true);
    callback();
    IN_CALLBACK.set(outer);
}

fn serve(per_thread: bool, sticky: bool, handler: impl FnOnce(&mut Context) -> Result) -> Status {
    record(cleave_vm::float_mode::with_default(|| {
        let runtime = Runtime::get()?;
        if IN_CALLBACK.get() {
            return Err(Error::NotPermitted);
        }
        if sticky {
            runtime.sticky_error()?;
        }
        handler(&mut Context::new(runtime, per_thread))
    }))
}

/// A function of [`api`], with `Arguments` after its context.
pub trait Handler<Arguments> {
    /// The C function. With `PER_THREAD`, stream 0 is the calling thread's own; with `STICKY`, it
    /// fails once a kernel has faulted.
    fn export<const PER_THREAD: bool, const STICKY: bool>(self) -> Code;
}

macro_rules! handlers {
    () => { handlers!(@one); };
    ($first:ident $($rest:ident)*) => {
        handlers!(@one $first $($rest)*);
        handlers!($($rest)*);
    };
    (@one $($argument:ident)*) => {
        impl<Function, $($argument),*> Handler<($($argument,)*)> for Function
        where
            Function: Fn(&mut Context, $($argument),*) -> Result,
        {
            fn export<const PER_THREAD: bool, const STICKY: bool>(self) -> Code {
                #[allow(non_snake_case)]
                extern "C" fn exported<
                    const PER_THREAD: bool, const STICKY: bool, Function, $($argument),*
                >($($argument: $argument),*) -> Status
                where
                    Function: Fn(&mut Context, $($argument),*) -> Result,
                {
                    const { assert!(size_of::<Function>() == 0) };
                    // SAFETY: the type has no bytes, and `export` was given a value of it.
                    let function: Function = unsafe { mem::zeroed() };
                    serve(PER_THREAD, STICKY, |context| function(context, $($argument),*))
                }
                exported::<PER_THREAD, STICKY, Function, $($argument),*> as Code
            }
        }
    };
}

handlers!(A B C D E F G H I);

/// `Ok` if `condition` holds, and `cudaErrorInvalidValue` if not.
fn ensure(condition: bool) -> Result {
    require(condition, Error::InvalidValue)
}

fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// `cudaErrorNotSupported`, with a message the first time.
fn refuse(feature: &'static str) -> Error {
    static REPORTED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    if crate::lock(&REPORTED).insert(feature) {
        crate::say(format_args!("{feature} is not supported on the CPU device"));
    }
    Error::NotSupported
}
