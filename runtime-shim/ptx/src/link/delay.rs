//! Keeps the results of warpgroup products from being seen before they are waited for.
//!
//! A product is made when it is issued. In a sound kernel nothing but moves and further products touch
//! its results until the wait, and then this pass changes nothing. Otherwise each register on the way
//! gets a shadow, with its earlier value and the number of its group, and a reader takes that value
//! for as long as the group is pending.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;

use crate::ir::Operator::{Add, Compare, Max, Move, Or, Select, Sub};
use crate::ir::Type::{Pred, S32, U32};
use crate::ir::{
    Block, BlockId, Class, Condition, CopyGroup, Instruction, Intrinsic, LocationId, Op, Operand,
    Operator, Place, Program, Queue, Reg, Register, Terminator, Type,
};

/// The registers that may hold a pending result, each with the fewest commits since its product.
type Pending = BTreeMap<Reg, u32>;

pub fn delay_products(program: &mut Program) {
    if !ops(program).any(|op| sums(op).is_some()) {
        return;
    }
    let mut readers: BTreeMap<Place, Vec<Reg>> = BTreeMap::new();
    for (block, pending) in BlockId::all(program.blocks.len()).zip(pending_on_entry(program)) {
        let Some(mut pending) = pending else { continue };
        for (index, Instruction { op, .. }) in program[block].instructions.iter().enumerate() {
            let passed: Vec<Operand> = carried(op).map(|(_, source)| source).collect();
            let read = op
                .uses()
                .filter(|&reg| pending.contains_key(&reg) && !passed.contains(&Operand::Reg(reg)));
            read.for_each(|reg| readers.entry(Place { block, index }).or_default().push(reg));
            advance(&mut pending, op);
        }
    }
    if !readers.is_empty() {
        Shadows::new(program, readers.values().flatten().copied().collect())
            .apply(program, &readers);
    }
}

fn ops(program: &Program) -> impl Iterator<Item = &Op> {
    program.blocks.iter().flat_map(|block| &block.instructions).map(|it| &it.op)
}

fn sums(op: &Op) -> Option<&[Reg]> {
    match op {
        Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(product), dsts, .. }
            if product.is_async =>
        {
            Some(dsts)
        }
        _ => None,
    }
}

/// Each register that the op moves or adds a product to, with what it comes from.
fn carried(op: &Op) -> impl Iterator<Item = (Reg, Operand)> {
    let moved = match *op {
        Op::Compute { operator: Move, dst, args, .. } => Some((dst, args[0])),
        _ => None,
    };
    sums(op).into_iter().flatten().map(|&sum| (sum, Operand::Reg(sum))).chain(moved)
}

fn advance(pending: &mut Pending, op: &Op) {
    /// Ages stop here, so that loops settle.
    const OLDEST: u32 = 64;
    match *op {
        Op::CopyGroup(CopyGroup::Commit { queue: Queue::Products }) => {
            pending.values_mut().for_each(|age| *age = OLDEST.min(*age + 1))
        }
        Op::CopyGroup(CopyGroup::Wait { queue: Queue::Products, pending: most, .. }) => {
            pending.retain(|_, age| *age <= most)
        }
        Op::Compute { operator: Move, dst, args: [Operand::Reg(source), ..], .. }
            if pending.contains_key(&source) =>
        {
            _ = pending.insert(dst, pending[&source])
        }
        _ if sums(op).is_some() => pending.extend(op.defs().map(|sum| (sum, 0))),
        _ => op.defs().for_each(|reg| _ = pending.remove(&reg)),
    }
}

/// `None` for a block that is never reached.
fn pending_on_entry(program: &Program) -> Vec<Option<Pending>> {
    let mut states = vec![None; program.blocks.len()];
    states[BlockId::ENTRY] = Some(Pending::new());
    let mut stale = BTreeSet::from([BlockId::ENTRY]);
    while let Some(id) = stale.pop_first() {
        let mut pending = states[id].clone().unwrap_or_default();
        program[id].instructions.iter().for_each(|it| advance(&mut pending, &it.op));
        for next in program[id].terminator.successors() {
            let mut has_changed = states[next].is_none();
            let there = states[next].get_or_insert_default();
            for (&reg, &age) in &pending {
                if there.get(&reg).is_none_or(|&known| known > age) {
                    there.insert(reg, age);
                    has_changed = true;
                }
            }
            stale.extend(has_changed.then_some(next));
        }
    }
    states
}

struct Shadows {
    /// The number of each register's group, or zero, and its earlier value.
    of: HashMap<Reg, [Reg; 2]>,
    /// How many groups there are, and how many of them have been waited for.
    committed: Reg,
    awaited: Reg,
    registers: Vec<Register>,
    emitted: Vec<Instruction>,
    location: Option<LocationId>,
}

