//! The windows through which compiled code reaches global memory.

use std::mem::offset_of;

use cleave_ptx::ir::{Op, WARP_SIZE};
use cleave_vm::jit::frame::Callbacks;
use cleave_vm::memory::Window;
use inkwell::IntPredicate;

use super::llvm::{Llvm, Val};
use super::ops::BlockEmitter;
use super::places::Region;
use super::warp_loop::field;

/// A [`Window`], as values.
pub struct WindowValues<'c> {
    mask: Val<'c>,
    base: Val<'c>,
    pub length: Val<'c>,
    pub host: Val<'c>,
}

impl<'c> WindowValues<'c> {
    /// Takes one address, or one for each lane.
    pub fn to_host(&self, llvm: &Llvm<'c, '_>, address: Val<'c>) -> Val<'c> {
        let [mask, distance] = [self.mask, llvm.sub(self.host, self.base)].map(|scalar| {
            if address.is_vector_value() { llvm.splat(scalar, WARP_SIZE) } else { scalar }
        });
        llvm.add(llvm.and(address, mask), distance)
    }
}

impl<'c> BlockEmitter<'_, 'c, '_> {
    pub fn arena_window(&self) -> WindowValues<'c> {
        let (llvm, frame) = (self.llvm, self.emitter.warps.frame);
        let (mask, base) = (field!(llvm, frame, window_mask), field!(llvm, frame, window_base));
        WindowValues { mask, base, length: field!(llvm, frame, window_length), host: base }
    }

    /// The window that this op used last, unless `address` lies elsewhere and the device finds another.
    pub fn window_around(&self, address: Val<'c>) -> WindowValues<'c> {
        let writes = !matches!(self.instructions[self.index].op, Op::Load { .. });
        let (kept, args) = (
            self.llvm.zeroed_words(size_of::<Window>() / 8),
            [address, self.llvm.constant(32, writes.into())],
        );
        self.keep_window(kept, address, offset_of!(Callbacks, find_window), &args)
    }

    /// The same for what the observer lets this op access unseen.
    pub fn granted(&self, number: u32, address: Val<'c>) -> Region<'c> {
        let llvm = self.llvm;
        let table = llvm.to_pointer(field!(llvm, self.emitter.warps.frame, grants));
        let [block, index] =
            [self.version.block.index(), self.index].map(|it| llvm.constant(32, it as u64));
        let kept = llvm.offset(table, number as usize * size_of::<Window>());
        let window = self.keep_window(
            kept,
            address,
            offset_of!(Callbacks, find_grant),
            &[block, index, address],
        );
        Region { origin: window.host, length: window.length, host: None, is_aligned: false }
    }

    /// The callback takes `kept` after the arguments.
    fn keep_window(
        &self,
        kept: Val<'c>,
        address: Val<'c>,
        callback: usize,
        args: &[Val<'c>],
    ) -> WindowValues<'c> {
        let llvm = self.llvm;
        let load = || {
            let offsets = [
                offset_of!(Window, mask),
                offset_of!(Window, base),
                offset_of!(Window, length),
                offset_of!(Window, host),
            ];
            let [mask, base, length, host] =
                offsets.map(|offset| llvm.load(llvm.int(64), llvm.offset(kept, offset)));
            WindowValues { mask, base, length, host }
        };
        let (last, [missed, found]) = (load(), ["missed", "found"].map(|name| llvm.label(name)));
        let offset = llvm.sub(llvm.and(address, last.mask), last.base);
        llvm.branch(
            llvm.compare(IntPredicate::ULT, offset, last.length),
            found,
            missed,
            Some(true),
        );

        llvm.place(missed);
        self.emitter.warps.call(llvm, callback, &[args, &[kept]].concat());
        llvm.jump(found);
        llvm.place(found);
        load()
    }
}
