//! The function's outer loop, which runs the ready warps in turn and releases the plain barrier.
//!
//! The warps of a round mostly start at the same entry. So each way out of a warp tries that entry
//! first, and the code between two barriers becomes a loop over the block's warps.

use std::cell::Cell;
use std::mem::offset_of;

use cleave_ptx::ir::{Program, WARP_SIZE};
use cleave_vm::jit::frame::{Callbacks, Frame, IDLE, Scalars};
use inkwell::IntPredicate;
use inkwell::values::PhiValue;

use super::llvm::{Label, Llvm, Val, built};

/// The bytes in one slot of a register file or of local memory.
pub const SLOT_SIZE: usize = WARP_SIZE * size_of::<u32>();
/// How many iterations polling loops may run before the interpreter checks whether they spin.
const POLL_ALLOWANCE: u64 = 256;

pub struct WarpLoop<'c> {
    pub frame: Val<'c>,
    /// Stack variables. `pending` has the warps that are left in this round, of which the lowest is
    /// running. Those for the next round are in [`Frame::ready`].
    pub fuel: Val<'c>,
    pub polls: Val<'c>,
    pending: Val<'c>,
    /// The running warp's number, and its parts of the block's three buffers.
    running: Cell<[Val<'c>; 4]>,
    /// The bytes of registers and of scalars that a warp has.
    sizes: [usize; 2],
    /// Sends the running warp to its entry.
    pub dispatch: Label<'c>,
    end_round: Label<'c>,
    /// Returns `exit`.
    leave: Label<'c>,
    exit: PhiValue<'c>,
}

/// Reads a field of the [`Frame`] that does not change while the function runs.
macro_rules! field {
    ($llvm:expr, $frame:expr, $name:ident) => {
        $llvm.load_invariant(
            $llvm.int(64),
            $llvm.offset($frame, std::mem::offset_of!(cleave_vm::jit::frame::Frame, $name)),
        )
    };
}
pub(super) use field;

impl<'c> WarpLoop<'c> {
    pub fn new(llvm: &Llvm<'c, '_>, frame: Val<'c>, program: &Program) -> Self {
        let [fuel, polls, pending] = [64, 32, 32].map(|bits| llvm.variable(llvm.int(bits)));
        let [dispatch, end_round, leave] =
            ["dispatch", "end_round", "leave"].map(|name| llvm.label(name));
        let sizes =
            [program.slots as usize * SLOT_SIZE, Scalars::words(program) * size_of::<u64>()];
        let (exit, running) =
            (llvm.within(leave, || llvm.phi(llvm.int(32))), Cell::new([frame; 4]));
        let warps =
            Self { frame, fuel, polls, pending, running, sizes, dispatch, end_round, leave, exit };
        let [ready, first] =
            [offset_of!(Frame, ready), offset_of!(Frame, warp)].map(|at| llvm.offset(frame, at));
        let frames_fuel = llvm.offset(frame, offset_of!(Frame, fuel));
        let read = |pointer| llvm.load(llvm.int(32), pointer);
        llvm.store(fuel, llvm.load(llvm.int(64), frames_fuel));
        llvm.store(
            pending,
            llvm.and(read(ready), llvm.shl(llvm.constant(32, u64::MAX), read(first))),
        );
        llvm.store(ready, llvm.xor(read(ready), read(pending)));
        llvm.jump(dispatch);

        llvm.place(leave);
        llvm.store(frames_fuel, llvm.load(llvm.int(64), fuel));
        llvm.store(ready, llvm.or(read(ready), read(pending)));
        llvm.store(first, llvm.and(llvm.count_zeros("cttz", read(pending)), WARP_SIZE as u64 - 1));
        built(llvm.builder.build_return(Some(&exit.as_basic_value())));
        llvm.within(end_round, || warps.start_round(llvm));
        warps
    }

    /// With the warps that gave way, or else with all, if they wait at the barrier.
    fn start_round(&self, llvm: &Llvm<'c, '_>) {
        let places = [offset_of!(Frame, ready), offset_of!(Frame, given), offset_of!(Frame, live)]
            .map(|at| llvm.offset(self.frame, at));
        let [ready, given, live] = places.map(|place| llvm.load(llvm.int(32), place));
        let has_all = llvm.is_zero(llvm.and(live, llvm.not(given)));
        let next = llvm.select(llvm.is_zero(ready), llvm.select(has_all, live, 0), ready);
        llvm.store(self.pending, next);
        llvm.store(places[0], llvm.constant(32, 0));
        llvm.feed(self.exit, llvm.constant(32, IDLE.into()));
        llvm.branch(llvm.is_zero(next), self.leave, self.dispatch, None);
    }