impl Shadows {
    fn new(program: &mut Program, mut wanted: Vec<Reg>) -> Self {
        let mut sources: HashMap<Reg, Vec<Reg>> = HashMap::new();
        for (reg, source) in ops(program).flat_map(carried) {
            sources.entry(reg).or_default().extend(source.reg());
        }
        let mut registers = mem::take(&mut program.registers);
        let mut two = || [(); 2].map(|()| new_register(&mut registers, Class::B32));
        let ([committed, awaited], mut of) = (two(), HashMap::new());
        while let Some(reg) = wanted.pop() {
            of.entry(reg).or_insert_with(&mut two);
            wanted.extend(sources.remove(&reg).unwrap_or_default());
        }
        Self { of, committed, awaited, registers, emitted: Vec::new(), location: None }
    }

    fn apply(mut self, program: &mut Program, readers: &BTreeMap<Place, Vec<Reg>>) {
        let blocks = &mut program.blocks;
        for block in BlockId::all(blocks.len()) {
            let (ending, mut current) = ((blocks[block].terminator, blocks[block].location), block);
            for (index, mut instruction) in
                mem::take(&mut blocks[block].instructions).into_iter().enumerate()
            {
                self.location = instruction.location;
                if let Some(read) = readers.get(&Place { block, index }) {
                    let condition = self.read_earlier_values(&mut instruction.op, read);
                    let (then, otherwise) =
                        (BlockId::after(blocks), BlockId(blocks.len() as u32 + 1));
                    blocks[current].instructions = mem::take(&mut self.emitted);
                    (blocks[current].terminator, blocks[current].location) =
                        (Terminator::Branch { condition, then, otherwise }, self.location);
                    let report = Op::Intrinsic {
                        intrinsic: Intrinsic::ReadEarly,
                        dsts: Vec::new(),
                        args: Vec::new(),
                    };
                    let instructions = vec![Instruction::new(report, self.location)];
                    blocks.push(Block {
                        instructions,
                        ..Block::ending_in(Terminator::Jump(otherwise))
                    });
                    blocks.push(Block::ending_in(Terminator::Exit));
                    current = otherwise;
                }
                self.follow(&instruction.op);
                self.emitted.push(instruction);
            }
            blocks[current].instructions = mem::take(&mut self.emitted);
            (blocks[current].terminator, blocks[current].location) = ending;
        }
        program.registers = self.registers;
    }

    fn set(&mut self, dst: Reg, operator: Operator, ty: Type, args: &[Operand]) {
        self.emitted.push(Instruction::new(Op::compute(operator, ty, dst, args), self.location));
    }

    fn compute(&mut self, operator: Operator, ty: Type, args: &[Operand]) -> Operand {
        let dst = new_register(&mut self.registers, operator.result_type(ty).class());
        self.set(dst, operator, ty, args);
        Operand::Reg(dst)
    }

    /// What the program may see of a register now, and whether that is its earlier value.
    fn visible(&mut self, reg: Reg) -> [Operand; 2] {
        let [group, earlier] = self.of[&reg].map(Operand::Reg);
        let is_pending =
            self.compute(Compare(Condition::GT), S32, &[group, Operand::Reg(self.awaited)]);
        [self.compute(Select, U32, &[earlier, Operand::Reg(reg), is_pending]), is_pending]
    }

    /// Gives whether any of them is pending.
    fn read_earlier_values(&mut self, op: &mut Op, read: &[Reg]) -> Operand {
        let mut any = Operand::ZERO;
        for operand in op.fields_mut().1 {
            if let Some(reg) = operand.reg().filter(|reg| read.contains(reg)) {
                let [value, is_pending] = self.visible(reg);
                (*operand, any) = (value, self.compute(Or, Pred, &[any, is_pending]));
            }
        }
        any
    }

    /// Brings the shadows up to date, just before the op.
    fn follow(&mut self, op: &Op) {
        let [committed, awaited] = [self.committed, self.awaited].map(Operand::Reg);
        match *op {
            Op::CopyGroup(CopyGroup::Commit { queue: Queue::Products }) => {
                self.set(self.committed, Add, U32, &[committed, Operand::Imm(1)])
            }
            Op::CopyGroup(CopyGroup::Wait { queue: Queue::Products, pending, .. }) => {
                let older = self.compute(
                    Sub,
                    U32,
                    &[committed, Operand::Imm(pending.min(i32::MAX as u32).into())],
                );
                self.set(self.awaited, Max, S32, &[awaited, older]);
            }
            _ => {}
        }
        for reg in op.defs() {
            let Some(&[group, earlier]) = self.of.get(&reg) else { continue };
            match *op {
                Op::Compute { operator: Move, args: [Operand::Reg(source), ..], .. } => {
                    for (to, from) in [group, earlier].into_iter().zip(self.of[&source]) {
                        self.set(to, Move, U32, &[Operand::Reg(from)]);
                    }
                }
                _ if sums(op).is_some() => {
                    let [value, _] = self.visible(reg);
                    self.set(earlier, Move, U32, &[value]);
                    self.set(group, Add, U32, &[committed, Operand::Imm(1)]);
                }
                _ => self.set(group, Move, U32, &[Operand::ZERO]),
            }
        }
    }
}

fn new_register(registers: &mut Vec<Register>, class: Class) -> Reg {
    registers.push(Register { class, slot: 0 });
    Reg(registers.len() as u32 - 1)
}
