//! Room for recursion. clang and LLVM recurse over a program, as deep as its longest sum.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// For our own threads and for the tools alike.
pub const BYTES: usize = 64 << 20;

/// While it lives, the tools that start inherit [`BYTES`] of stack, if the hard limit allows.
pub struct RaisedLimit(Rlimit);

impl RaisedLimit {
    pub fn new() -> Self {
        let before = getrlimit(Resource::Stack);
        let wanted = before.maximum.unwrap_or(u64::MAX).min(BYTES as u64);
        let current = before.current.map(|current| current.max(wanted));
        // Without it, only the very deepest programs fail.
        let _ = setrlimit(Resource::Stack, Rlimit { current, ..before });
        Self(before)
    }
}

/// The program that `--run` starts gets the user's own limit.
impl Drop for RaisedLimit {
    fn drop(&mut self) {
        let _ = setrlimit(Resource::Stack, self.0);
    }
}
