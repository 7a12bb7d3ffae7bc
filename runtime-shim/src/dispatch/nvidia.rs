//! Finds and loads NVIDIA's own runtime library, and its driver.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{mem, ptr};

use cleave_base::cuda13::{DRIVER_LIBRARY, RUNTIME_LIBRARY};

use super::entry;
use super::search::{self, Opened};
use crate::abi::{Code, ErrorCode, Status};

const IDENTITY: &CStr = c"cudaGetDeviceCount";

/// What identifies the library that was loaded before the program's constructors ran.
static PRELOADED: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// The library's functions, looked up all at once: `dlsym` takes the loader's lock, which another
/// thread may hold while it waits to register its kernels.
pub struct Library {
    functions: HashMap<&'static CStr, usize>,
}

pub struct ProbeFailure {
    pub message: String,
    pub gpu_present: bool,
}

impl Library {
    pub fn load() -> Result<Self, String> {
        let library = search::find(RUNTIME_LIBRARY, IDENTITY)?;
        let look_up = |name| Some((name, library.function(name)? as usize));
        Ok(Self { functions: entry::all().filter_map(|entry| look_up(entry.name())).collect() })
    }

    /// The library shuts down at exit before whatever was constructed ahead of its loading. So it is
    /// loaded first, and the destructors of the program's globals may still call it.
    pub fn preload() {
        // Not a `Once`: its waiters could hold the loader's lock, which `dlopen` needs.
        static STARTED: AtomicBool = AtomicBool::new(false);
        if !STARTED.swap(true, Ordering::Relaxed)
            && let Some(identity) = Self::load().ok().and_then(|library| library.identity())
        {
            PRELOADED.store(identity.cast_mut(), Ordering::Relaxed);
        }
    }

    pub fn was_preloaded(&self) -> bool {
        self.identity() == Some(PRELOADED.load(Ordering::Relaxed).cast_const())
    }

    fn identity(&self) -> Option<Code> {
        self.function(IDENTITY)
    }

    pub fn function(&self, name: &CStr) -> Option<Code> {
        self.functions.get(name).map(|&address| address as Code)
    }

    /// Starts the driver, to learn whether there is a GPU that works.
    pub fn probe(&self) -> Result<(), ProbeFailure> {
        let query = |name| {
            let mut value = 0;
            // SAFETY: both functions that are asked for below have this signature.
            let function = unsafe {
                mem::transmute::<Code, extern "C" fn(&mut c_int) -> Status>(self.function(name)?)
            };
            Some((function(&mut value), value))
        };
        let status = match query(c"cudaGetDeviceCount") {
            Some((Status::SUCCESS, 1..)) => return Ok(()),
            Some((Status::SUCCESS, _)) | None => ErrorCode::NoDevice.into(),
            Some((status, _)) => status,
        };
        let has_driver = query(c"cudaDriverGetVersion").is_some_and(|(_, version)| version > 0);
        let gpu_present = match status.error() {
            Some(ErrorCode::NoDevice | ErrorCode::StubLibrary) => false,
            Some(ErrorCode::InsufficientDriver) => has_driver,
            _ => true,
        };
        Err(ProbeFailure {
            message: format!("{} (error {})", self.describe(status), status.0),
            gpu_present,
        })
    }

    fn describe(&self, status: Status) -> String {
        type GetErrorString = extern "C" fn(Status) -> *const c_char;
        let text = self.function(c"cudaGetErrorString").map_or(status.description(), |code| {
            // SAFETY: this is the function's signature, and it returns a string constant.
            unsafe { CStr::from_ptr(mem::transmute::<Code, GetErrorString>(code)(status)) }
        });
        text.to_string_lossy().into_owned()
    }
}

pub fn driver() -> Option<Opened> {
    // The search comes first, since a waiter could hold the loader's lock, which it needs.
    static FOUND: OnceLock<Option<Opened>> = OnceLock::new();
    FOUND.get().copied().unwrap_or_else(|| {
        let found = search::find(DRIVER_LIBRARY, c"cuInit").ok();
        *FOUND.get_or_init(|| found)
    })
}

/// Starts the driver, and asks it.
pub fn driver_sees_gpu() -> bool {
    let Some(start) = driver().and_then(|driver| driver.function(c"cuInit")) else { return false };
    // SAFETY: this is `cuInit`'s signature.
    let status = unsafe { mem::transmute::<Code, extern "C" fn(u32) -> Status>(start)(0) };
    // The driver numbers these two errors as the runtime does.
    !matches!(status.error(), Some(ErrorCode::NoDevice | ErrorCode::StubLibrary))
}
