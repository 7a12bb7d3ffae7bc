//! `ldmatrix` and `stmatrix`: some lanes move whole rows, whose elements the warp holds between it.

use cleave_ptx::ir::{Access, Op, Reg, Tiles, WARP_SIZE};

use super::{Executor, LaneFault};
use crate::lanes::members;
use crate::observe::Effect;

impl Executor<'_> {
    pub(super) fn load_tiles(
        &mut self,
        op: &Op,
        dsts: &[Reg],
        access: &Access,
    ) -> Result<(), LaneFault> {
        let tiles = op.tiles().expect("the op moves tiles");
        let located =
            self.locate(self.active & tiles.givers(), access, Tiles::ROW_BYTES, Effect::Read)?;
        let (mut words, mut row) = ([[0u32; WARP_SIZE]; 4], [0; Tiles::ROW_BYTES]);
        for giver in members(located.lanes()) {
            located.read(giver, &mut row);
            for (column, &element) in row.as_chunks().0.iter().enumerate() {
                let holder = tiles.holder(giver, column);
                words[holder.register][holder.lane] |=
                    u32::from(u16::from_le_bytes(element)) << (16 * holder.half);
            }
        }
        dsts.iter()
            .zip(words)
            .for_each(|(&dst, words)| self.registers.write(dst, self.written, words));
        Ok(())
    }

    pub(super) fn store_tiles(&mut self, op: &Op, access: &Access) -> Result<(), LaneFault> {
        let tiles = op.tiles().expect("the op moves tiles");
        let located =
            self.locate(self.active & tiles.givers(), access, Tiles::ROW_BYTES, Effect::Write)?;
        let words: Vec<_> =
            op.stored().iter().map(|&value| self.registers.read::<u32>(value)).collect();
        for giver in members(located.lanes()) {
            let row: [[u8; 2]; Tiles::SIDE] = std::array::from_fn(|column| {
                let holder = tiles.holder(giver, column);
                ((words[holder.register][holder.lane] >> (16 * holder.half)) as u16).to_le_bytes()
            });
            located.write(giver, row.as_flattened());
        }
        Ok(())
    }
}
