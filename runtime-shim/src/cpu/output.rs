//! What device code prints. As on a GPU it appears when the host next waits for the device, and it
//! goes through C's streams, so that it falls in order with the host's own `printf`.

use std::sync::Mutex;

use cleave_base::lock;
use cleave_vm::Console;

/// A GPU drops the oldest output beyond its buffer; here it is written out early instead.
const BUFFER_LIMIT: usize = 1 << 20;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

#[derive(Default)]
pub struct Output {
    pending: Mutex<Vec<u8>>,
}

impl Console for Output {
    fn print(&self, text: &[u8]) {
        let mut pending = lock(&self.pending);
        pending.extend_from_slice(text);
        if pending.len() > BUFFER_LIMIT {
            write_out(&mut pending);
        }
    }

    fn flush(&self) {
        write_out(&mut lock(&self.pending));
    }

    fn report_assertion(&self, line: &str) {
        // SAFETY: the bytes are `line`'s, and C's streams lock themselves.
        unsafe { libc::fwrite(line.as_ptr().cast(), 1, line.len(), stderr) };
    }
}

fn write_out(pending: &mut Vec<u8>) {
    if !pending.is_empty() {
        // SAFETY: the bytes are `pending`'s, and C's streams lock themselves.
        unsafe { libc::fwrite(pending.as_ptr().cast(), 1, pending.len(), stdout) };
        pending.clear();
    }
}
