//! Runs the JIT, which is a program of its own. So LLVM is never in the user's process, where a
//! crash in it would be fatal and `exit` would run its destructors under a compilation.
//!
//! Starting it takes longer than compiling a small kernel, so it stays for the next.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use cleave_base::lock;

use super::Failure;
use super::protocol::{self, Reply, Sent};
use super::statistics::Counter;
use crate::memory::memory_file;

pub struct Compiler {
    /// The JIT's executable.
    pub image: &'static [u8],
    library_path: Option<OsString>,
    idle: Mutex<Vec<Server>>,
}

struct Server {
    socket: UnixStream,
    inode: Option<u64>,
}

impl Compiler {
    pub fn new(image: &'static [u8], library_path: Option<OsString>) -> Self {
        Self { image, library_path, idle: Mutex::default() }
    }

    /// Returns an object file.
    pub fn compile(&self, request: &Sent, starts: &Counter) -> Result<Vec<u8>, Failure> {
        // One that has been idle for long has gone.
        let known = lock(&self.idle).pop().and_then(Server::if_still_ours);
        let reply = match known.and_then(|server| self.ask(server, request).ok()) {
            Some(reply) => reply,
            None => {
                let (server, complaint) = self.start()?;
                starts.add(1);
                let ended = || if complaint.is_empty() { "it ended".into() } else { complaint };
                self.ask(server, request).unwrap_or_else(|_| Err(ended()))
            }
        };
        reply.map_err(|message| {
            Failure::Compile(message.split_whitespace().collect::<Vec<_>>().join(" "))
        })
    }

    fn ask(&self, server: Server, request: &Sent) -> io::Result<Reply> {
        protocol::send(&server.socket, request)?;
        let reply = protocol::receive(&server.socket)?;
        lock(&self.idle).push(server);
        Ok(reply)
    }

    /// Also returns what it said as it started, such as that it found no LLVM.
    fn start(&self) -> io::Result<(Server, String)> {
        let path = |file: &File| format!("/proc/self/fd/{}", file.as_raw_fd());
        // A file that is open for writing cannot be executed. A clone is never a standard stream.
        let program = {
            cleave_base::guest::check_file_size(self.image.len() as u64)?;
            let mut writable = memory_file(c"cleave-jit")?;
            writable.write_all(self.image)?;
            File::open(path(&writable))?.try_clone()?
        };
        let (socket, theirs) =
            UnixStream::pair().and_then(|(ours, theirs)| Ok((ours.try_clone()?, theirs)))?;
        let mut child = Command::new(path(&program))
            // What a user preloads, such as a profiler or a sanitiser, is meant for their own program.
            .env_remove("LD_PRELOAD")
            .envs(self.library_path.iter().map(|path| ("LD_LIBRARY_PATH", path)))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut complaint = Vec::new();
        child.stderr.take().map(|mut pipe| pipe.read_to_end(&mut complaint)).transpose()?;
        // It has left the work to a child of its own. The program may have reaped it already.
        _ = child.wait();
        let server = Server { inode: inode(&socket), socket };
        Ok((server, String::from_utf8_lossy(&complaint).into()))
    }
}

impl Server {
    /// The program may have closed the descriptor, and opened something else in its place.
    fn if_still_ours(self) -> Option<Self> {
        if inode(&self.socket) == self.inode {
            return Some(self);
        }
        mem::forget(self);
        None
    }
}

fn inode(socket: &UnixStream) -> Option<u64> {
    // SAFETY: any bytes are a `stat`, and the call writes no more than one.
    unsafe {
        let mut status: libc::stat = mem::zeroed();
        (libc::fstat(socket.as_raw_fd(), &mut status) == 0).then_some(status.st_ino)
    }
}
