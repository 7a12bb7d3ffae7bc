//! The registers that follow from the thread's index alone, such as most addresses in shared memory.
//!
//! They are worked out here for every thread of the block. So their shapes need no guards and their
//! accesses no checks, and compiled code looks them up where it would have carried them.

use std::collections::{BTreeMap, HashMap};

use cleave_ptx::ir::{Class, Op, Operand, Program, Reg, Special, WARP_SIZE};
use serde::{Deserialize, Serialize};

use super::{Layout, Shape};
use crate::compute;
use crate::jit::pattern::Pattern;
use crate::lanes::{FULL, Lanes, Registers, Slot, each};

#[derive(Debug, Serialize, Deserialize)]
pub struct Known {
    pub shape: Shape,
    /// With as many groups as it takes.
    pub pattern: Pattern,
    /// For each warp, or for all if they agree.
    pub warps: Vec<Lanes<u64>>,
}

pub type KnownRegisters = BTreeMap<Reg, Known>;

impl Known {
    fn new(class: Class, mut warps: Vec<Lanes<u64>>) -> Self {
        if warps.iter().all(|warp| *warp == warps[0]) {
            warps.truncate(1);
        }
        let patterns = warps.iter().map(|warp| Pattern::fit(warp, FULL, class.ones()).0);
        let pattern = patterns.reduce(Pattern::join).expect("a block has a warp");
        let shape = match pattern {
            Pattern::UNIFORM if warps.len() == 1 => Shape::Const(warps[0][0]),
            Pattern::UNIFORM => Shape::UNIFORM,
            _ if class == Class::Pred => Shape::Varying,
            _ => Shape::linear(pattern),
        };
        Self { shape, pattern, warps }
    }

    pub fn of_warp(&self, warp: usize) -> &Lanes<u64> {
        &self.warps[warp % self.warps.len()]
    }
}

pub fn known_registers(program: &Program, layout: Layout) -> KnownRegisters {
    let ops = || program.blocks.iter().flat_map(|block| &block.instructions).map(|it| &it.op);
    let mut writers: HashMap<Reg, u32> = HashMap::new();
    ops().flat_map(Op::defs).for_each(|reg| *writers.entry(reg).or_default() += 1);
    let (mut known, mut slots) =
        (KnownRegisters::new(), vec![Slot::default(); program.slots as usize]);
    let mut registers = Registers { program, slots: &mut slots };
    let warps = || 0..(layout.threads() as usize).div_ceil(WARP_SIZE);
    // A register's one writer comes before its readers, or it would also be zeroed at the entry.
    for op in ops().filter(|op| op.defs().all(|reg| writers[&reg] == 1)) {
        let (dst, values) = match *op {
            Op::Special { dst, special } => {
                let of_warp = |warp| special_of(layout, special, warp);
                (dst, warps().map(of_warp).collect::<Option<Vec<_>>>())
            }
            Op::Compute { operator, ty, dst, args }
                if !ty.is_float() && op.uses().all(|reg| known.contains_key(&reg)) =>
            {
                let count = op.uses().map(|reg| known[&reg].warps.len()).max().unwrap_or(1);
                let of_warp = |warp| {
                    op.uses()
                        .for_each(|reg| registers.write_raw(reg, FULL, *known[&reg].of_warp(warp)));
                    compute::run(&mut registers, FULL, operator, ty, dst, args);
                    registers.read_raw(Operand::Reg(dst))
                };
                (dst, Some((0..count).map(of_warp).collect()))
            }
            _ => continue,
        };
        known.extend(values.map(|values| (dst, Known::new(program[dst].class, values))));
    }
    known
}

fn special_of(layout: Layout, special: Special, warp: usize) -> Option<Lanes<u64>> {
    Some(match special {
        Special::Thread(axis) => layout.thread_indices(axis.into(), warp),
        Special::BlockSize(axis) => [layout.0[usize::from(axis)].into(); WARP_SIZE],
        Special::Lane => each(|lane| lane as u64),
        Special::Warp => [warp as u64; WARP_SIZE],
        _ => return None,
    })
}
