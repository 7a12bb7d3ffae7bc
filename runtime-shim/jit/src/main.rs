//! The CPU device's compiler. It answers the requests that come on the socket that is its standard
//! input, until that is closed or has been silent for a while.
//!
//! The device decides when to compile, and its planner decides what. This program must not know the
//! scheduler or the C ABI.

mod compile;
mod emit;
#[path = "../../../codegen/src/llvm/x86_shield.rs"]
mod x86_shield;

use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;
use std::{io, panic, thread};

use cleave_vm::jit::protocol::{self, Reply};

const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_COMPILATION: Duration = Duration::from_secs(120);

fn main() {
    // The user's program must not find a child to wait for, nor a pipe of its own held open.
    // SAFETY: there is one thread, and no descriptor but the first is in use.
    unsafe {
        if libc::fork() != 0 {
            quit();
        }
        libc::dup2(libc::STDOUT_FILENO, libc::STDERR_FILENO);
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) != 0 {
            (3..libc::FD_SETSIZE as i32).for_each(|descriptor| _ = libc::close(descriptor));
        }
    }
    thread::spawn(|| {
        let mut input =
            libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLRDHUP, revents: 0 };
        // SAFETY: there is one entry.
        while unsafe { libc::poll(&mut input, 1, -1) } != 1 {}
        quit();
    });
    panic::set_hook(Box::new(|panic| {
        _ = protocol::send(&*socket(), &Reply::Err(panic.to_string()));
        quit();
    }));
    _ = serve();
    quit();
}

fn socket() -> std::mem::ManuallyDrop<UnixStream> {
    // SAFETY: the descriptor is open, and is never closed.
    std::mem::ManuallyDrop::new(unsafe { UnixStream::from_raw_fd(libc::STDIN_FILENO) })
}

fn serve() -> io::Result<()> {
    let (socket, mut machines) = (socket(), compile::Machines::default());
    socket.set_read_timeout(Some(PATIENCE))?;
    loop {
        let request = protocol::receive(&*socket)?;
        limit_work(LONGEST_COMPILATION);
        let reply: Reply = compile::compile(&request, &mut machines).map_err(|it| it.to_string());
        protocol::send(&*socket, &reply)?;
    }
}

/// Ends the process once it has computed for that much longer, and the interpreter carries on.
fn limit_work(time: Duration) {
    let after = |seconds| libc::timeval { tv_sec: seconds as libc::time_t, tv_usec: 0 };
    let timer = libc::itimerval { it_interval: after(0), it_value: after(time.as_secs()) };
    // SAFETY: the timer is valid, and its signal's default action needs no handler.
    unsafe {
        libc::signal(libc::SIGVTALRM, libc::SIG_DFL);
        // The device's thread that started this program had it blocked.
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::setitimer(libc::ITIMER_VIRTUAL, &timer, std::ptr::null_mut());
    }
}

fn quit() -> ! {
    // SAFETY: nothing is buffered, and LLVM's destructors must not run under a compilation.
    unsafe { libc::_exit(0) }
}
