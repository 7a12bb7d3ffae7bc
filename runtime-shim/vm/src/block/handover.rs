//! Moves a warp between the interpreter's form, with a value in every lane of every register, and
//! compiled code's, which keeps only the bases of linear registers.

use cleave_ptx::ir::{BlockId, Operand, Place, Reg, WARP_SIZE};

use super::path::{Path, State};
use crate::jit::Code;
use crate::jit::frame::Scalars;
use crate::jit::plan::{Assumptions, Representation, Shape, canonical};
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
    let index = *candidates.iter().find(|&&index| fits(&code.version(index).assumptions))?;
    scalars[Scalars::ACTIVE_MASK] = lowest.lanes.into();
    for (position, &block) in code.version(index).assumptions.waiting.iter().enumerate() {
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
    if (form.shape == Shape::Varying && !form.raw_nans) || code.plan.known.contains_key(&reg) {
        return true;
    }
    let (program, flushes) = (registers.program, code.plan.setting.flushes);
    let needs_it = |block: BlockId| program[block].live_in.binary_search(&reg).is_ok();
    let lanes: Mask =
        paths.iter().filter(|path| needs_it(path.place.block)).map(|path| path.lanes).sum();
    let (class, values) = (program[reg].class, registers.read_raw(Operand::Reg(reg)));
    if form.raw_nans
        && members(lanes).any(|lane| canonical(class, values[lane], flushes) != values[lane])
    {
        return false;
    }
    if form.shape == Shape::Varying {
        return true;
    }
    if let Shape::Linear(pattern) = form.shape {
        for lane in members(lanes) {
            scalars[Scalars::base(program, reg, pattern.group_of(lane))] =
                values[lane].wrapping_sub(pattern.distance(lane) as u64) & class.ones();
        }
    }
    let expected = expand(form.shape, |group| scalars[Scalars::base(program, reg, group)]);
    members(lanes).all(|lane| expected[lane] & class.ones() == values[lane])
}

/// Fills in the registers of a warp that compiled code left at `place`. Returns where its lanes are.
pub fn leave(
    code: &Code,
    warp: usize,
    place: Place,
    assumptions: &Assumptions,
    scalars: &[u64],
    registers: &mut Registers,
) -> Vec<(Place, Mask)> {
    let (program, flushes) = (registers.program, code.plan.setting.flushes);
    for (&reg, form) in &assumptions.registers {
        let mut values = match form.shape {
            _ if code.plan.known.contains_key(&reg) => *code.plan.known[&reg].of_warp(warp),
            Shape::Varying if !form.raw_nans => continue,
            Shape::Varying => registers.read_raw(Operand::Reg(reg)),
            shape => {
                let ones = program[reg].class.ones();
                expand(shape, |group| scalars[Scalars::base(program, reg, group)])
                    .map(|value| value & ones)
            }
        };
        if form.raw_nans {
            values = values.map(|value| canonical(program[reg].class, value, flushes));
        }
        registers.write_raw(reg, FULL, values);
    }
    let active = if assumptions.full { FULL } else { scalars[Scalars::ACTIVE_MASK] as Mask };
    let waiting = assumptions.waiting.iter().enumerate();
    let waiting = waiting
        .map(|(position, &block)| (block.into(), scalars[Scalars::waiting_mask(position)] as Mask));
    [(place, active)].into_iter().chain(waiting).collect()
}

fn expand(shape: Shape, base: impl Fn(usize) -> u64) -> Lanes<u64> {
    match shape {
        Shape::Const(bits) => [bits; WARP_SIZE],
        Shape::UNIFORM => [base(0); WARP_SIZE],
        Shape::Linear(pattern) => {
            each(|lane| base(pattern.group_of(lane)).wrapping_add_signed(pattern.distance(lane)))
        }
        Shape::Varying => unreachable!("it is in its slot"),
    }
}
