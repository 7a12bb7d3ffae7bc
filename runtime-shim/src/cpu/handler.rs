//! Turns the functions of [`api`](super::api) into C functions.

use std::mem;

use cleave_base::x86_64::float_mode;

use super::call::ApiCall;
use super::callback::is_in_callback;
use super::last_error::record;
use super::process;
use crate::abi::{Code, Error, Result, Status, require};

/// A function that takes `Arguments` after its call.
pub trait Handler<Arguments> {
    /// The C function. With `PER_THREAD`, stream 0 is the calling thread's own; with `STICKY`, it
    /// fails once a kernel has faulted.
    fn export<const PER_THREAD: bool, const STICKY: bool>(self) -> Code;
}

fn serve(per_thread: bool, sticky: bool, handler: impl FnOnce(&mut ApiCall) -> Result) -> Status {
    record(float_mode::with_default(|| {
        let runtime = process::runtime()?;
        require(!is_in_callback(), Error::NotPermitted)?;
        if sticky {
            runtime.sticky_error()?;
        }
        handler(&mut ApiCall::new(runtime, per_thread))
    }))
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
            Function: Fn(&mut ApiCall, $($argument),*) -> Result,
        {
            fn export<const PER_THREAD: bool, const STICKY: bool>(self) -> Code {
                #[allow(non_snake_case)]
                extern "C" fn exported<
                    const PER_THREAD: bool, const STICKY: bool, Function, $($argument),*
                >($($argument: $argument),*) -> Status
                where
                    Function: Fn(&mut ApiCall, $($argument),*) -> Result,
                {
                    const { assert!(size_of::<Function>() == 0) };
                    // SAFETY: the type has no bytes, and `export` was given a value of it.
                    let function: Function = unsafe { mem::zeroed() };
                    serve(PER_THREAD, STICKY, |call| function(call, $($argument),*))
                }
                exported::<PER_THREAD, STICKY, Function, $($argument),*> as Code
            }
        }
    };
}

handlers!(A B C D E F G H I);
