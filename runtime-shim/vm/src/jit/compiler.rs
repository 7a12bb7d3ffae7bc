//! Runs the JIT, which is a program of its own. So LLVM is never in the user's process, where a
//! crash in it would be fatal and `exit` would run its destructors under a compilation.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use cleave_ptx::ir::FunctionId;

use super::Failure;
use crate::interest::Interest;
use crate::memory::memory_file;

/// What to compile. The JIT lowers and plans the kernel again from this.
pub struct Request<'a> {
    pub ptx: &'a str,
    /// See [`cleave_ptx::Options::gap`].
    pub gap: u32,
    pub kernel: FunctionId,
    pub block: [u32; 3],
    pub interest: Interest,
    pub profile: &'a [u8],
}

impl<'a> Request<'a> {
    fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let ([width, height, depth], length) = (self.block, self.profile.len() as u32);
        let header =
            [self.gap, self.kernel.0, width, height, depth, self.interest.to_bits(), length];
        [header.map(u32::to_le_bytes).as_flattened(), self.profile, self.ptx.as_bytes()]
            .into_iter()
            .try_for_each(|part| to.write_all(part))
    }

    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_at_checked(7 * size_of::<u32>())?;
        let header: [[u8; 4]; 7] = header.as_chunks().0.try_into().ok()?;
        let [gap, kernel, width, height, depth, interest, length] = header.map(u32::from_le_bytes);
        let (profile, ptx) = rest.split_at_checked(length as usize)?;
        Some(Self {
            ptx: str::from_utf8(ptx).ok()?,
            gap,
            kernel: FunctionId(kernel),
            block: [width, height, depth],
            interest: Interest::from_bits(interest),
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
        let mut input = memory_file(c"cleave-jit")?;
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
        let mut writable = memory_file(c"cleave-jit")?;
        writable.write_all(self.image)?;
        // A file that is open for writing cannot be executed.
        let readable = File::open(path(&writable))?;
        Ok(path(self.file.get_or_init(|| readable)))
    }
}
