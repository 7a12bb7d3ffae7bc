//! Every exported function, and how its call finds what serves it.
//!
//! Each is a jump through its [`Entry`]. Once that leads to NVIDIA's library or to the shim, this
//! crate is no longer on the way.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr, slice};

use cleave_base::cuda13::LIBRARIES;
use cleave_base::leader::{self, Code};
use cleave_base::note::Kind;
use cleave_base::services::Route;
use cleave_base::{lock, say};

use crate::call::{Arguments, Failure, Handler, Pointer, Result, Served, Statuses};
use crate::{blas, device, fft, lt, random, rtc};

/// Copies of this crate read the first three fields of each other's entries.
#[repr(C)]
struct Entry {
    target: AtomicPtr<()>,
    name: *const c_char,
    library: usize,
    /// The leading copy's own.
    served: AtomicPtr<Served>,
    function: Code,
}

/// What finds the handler for a function's name, and the library's statuses.
type Library = (fn(&str) -> Option<Served>, Statuses);

/// In the order of [`LIBRARIES`]. The driver fails as NVIDIA's stub of it does.
const OWN: [Library; LIBRARIES.len()] = [
    (blas::find, blas::STATUSES),
    (lt::find, blas::STATUSES),
    (|_| None, Statuses { invalid: 1, lacks: 801, device: 999, unavailable: 34 }),
    (fft::find, fft::STATUSES),
    (random::find, random::STATUSES),
    (describe_management, Statuses { invalid: 2, lacks: 9, device: 999, unavailable: 9 }),
    (rtc::find, rtc::STATUSES),
];

/// The CPU device has nothing for NVML to measure. Its calls fail as they do without a driver.
fn describe_management(name: &str) -> Option<Served> {
    (name == "nvmlErrorString").then(|| (|| c"Driver Not Loaded").with(()))
}

std::arch::global_asm!(
    cleave_base::export_macro!(),
    ".pushsection .data.exports, \"aw\"; .balign 8; .globl cleave_entries; cleave_entries: .popsection",
    include_str!(concat!(env!("OUT_DIR"), "/exports.s")),
    ".pushsection .data.exports; .globl cleave_entries_end; cleave_entries_end: .popsection",
    first = sym first,
);
cleave_base::note_entrance!(Libraries, serve);

unsafe extern "C" {
    static cleave_entries: [u64; 0];
    static cleave_entries_end: [u64; 0];
}

#[unsafe(naked)]
extern "C" fn first() {
    cleave_base::serve_or_jump!(enter)
}

#[repr(C)]
struct Answer {
    result: u64,
    /// Where the call goes on to, unless it is null.
    jump: Code,
}

type Entrance = unsafe extern "C" fn(&Entry, &[u64; 8], *const u64) -> Answer;

/// One copy serves the whole process, so that a handle is valid in all its libraries.
unsafe extern "C" fn enter(entry: &Entry, registers: &[u64; 8], stack: *const u64) -> Answer {
    static LEADER: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());
    if LEADER.load(Ordering::Relaxed).is_null() {
        let found = leader::entrance(Kind::Libraries).unwrap_or(serve as Code);
        LEADER.store(found.cast_mut(), Ordering::Relaxed);
    }
    // SAFETY: this kind of note points to a copy's `serve`.
    unsafe {
        mem::transmute::<*mut (), Entrance>(LEADER.load(Ordering::Relaxed))(entry, registers, stack)
    }
}

unsafe extern "C" fn serve(entry: &Entry, registers: &[u64; 8], stack: *const u64) -> Answer {
    // SAFETY: the name is a string constant, and the other two are the arguments of a call of it.
    let mut arguments = unsafe { Arguments::new(CStr::from_ptr(entry.name), registers, stack) };
    let name = arguments.name;
    if entry.served.load(Ordering::Acquire).is_null() {
        match bind(entry, name) {
            Ok(served) => entry.served.store(Box::into_raw(Box::new(served)), Ordering::Release),
            Err(answer) => return answer,
        }
    }
    // SAFETY: it has been set, and is never freed.
    let served = unsafe { &*entry.served.load(Ordering::Acquire) };
    let result = cleave_base::x86_64::float_mode::with_default(|| served(&mut arguments));
    let result =
        result.unwrap_or_else(|failure| report(name, failure, &OWN[entry.library].1).into());
    Answer { result, jump: ptr::null() }
}

