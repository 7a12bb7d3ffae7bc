//! What a kernel's code says about its accesses, worked out once.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use cleave_ptx::ir::{
    AtomicOp, BlockId, Intrinsic, Op, Operand, Operator, Order, Program, Reg, Space, Terminator,
};

use super::report::Trace;
use cleave_ptx::ir::Place;
use cleave_vm::{Grid, Kernel};

/// How many ops before an atomic a load can stand and still count as part of it. A loop that
/// emulates a narrow float's atomic takes hundreds.
const PEEK_DISTANCE: usize = 512;

/// How far back the making of an address is followed.
const DEEPEST: u32 = 8;

pub struct Facts {
    pub kernel: Arc<Kernel>,
    pub program: Arc<Program>,
    /// Whether it has bulk copies or warpgroup products.
    pub uses_proxy: bool,
    /// Whether it has those or `cp.async`.
    pub works_late: bool,
    /// The ops that can touch memory, in order.
    accesses: Vec<AccessFacts>,
    /// For each op of each block, its index in `accesses`.
    indices: Vec<Vec<u32>>,
    /// How many ops write each register.
    definitions: Vec<u32>,
}

pub struct AccessFacts {
    pub place: Place,
    /// Bytes for each lane, or 0 for an intrinsic.
    pub size: u32,
    /// The bytes that are not wanted, a bit each: the compiler widens loads to whole vectors.
    pub unused: u64,
    /// A load that only gives a first guess to the compare-and-swap, minimum or maximum of its word.
    pub peeks: bool,
    /// A load whose value goes into a volatile or atomic store.
    pub feeds_flag: bool,
    /// In a loop that stores nothing, and so can only wait for another thread.
    pub spins: bool,
    /// One of several loads at fixed distances, on one line: perhaps the copy of a struct.
    pub has_siblings: bool,
    /// The local variable that its address is derived from.
    pub variable: Option<Range<u32>>,
}

impl Facts {
    pub fn of(grid: &Grid) -> Self {
        let program = &**grid.program();
        let (mut definitions, mut is_read) =
            (vec![0; program.registers.len()], vec![false; program.registers.len()]);
        let mut loads: HashMap<_, u32> = HashMap::new();
        let group_of =
            |place, base| (base, program.location_at(place).map(|id| program.locations[id].line));
        let ops: Vec<(Place, &Op)> = places(program).collect();
        for &(place, op) in &ops {
            op.defs().for_each(|reg| definitions[reg] += 1);
            op.uses().for_each(|reg| is_read[reg] = true);
            if let Op::Load { access, .. } = op {
                *loads.entry(group_of(place, access.base)).or_default() += 1;
            }
        }
        let branches = program.blocks.iter().flat_map(|block| block.terminator.uses());
        branches.for_each(|reg| is_read[reg] = true);

        let single = ops.iter().filter(|(_, op)| op.defs().all(|reg| definitions[reg] == 1));
        let sources =
            Sources(single.flat_map(|&(_, op)| op.defs().map(move |reg| (reg, op))).collect());
        let in_flags = sources.of_flags(&ops);
        let pointers = trace_local_pointers(program, &ops, &definitions);
        let (mut accesses, mut indices) = (Vec::new(), vec![Vec::new(); program.blocks.len()]);
        for (number, &(place, op)) in ops.iter().enumerate() {
            indices[place.block].push(accesses.len() as u32);
            let access = op.access();
            if access.is_none() && !matches!(op, Op::Intrinsic { .. }) {
                continue;
            }
            let width = access.map_or(0, |access| u32::from(access.width));
            let unused = match op {
                Op::Load { dsts, .. } => unused_bytes(dsts, width, &is_read),
                _ => 0,
            };
            let base = access.map(|access| access.base);
            accesses.push(AccessFacts {
                place,
                size: op.access_size() as u32,
                unused,
                peeks: matches!(op, Op::Load { .. }) && leads_to_retry(&ops[number..], &sources),
                feeds_flag: op.defs().any(|reg| in_flags.contains(&reg)),
                spins: op.polls() && only_waits(program, place.block),
                has_siblings: base.and_then(|base| loads.get(&group_of(place, base))) > Some(&1),
                variable: base.and_then(|base| pointers[base.reg()?.index()].variable()),
            });
        }
        let uses_proxy = ops.iter().any(|(_, op)| is_of_proxy(op));
        let works_late =
            uses_proxy || ops.iter().any(|(_, op)| op.access().is_some_and(|it| it.is_async));
        let (kernel, program) = (grid.kernel().clone(), grid.program().clone());
        Self { kernel, program, uses_proxy, works_late, accesses, indices, definitions }
    }

