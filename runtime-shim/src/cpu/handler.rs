//! Turns the functions of [`api`](super::api) and [`driver`](super::driver) into C functions.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use cleave_base::x86_64::float_mode;
use cleave_base::{lock, sanitizer};
use cleave_core::Reason;
use cleave_vm::observe::Refused;

use super::call::ApiCall;
use super::callback::is_in_callback;
use super::contexts::{self, IS_STARTED};
use super::last_error::{record, tell_lack};
use super::process;
use crate::abi::{Code, Error, Result, Status, require};

/// Bits that say how a call is served.
pub mod rules {
    /// Stream 0 is the calling thread's own.
    pub const PER_THREAD: u8 = 1;
    /// It fails once a kernel has faulted.
    pub const STICKY: u8 = 2;
    /// It needs `cuInit`, returns a `CUresult`, and leaves the runtime's last error alone.
    pub const DRIVER: u8 = 4;
    /// It needs a current context.
    pub const CONTEXT: u8 = 8;
}

/// A function that takes `Arguments` after its call.
pub trait Handler<Arguments> {
    fn export<const RULES: u8>(self) -> Code;
}

/// `code` is the C function, by which a tool's report finds its name.
fn serve(given: u8, code: Code, handler: &dyn Fn(&mut ApiCall) -> Result) -> Status {
    let has = |rule| given & rule != 0;
    let work = || {
        if !IS_STARTED.load(Relaxed) {
            require(!has(rules::DRIVER), Error::InitializationError)?;
            IS_STARTED.store(true, Relaxed);
        }
        let runtime = process::runtime()?;
        require(!is_in_callback(), Error::NotPermitted)?;
        if has(rules::CONTEXT) {
            contexts::current()?;
        }
        if has(rules::STICKY) {
            runtime.sticky_error()?;
            if !has(rules::DRIVER) {
                contexts::enter_runtime();
            }
        }
        let mut call = ApiCall::new(runtime, has(rules::PER_THREAD), has(rules::DRIVER));
        let result = handler(&mut call);
        if runtime.device().tool().is_some() {
            let is_own =
                |&error: &Error| error != Error::NotReady && runtime.sticky_error().is_ok();
            result.err().filter(is_own).inspect(|&error| tell_tool(&call, code, error));
            drop(call);
            process::return_to_program(runtime);
        }
        result
    };
    let result = sanitizer::in_runtime(|| float_mode::with_default(work));
    if has(rules::DRIVER) { tell_lack(result).for_driver() } else { record(result) }
}

#[cold]
fn tell_tool(call: &ApiCall, code: Code, error: Error) {
    let status = Status::from(error);
    let reason = match call.take_reason() {
        Reason::Told => return,
        Reason::Given(reason) => reason.into(),
        Reason::Unknown => status.description().to_string_lossy(),
    };
    let (names, error) = (lock(&NAMES), &status.name().to_string_lossy());
    let function = names.get(&(code as usize)).copied().unwrap_or("a call");
    call.refuse(Refused::Call { function, error, reason: &reason });
}

/// The name under which the program last asked for each function's code.
static NAMES: Mutex<BTreeMap<usize, &str>> = Mutex::new(BTreeMap::new());

pub fn named(name: &'static str, code: Code) -> Code {
    lock(&NAMES).insert(code as usize, name);
    code
}

macro_rules! handlers {
    () => { handlers!(@one); };
    ($first:ident $($rest:ident)*) => {
        handlers!(@one $first $($rest)*);
        handlers!($($rest)*);
    };
    (@one $($argument:ident)*) => {
        impl<Function, $($argument: Copy),*> Handler<($($argument,)*)> for Function
        where
            Function: Fn(&mut ApiCall, $($argument),*) -> Result,
        {
            fn export<const RULES: u8>(self) -> Code {
                #[allow(non_snake_case)]
                extern "C" fn exported<const RULES: u8, Function, $($argument: Copy),*>(
                    $($argument: $argument),*
                ) -> Status
                where
                    Function: Fn(&mut ApiCall, $($argument),*) -> Result,
                {
                    const { assert!(size_of::<Function>() == 0) };
                    // SAFETY: the type has no bytes, and `export` was given a value of it.
                    let function: Function = unsafe { mem::zeroed() };
                    serve(RULES, exported::<RULES, Function, $($argument),*> as Code, &move |call| function(call, $($argument),*))
                }
                exported::<RULES, Function, $($argument),*> as Code
            }
        }
    };
}

handlers!(A B C D E F G H I J K L M N O P);
