//! How the runtime keeps out of the way of the process that it is in.

use std::{io, mem, ptr, thread};

use crate::sanitizer;

/// A thread's own faults, and a profiler's tick, which is for whichever thread is running.
const TAKEN: [libc::c_int; 7] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGSYS,
    libc::SIGPROF,
];

/// Starts a thread that takes none of the signals that are sent to the process.
pub fn spawn(builder: thread::Builder, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: the sets are plain data. The new thread inherits the mask, which is then restored.
    unsafe {
        let (mut blocked, mut old) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut blocked);
        TAKEN.into_iter().for_each(|signal| _ = libc::sigdelset(&mut blocked, signal));
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut old);
        let spawned = builder.spawn(|| sanitizer::in_runtime(work));
        libc::pthread_sigmask(libc::SIG_SETMASK, &old, ptr::null_mut());
        spawned.map(drop)
    }
}

/// Rust's first new thread takes the loader's lock. Call this before there are any locks to hold.
pub fn prepare_for_threads() {
    let _ = spawn(thread::Builder::new(), || {});
}

/// Past `ulimit -f`, even a file in memory would kill the program with SIGXFSZ.
pub fn check_file_size(bytes: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: it fills the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    let refusal = || io::Error::other(format!("`ulimit -f` forbids a file of {bytes} bytes"));
    if bytes <= limit.rlim_cur { Ok(()) } else { Err(refusal()) }
}
