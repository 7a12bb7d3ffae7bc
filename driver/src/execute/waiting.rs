//! A clang that is started before its arguments are known.
//!
//! Loading its libraries takes longer than parsing a small program, and can overlap the step before.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};

use crate::tools::Invocation;

pub struct WaitingClang(Option<Child>);

impl WaitingClang {
    pub fn start(mut clang: Command) -> io::Result<Self> {
        clang.arg("@/dev/stdin").stdin(Stdio::piped()).spawn().map(|child| Self(Some(child)))
    }

    /// Sets it to work with the arguments of `command`.
    pub fn release(mut self, command: &Invocation) -> io::Result<Child> {
        let arguments = command.response_file().ok_or(io::ErrorKind::InvalidInput)?;
        let pipe = self.0.as_mut().and_then(|child| child.stdin.take());
        pipe.expect("it is released once").write_all(&arguments)?;
        Ok(self.0.take().expect("it is released once"))
    }
}

impl Drop for WaitingClang {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            // Either fails only if it has gone already.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