    /// The index and the facts of the op at `place`, which touches memory.
    #[inline]
    pub fn access_at(&self, place: Place) -> (u32, &AccessFacts) {
        let index = self.indices[place.block][place.index];
        (index, &self.accesses[index as usize])
    }

    pub fn access(&self, index: u32) -> Option<&AccessFacts> {
        self.accesses.get(index as usize)
    }

    /// `None` for a terminator.
    pub fn op(&self, place: Place) -> Option<&Op> {
        self.program.op_at(place)
    }

    /// Tells the place from those of all other kernels.
    pub fn site(&self, place: Place) -> (usize, Place) {
        (Arc::as_ptr(&self.kernel) as usize, place)
    }

    pub fn trace(&self, place: Place) -> Trace {
        Trace::Device(self.program.trace(place).map(Into::into).collect())
    }

    /// Whether control can pass from one place to the other, with or without repeating a loop.
    pub fn reaches(&self, from: Place, to: Place, may_loop: bool) -> bool {
        let mut seen = vec![false; self.program.blocks.len()];
        let mut stack = vec![from.block];
        while let Some(block) = stack.pop() {
            let successors = self.program[block].terminator.successors();
            stack.extend(successors.filter(|&next| {
                (may_loop || next > block) && !std::mem::replace(&mut seen[next], true)
            }));
        }
        seen[to.block] || (from.block == to.block && from.index < to.index)
    }

    pub fn share_a_loop(&self, places: &[Place]) -> bool {
        loops(&self.program).any(|body| places.iter().all(|place| body.contains(&place.block.0)))
    }

    /// Whether the op looks like the stores of two paths that the optimiser has made into one: it
    /// takes an operand from either, and has no line of its own.
    pub fn is_merged_store(&self, place: Place) -> bool {
        let Some(op @ Op::Store { .. }) = self.op(place) else { return false };
        let own = self.program.location_at(place);
        let is_inherited = |block: &cleave_ptx::ir::Block| block.location == own;
        let others = (0..).zip(&self.program.blocks).filter(|&(id, _)| id != place.block.0);
        let ops = &self.program[place.block].instructions[..place.index];
        let feeding = ops.iter().map(|each| &each.op).rev().take_while(|op| op.is_pure());
        feeding.chain([op]).flat_map(Op::uses).any(|reg| self.definitions[reg] > 1)
            && (own.is_none() || others.map(|other| other.1).any(is_inherited))
    }

    /// Whether the op is the program's own access, and not one that passes arguments or prints.
    pub fn is_visible(&self, place: Place) -> bool {
        match self.op(place) {
            Some(Op::Intrinsic { intrinsic, .. }) => *intrinsic != Intrinsic::FailAssertion,
            op => op.and_then(Op::access).is_some_and(|access| access.space != Space::Local),
        }
    }

    pub fn barrier(&self, place: Place) -> Option<cleave_ptx::ir::Barrier> {
        let Terminator::Barrier { barrier, .. } = self.program[place.block].terminator else {
            return None;
        };
        Some(barrier)
    }
}

/// Whether the op reaches memory through the asynchronous proxy.
pub fn is_of_proxy(op: &Op) -> bool {
    match op {
        Op::LoadTiles { access, .. } => access.is_async,
        _ => matches!(op, Op::Intrinsic { intrinsic: Intrinsic::CopyInBulk(_), .. }),
    }
}

