//! One call of either API, and the streams that its handles stand for.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use cleave_core::{Call, Runtime, StreamId};

use super::books::books;
use super::contexts::{self, Object};
use super::process;
use crate::abi::{Handle, Result, cudaStreamLegacy, cudaStreamPerThread};

pub struct ApiCall {
    core: Call<'static>,
    /// Whether stream 0 means the calling thread's own stream.
    per_thread: bool,
    is_of_driver: bool,
}

thread_local! {
    static OWN_STREAM: Cell<StreamId> = const { Cell::new(StreamId(0)) };
    static OWN_STREAM_CLEANUP: OwnStreamCleanup = const { OwnStreamCleanup };
}

impl ApiCall {
    pub fn new(runtime: &'static Runtime, per_thread: bool, is_of_driver: bool) -> Self {
        Self { core: runtime.call(), per_thread, is_of_driver }
    }

    pub fn resolve(&mut self, stream: Handle) -> Result<StreamId> {
        if self.is_of_driver && stream <= cudaStreamPerThread {
            contexts::current()?;
        }
        match stream {
            0 if !self.per_thread => Ok(StreamId::LEGACY),
            cudaStreamLegacy => Ok(StreamId::LEGACY),
            0 | cudaStreamPerThread => {
                if self.stream(OWN_STREAM.get()).is_err() {
                    OWN_STREAM.set(self.create_stream(true, 0));
                    // The first use arranges for the drop; it fails only if the thread is ending.
                    let _ = OWN_STREAM_CLEANUP.try_with(|_| ());
                }
                Ok(OWN_STREAM.get())
            }
            _ => self.stream(StreamId(stream)).map(|_| StreamId(stream)),
        }
    }

    pub fn close_stream(&mut self, stream: StreamId) -> Result {
        self.destroy_stream(stream)?;
        contexts::disown(Object::Stream(stream));
        books().stream_hints.remove(&stream);
        Ok(())
    }
}

struct OwnStreamCleanup;

impl Drop for OwnStreamCleanup {
    fn drop(&mut self) {
        // The main thread's stream is kept for the program's static destructors.
        // SAFETY: these two calls have no preconditions.
        let is_main_thread =
            unsafe { libc::syscall(libc::SYS_gettid) == i64::from(libc::getpid()) };
        if let (false, Ok(runtime)) = (is_main_thread, process::runtime()) {
            let _ = ApiCall::new(runtime, true, false).close_stream(OWN_STREAM.get());
        }
    }
}

impl Deref for ApiCall {
    type Target = Call<'static>;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl DerefMut for ApiCall {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.core
    }
}
