//! The function's outer loop, which picks the next ready warp and releases the plain barrier.

use std::mem::offset_of;

use cleave_ptx::ir::{Program, WARP_SIZE};
use cleave_vm::jit::frame::{Callbacks, Frame, IDLE, SLACK, Scalars};
use inkwell::IntPredicate;
use inkwell::values::PhiValue;

use super::llvm::{Label, Llvm, Val, built};

/// The bytes in one slot of a register file or of local memory.
pub const SLOT_SIZE: usize = WARP_SIZE * size_of::<u32>();
/// How many iterations polling loops may run before the interpreter checks whether they spin.
const POLL_ALLOWANCE: u64 = 256;

pub struct WarpLoop<'c> {
    pub frame: Val<'c>,
    /// The running warp's number, and its parts of the block's buffers.
    pub warp: Val<'c>,
    pub registers: Val<'c>,
    pub scalars: Val<'c>,
    pub local: Val<'c>,
    /// Stack variables.
    pub fuel: Val<'c>,
    pub polls: Val<'c>,
    ready: Val<'c>,
    arrived: Val<'c>,
    live: Val<'c>,
    /// Picks the next warp.
    next: Label<'c>,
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
    /// Leaves the builder where a warp has been picked.
    pub fn new(llvm: &Llvm<'c, '_>, frame: Val<'c>, program: &Program, scalars: &Scalars) -> Self {
        let kept = [
            (offset_of!(Frame, fuel), 64),
            (offset_of!(Frame, ready), 32),
            (offset_of!(Frame, arrived), 32),
            (offset_of!(Frame, live), 32),
        ];
        let variables @ [fuel, ready, arrived, live] = kept.map(|(offset, bits)| {
            let variable = llvm.variable(llvm.int(bits));
            llvm.store(variable, llvm.load(llvm.int(bits), llvm.offset(frame, offset)));
            variable
        });
        let polls = llvm.variable(llvm.int(32));
        let [run, next, leave] = ["run", "next", "leave"].map(|name| llvm.label(name));
        let (warp, exit) = (
            llvm.within(run, || llvm.phi(llvm.int(32))),
            llvm.within(leave, || llvm.phi(llvm.int(32))),
        );
        llvm.feed(warp, llvm.load(llvm.int(32), llvm.offset(frame, offset_of!(Frame, warp))));
        llvm.jump(run);

        llvm.place(leave);
        for (variable, (offset, bits)) in variables.into_iter().zip(kept) {
            llvm.store(llvm.offset(frame, offset), llvm.load(llvm.int(bits), variable));
        }
        llvm.store(llvm.offset(frame, offset_of!(Frame, warp)), warp.as_basic_value());
        built(llvm.builder.build_return(Some(&exit.as_basic_value())));

        llvm.place(run);
        llvm.store(polls, llvm.constant(32, POLL_ALLOWANCE));
        let own = |buffer: Val<'c>, size: Val<'c>| {
            let skipped = llvm.mul(size, llvm.resize(warp.as_basic_value(), 64, false));
            llvm.index(llvm.to_pointer(buffer), skipped, 1)
        };
        let size = |bytes: usize| llvm.constant(64, bytes as u64);
        let warps = Self {
            frame,
            warp: warp.as_basic_value(),
            registers: own(
                field!(llvm, frame, registers),
                size(program.slots as usize * SLOT_SIZE),
            ),
            scalars: own(field!(llvm, frame, scalars), size(scalars.words * size_of::<u64>())),
            local: own(
                field!(llvm, frame, local),
                llvm.mul(field!(llvm, frame, local_limit), WARP_SIZE as u64),
            ),
            fuel,
            polls,
            ready,
            arrived,
            live,
            next,
            leave,
            exit,
        };
        llvm.within(next, || warps.pick_warp(llvm, warp, run));
        warps
    }

    fn pick_warp(&self, llvm: &Llvm<'c, '_>, warp: PhiValue<'c>, run: Label<'c>) {
        let read = |variable| llvm.load(llvm.int(32), variable);
        let [none_ready, release, pick] =
            ["none_ready", "release", "pick"].map(|name| llvm.label(name));
        llvm.store(self.ready, llvm.and(read(self.ready), llvm.not(self.bit(llvm))));
        llvm.branch(llvm.is_zero(read(self.ready)), none_ready, pick, None);

        llvm.place(none_ready);
        let (arrived, live) = (read(self.arrived), read(self.live));
        let is_complete =
            llvm.all([llvm.compare(IntPredicate::EQ, arrived, live), llvm.not(llvm.is_zero(live))]);
        llvm.feed(self.exit, llvm.constant(32, IDLE.into()));
        llvm.branch(is_complete, release, self.leave, None);

        llvm.place(release);
        llvm.store(self.ready, arrived);
        llvm.store(self.arrived, llvm.constant(32, 0));
        llvm.jump(pick);

        llvm.place(pick);
        llvm.feed(warp, llvm.count_zeros("cttz", read(self.ready)));
        llvm.jump(run);
    }

    fn bit(&self, llvm: &Llvm<'c, '_>) -> Val<'c> {
        llvm.shl(llvm.constant(32, 1), self.warp)
    }

    /// Memory that any one run of lanes may read and write back: the slack below shared memory.
    pub fn harmless(&self, llvm: &Llvm<'c, '_>) -> Val<'c> {
        llvm.to_pointer(llvm.sub(field!(llvm, self.frame, shared), SLACK as u64))
    }

    /// Where the running warp's entry is kept.
    pub fn entry(&self, llvm: &Llvm<'c, '_>) -> Val<'c> {
        llvm.index(
            llvm.offset(self.frame, offset_of!(Frame, entries)),
            llvm.resize(self.warp, 64, false),
            4,
        )
    }

    /// Calls one of the device's [`Callbacks`], given its offset there, for the running warp. The
    /// result means something only if the callback has one.
    pub fn call(&self, llvm: &Llvm<'c, '_>, callback: usize, args: &[Val<'c>]) -> Val<'c> {
        debug_assert!(callback < size_of::<Callbacks>());
        llvm.store(llvm.offset(self.frame, offset_of!(Frame, warp)), self.warp);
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

    pub fn finish(&self, llvm: &Llvm<'c, '_>) {
        llvm.store(self.live, llvm.xor(llvm.load(llvm.int(32), self.live), self.bit(llvm)));
        llvm.jump(self.next);
    }

    pub fn wait(&self, llvm: &Llvm<'c, '_>, entry: usize) {
        llvm.store(self.entry(llvm), llvm.constant(32, entry as u64));
        llvm.store(self.arrived, llvm.or(llvm.load(llvm.int(32), self.arrived), self.bit(llvm)));
        llvm.jump(self.next);
    }

    pub fn leave(&self, llvm: &Llvm<'c, '_>, exit: usize) {
        llvm.feed(self.exit, llvm.constant(32, exit as u64));
        llvm.jump(self.leave);
    }
}
