//! Looks up the registers that follow from the thread's index.

use cleave_ptx::ir::{Class, WARP_SIZE};
use cleave_vm::jit::plan::{Known, Shape};
use cleave_vm::lanes::{Lanes, mask_where};

use super::Emitter;
use super::llvm::Val;
use super::value::leaders;

impl<'c> Emitter<'c, '_> {
    /// As [`Emitter::part_types`] lists them.
    pub fn known_parts(&self, known: &Known, class: Class) -> Vec<Val<'c>> {
        let (llvm, bits) = (&self.llvm, class.bits().max(32));
        match (known.shape, class) {
            (Shape::Varying, Class::Pred) => {
                vec![self.of_warp(known, bits, |lanes| mask_where(|lane| lanes[lane] != 0).into())]
            }
            (Shape::Varying, _) if known.warps.len() == 1 => {
                vec![llvm.constants(bits, known.warps[0])]
            }
            (Shape::Varying, _) => {
                let row = llvm.index(
                    llvm.table(bits, known.warps.concat()),
                    self.warps.number(),
                    WARP_SIZE as u32 * bits / 8,
                );
                vec![llvm.load_invariant(llvm.vector(llvm.int(bits), WARP_SIZE), row)]
            }
            (shape, _) => {
                leaders(shape).map(|lane| self.of_warp(known, bits, |lanes| lanes[lane])).collect()
            }
        }
    }

    /// One number for the running warp.
    pub fn of_warp(
        &self,
        known: &Known,
        bits: u32,
        number: impl Fn(&Lanes<u64>) -> u64,
    ) -> Val<'c> {
        let (llvm, warp, numbers) =
            (&self.llvm, self.warps.number(), Vec::from_iter(known.warps.iter().map(number)));
        let step = numbers[1 % numbers.len()].wrapping_sub(numbers[0]);
        if numbers.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step) {
            return llvm.add(llvm.mul(llvm.resize(warp, bits, false), step), numbers[0]);
        }
        llvm.load_invariant(llvm.int(bits), llvm.index(llvm.table(bits, numbers), warp, bits / 8))
    }
}