    /// Works out which warp is running, for the code that this point dominates.
    pub fn locate(&self, llvm: &Llvm<'c, '_>) {
        let pending = llvm.resize(llvm.load(llvm.int(32), self.pending), 64, false);
        let number = llvm.call("cttz", &[pending, llvm.constant(1, 1)]);
        let own = |buffer, size| llvm.index(llvm.to_pointer(buffer), llvm.mul(number, size), 1);
        let [registers, scalars] = self.sizes.map(|size| llvm.constant(64, size as u64));
        self.running.set([
            number,
            own(field!(llvm, self.frame, registers), registers),
            own(field!(llvm, self.frame, scalars), scalars),
            own(
                field!(llvm, self.frame, local),
                llvm.mul(field!(llvm, self.frame, local_limit), WARP_SIZE as u64),
            ),
        ]);
    }

    /// The same at an entry.
    pub fn begin(&self, llvm: &Llvm<'c, '_>) {
        llvm.store(self.polls, llvm.constant(32, POLL_ALLOWANCE));
        self.locate(llvm);
    }

    /// Of 64 bits.
    pub fn number(&self) -> Val<'c> {
        self.running.get()[0]
    }

    pub fn registers(&self) -> Val<'c> {
        self.running.get()[1]
    }

    pub fn scalars(&self) -> Val<'c> {
        self.running.get()[2]
    }

    pub fn local(&self) -> Val<'c> {
        self.running.get()[3]
    }

    /// Where the running warp's entry is kept.
    pub fn entry(&self, llvm: &Llvm<'c, '_>) -> Val<'c> {
        llvm.index(llvm.offset(self.frame, offset_of!(Frame, entries)), self.number(), 4)
    }

    /// Calls one of the device's [`Callbacks`], given its offset there, for the running warp. The
    /// result means something only if the callback has one.
    pub fn call(&self, llvm: &Llvm<'c, '_>, callback: usize, args: &[Val<'c>]) -> Val<'c> {
        debug_assert!(callback < size_of::<Callbacks>());
        llvm.store(
            llvm.offset(self.frame, offset_of!(Frame, warp)),
            llvm.resize(self.number(), 32, false),
        );
        let table = llvm.to_pointer(field!(llvm, self.frame, callbacks));
        let function = llvm.load_invariant(llvm.pointer_type(), llvm.offset(table, callback));
        let all = || [self.frame].into_iter().chain(args.iter().copied());
        let signature = llvm
            .context
            .i8_type()
            .fn_type(&Vec::from_iter(all().map(|arg| arg.get_type().into())), false);
        let args = Vec::from_iter(all().map(Into::into));
        let call =
            llvm.builder.build_indirect_call(signature, function.into_pointer_value(), &args, "");
        built(call).try_as_basic_value().unwrap_basic()
    }

    /// Flips the running warp's bit in the mask at this offset of the frame, unless it waits at the
    /// barrier, and goes on to the next warp, which probably has this entry.
    pub fn pass_on(
        &self,
        llvm: &Llvm<'c, '_>,
        mask: Option<usize>,
        likely: Option<(u32, Label<'c>)>,
    ) {
        let (pending, kept) = (llvm.load(llvm.int(32), self.pending), self.running.get());
        let (rest, more) = (llvm.and(pending, llvm.sub(pending, 1)), llvm.label("next_warp"));
        if let Some(mask) = mask.map(|offset| llvm.offset(self.frame, offset)) {
            llvm.store(mask, llvm.xor(llvm.load(llvm.int(32), mask), llvm.xor(pending, rest)));
        }
        llvm.store(self.pending, rest);
        llvm.branch(llvm.is_zero(rest), self.end_round, more, None);
        llvm.place(more);
        let Some((entry, label)) = likely else { return llvm.jump(self.dispatch) };
        self.locate(llvm);
        let is_same = llvm.compare(
            IntPredicate::EQ,
            llvm.load(llvm.int(32), self.entry(llvm)),
            u64::from(entry),
        );
        llvm.branch(is_same, label, self.dispatch, Some(true));
        self.running.set(kept);
    }

    pub fn leave(&self, llvm: &Llvm<'c, '_>, exit: u32) {
        llvm.feed(self.exit, llvm.constant(32, exit.into()));
        llvm.jump(self.leave);
    }
}
