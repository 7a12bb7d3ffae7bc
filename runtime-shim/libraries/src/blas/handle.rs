//! A handle and its settings, and the calls that cuBLAS and cuBLASLt have alike.

use std::ffi::CStr;

use cleave_base::cuda13::RUNTIME_VERSION;

use crate::call::{Failure, Pointer, Result, Served, choose, property, require};
use crate::device;
use crate::table::Table;

const NOT_INITIALIZED: u32 = 1;
pub const INVALID_VALUE: u32 = 7;
pub const NOT_SUPPORTED: u32 = 15;
const VERSION: [i32; 3] = [13, 0, 0];
const WORKSPACE_ALIGNMENT: u64 = 256;

const STATUSES: [(u32, &CStr, &CStr); 10] = [
    (0, c"CUBLAS_STATUS_SUCCESS", c"success"),
    (1, c"CUBLAS_STATUS_NOT_INITIALIZED", c"the library or the handle is not initialized"),
    (3, c"CUBLAS_STATUS_ALLOC_FAILED", c"an allocation failed"),
    (7, c"CUBLAS_STATUS_INVALID_VALUE", c"an argument is invalid"),
    (8, c"CUBLAS_STATUS_ARCH_MISMATCH", c"the device lacks a feature"),
    (11, c"CUBLAS_STATUS_MAPPING_ERROR", c"the device's memory could not be reached"),
    (13, c"CUBLAS_STATUS_EXECUTION_FAILED", c"the device did not run the function"),
    (14, c"CUBLAS_STATUS_INTERNAL_ERROR", c"an internal operation failed"),
    (15, c"CUBLAS_STATUS_NOT_SUPPORTED", c"this is not supported"),
    (16, c"CUBLAS_STATUS_LICENSE_ERROR", c"a licence is missing"),
];

/// cuBLASLt takes either kind of handle.
pub static HANDLES: Table<Settings> = Table::new(NOT_INITIALIZED);

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub stream: u64,
    numbers: [u32; 5],
}

// Only the first changes anything. The others permit a GPU shortcuts, and are kept to be read back.
const POINTER_MODE: usize = 0;
const MATH_MODE: usize = 1;
const ATOMICS_MODE: usize = 2;
const MULTIPROCESSORS: usize = 3;
const EMULATION: usize = 4;

impl Settings {
    pub fn has_scalars_on_device(&self) -> bool {
        self.numbers[POINTER_MODE] == 1
    }
}

pub fn find(name: &str, is_current: bool) -> Option<Served> {
    let own = choose! { name, ();
        "getVersion" if is_current => |_: u64, version: Pointer<i32>| version.set(number() as i32),
        "setStream" => |handle, stream: u64| change(handle, |it| it.stream = stream),
        "getStream" => |handle, stream: Pointer<u64>| HANDLES.with(handle, |it| stream.set(it.stream)),
        "setWorkspace" => set_workspace,
        "setPointerMode" => set::<POINTER_MODE>,
        "getPointerMode" => get::<POINTER_MODE>,
        "setMathMode" => set::<MATH_MODE>,
        "getMathMode" => get::<MATH_MODE>,
        "setAtomicsMode" => set::<ATOMICS_MODE>,
        "getAtomicsMode" => get::<ATOMICS_MODE>,
        "setSmCountTarget" => set::<MULTIPROCESSORS>,
        "getSmCountTarget" => get::<MULTIPROCESSORS>,
        "setEmulationStrategy" => set::<EMULATION>,
        "getEmulationStrategy" => get::<EMULATION>,
    };
    own.or_else(|| find_shared(Some(name).filter(|&name| name != "getVersion")?))
}

pub fn find_shared(name: &str) -> Option<Served> {
    choose! { name, ();
        "create" => create,
        "destroy" => |handle| HANDLES.remove(handle),
        "getVersion" => number,
        "getCudartVersion" => || RUNTIME_VERSION as u64,
        "getProperty" => |which, value| property(VERSION, which, value, INVALID_VALUE),
        "getStatusName" => |status| describe(status).1,
        "getStatusString" => |status| describe(status).2,
    }
}

fn number() -> u64 {
    (VERSION[0] * 10000 + VERSION[1] * 100 + VERSION[2]) as u64
}

fn describe(status: u32) -> (u32, &'static CStr, &'static CStr) {
    STATUSES.into_iter().find(|known| known.0 == status).unwrap_or((
        status,
        c"<unknown>",
        c"<unknown>",
    ))
}

fn create(handle: Pointer<u64>) -> Result {
    handle.require()?;
    device::start().or(Err(Failure::Status(NOT_INITIALIZED)))?;
    handle.set(HANDLES.add(Settings::default()))
}

fn change(handle: u64, action: impl FnOnce(&mut Settings)) -> Result {
    HANDLES.with(handle, |settings| {
        action(settings);
        Ok(())
    })
}

/// No routine here needs one.
fn set_workspace(handle: u64, workspace: u64) -> Result {
    HANDLES.with(handle, |_| require(workspace.is_multiple_of(WORKSPACE_ALIGNMENT), INVALID_VALUE))
}

fn set<const WHICH: usize>(handle: u64, value: u32) -> Result {
    let is_valid = match WHICH {
        MATH_MODE => matches!(value & !16, 0..=4 | 8 | 12),
        MULTIPROCESSORS => value as i32 >= 0,
        EMULATION => value <= 2,
        _ => value <= 1,
    };
    HANDLES.with(handle, |it| require(is_valid, INVALID_VALUE).map(|()| it.numbers[WHICH] = value))
}

fn get<const WHICH: usize>(handle: u64, value: Pointer<u32>) -> Result {
    HANDLES.with(handle, |settings| value.set(settings.numbers[WHICH]))
}
