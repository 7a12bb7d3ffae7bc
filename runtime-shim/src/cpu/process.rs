//! The one CPU device of the process: its start, `fork` and exit.

use std::ffi::{c_int, c_void};
use std::io::{self, Write};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cleave_core::{Options, Runtime};
use cleave_vm::device::Device;
use cleave_vm::{Fault, FaultKind, readable};

use super::output::Output;
use super::{host_faults, settings};
use crate::abi::{Error, Result, require};
use crate::say;

/// How long a tool waits at exit for kernels that the program did not wait for. One may never end.
const PATIENCE: Duration = Duration::from_secs(5);

static RUNTIME: OnceLock<Option<Arc<Runtime>>> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

pub fn runtime() -> Result<&'static Runtime> {
    require(!is_forked_child(), Error::InitializationError)?;
    let complain = |reason| say(format_args!("the CPU device cannot start: {reason}"));
    RUNTIME
        .get_or_init(|| start().map_err(complain).ok())
        .as_deref()
        .ok_or(Error::InitializationError)
}

/// The device's threads do not survive `fork`, so, as with a GPU, the child cannot use it.
pub fn is_forked_child() -> bool {
    FORKED.load(Relaxed)
}

fn start() -> std::result::Result<Arc<Runtime>, String> {
    extern "C" fn mark_forked() {
        FORKED.store(true, Relaxed);
    }
    let tool = settings::tool().unwrap_or_else(|reason| {
        // A program that ignores errors would otherwise pass, unchecked.
        say(reason);
        fail()
    });
    let options = Options {
        seed: settings::seed()?,
        processors: settings::processors()?,
        statistics: settings::wants_statistics(),
        verifies: settings::verifies(),
        jit: settings::jit()?,
        tool,
        debugger: settings::debugger()?,
        console: Box::new(Output::default()),
        report: Box::new(report),
    };
    // SAFETY: the handler only sets a flag, and this copy of the shim is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(mark_forked)) };
    host_faults::install(on_host_fault);
    Runtime::new(options).map_err(|error| error.to_string())
}

extern "C" fn on_host_fault(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: they are this handler's.
    unsafe { host_faults::handle(RUNTIME.get().and_then(Option::as_deref), info, context) };
}

/// For the end of each call that may have given the device work.
pub fn return_to_program(runtime: &Runtime) {
    if runtime.device().tool().is_some() && host_faults::is_installed(on_host_fault) {
        runtime.let_tool_guard();
    }
}

fn report(fault: &Fault) {
    // A failed assertion has printed its own message.
    if !matches!(fault.kind, FaultKind::Assertion) {
        say(Fault { kernel: readable(&fault.kernel), ..fault.clone() });
    }
}

/// Runs after the program's own exit handlers and destructors, which may still use the device.
/// Without a tool, kernels that are running are not waited for; they end with the process.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if let (Some(Some(runtime)), false) = (RUNTIME.get(), is_forked_child()) {
            runtime.flush_output();
            if settings::wants_statistics() {
                print_statistics(runtime.device());
            }
            write_coverage(runtime);
            finish_tool(runtime);
        }
    }
    at_exit
};

fn print_statistics(device: &Device) {
    let mut text = format!("capabilities: {}\n", device.processors());
    for (name, count) in device.statistics().counters() {
        text += &format!("{name}: {count}\n");
    }
    match device.jit() {
        Some(jit) => text += &jit.statistics.to_string(),
        None => text += "compiled share: 0%\njit unavailable: CLEAVE_JIT is off\n",
    }
    for (kernel, time) in device.statistics().kernel_times() {
        text += &format!("kernel {}: {:.3} ms\n", readable(&kernel), time.as_secs_f64() * 1e3);
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

fn write_coverage(runtime: &Runtime) {
    if !runtime.tally().reports().is_empty() && !runtime.drain(PATIENCE) {
        say("the program ended without waiting for the device, so some lines were not counted");
    }
    for (report, lines) in runtime.tally().reports() {
        if let Err(error) = lines.add_to_file(&report) {
            say(format_args!("cannot add this run's coverage to {}: {error}", report.display()));
        }
    }
}

/// Closes the tool's report, and overrides the program's status if there was an error.
fn finish_tool(runtime: &Runtime) {
    let Some(tool) = runtime.device().tool() else { return };
    if !runtime.drain(PATIENCE) {
        say("the program ended without waiting for the device, so some work was not checked");
    }
    runtime.flush_output();
    flush_streams();
    if !tool.finish() {
        fail();
    }
}

fn flush_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(ptr::null_mut()) };
}

fn fail() -> ! {
    flush_streams();
    // SAFETY: this has no preconditions. `exit` may be running already, and cannot run twice.
    unsafe { libc::_exit(libc::EXIT_FAILURE) }
}
