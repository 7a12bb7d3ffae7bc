//! Moves a warp between the interpreter's form, with a value in every lane of every register, and
//! compiled code's, which keeps only the bases of affine registers.

use cleave_ptx::ir::{BlockId, Operand, Place, Reg, WARP_SIZE};

use super::path::{Path, State};
use crate::jit::Code;
use crate::jit::frame::Scalars;
use crate::jit::plan::{Assumptions, Layout, Representation, Shape, canonical};
use crate::lanes::{FULL, Lanes, Mask, Registers, each, members};

/// Finds a version that the warp's paths and values fit, writes `scalars` for it, and returns
/// its entry.
pub fn enter(
    code: &Code,
    paths: &[Path],
    registers: &Registers,
    scalars: &mut [u64],
) -> Option<u32> {
    let (lowest, others) = paths.split_last()?;
    if paths.iter().any(|path| path.state != State::Ready || path.place.index != 0) {
        return None;
    }
    let mut fits = |assumptions: &Assumptions| {
        assumptions.full == (lowest.lanes == FULL)
            && others.iter().all(|path| assumptions.waiting.contains(&path.place.block))
            && assumptions
                .registers
                .iter()
                .all(|(&reg, &form)| pack(code, reg, form, paths, registers, scalars))
    };
    let candidates = &code.entries[lowest.place.block];
    let index = *candidates.iter().find(|&&index| fits(&code.plan.versions[index].assumptions))?;
    scalars[Scalars::ACTIVE_MASK] = lowest.lanes.into();
    for (position, &block) in code.plan.versions[index].assumptions.waiting.iter().enumerate() {
        let lanes = others.iter().filter(|path| path.place.block == block).map(|path| path.lanes);
        scalars[Scalars::waiting_mask(position)] = lanes.sum::<Mask>().into();
    }
    Some(index.0 + 1)
}

/// Whether the register is as `form` says in the lanes that need it. Writes its bases if so.
fn pack(
    code: &Code,
    reg: Reg,
    form: Representation,
    paths: &[Path],
    registers: &Registers,
    scalars: &mut [u64],
) -> bool {
    if form.shape == Shape::Varying && !form.raw_nans {
        return true;
    }
    let (program, layout) = (registers.program, &code.plan.layout);
    let needs_it = |block: BlockId| program[block].live_in.binary_search(&reg).is_ok();
    let lanes: Mask =
        paths.iter().filter(|path| needs_it(path.place.block)).map(|path| path.lanes).sum();
    let (class, values) = (program[reg].class, registers.read_raw(Operand::Reg(reg)));
    if form.raw_nans && members(lanes).any(|lane| canonical(class, values[lane]) != values[lane]) {
        return false;
    }
    if form.shape == Shape::Varying {
        return true;
    }
    let bases = &mut scalars[code.scalars.base(program, reg, 0)..][..form.shape.bases(layout)];
    if !bases.is_empty() {
        for lane in members(lanes) {
            let (base, distance) = layout.position(form.shape, lane);
            bases[base] = values[lane].wrapping_sub(distance) & class.ones();
        }
    }
    let expected = expand(layout, form.shape, bases);
    members(lanes).all(|lane| expected[lane] & class.ones() == values[lane])
}

/// Fills in the registers of a warp that compiled code left at `place`. Returns where its lanes are.
pub fn leave(
    code: &Code,
    place: Place,
    assumptions: &Assumptions,
    scalars: &[u64],
    registers: &mut Registers,
) -> Vec<(Place, Mask)> {
    let (program, layout) = (registers.program, &code.plan.layout);
    for (&reg, form) in &assumptions.registers {
        let mut values = match form.shape {
            Shape::Varying if !form.raw_nans => continue,
            Shape::Varying => registers.read_raw(Operand::Reg(reg)),
            shape => {
                let ones = program[reg].class.ones();
                expand(layout, shape, &scalars[code.scalars.base(program, reg, 0)..])
                    .map(|value| value & ones)
            }
        };
        if form.raw_nans {
            values = values.map(|value| canonical(program[reg].class, value));
        }
        registers.write_raw(reg, FULL, values);
    }
    let active = if assumptions.full { FULL } else { scalars[Scalars::ACTIVE_MASK] as Mask };
    let waiting = assumptions.waiting.iter().enumerate();
    let waiting = waiting
        .map(|(position, &block)| (block.into(), scalars[Scalars::waiting_mask(position)] as Mask));
    [(place, active)].into_iter().chain(waiting).collect()
}

fn expand(layout: &Layout, shape: Shape, bases: &[u64]) -> Lanes<u64> {
    match shape {
        Shape::Const(bits) => [bits; WARP_SIZE],
        Shape::UNIFORM => [bases[0]; WARP_SIZE],
        _ => each(|lane| {
            let (base, distance) = layout.position(shape, lane);
            bases[base].wrapping_add(distance)
        }),
    }
}