fn places(program: &Program) -> impl Iterator<Item = (Place, &Op)> {
    (0..).map(BlockId).zip(&program.blocks).flat_map(|(block, contents)| {
        let ops = contents.instructions.iter().enumerate();
        ops.map(move |(index, each)| (Place { block, index }, &each.op))
    })
}

/// The blocks of each loop, outer ones first.
fn loops(program: &Program) -> impl DoubleEndedIterator<Item = Range<u32>> {
    let blocks = program.blocks.iter().enumerate();
    blocks.filter_map(|(id, block)| Some(id as u32..block.header?.latch.0 + 1))
}

fn unused_bytes(dsts: &[Reg], width: u32, is_read: &[bool]) -> u64 {
    let unused = (0..).zip(dsts).filter(|(_, reg)| dsts.len() > 1 && !is_read[**reg]);
    unused.fold(0, |bytes, (index, _)| bytes | ((1 << width) - 1) << (index * width))
}

/// Whether the first write after a load is one of those atomics, at the load's own address.
fn leads_to_retry(ops: &[(Place, &Op)], sources: &Sources) -> bool {
    let writes = |op: &&Op| {
        matches!(op, Op::Atomic { .. })
            || (!op.stored().is_empty() && op.access().is_none_or(|it| it.space != Space::Local))
    };
    let later = ops.iter().take(PEEK_DISTANCE).map(|each| each.1);
    let retried = [AtomicOp::CompareExchange, AtomicOp::Min, AtomicOp::Max];
    match (ops[0].1.access(), later.clone().find(writes)) {
        (Some(load), Some(Op::Atomic { operator, access, .. })) if retried.contains(operator) => {
            let between = later.take_while(|op| !writes(op));
            let changed = Vec::from_iter(between.flat_map(Op::defs));
            let [(a, a_offset), (b, b_offset)] =
                [load, access].map(|it| sources.peel(it.base, it.offset, DEEPEST));
            a_offset == b_offset && sources.are_equal([a, b], &changed, DEEPEST)
        }
        _ => false,
    }
}

/// The op that writes a register, where there is only one.
struct Sources<'a>(HashMap<Reg, &'a Op>);

impl Sources<'_> {
    /// The registers from which the values of volatile and atomic stores are computed.
    fn of_flags(&self, ops: &[(Place, &Op)]) -> HashSet<Reg> {
        let flags =
            ops.iter().filter(|(_, op)| op.access().is_some_and(|it| it.order != Order::Weak));
        let (mut pending, mut found) = (
            Vec::from_iter(flags.flat_map(|(_, op)| op.stored()).filter_map(|it| it.reg())),
            HashSet::new(),
        );
        while let Some(reg) = pending.pop() {
            let source = self.0.get(&reg).filter(|_| found.insert(reg)).filter(|op| op.is_pure());
            pending.extend(source.into_iter().flat_map(|op| op.uses()));
        }
        found
    }

    /// An address as a base and a constant. An atomic on half a word is made on all of it, so
    /// rounding down to a word does not count.
    fn peel(&self, base: Operand, offset: i64, depth: u32) -> (Operand, i64) {
        match base.reg().and_then(|reg| self.0.get(&reg)).filter(|_| depth > 0) {
            Some(&&Op::Compute { operator, args: [inner, Operand::Imm(bits), _], .. }) => {
                match operator {
                    Operator::Add => self.peel(inner, offset.wrapping_add(bits as i64), depth - 1),
                    Operator::And if bits as i32 == -4 => self.peel(inner, offset, depth - 1),
                    _ => (base, offset),
                }
            }
            _ => (base, offset),
        }
    }

    /// Whether two addresses are made in the same way, from registers that have not `changed` between.
    fn are_equal(&self, [a, b]: [Operand; 2], changed: &[Reg], depth: u32) -> bool {
        let source = |operand: Operand| self.0.get(&operand.reg()?).copied();
        let are_equal = |pair| self.are_equal(pair, changed, depth - 1);
        match (source(a), source(b)) {
            _ if a == b && a.reg().is_none_or(|reg| !changed.contains(&reg)) => true,
            _ if depth == 0 => false,
            (Some(&Op::Compute { operator: Operator::Move, args, .. }), _) => {
                are_equal([args[0], b])
            }
            (_, Some(&Op::Compute { operator: Operator::Move, args, .. })) => {
                are_equal([a, args[0]])
            }
            (
                Some(Op::Compute { operator, ty, args, .. }),
                Some(Op::Compute { operator: other, ty: other_type, args: others, .. }),
            ) => {
                (operator, ty) == (other, other_type)
                    && args.iter().zip(others).all(|(&a, &b)| are_equal([a, b]))
            }
            (Some(Op::Special { special, .. }), Some(Op::Special { special: other, .. })) => {
                special == other
            }
            _ => false,
        }
    }
}

