//! Finds NVIDIA's own shared libraries, past ours that go by the same names.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use cleave_base::cuda13::DRIVER_LIBRARY;
use cleave_base::x86_64::MULTIARCH_LIBRARIES;
use cleave_base::{leader, loaded, note};

use crate::abi::Code;

/// A library that is never closed.
#[derive(Clone, Copy)]
pub struct Opened(usize);

impl Opened {
    pub fn function(self, name: &CStr) -> Option<Code> {
        // SAFETY: the handle is `dlopen`'s, and the name is a C string.
        let code = unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) };
        (!code.is_null()).then_some(code.cast_const().cast())
    }
}

/// Opens the first such file that is not ours, which `function` tells. The error is for the user.
pub fn find(file: &str, function: &CStr) -> Result<Opened, String> {
    let mut reason = format!("{file} was not found (set CUDA_PATH to a CUDA 13 toolkit)");
    for path in candidates(file) {
        match open(&path) {
            Ok(library) if library.function(function).is_some_and(leader::is_in_shim) => {}
            Ok(library) => return Ok(library),
            Err(error) if path.exists() => {
                reason = format!("NVIDIA's {file} did not load: {error}")
            }
            Err(_) => {}
        }
    }
    Err(reason)
}

fn open(path: &Path) -> Result<Opened, String> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the name is a C string, and `dlerror` has a message after a failure.
    unsafe {
        match libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) as usize {
            0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
            handle => Ok(Opened(handle)),
        }
    }
}

/// The toolkit used at build time, `CUDA_PATH`, the loader's choice, where the loader would have
/// looked next, then the usual place. The driver is no part of a toolkit.
fn candidates(file: &str) -> impl Iterator<Item = PathBuf> {
    let noted = loaded::noted_path(note::Kind::Toolkit);
    let toolkits = noted.into_iter().chain(env::var_os("CUDA_PATH").map(PathBuf::from));
    let toolkits =
        toolkits.filter(move |root| !root.as_os_str().is_empty() && file != DRIVER_LIBRARY);
    let in_toolkits =
        toolkits.flat_map(move |root| ["lib64", "lib"].map(|it| root.join(it).join(file)));
    let further = iter::once(()).flat_map(move |()| beyond_the_loaders_choice(file));
    in_toolkits.chain([file.into()]).chain(further)
}

fn beyond_the_loaders_choice(file: &str) -> Vec<PathBuf> {
    let list = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let listed = env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty());
    // Whatever its version, the loader's cache holds each path as a C string.
    let cache = fs::read("/etc/ld.so.cache").unwrap_or_default();
    let cached = cache.split(|&byte| byte == 0).map(|text| Path::new(OsStr::from_bytes(text)));
    let cached = cached.filter(|path| path.is_absolute() && path.ends_with(file));
    let usual = [MULTIARCH_LIBRARIES, "/usr/lib64", "/usr/lib", "/usr/local/cuda/lib64"];
    let usual = usual.iter().map(|folder| Path::new(folder).join(file));
    listed.map(|folder| folder.join(file)).chain(cached.map(Into::into)).chain(usual).collect()
}
