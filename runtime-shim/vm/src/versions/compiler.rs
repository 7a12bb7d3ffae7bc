//! Runs the JIT, which is a program of its own. So LLVM is never in the user's process, where a
//! crash in it would be fatal and `exit` would run its destructors under a compilation.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::Failure;

/// What to compile. The JIT lowers and plans the kernel again from this.
pub struct Request<'a> {
    pub ptx: &'a str,
    /// The kernel's index among the module's functions.
    pub kernel: u32,
    pub block: [u32; 3],
    pub profile: &'a [u8],
}

impl<'a> Request<'a> {
    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let [width, height, depth] = self.block;
        let header = [self.kernel, width, height, depth, self.profile.len() as u32];
        [header.map(u32::to_le_bytes).as_flattened(), self.profile, self.ptx.as_bytes()]
            .into_iter()
            .try_for_each(|part| to.write_all(part))
    }

    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_at_checked(5 * size_of::<u32>())?;
        let header: [[u8; 4]; 5] = header.as_chunks().0.try_into().ok()?;
        let [kernel, width, height, depth, length] = header.map(u32::from_le_bytes);
        let (profile, ptx) = rest.split_at_checked(length as usize)?;
        Some(Self {
            ptx: str::from_utf8(ptx).ok()?,
            kernel,
            block: [width, height, depth],
            profile,
        })
    }
}

pub struct Compiler {
    /// The JIT's executable.
    pub image: &'static [u8],
    file: OnceLock<File>,
}

impl Compiler {
    pub fn new(image: &'static [u8]) -> Self {
        Self { image, file: OnceLock::new() }
    }

    /// Returns an object file. With `dump`, the JIT also writes its IR to files with that stem.
    pub fn compile(&self, request: &Request, dump: Option<&Path>) -> Result<Vec<u8>, Failure> {
        let mut input = memory_file()?;
        request.write(&mut input)?;
        input.rewind()?;
        let mut command = Command::new(self.path()?);
        // What a user preloads, such as a profiler or a sanitiser, is meant for their own program.
        let output = command.args(dump).env_remove("LD_PRELOAD").stdin(input).output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr);
        Err(Failure::Compile(
            output.status,
            message.split_whitespace().collect::<Vec<_>>().join(" "),
        ))
    }

    fn path(&self) -> io::Result<PathBuf> {
        let path = |file: &File| PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        if let Some(file) = self.file.get() {
            return Ok(path(file));
        }
        let mut writable = memory_file()?;
        writable.write_all(self.image)?;
        // A file that is open for writing cannot be executed.
        let readable = File::open(path(&writable))?;
        Ok(path(self.file.get_or_init(|| readable)))
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name ends in a zero byte.
    match unsafe { libc::memfd_create(c"cleave-jit".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}
