//! The one CPU device of the process: its start, its faults, `fork` and exit.

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, thread};

use cleave_vm::check::readable;
use cleave_vm::device::{Device, Options};
use cleave_vm::memory::Memory;
use cleave_vm::versions::Jit;
use cleave_vm::{Fault, FaultKind, Services};

use super::checking;
use super::context::State;
use super::output::Output;
use crate::abi::{Error, Result, Status};
use crate::say;

const MAX_CAPABILITIES: usize = 1024;

static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

pub struct Runtime {
    pub device: Device,
    pub services: Arc<Services>,
    pub jit: Option<Arc<Jit>>,
    pub output: Output,
    pub state: Mutex<State>,
    /// The device's fault, once a host thread has met it. Only calls that wait or poll do, so the
    /// call that first returns it does not depend on timing.
    sticky: AtomicU32,
}

/// The device's threads do not survive `fork`, so, as with a GPU, the child cannot use it.
pub fn is_forked_child() -> bool {
    FORKED.load(Relaxed)
}

impl Runtime {
    pub fn get() -> Result<&'static Self> {
        if is_forked_child() {
            return Err(Error::InitializationError);
        }
        let started = RUNTIME.get_or_init(|| {
            Self::start().map_err(|reason| {
                say(format_args!("the CPU device cannot start: {reason}"));
                Error::InitializationError
            })
        });
        started.as_ref().map_err(|&error| error)
    }

    fn start() -> io::Result<Self> {
        extern "C" fn mark_forked() {
            FORKED.store(true, Relaxed);
        }

        let (checker, seed) = (checking::checker(), checking::seed()?);
        let memory = Arc::new(Memory::with_checker(checker.clone())?);
        let (capabilities, statistics) = (capabilities(seed.is_some())?, wants_statistics());
        let options = Options { capabilities, statistics, report, checker, seed };
        let output = Output::default();
        let services =
            Services { memory, textures: Arc::default(), console: Box::new(output.clone()) };
        // SAFETY: the handler only sets a flag, and this copy of the shim is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(mark_forked)) };
        Ok(Self {
            device: Device::new(options)?,
            services: Arc::new(services),
            jit: super::jit::from_environment(wants_statistics())?,
            output,
            state: Mutex::default(),
            sticky: AtomicU32::new(0),
        })
    }

    pub fn sticky_error(&self) -> Result {
        match Status(self.sticky.load(Relaxed)) {
            Status::SUCCESS => Ok(()),
            status => Err(status.error().unwrap_or(Error::Unknown)),
        }
    }

    /// What a call that has waited for the device does next: shows its output and its fault.
    pub fn observe(&self) -> Result {
        self.output.flush();
        if let Some(fault) = self.device.fault() {
            self.sticky.store(error_for(&fault) as u32, Relaxed);
        }
        self.sticky_error()
    }

    pub fn clear_fault(&self) {
        self.device.clear_fault();
        self.sticky.store(0, Relaxed);
    }

    fn print_statistics(&self) {
        let statistics = self.device.statistics();
        let mut text = format!("capabilities: {}\n", self.device.capabilities());
        for (name, count) in statistics.counters() {
            text += &format!("{name}: {count}\n");
        }
        match &self.jit {
            Some(jit) => text += &jit.statistics.to_string(),
            None => text += "compiled share: 0%\njit unavailable: CLEAVE_JIT is off\n",
        }
        for (kernel, time) in statistics.kernel_times() {
            text += &format!("kernel {}: {:.3} ms\n", readable(&kernel), time.as_secs_f64() * 1e3);
        }
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

/// Only one thread can repeat the order that a seed gives.
fn capabilities(is_seeded: bool) -> io::Result<NonZero<usize>> {
    let Some(setting) = env::var_os("CLEAVE_THREADS").filter(|setting| !setting.is_empty()) else {
        return Ok(thread::available_parallelism()
            .ok()
            .filter(|_| !is_seeded)
            .unwrap_or(NonZero::<usize>::MIN));
    };
    let setting = setting.to_string_lossy();
    setting
        .parse()
        .ok()
        .filter(|count: &NonZero<usize>| count.get() <= MAX_CAPABILITIES)
        .ok_or_else(|| {
            io::Error::other(format!(
                "CLEAVE_THREADS is '{setting}'; it must be a number from 1 to {MAX_CAPABILITIES}"
            ))
        })
}

fn wants_statistics() -> bool {
    env::var_os("CLEAVE_STATS").is_some_and(|setting| !setting.is_empty() && setting != "0")
}

fn report(fault: &Fault) {
    let checker = Runtime::get().ok().and_then(|runtime| runtime.services.memory.checker());
    // A failed assertion has printed its own message.
    if !matches!(fault.kind, FaultKind::Assertion) && !checker.is_some_and(|it| it.claim(fault)) {
        say(Fault { kernel: readable(&fault.kernel), ..fault.clone() });
    }
}

pub fn error_for(fault: &Fault) -> Error {
    match fault.kind {
        FaultKind::IllegalAddress { .. }
        | FaultKind::InvalidHandle(_)
        | FaultKind::OutsideSurface => Error::IllegalAddress,
        FaultKind::MisalignedAddress { .. } => Error::MisalignedAddress,
        FaultKind::StackOverflow => Error::HardwareStackError,
        FaultKind::Assertion => Error::Assert,
        FaultKind::InvalidTarget => Error::InvalidPc,
        FaultKind::InvalidBarrier => Error::IllegalInstruction,
        FaultKind::Trap | FaultKind::Deadlock(..) => Error::LaunchFailure,
    }
}

/// Runs after the program's own exit handlers and destructors, which may still use the device.
/// Kernels that are running are not waited for; they end with the process.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if let (Some(Ok(runtime)), false) = (RUNTIME.get(), is_forked_child()) {
            runtime.output.flush();
            if wants_statistics() {
                runtime.print_statistics();
            }
            checking::finish(runtime);
        }
    }
    at_exit
};
