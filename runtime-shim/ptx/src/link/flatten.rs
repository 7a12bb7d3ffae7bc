//! Turns calls into plain control flow, so that warps need no call stack.
//!
//! Most callees are copied into each call site. A recursive or much-used one has a single copy,
//! which returns by testing a register that each caller sets to its own number. Around a recursive
//! call, the caller keeps its live registers in local memory, just below the callee's frame.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::liveness;
use crate::ir::{
    Access, Block, BlockId, Class, Condition, FunctionId, Instruction, LocalVariable, LocationId,
    Op, Operand, Operator, Program, Reg, Register, Rounding, Space, Terminator, Trap, Type,
};
use crate::lower::{Body, Passed, Transfer, Unit};

/// A callee is always copied if it has no more micro-ops than this.
const SMALL_CALLEE: usize = 100;
/// A larger one is copied if all its copies together have no more than this.
const COPY_BUDGET: usize = 8000;
const SAVED_REGISTER_SIZE: i64 = 8;

/// One copy of a function.
#[derive(Clone, Copy)]
struct Instance {
    function: FunctionId,
    /// Sets up the frame. The function's own blocks follow it.
    entry: BlockId,
    /// Where its `ret` instructions go.
    exit: BlockId,
    first_register: u32,
    /// Which call to return to, in a copy that several share.
    caller_number: Reg,
}

/// An argument or a result: whose it is, their frame, and its offset there.
type Variable = (Instance, Reg, u32);

struct Flattener<'a> {
    bodies: &'a BTreeMap<FunctionId, Body>,
    facts: HashMap<FunctionId, Facts>,
    flat: Program,
    /// The functions with a single copy, and the blocks that each returns to.
    shared: BTreeMap<FunctionId, (Instance, Vec<BlockId>)>,
    unfilled: Vec<Instance>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    is_recursive: bool,
    is_shared: bool,
    /// Micro-ops, with those of the callees copied into it.
    size: usize,
    stack_size: u32,
}

pub fn flatten_calls(unit: &mut Unit) -> Program {
    let facts = call_graph_facts(unit);
    for (index, body) in &mut unit.bodies {
        if facts[index].is_recursive {
            liveness::compute(&mut body.blocks, body.classes.len());
        }
    }
    let flat = Program {
        local_size: facts[&unit.kernel].stack_size,
        stack_grows: unit.bodies.iter().any(|(f, body)| body.uses_alloca || facts[f].is_recursive),
        ..Program::default()
    };
    let (shared, unfilled) = Default::default();
    let mut flattener = Flattener { bodies: &unit.bodies, facts, flat, shared, unfilled };
    let kernel = flattener.instantiate(unit.kernel);
    let at_zero = Op::compute(Operator::Move, Type::U32, kernel.reg(Body::FRAME), &[Operand::ZERO]);
    flattener.push(kernel.entry, None, at_zero);
    while let Some(instance) = flattener.unfilled.pop() {
        flattener.fill(instance);
    }
    for (instance, returns) in std::mem::take(&mut flattener.shared).into_values() {
        flattener.dispatch_returns(instance, &returns);
    }
    flattener.flat
}

fn call_graph_facts(unit: &Unit) -> HashMap<FunctionId, Facts> {
    let mut sites: HashMap<FunctionId, usize> = HashMap::new();
    for callee in unit.bodies.values().flat_map(Body::callees) {
        *sites.entry(callee).or_default() += 1;
    }
    let mut facts: HashMap<FunctionId, Facts> = HashMap::new();
    // Callees come before their callers, but for those on a cycle.
    let mut visited = HashSet::new();
    let mut stack = vec![(unit.kernel, false)];
    while let Some((function, callees_done)) = stack.pop() {
        let body = &unit.bodies[&function];
        if !callees_done {
            if visited.insert(function) {
                stack.push((function, true));
                stack.extend(body.callees().map(|callee| (callee, false)));
            }
            continue;
        }
        let callees = || body.callees().filter_map(|callee| facts.get(&callee));
        let size = body.blocks.iter().map(|block| block.instructions.len() + 1).sum::<usize>()
            + body.transfers.values().map(Transfer::size).sum::<usize>()
            + callees().filter(|callee| !callee.is_shared).map(|callee| callee.size).sum::<usize>();
        let deepest = callees().map(|callee| callee.stack_size).max().unwrap_or(0);
        let padding = if function == unit.kernel { 0 } else { body.frame_alignment };
        let is_recursive = calls_itself(unit, function);
        let sites = sites.get(&function).copied().unwrap_or(0);
        let is_shared = is_recursive || (sites > 1 && size > SMALL_CALLEE.max(COPY_BUDGET / sites));
        let stack_size = deepest.saturating_add(body.frame_size + padding);
        facts.insert(function, Facts { is_recursive, is_shared, size, stack_size });
    }
    facts
}

