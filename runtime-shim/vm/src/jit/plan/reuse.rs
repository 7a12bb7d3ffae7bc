//! Tells the accesses that go to new memory from those that many blocks repeat, which are cached.

use cleave_ptx::ir::{
    BlockId, Class, Op, Operand, Order, Program, Reg, Space, Special, Terminator,
};

/// What a register is computed from: a bit for each axis of `blockIdx`, and then for each 64-bit word
/// of the parameters.
type Sources = u64;
const AXES: Sources = 0b111;

pub struct Reuse {
    sources: Vec<Sources>,
    all_axes: Sources,
    /// The parameters that may point to what the kernel reads.
    read: Sources,
    /// For each block, whether it lies in a loop with no barrier.
    is_tight: Vec<bool>,
}

impl Reuse {
    pub fn new(program: &Program) -> Self {
        let ops = || program.blocks.iter().flat_map(|block| &block.instructions).map(|it| &it.op);
        let (mut sources, mut users, mut pending) = (
            vec![0; program.registers.len()],
            vec![Vec::new(); program.registers.len()],
            Vec::new(),
        );
        for op in ops() {
            match *op {
                Op::Special { dst, special: Special::Block(axis) } => {
                    pending.push((dst, 1 << axis))
                }
                Op::Load { ref dsts, access }
                    if access.space == Space::Param && access.width == 8 =>
                {
                    let words = access.offset as u64 / 8..;
                    pending.extend(
                        dsts.iter().zip(words).map(|(&dst, word)| (dst, (AXES + 1) << (word % 61))),
                    );
                }
                _ => {}
            }
            // A loaded index is no pointer into its own array.
            let passes = |dst: Reg| {
                if op.access().is_some() || program[dst].class != Class::B64 {
                    AXES
                } else {
                    Sources::MAX
                }
            };
            op.uses().for_each(|reg| users[reg].extend(op.defs().map(|dst| (dst, passes(dst)))));
        }
        let all_axes = pending.iter().fold(0, |all, (_, source)| all | source & AXES);
        while let Some((reg, source)) = pending.pop() {
            if source & !sources[reg] != 0 {
                sources[reg] |= source;
                pending.extend(users[reg].iter().map(|&(user, passed)| (user, source & passed)));
            }
        }
        let read = ops().fold(0, |read, op| match (op, op.access()) {
            // Other threads may be waiting for what this one stores.
            (Op::Fence(_), _) => Sources::MAX,
            (_, Some(access)) if access.order != Order::Weak && access.space != Space::Shared => {
                Sources::MAX
            }
            (Op::Load { access, .. }, _) => read | access.base.reg().map_or(0, |reg| sources[reg]),
            _ => read,
        });
        let mut is_tight = vec![false; program.blocks.len()];
        for (id, block) in (0..).map(BlockId).zip(&program.blocks) {
            let body = block.header.map_or(0..0, |header| id.index()..header.latch.index() + 1);
            if !program.blocks[body.clone()]
                .iter()
                .any(|it| matches!(it.terminator, Terminator::Barrier { .. }))
            {
                is_tight[body].fill(true);
            }
        }
        Self { sources, all_axes, read, is_tight }
    }

    fn sources(&self, base: Operand) -> Sources {
        base.reg().map_or(0, |reg| self.sources[reg])
    }

    /// In a tight loop, prefetching what is cached costs more than it saves.
    pub fn is_worth_prefetching(&self, block: BlockId, base: Operand) -> bool {
        !self.is_tight[block] || self.sources(base) & AXES == self.all_axes
    }

    /// Whether a store goes to an array that the kernel only writes.
    pub fn is_only_written(&self, base: Operand) -> bool {
        let arrays = self.sources(base) & !AXES;
        arrays != 0 && arrays & self.read == 0
    }
}