fn only_waits(program: &Program, block: BlockId) -> bool {
    loops(program).rfind(|body| body.contains(&block.0)).is_some_and(|body| {
        let mut ops = body.flat_map(|id| &program[BlockId(id)].instructions);
        ops.all(|each| each.op.stored().is_empty())
    })
}

/// What a register holds, wherever in the program it is read.
#[derive(Clone, PartialEq)]
enum Pointer {
    Unset,
    Constant(u64),
    Into(Range<u32>),
    Unknown,
}

impl Pointer {
    fn variable(&self) -> Option<Range<u32>> {
        let Self::Into(bytes) = self else { return None };
        Some(bytes.clone())
    }
}

/// Folds the constants that frames are made of, and follows each variable's address from there.
fn trace_local_pointers(program: &Program, ops: &[(Place, &Op)], counts: &[u32]) -> Vec<Pointer> {
    let variables = program.local_variables.iter().filter(|each| counts[each.address] == 1);
    let sizes: HashMap<Reg, u32> = variables.map(|each| (each.address, each.size)).collect();
    let mut values = vec![Pointer::Unset; program.registers.len()];
    let mut changed = !sizes.is_empty();
    while std::mem::take(&mut changed) {
        // Within a block, the latest value is the only one.
        let mut latest: HashMap<Reg, Pointer> = HashMap::new();
        for (place, op) in ops {
            if place.index == 0 {
                latest.clear();
            }
            let result = match **op {
                Op::Compute { operator, args, .. } => derive(
                    operator,
                    args.map(|arg| match arg {
                        Operand::Imm(value) => Pointer::Constant(value),
                        Operand::Reg(reg) => latest.get(&reg).unwrap_or(&values[reg]).clone(),
                    }),
                ),
                _ => Pointer::Unknown,
            };
            for reg in op.defs() {
                let result = match (&result, sizes.get(&reg)) {
                    (&Pointer::Constant(at), Some(size)) => {
                        Pointer::Into(at as u32..at as u32 + size)
                    }
                    _ => result.clone(),
                };
                let merged = merge(values[reg].clone(), result.clone());
                latest.insert(reg, result);
                changed |= merged != values[reg];
                values[reg] = merged;
            }
        }
    }
    values
}

fn merge(a: Pointer, b: Pointer) -> Pointer {
    match (a, b) {
        (Pointer::Unset, only) | (only, Pointer::Unset) => only,
        (a, b) if a == b => a,
        _ => Pointer::Unknown,
    }
}

fn derive(operator: Operator, [a, b, _]: [Pointer; 3]) -> Pointer {
    use Operator::{Add, And, Convert, Move, Or, Select, Sub};
    use Pointer::{Constant, Into, Unknown, Unset};
    match (operator, a, b) {
        (Move | Convert(..), a, _) => a,
        (Select, a, b) => merge(a, b),
        (_, Unset, _) | (_, _, Unset) => Unset,
        (Add, Constant(a), Constant(b)) => Constant(a.wrapping_add(b)),
        (And, Constant(a), Constant(b)) => Constant(a & b),
        (_, Into(_), Into(_)) => Unknown,
        (Add | Or | Sub, Into(bytes), _) | (Add, _, Into(bytes)) => Into(bytes),
        _ => Unknown,
    }
}
