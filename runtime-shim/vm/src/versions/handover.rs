//! Moves a warp between the interpreter's form, with a value in every lane of every register, and
//! compiled code's, which keeps only the bases of affine registers.

use cleave_ptx::ir::{BlockId, Operand, Reg, WARP_SIZE};

use super::code::Code;
use super::frame::Scalars;
use super::plan::{Context, Held, Layout, Place, Shape, canonical};
use crate::lanes::{FULL, Lanes, Mask, Registers, each, members};
use crate::warp::{Path, State, Warp};

impl Code {
    /// Finds a version that the warp's paths and values fit, writes `scalars` for it, and returns
    /// its entry.
    pub fn enter(&self, paths: &[Path], registers: &Registers, scalars: &mut [u64]) -> Option<u32> {
        let (lowest, others) = paths.split_last()?;
        if paths.iter().any(|path| path.state != State::Ready || path.place.index != 0) {
            return None;
        }
        let mut fits = |context: &Context| {
            context.full == (lowest.lanes == FULL)
                && others.iter().all(|path| context.waiting.contains(&path.place.block))
                && context
                    .registers
                    .iter()
                    .all(|(&reg, &held)| self.pack(reg, held, paths, registers, scalars))
        };
        let candidates = &self.entries[lowest.place.block.index()];
        let index = *candidates.iter().find(|&&index| fits(&self.plan.versions[index].context))?;
        scalars[Scalars::ACTIVE_MASK] = lowest.lanes.into();
        for (position, &block) in self.plan.versions[index].context.waiting.iter().enumerate() {
            let lanes =
                others.iter().filter(|path| path.place.block == block).map(|path| path.lanes);
            scalars[Scalars::waiting_mask(position)] = lanes.sum::<Mask>().into();
        }
        Some(index as u32 + 1)
    }

    /// Whether the register is as `held` says in the lanes that need it. Writes its bases if so.
    fn pack(
        &self,
        reg: Reg,
        held: Held,
        paths: &[Path],
        registers: &Registers,
        scalars: &mut [u64],
    ) -> bool {
        if held.shape == Shape::Varying && !held.loose {
            return true;
        }
        let (program, layout) = (registers.program, &self.plan.layout);
        let needs_it = |block: BlockId| program[block].live_in.binary_search(&reg).is_ok();
        let lanes: Mask =
            paths.iter().filter(|path| needs_it(path.place.block)).map(|path| path.lanes).sum();
        let (class, values) = (program[reg].class, registers.read_raw(Operand::Reg(reg)));
        if held.loose && members(lanes).any(|lane| canonical(class, values[lane]) != values[lane]) {
            return false;
        }
        if held.shape == Shape::Varying {
            return true;
        }
        let bases = &mut scalars[self.scalars.base(program, reg, 0)..][..held.shape.bases(layout)];
        if !bases.is_empty() {
            for lane in members(lanes) {
                let (base, distance) = position(layout, held.shape, lane);
                bases[base] = values[lane].wrapping_sub(distance) & class.ones();
            }
        }
        let expected = expand(layout, held.shape, bases);
        members(lanes).all(|lane| expected[lane] & class.ones() == values[lane])
    }

    /// Gives the interpreter a warp that compiled code left at `place`.
    pub fn leave(
        &self,
        place: Place,
        context: &Context,
        scalars: &[u64],
        registers: &mut Registers,
        warp: &mut Warp,
    ) {
        let (program, layout) = (registers.program, &self.plan.layout);
        for (&reg, held) in &context.registers {
            let mut values = match held.shape {
                Shape::Varying if !held.loose => continue,
                Shape::Varying => registers.read_raw(Operand::Reg(reg)),
                shape => {
                    let ones = program[reg].class.ones();
                    expand(layout, shape, &scalars[self.scalars.base(program, reg, 0)..])
                        .map(|value| value & ones)
                }
            };
            if held.loose {
                values = values.map(|value| canonical(program[reg].class, value));
            }
            registers.write_raw(reg, FULL, values);
        }
        warp.paths.clear();
        warp.add(
            place,
            if context.full { FULL } else { scalars[Scalars::ACTIVE_MASK] as Mask },
            State::Ready,
        );
        for (position, &block) in context.waiting.iter().enumerate() {
            warp.add(block.into(), scalars[Scalars::waiting_mask(position)] as Mask, State::Ready);
        }
        warp.live = warp.paths.iter().map(|path| path.lanes).sum();
    }
}

/// Which base a lane counts from, and how far it is from it.
pub fn position(layout: &Layout, shape: Shape, lane: usize) -> (usize, u64) {
    let (row, column) = (lane / layout.row_length, lane % layout.row_length);
    let (stride, row_step) = shape.steps().unwrap_or_default();
    let distance = stride * column as i64 + row_step.unwrap_or(0) * row as i64;
    (if row_step.is_some() { 0 } else { row }, distance as u64)
}

fn expand(layout: &Layout, shape: Shape, bases: &[u64]) -> Lanes<u64> {
    match shape {
        Shape::Const(bits) => [bits; WARP_SIZE],
        Shape::UNIFORM => [bases[0]; WARP_SIZE],
        _ => each(|lane| {
            let (base, distance) = position(layout, shape, lane);
            bases[base].wrapping_add(distance)
        }),
    }
}