/// The error answers this call, where no handler of ours is to.
fn bind(entry: &Entry, c_name: &CStr) -> std::result::Result<Served, Answer> {
    let (name, (_, file), (find, statuses)) =
        (c_name.to_string_lossy(), LIBRARIES[entry.library], &OWN[entry.library]);
    let fail = |status: u32| Answer { result: status.into(), jump: ptr::null() };
    let lack = |why: &str| {
        say_once(format!("{name} {why}"));
        fail(statuses.lacks)
    };
    let Some(services) = device::services() else {
        return Err(lack("needs a newer runtime than the process's; link all its parts again"));
    };
    let c_file = CString::new(file).expect("a file's name has no zero byte");
    // SAFETY: both are C strings.
    match unsafe { (services.route)(c_file.as_ptr(), entry.name) } {
        Route::Code(code) if name == "cuGetProcAddress_v2" && leader::is_in_shim(code) => {
            Ok(look_up_in_driver.with(Lookup(code as usize)))
        }
        Route::Code(code) => {
            entry.target.store(code.cast_mut(), Ordering::Release);
            Err(Answer { result: 0, jump: code })
        }
        Route::Cpu | Route::NotOnCpu => {
            find(&name).ok_or_else(|| lack("is not supported on the CPU device"))
        }
        Route::NotInLibrary => Err(lack(&format!("is not in NVIDIA's {file}"))),
        // A program needs these to describe the failure, and takes their result for text.
        Route::Unavailable => {
            let gives_text = name.ends_with("String") || name.ends_with("StatusName");
            find(&name).filter(|_| gives_text).ok_or(fail(statuses.unavailable))
        }
    }
}

fn report(name: &CStr, failure: Failure, statuses: &Statuses) -> u32 {
    let name = name.to_string_lossy();
    match failure {
        Failure::Status(status) => status,
        Failure::Null => statuses.invalid,
        Failure::Device => statuses.device,
        Failure::Lacks(feature) => {
            say_once(format!("{name}: {feature} is not supported on the CPU device"));
            statuses.lacks
        }
        Failure::Invalid(ref reason) | Failure::Shape(ref reason) => {
            let reason = format!("{name}: {reason}");
            if let (Failure::Shape(_), Some(services), Ok(reason)) =
                (&failure, device::services(), CString::new(&*reason))
            {
                // SAFETY: it is a C string.
                unsafe { (services.refuse)(reason.as_ptr()) };
            }
            say_once(reason);
            statuses.invalid
        }
    }
}

fn say_once(message: String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&SAID).insert(message.clone()) {
        say(message);
    }
}

/// The shim's `cuGetProcAddress_v2`.
#[derive(Clone, Copy)]
struct Lookup(usize);

impl crate::call::Parameter<Self> for Lookup {
    fn read(_: &mut Arguments, form: &Self) -> Result<Self> {
        Ok(*form)
    }
}

/// Bindings look every function up at their start. So one that the shim lacks is found here, as the
/// export that names it if it is called.
fn look_up_in_driver(
    Lookup(code): Lookup,
    name: Pointer<c_char>,
    address: Pointer<Code>,
    version: u32,
    flags: u64,
    result: Pointer<u32>,
) -> Result {
    const NOT_FOUND: u32 = 1;
    type Function = extern "C" fn(Pointer<c_char>, Pointer<Code>, u32, u64, &mut u32) -> u32;
    let mut outcome = 0;
    // SAFETY: this is its signature.
    let status = unsafe { mem::transmute::<usize, Function>(code) }(
        name,
        address,
        version,
        flags,
        &mut outcome,
    );
    crate::call::require(status == 0, status)?;
    if outcome == NOT_FOUND {
        let name = name.bytes()?;
        // SAFETY: the assembler has put the entries between the two, and their names are C strings.
        let found = unsafe {
            let (start, end) = (cleave_entries.as_ptr(), cleave_entries_end.as_ptr());
            let entries = slice::from_raw_parts(
                start.cast::<Entry>(),
                (end as usize - start as usize) / size_of::<Entry>(),
            );
            let mut of_driver = entries.iter().filter(|entry| LIBRARIES[entry.library].0 == "cuda");
            of_driver.find(|entry| CStr::from_ptr(entry.name).to_bytes() == name)
        };
        if let Some(entry) = found.filter(|_| !name.contains(&b'_')) {
            address.set(entry.function)?;
            outcome = 0;
        }
    }
    result.set_optional(outcome);
    Ok(())
}