fn calls_itself(unit: &Unit, function: FunctionId) -> bool {
    let mut reached = HashSet::new();
    let mut stack = vec![function];
    while let Some(caller) = stack.pop() {
        stack.extend(unit.bodies[&caller].callees().filter(|&callee| reached.insert(callee)));
    }
    reached.contains(&function)
}

impl Instance {
    fn reg(&self, own: Reg) -> Reg {
        Reg(self.first_register + own.0)
    }

    fn block(&self, own: BlockId) -> BlockId {
        BlockId(self.entry.0 + 1 + own.0)
    }

    fn rename(&self, operand: &mut Operand) {
        if let Operand::Reg(reg) = operand {
            *reg = self.reg(*reg);
        }
    }
}

impl Flattener<'_> {
    fn instantiate(&mut self, function: FunctionId) -> Instance {
        let body = &self.bodies[&function];
        let entry = self.new_block();
        body.blocks.iter().for_each(|_| _ = self.new_block());
        let (exit, caller_number) = (self.new_block(), self.new_register(Class::B32));
        let first_register = self.flat.registers.len() as u32;
        body.classes.iter().for_each(|&class| _ = self.new_register(class));
        let instance = Instance { function, entry, exit, first_register, caller_number };
        for &LocalVariable { address, size } in &body.local_variables {
            self.flat.local_variables.push(LocalVariable { address: instance.reg(address), size });
        }
        self.unfilled.push(instance);
        instance
    }

    fn fill(&mut self, instance: Instance) {
        let body = &self.bodies[&instance.function];
        let args = [Operand::Reg(instance.reg(Body::FRAME)), Operand::Imm(body.frame_size.into())];
        let set_top = Op::compute(Operator::Add, Type::U32, instance.reg(Body::STACK_TOP), &args);
        self.push(instance.entry, None, set_top);
        self.end(instance.entry, Terminator::Jump(instance.block(BlockId(0))));

        for (own, source) in (0..).map(BlockId).zip(&body.blocks) {
            let id = instance.block(own);
            let block = &mut self.flat.blocks[id];
            (block.terminator, block.location) = (source.terminator, source.location);
            block.instructions = source.instructions.clone();
            for instruction in &mut block.instructions {
                let (defs, operands) = instruction.op.fields_mut();
                defs.for_each(|reg| *reg = instance.reg(*reg));
                operands.for_each(|operand| instance.rename(operand));
            }
            let terminator = &mut block.terminator;
            terminator.operands_mut().into_iter().flatten().for_each(|each| instance.rename(each));
            for next in terminator.successors_mut().into_iter().flatten() {
                *next = instance.block(*next);
            }
            match (body.transfers.get(&own), source.terminator) {
                (Some(Transfer::Call { callee, arguments, results }), Terminator::Jump(next)) => {
                    self.call(instance, id, next, *callee, [arguments, results]);
                }
                (Some(_), _) => self.end(id, Terminator::Jump(instance.exit)),
                (None, _) => {}
            }
        }
    }

    /// Makes the block `from` call `function`, which then returns to the caller's own block `next`.
    fn call(
        &mut self,
        caller: Instance,
        from: BlockId,
        next: BlockId,
        function: FunctionId,
        [arguments, results]: [&[Passed]; 2],
    ) {
        let (at, back) = (self.flat.blocks[from].location, self.new_block());
        let (callee, number) = self.copy_returning_to(function, back);
        let saved = self.registers_to_save(caller, next, function);
        let place = |index: usize| -SAVED_REGISTER_SIZE * (index as i64 + 1);

        let slack = u64::from(self.bodies[&function].frame_alignment - 1);
        let reserved = saved.len() as u64 * SAVED_REGISTER_SIZE as u64;
        let (frame, own_frame) = (self.new_register(Class::B32), caller.reg(Body::FRAME));
        let top = Operand::Reg(caller.reg(Body::STACK_TOP));
        for (operator, args) in [
            (Operator::Add, [top, Operand::Imm(reserved + slack)]),
            (Operator::And, [Operand::Reg(frame), Operand::Imm(!slack & Class::B32.ones())]),
        ] {
            self.push(from, at, Op::compute(operator, Type::U32, frame, &args));
        }
        for (index, &reg) in saved.iter().enumerate() {
            self.save(from, at, reg, (frame, place(index)));
        }
        for each in arguments {
            let values = self.read(from, at, (caller, own_frame, each.caller_offset), each.size);
            self.write(from, at, (callee, frame, each.callee_offset), &values);
        }
        let callee_frame = callee.reg(Body::FRAME);
        self.set(from, callee_frame, Operand::Reg(frame));
        self.set(from, callee.caller_number, Operand::Imm(number as u64));
        self.end(from, Terminator::Jump(callee.entry));

        if !saved.is_empty() {
            // The callee may have run this same code, and so changed `frame`.
            self.set(back, frame, Operand::Reg(callee_frame));
        }
        // Restoring may overwrite the callee's registers, if it is the same function.
        let read =
            |each: &Passed| self.read(back, at, (callee, frame, each.callee_offset), each.size);
        let values: Vec<Vec<Reg>> = results.iter().map(read).collect();
        for (index, &reg) in saved.iter().enumerate() {
            self.restore(back, at, reg, (frame, place(index)));
        }
        for (each, values) in results.iter().zip(values) {
            self.write(back, at, (caller, own_frame, each.caller_offset), &values);
        }
        self.end(back, Terminator::Jump(caller.block(next)));
    }

    /// A copy of `function` that can return to `back`, and the caller number that makes it do so.
    fn copy_returning_to(&mut self, function: FunctionId, back: BlockId) -> (Instance, usize) {
        if !self.facts[&function].is_shared {
            let instance = self.instantiate(function);
            self.end(instance.exit, Terminator::Jump(back));
            return (instance, 0);
        }
        let known = self.shared.get(&function).map(|shared| shared.0);
        let instance = known.unwrap_or_else(|| self.instantiate(function));
        let (_, returns) = self.shared.entry(function).or_insert((instance, Vec::new()));
        returns.push(back);
        (instance, returns.len() - 1)
    }

    fn registers_to_save(&self, caller: Instance, next: BlockId, callee: FunctionId) -> Vec<Reg> {
        if !(self.facts[&caller.function].is_recursive && self.facts[&callee].is_recursive) {
            return Vec::new();
        }
        let body = &self.bodies[&caller.function];
        // A result is read by the return, which liveness does not see.
        let results = body.promoted.range(..body.results_size).map(|(_, &reg)| reg);
        let own = body.blocks[next]
            .live_in
            .iter()
            .copied()
            .filter(|&reg| reg > Body::STACK_TOP)
            .chain(results);
        let own = own.chain([Body::FRAME, Body::STACK_TOP]);
        own.map(|reg| caller.reg(reg)).chain([caller.caller_number]).collect()
    }

    fn dispatch_returns(&mut self, instance: Instance, returns: &[BlockId]) {
        let mut block = instance.exit;
        for (number, &then) in (0..).zip(returns) {
            let (matches, otherwise) = (self.new_register(Class::Pred), self.new_block());
            let args = [Operand::Reg(instance.caller_number), Operand::Imm(number)];
            self.push(
                block,
                None,
                Op::compute(Operator::Compare(Condition::EQ), Type::U32, matches, &args),
            );
            self.end(
                block,
                Terminator::Branch { condition: Operand::Reg(matches), then, otherwise },
            );
            block = otherwise;
        }
        // Only a thread that overwrote its own stack gets here.
        self.end(block, Terminator::Trap(Trap::InvalidTarget));
    }

    /// Puts an argument or a result in new registers: one if it has 4 or 8 bytes, else one a word.
    fn read(
        &mut self,
        block: BlockId,
        at: Option<LocationId>,
        (owner, frame, offset): Variable,
        size: u32,
    ) -> Vec<Reg> {
        if let Some(&held) = self.bodies[&owner.function].promoted.get(&offset) {
            let class = self.flat[owner.reg(held)].class;
            let value = self.new_register(class);
            self.push(
                block,
                at,
                Op::compute(
                    Operator::Move,
                    class.unsigned(),
                    value,
                    &[Operand::Reg(owner.reg(held))],
                ),
            );
            return vec![value];
        }
        let word = |start: u32| {
            let value = self.new_register(Class::B32);
            self.restore(block, at, value, (frame, (offset + start).into()));
            value
        };
        let words: Vec<Reg> = (0..size).step_by(4).map(word).collect();
        let (8, &[low, high]) = (size, &words[..]) else { return words };
        let [low, high] = [low, high].map(|half| {
            self.compute(
                block,
                Operator::Convert(Type::U32, Rounding::Zero),
                Type::U64,
                half,
                Operand::ZERO,
            )
        });
        let high = self.compute(block, Operator::Shl, Type::U64, high, Operand::Imm(32));
        vec![self.compute(block, Operator::Or, Type::U64, high, Operand::Reg(low))]
    }

    fn write(
        &mut self,
        block: BlockId,
        at: Option<LocationId>,
        (owner, frame, offset): Variable,
        values: &[Reg],
    ) {
        if let Some(&held) = self.bodies[&owner.function].promoted.get(&offset) {
            let ty = self.flat[values[0]].class.unsigned();
            return self.push(
                block,
                at,
                Op::compute(Operator::Move, ty, owner.reg(held), &[Operand::Reg(values[0])]),
            );
        }
        // The variable may be aligned only to a word.
        let words = match *values {
            [whole] if self.flat[whole].class == Class::B64 => {
                let high = self.compute(block, Operator::Shr, Type::U64, whole, Operand::Imm(32));
                let narrow = Operator::Convert(Type::U64, Rounding::Zero);
                [whole, high]
                    .map(|half| self.compute(block, narrow, Type::U32, half, Operand::ZERO))
                    .into()
            }
            _ => values.to_vec(),
        };
        for (start, value) in (offset..).step_by(4).zip(words) {
            self.save(block, at, value, (frame, start.into()));
        }
    }

    fn compute(&mut self, block: BlockId, operator: Operator, ty: Type, a: Reg, b: Operand) -> Reg {
        let result = self.new_register(ty.class());
        self.push(block, None, Op::compute(operator, ty, result, &[Operand::Reg(a), b]));
        result
    }

    fn save(&mut self, block: BlockId, at: Option<LocationId>, mut reg: Reg, place: (Reg, i64)) {
        if self.flat[reg].class == Class::Pred {
            let args = [Operand::Imm(1), Operand::ZERO, Operand::Reg(reg)];
            reg = self.new_register(Class::B32);
            self.push(block, at, Op::compute(Operator::Select, Type::U32, reg, &args));
        }
        let access = self.local(reg, place);
        self.push(block, at, Op::Store { values: vec![Operand::Reg(reg)], access });
    }

    fn restore(&mut self, block: BlockId, at: Option<LocationId>, reg: Reg, place: (Reg, i64)) {
        if self.flat[reg].class == Class::Pred {
            let word = self.new_register(Class::B32);
            self.restore(block, at, word, place);
            let is_set = Operator::Compare(Condition::NE);
            return self.push(
                block,
                at,
                Op::compute(is_set, Type::U32, reg, &[Operand::Reg(word)]),
            );
        }
        let access = self.local(reg, place);
        self.push(block, at, Op::Load { dsts: vec![reg], access });
    }

    fn local(&self, value: Reg, (base, offset): (Reg, i64)) -> Access {
        let width = self.flat[value].class.bits() as u8 / 8;
        Access::weak(Space::Local, Operand::Reg(base), offset, width)
    }

    fn set(&mut self, block: BlockId, reg: Reg, value: Operand) {
        self.push(block, None, Op::compute(Operator::Move, Type::U32, reg, &[value]));
    }

    fn push(&mut self, block: BlockId, location: Option<LocationId>, op: Op) {
        self.flat.blocks[block].instructions.push(Instruction::new(op, location));
    }

    fn end(&mut self, block: BlockId, terminator: Terminator) {
        self.flat.blocks[block].terminator = terminator;
    }

    fn new_block(&mut self) -> BlockId {
        self.flat.blocks.push(Block::ending_in(Terminator::Exit));
        BlockId(self.flat.blocks.len() as u32 - 1)
    }

    fn new_register(&mut self, class: Class) -> Reg {
        self.flat.registers.push(Register { class, slot: 0 });
        Reg(self.flat.registers.len() as u32 - 1)
    }
}
