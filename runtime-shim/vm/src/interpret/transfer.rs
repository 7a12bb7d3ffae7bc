//! Loads and stores.

use std::sync::atomic::{Ordering, compiler_fence};

use cleave_ptx::ir::{Access, Operand, Order, Reg, WARP_SIZE};

use super::located::Located;
use super::{Executor, LaneFault};
use crate::lanes::{Lanes, each, first, members};
use crate::late::LateStore;
use crate::observe::Effect;

/// The most bytes that one lane moves at once: `.v8.b64`.
const WIDEST: usize = 64;

impl Executor<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn load(&mut self, dsts: &[Reg], access: &Access) -> Result<(), LaneFault> {
        let width = usize::from(access.width);
        let located = self.locate(self.active, access, width * dsts.len(), Effect::Read)?;
        match *dsts {
            [dst] if located.holds::<u32>() => {
                self.registers.write(dst, self.written, located.gather::<u32>())
            }
            [dst] if located.holds::<u64>() => {
                self.registers.write(dst, self.written, located.gather::<u64>());
            }
            _ => self.load_elements(dsts, width, &located),
        }
        if access.order != Order::Weak {
            let values = self.registers.read_raw(Operand::Reg(dsts[0]));
            self.note_polled(&located, &values);
        }
        Ok(())
    }

    fn load_elements(&mut self, dsts: &[Reg], width: usize, located: &Located) {
        // Padded, so that every element can be read as eight bytes.
        let mut rows = [[0; WIDEST + 8]; WARP_SIZE];
        members(located.lanes())
            .for_each(|lane| located.read(lane, &mut rows[lane][..width * dsts.len()]));
        for (index, &dst) in dsts.iter().enumerate() {
            let values = each(|lane| {
                let bytes = rows[lane][index * width..].first_chunk().expect("the row is padded");
                u64::from_le_bytes(*bytes) & (u64::MAX >> (64 - 8 * width))
            });
            self.registers.write_raw(dst, self.written, values);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn store(&mut self, values: &[Operand], access: &Access) -> Result<(), LaneFault> {
        let width = usize::from(access.width);
        let located = self.locate(self.active, access, width * values.len(), Effect::Write)?;
        match *values {
            _ if access.is_async => self.hold_back(values, width, &located),
            [value] if located.holds::<u32>() => located.scatter(self.registers.read::<u32>(value)),
            [value] if located.holds::<u64>() => located.scatter(self.registers.read::<u64>(value)),
            _ => self.store_elements(values, width, &located),
        }
        // The processor itself gives loads acquire and stores release order.
        compiler_fence(Ordering::SeqCst);
        Ok(())
    }

    fn rows_of(&self, values: &[Operand], width: usize) -> Lanes<[u8; WIDEST + 8]> {
        let mut rows = [[0; WIDEST + 8]; WARP_SIZE];
        for (index, &value) in values.iter().enumerate() {
            for (row, value) in rows.iter_mut().zip(self.registers.read_raw(value)) {
                row[index * width..][..8].copy_from_slice(&value.to_le_bytes());
            }
        }
        rows
    }

    fn store_elements(&mut self, values: &[Operand], width: usize, located: &Located) {
        let rows = self.rows_of(values, width);
        members(located.lanes())
            .for_each(|lane| located.write(lane, &rows[lane][..width * values.len()]));
    }

    fn hold_back(&mut self, values: &[Operand], width: usize, located: &Located) {
        let bytes = self.rows_of(values, width).map(|row| *row.first_chunk().expect("it is wider"));
        let (pointers, lanes, size) = (*located.pointers(), located.lanes(), width * values.len());
        let store = LateStore { pointers, lanes, bytes, size, age: 0 };
        // SAFETY: only `cp.async` stores so, to shared memory, which lasts as long as the cluster.
        unsafe { self.around.commons.late.add((self.around.rank, self.around.warp), store) };
    }

    pub(super) fn note_polled(&mut self, located: &Located, values: &Lanes<u64>) {
        let sum = members(located.lanes()).fold(0u64, |sum, lane| sum.wrapping_add(values[lane]));
        self.note_poll(located.pointers()[first(located.lanes())], sum);
    }
}
