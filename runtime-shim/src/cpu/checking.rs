//! The runtime's side of the checker: its settings, what it is told, and the exit status.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, ptr, thread};

use cleave_vm::check::{Checker, Transfer};
use cleave_vm::schedule::Task;

use super::context::Context;
use super::runtime::Runtime;
use crate::abi::{Address, Error, Handle, Result};
use crate::{lock, say};

/// How long the exit waits for kernels that the program did not wait for. One may never end.
const PATIENCE: Duration = Duration::from_secs(5);

fn setting(name: &str) -> Option<String> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into())
}

pub fn is_checking() -> bool {
    setting("CLEAVE_CHECK").is_some()
}

pub fn checker() -> Option<Arc<Checker>> {
    let list = setting("CLEAVE_CHECK")?;
    let checks = list.parse().unwrap_or_else(|reason| {
        // A program that ignores errors would otherwise pass, unchecked.
        say(format_args!("CLEAVE_CHECK: {reason}"));
        fail()
    });
    let sarif = env::var_os("CLEAVE_CHECK_REPORT").filter(|path| !path.is_empty());
    Some(Checker::new(checks, sarif.map(Into::into)).into())
}

pub fn seed() -> io::Result<Option<u64>> {
    let parse = |text: String| {
        let complaint = format!("CLEAVE_SEED is '{text}'; it must be a whole number");
        text.parse().map_err(|_| io::Error::other(complaint))
    };
    setting("CLEAVE_SEED").map(parse).transpose()
}

/// Closes the report as the program exits, and overrides its status if there was an error.
pub fn finish(runtime: &Runtime) {
    let Some(checker) = runtime.services.memory.checker() else { return };
    let (tails, start) = (lock(&runtime.state).streams.all_tails(), Instant::now());
    while !tails.iter().all(Task::is_finished) {
        if start.elapsed() > PATIENCE {
            say("the program ended without waiting for the device, so some work was not checked");
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    runtime.output.flush();
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(ptr::null_mut()) };
    if !checker.finish() {
        fail();
    }
}

fn fail() -> ! {
    // SAFETY: neither call has preconditions. `exit` may be running already, and cannot run twice.
    unsafe {
        libc::fflush(ptr::null_mut());
        libc::_exit(libc::EXIT_FAILURE)
    }
}

impl Context {
    /// Under the checker, the task that a transfer must follow in place of `after`.
    pub fn check_after(&self, after: &[Task], transfer: impl FnOnce() -> Transfer) -> Option<Task> {
        Some(self.runtime.device.check(self.memory().checker()?, transfer(), after))
    }

    /// Has the checker look at the transfer that comes next in a stream.
    pub fn check_in(&mut self, stream: Handle, transfer: impl FnOnce() -> Transfer) -> Result {
        let Some(checker) = self.memory().checker() else { return Ok(()) };
        let device = &self.runtime.device;
        self.append(stream, |_, after, _| Ok(device.check(checker, transfer(), after))).map(drop)
    }

    pub fn refuse_free(&self, address: Address) -> Error {
        self.memory().checker().inspect(|checker| checker.refused_free(address));
        Error::InvalidValue
    }
}
