//! The CPU device, as the shim lends it: work in a stream, its processors, and its memory.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cleave_base::leader;
use cleave_base::services::{self, Part, Routine, Services};

use crate::call::{Failure, Result};

/// `None` if the process's leading shim is from a release without them.
pub fn services() -> Option<&'static Services> {
    static FOUND: OnceLock<Option<&Services>> = OnceLock::new();
    FOUND.get().copied().unwrap_or_else(|| {
        // SAFETY: both names are C strings. A resolver has one answer for all that it does not
        // know, and otherwise this name's is the address of a constant.
        let found = leader::resolver().and_then(|resolve| unsafe {
            let code = resolve(services::NAME.as_ptr());
            (code != resolve(c"".as_ptr())).then(|| &*code.cast::<Services>())
        });
        *FOUND.get_or_init(|| found)
    })
}

/// An operand could not be used. The device or the checker has told the user.
pub struct Stop;

pub type Step<T = ()> = std::result::Result<T, Stop>;

/// Where a call's work goes.
#[derive(Clone, Copy)]
pub struct Queue {
    /// The function's.
    pub name: &'static CStr,
    pub stream: u64,
    /// Whether the call returns only when the work is done. Then it cannot be captured.
    pub waits: bool,
}

impl Queue {
    pub fn run<Work: Fn(&Turn) -> Step + Send + Sync + 'static>(self, work: Work) -> Result {
        unsafe extern "C" fn run<Work: Fn(&Turn) -> Step>(
            work: *mut c_void,
            turn: &services::Turn,
        ) {
            // SAFETY: it is the box below, which has not been dropped.
            let _ = unsafe { (*work.cast::<Work>())(&Turn(turn)) };
        }

        unsafe extern "C" fn drop<Work>(work: *mut c_void) {
            // SAFETY: it is the box below, and the shim drops it once.
            let _ = unsafe { Box::from_raw(work.cast::<Work>()) };
        }

        let (services, state) = (services().ok_or(Failure::Device)?, Box::into_raw(Box::new(work)));
        let routine = Routine {
            name: self.name.as_ptr(),
            state: state.cast(),
            run: run::<Work>,
            drop: drop::<Work>,
        };
        // SAFETY: the routine is as the ABI wants it, and the leading copy is never unloaded.
        succeeded(unsafe { (services.enqueue)(self.stream, routine, self.waits) })
    }
}

fn succeeded(status: u32) -> Result {
    if status == 0 { Ok(()) } else { Err(Failure::Device) }
}

pub struct Turn<'a>(&'a services::Turn);

// SAFETY: the ABI lets any thread use a turn.
unsafe impl Sync for Turn<'_> {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Update,
}

impl Turn<'_> {
    pub fn processors(&self) -> usize {
        self.0.processors
    }

    /// Where the first byte of `extent` really is. `runs` are the parts of it that are used.
    pub fn locate(
        &self,
        name: &CStr,
        usage: Use,
        extent: [u64; 2],
        runs: impl FnOnce() -> Vec<[u64; 2]>,
    ) -> Step<u64> {
        // No memory is this large, and the runs of such an operand may be too many to list.
        let is_possible = extent[1] - extent[0] < 1 << 40;
        let runs = if self.0.is_observed && is_possible { runs() } else { Vec::new() };
        let (reads, writes) = (usage != Use::Write, usage != Use::Read);
        let (name, run_count) = (name.as_ptr(), runs.len());
        let operand =
            services::Operand { name, reads, writes, extent, runs: runs.as_ptr(), run_count };
        // SAFETY: the state is the turn's own, and the operand's pointers outlive the call.
        let host = unsafe { (self.0.locate)(self.0.state, &operand) };
        if host.is_null() { Err(Stop) } else { Ok(host as u64) }
    }

    /// Calls `work` with each index below `count`, on the processors that are free.
    pub fn each(&self, count: usize, work: impl Fn(usize) -> Step + Sync) -> Step {
        type Work<'a> = &'a (dyn Fn(usize) + Sync);

        unsafe extern "C" fn run(work: *const c_void, index: usize) {
            // SAFETY: it is the reference below, and `share` returns only after its last use.
            unsafe { (*work.cast::<Work>())(index) };
        }

        let has_stopped = AtomicBool::new(false);
        let work: Work = &|index| {
            if !has_stopped.load(Relaxed) && work(index).is_err() {
                has_stopped.store(true, Relaxed);
            }
        };
        // SAFETY: the state is the turn's own, and any thread may run the part.
        unsafe {
            (self.0.share)(self.0.state, count, &Part { state: ptr::from_ref(&work).cast(), run })
        };
        if has_stopped.into_inner() { Err(Stop) } else { Ok(()) }
    }

    /// The same for the ranges of `size` indices that make up `count`, keeping each one's result.
    pub fn map_ranges<R: Send + Sync>(
        &self,
        count: usize,
        size: usize,
        work: impl Fn(std::ops::Range<usize>) -> R + Sync,
    ) -> Vec<R> {
        let results = Vec::from_iter((0..count.div_ceil(size)).map(|_| OnceLock::new()));
        let _ = self.each(results.len(), |index| {
            results[index].set(work(index * size..count.min((index + 1) * size))).or(Err(Stop))
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

// These also make the linker take the shim.
unsafe extern "C" {
    safe fn cudaPeekAtLastError() -> u32;
    safe fn cudaGetLastError() -> u32;
    safe fn cudaMalloc(address: &mut u64, size: u64) -> u32;
    safe fn cudaFree(address: u64) -> u32;
    fn cudaMemcpy2D(_: u64, _: u64, _: u64, _: u64, _: u64, _: u64, _: u32) -> u32;
    fn cudaMemcpy2DAsync(_: u64, _: u64, _: u64, _: u64, _: u64, _: u64, _: u32, _: u64) -> u32;
}

/// NVIDIA's libraries have a runtime of their own, so their failures are not the program's last.
fn quietly(call: impl FnOnce() -> u32) -> Result {
    let (earlier, status) = (cudaPeekAtLastError(), call());
    if earlier == 0 {
        cudaGetLastError();
    }
    succeeded(status)
}

/// Starts the device, and makes a context current.
pub fn start() -> Result {
    free(0)
}

pub fn allocate(size: u64) -> Result<u64> {
    let mut address = 0;
    quietly(|| cudaMalloc(&mut address, size)).map(|()| address)
}

pub fn free(address: u64) -> Result {
    quietly(|| cudaFree(address))
}

/// Each side is an address and a pitch. Without a stream it is synchronous.
///
/// # Safety
/// The side on the host must hold that many rows.
pub unsafe fn copy(
    [to, to_pitch]: [u64; 2],
    [from, from_pitch]: [u64; 2],
    [width, height]: [u64; 2],
    is_upload: bool,
    stream: Option<u64>,
) -> Result {
    let direction = if is_upload { 1 } else { 2 };
    // SAFETY: the caller's promise.
    quietly(|| unsafe {
        match stream {
            None => cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, direction),
            Some(it) => {
                cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, direction, it)
            }
        }
    })
}
