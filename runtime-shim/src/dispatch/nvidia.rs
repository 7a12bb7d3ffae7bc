//! Finds and loads NVIDIA's own runtime library.

use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{env, mem, ptr};

use cleave_base::cuda13::RUNTIME_LIBRARY;
use cleave_base::note;

use super::{entry, leader, loaded};
use crate::abi::{Code, ErrorCode, Status};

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
        let mut reason =
            format!("{RUNTIME_LIBRARY} was not found (set CUDA_PATH to a CUDA 13 toolkit)");
        for path in candidates() {
            match Self::open(&path) {
                // A toolkit made by `cleavecc --make-toolkit` has the shim under NVIDIA's name.
                Ok(library) if library.identity().is_some_and(leader::is_in_shim) => {}
                Ok(library) => return Ok(library),
                Err(error) if path.exists() => {
                    reason = format!("NVIDIA's runtime did not load: {error}")
                }
                Err(_) => {}
            }
        }
        Err(reason)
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
        self.function(c"cudaGetDeviceCount")
    }

    fn open(path: &Path) -> Result<Self, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the names are C strings, `dlerror` has a message after a failure, and the
        // library is never closed.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            if handle.is_null() {
                return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
            }
            let look_up = |name: &'static CStr| (name, libc::dlsym(handle, name.as_ptr()) as usize);
            let functions = entry::all().map(|entry| look_up(entry.name()));
            Ok(Self { functions: functions.filter(|&(_, address)| address != 0).collect() })
        }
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

/// Asks the driver itself, for want of the runtime library.
pub fn driver_sees_gpu() -> bool {
    // SAFETY: the names are C strings, this is `cuInit`'s signature, and the library stays open.
    let status = unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        let start = (!driver.is_null()).then(|| libc::dlsym(driver, c"cuInit".as_ptr()));
        let Some(start) = start.filter(|start| !start.is_null()) else { return false };
        mem::transmute::<*mut libc::c_void, extern "C" fn(u32) -> Status>(start)(0)
    };
    // The driver numbers these two errors as the runtime does.
    !matches!(status.error(), Some(ErrorCode::NoDevice | ErrorCode::StubLibrary))
}

/// The toolkit used at build time, `CUDA_PATH`, the loader's path, then the usual place.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let toolkits =
        build_time_toolkit().into_iter().chain(env::var_os("CUDA_PATH").map(PathBuf::from));
    toolkits
        .filter(|toolkit| !toolkit.as_os_str().is_empty())
        .flat_map(|toolkit| {
            ["lib64", "lib"].map(|folder| toolkit.join(folder).join(RUNTIME_LIBRARY))
        })
        .chain([RUNTIME_LIBRARY.into(), Path::new("/usr/local/cuda/lib64").join(RUNTIME_LIBRARY)])
}

fn build_time_toolkit() -> Option<PathBuf> {
    loaded::find_map(|file| Some(OsStr::from_bytes(file.note(note::Kind::Toolkit)?).into()))
}
