//! Fetches global memory ahead of an access, by the stride between its last two runs in this warp.
//!
//! That is the step of a loop, or from one block to the next. The processor's own prefetchers stop at
//! each page, and a block's rows are too many streams for them.

use cleave_base::x86_64::CACHE_LINE;
use cleave_ptx::ir::{Op, WARP_SIZE};
use cleave_vm::jit::frame::Scalars;
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode;

use super::ops::BlockEmitter;
use super::places::Linear;

const MOST_LINES: usize = 16;
const STRIDES_AHEAD: u64 = 4;
/// A longer stride soon runs off its array, so the bytes that the next block may want are a better bet.
const FARTHEST: u64 = 3 << 19;
/// LLVM's name for the nearest cache.
const FIRST_LEVEL: u64 = 3;

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Takes host pointers.
    pub fn prefetch(&self, linear: &Linear<'c>) {
        let (emitter, llvm, op) = (self.emitter, self.llvm, &self.instructions[self.index].op);
        let (least, greatest) = linear.pattern.span();
        let lines = (least..greatest + op.access_size() as i64).step_by(CACHE_LINE);
        let site = Scalars::HISTORY.start + emitter.prefetches.get();
        let count = lines.clone().take(MOST_LINES + 1).count() * linear.bases.len();
        if greatest - least < CACHE_LINE as i64 / 2
            || count > MOST_LINES
            || !Scalars::HISTORY.contains(&site)
        {
            return;
        }
        emitter.prefetches.set(emitter.prefetches.get() + 1);
        let (history, address) = (
            emitter.scalar_word(site),
            llvm.cast(InstructionOpcode::PtrToInt, linear.bases[0], llvm.int(64)),
        );
        let stride = llvm.sub(address, llvm.load(llvm.int(64), history));
        let is_near = llvm.compare(IntPredicate::ULT, llvm.add(stride, FARTHEST), 2 * FARTHEST);
        let warps = emitter.setting.layout.threads().div_ceil(WARP_SIZE as u32);
        let next_block = u64::from(warps) * (greatest - least + op.access_size() as i64) as u64;
        let ahead = llvm.select(is_near, llvm.mul(stride, STRIDES_AHEAD), next_block);
        llvm.store(history, address);
        let [writes, locality, is_data] =
            [u64::from(!matches!(op, Op::Load { .. })), FIRST_LEVEL, 1]
                .map(|it| llvm.constant(32, it));
        for &base in &linear.bases {
            for line in lines.clone() {
                let pointer = llvm.offset(llvm.index(base, ahead, 1), line as usize);
                llvm.call_overloaded(
                    "prefetch",
                    &[pointer.get_type()],
                    &[pointer, writes, locality, is_data],
                );
            }
        }
    }
}
