//! What compiled code calls. [`Callbacks`] describes each function.
//!
//! Each is given the frame that `run_compiled` passed to that code. The frame's [`Host`] and buffers
//! are alive, and otherwise unused, until the code returns.

use std::ops::Range;
use std::slice;

use cleave_base::x86_64::float_mode::with_flushing;
use cleave_ptx::ir::{BlockId, Intrinsic, Op, Operand, Place, Reg, Space};

use super::local_slots;
use crate::Grid;
use crate::commons::Commons;
use crate::interpret::{Executor, Interrupt, LaneFault, Surroundings, resolve};
use crate::jit::Statistics;
use crate::jit::frame::{Callbacks, Frame};
use crate::lanes::{Lanes, Mask, Registers, Slot};
use crate::memory::Window;

/// How many windows a block finds again without asking the memory.
const REMEMBERED_WINDOWS: usize = 16;

pub static CALLBACKS: Callbacks =
    Callbacks { interpret, find_window, find_grant, report_branch, report_exit };

/// What the callbacks need besides the frame.
pub struct Host<'a> {
    pub grid: &'a Grid,
    pub index: u64,
    /// Whether the code has the processor flush subnormals.
    pub flushes: bool,
    pub sees_waits: bool,
    pub statistics: Option<&'a Statistics>,
    pub commons: &'a mut Commons,
    /// Each with whether it may be written through.
    pub windows: &'a mut Vec<(Window, bool)>,
    pub fault: Option<(Place, LaneFault)>,
    /// Set if the code was sent back after an op, because the observer now needs the interpreter.
    pub results: Option<Results>,
}

pub struct Results {
    pub place: Place,
    pub lanes: Mask,
    pub values: Vec<(Reg, Lanes<u64>)>,
}

/// # Safety
/// `frame` is what a callback was given, and the results do not outlive that call.
unsafe fn open<'a>(frame: *mut Frame) -> (&'a Frame, &'a mut Host<'a>) {
    // SAFETY: see the top of this file.
    unsafe { (&*frame, &mut *((*frame).host as *mut Host)) }
}

unsafe extern "C" fn interpret(
    frame: *mut Frame,
    block: u32,
    index: u32,
    active: Mask,
    live: Mask,
) -> bool {
    // SAFETY: this is a callback.
    let (frame, host) = unsafe { open(frame) };
    let (grid, warp) = (host.grid, frame.warp as usize);
    // SAFETY: the frame's buffers have these sizes, and nothing else uses them during the call.
    let [slots, local] = [
        (frame.registers, warp, grid.program.slots as usize),
        (frame.local, warp, local_slots(grid)),
    ]
    .map(|(start, skipped, length)| unsafe {
        slice::from_raw_parts_mut((start as *mut Slot).add(skipped * length), length)
    });
    let (rank, commons) = (frame.rank as usize, &mut *host.commons);
    let surroundings = Surroundings { grid, block: host.index, rank, warp, local, commons };
    let mut executor = Executor::new(Registers { program: &grid.program, slots }, surroundings);
    executor.activate(active, live, frame.votes[warp]);
    let place = Place { block: BlockId(block), index: index as usize };
    let result = with_flushing(host.flushes, false, || executor.run_block(place, place.index + 1));
    if let Some((statistics, op)) = host.statistics.zip(grid.program.op_at(place)) {
        statistics.note_cause(grid.kernel.name(), kind_of(op), 1);
    }
    if result.is_ok() && executor.needs_interpreter() {
        let results = grid.program.op_at(place).into_iter().flat_map(Op::defs);
        let values = results.map(|reg| (reg, executor.registers.read_raw(Operand::Reg(reg))));
        host.results = Some(Results { place, lanes: active, values: values.collect() });
    }
    if !host.sees_waits {
        host.commons.late.finish((rank, warp), 0);
    }
    let finished = result.is_ok() && host.results.is_none();
    if let Err(Interrupt::Fault(fault)) = result {
        host.fault = Some((place, fault));
    }
    finished
}

fn kind_of(op: &Op) -> &'static str {
    match op {
        Op::Intrinsic { intrinsic, .. } if intrinsic.is_lookup() => "calls for an image",
        Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(_), .. } => "calls for a product",
        Op::Intrinsic { intrinsic: Intrinsic::CopyInBulk(_), .. } | Op::CopyGroup(_) => {
            "calls for a copy"
        }
        Op::Intrinsic {
            intrinsic: Intrinsic::AwaitPhase { .. } | Intrinsic::AwaitCluster, ..
        } => "calls for a wait",
        Op::Intrinsic { .. } => "calls for a service",
        Op::Atomic { .. } => "calls for an atomic",
        Op::Special { .. } => "calls for a special register",
        _ if op.access().is_some() => "calls for an access",
        _ => "calls for a collective or fence",
    }
}

unsafe extern "C" fn find_window(frame: *mut Frame, address: u64, writes: u32, found: &mut Window) {
    // SAFETY: this is a callback.
    let (Host { grid, windows, .. }, writes) = (unsafe { open(frame) }.1, writes != 0);
    let serves = |(window, is_writable): &&(Window, bool)| {
        window.contains(address, 1) && (*is_writable || !writes)
    };
    *found = windows.iter().find(serves).map(|known| known.0).unwrap_or_else(|| {
        let window = grid.resources.memory.window_around(address, 1, writes).unwrap_or_default();
        windows.truncate(REMEMBERED_WINDOWS - 1);
        windows.insert(0, (window, writes));
        window
    });
}

unsafe extern "C" fn find_grant(
    frame: *mut Frame,
    block: u32,
    index: u32,
    address: u64,
    found: &mut Window,
) {
    // SAFETY: this is a callback.
    let Host { grid, commons, .. } = unsafe { open(frame) }.1;
    let place = Place { block: BlockId(block), index: index as usize };
    let mut find = || {
        let op = grid.program.op_at(place)?;
        let (space, within) = resolve(op.access()?.space, address);
        let Range { start, end } = commons.observer.as_mut()?.grant(grid, place, space, within)?;
        let (base, writes) = (start + (address - within), !matches!(op, Op::Load { .. }));
        let host = match space {
            Space::Global => grid.resources.memory.host_address(start, end - start, writes)?,
            _ => base,
        };
        Some(Window::onto(base, end - start, host))
    };
    *found = find().unwrap_or_default();
}

unsafe extern "C" fn report_branch(frame: *mut Frame, block: u32, lanes: Mask, taken: Mask) {
    // SAFETY: this is a callback.
    let (frame, Host { grid, commons, .. }) = unsafe { open(frame) };
    if let Some(observer) = &mut commons.observer {
        observer.branch(grid, frame.warp as usize, BlockId(block), lanes, taken);
    }
}

unsafe extern "C" fn report_exit(frame: *mut Frame, lanes: Mask) {
    // SAFETY: this is a callback.
    let (frame, Host { grid, commons, .. }) = unsafe { open(frame) };
    if let Some(observer) = &mut commons.observer
        && lanes != 0
    {
        observer.exit(grid, frame.warp as usize, lanes);
    }
}
