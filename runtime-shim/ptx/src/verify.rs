//! Checks the invariants of a [`Program`], on which the interpreter and the JIT rely.
//!
//! From [`Stage::Flat`] on:
//!
//! 1. There is an entry block, and every block, register and location that is named exists.
//! 2. Each register has the class that its op expects, and a constant fits its operator's type.
//! 3. Arguments past an operator's arity are zero.
//! 4. An access is of 1, 2, 4 or 8 bytes an element, and in all of a power of two up to 64.
//! 5. A transfer of tiles has 1, 2 or 4 of them in shared memory, and a matrix product has as many
//!    registers as its matrices fill.
//!
//! From [`Stage::Ordered`] on:
//!
//! 6. Blocks are in the order in which diverged lanes should run: every edge leads to a later block,
//!    but for the jump from a loop's last block, its latch, to its header.
//! 7. Every block but the entry is reached from an earlier one, and loops nest.
//!
//! From [`Stage::Live`] on:
//!
//! 8. `live_in` is sorted, and holds each register that the block reads or passes on unwritten.
//!
//! From [`Stage::Defined`] on:
//!
//! 9. Every register is written before it is read: nothing is live at the entry.
//!
//! At [`Stage::Placed`]:
//!
//! 10. Registers lie inside the register file, and two that are live together share no slot. That
//!     counts an op's operands as live beside its results.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{
    Access, Block, BlockId, Class, Intrinsic, Op, Operand, Program, Reg, Space, Terminator,
};

const WIDEST_ACCESS: usize = 64;

/// How far linking has got.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    Flat,
    Ordered,
    Live,
    Defined,
    Placed,
}

type Verdict = Result<(), String>;

/// Says where the first invariant that does not hold is broken, and how.
pub fn verify(program: &Program, stage: Stage) -> Verdict {
    let each_block = |check: &dyn Fn(BlockId, &Block) -> Verdict| {
        let mut blocks = BlockId::all(program.blocks.len()).zip(&program.blocks);
        blocks.try_for_each(|(id, block)| check(id, block).map_err(|flaw| format!("{id}: {flaw}")))
    };
    require(!program.blocks.is_empty(), "there is no entry")?;
    each_block(&|_, block| names(program, block).and_then(|()| types(program, block)))?;
    if stage >= Stage::Ordered {
        each_block(&|id, block| edges(program, id, block))?;
        structure(program)?;
    }
    if stage >= Stage::Live {
        each_block(&|id, block| liveness(program, id, block))?;
    }
    if stage >= Stage::Defined {
        require(program[BlockId::ENTRY].live_in.is_empty(), "a register is live at the entry")?;
    }
    if stage >= Stage::Placed {
        each_block(&|id, block| slots(program, id, block))?;
    }
    Ok(())
}

fn require(holds: bool, flaw: &str) -> Verdict {
    if holds { Ok(()) } else { Err(flaw.into()) }
}

fn names(program: &Program, block: &Block) -> Verdict {
    let ops = || block.instructions.iter().map(|instruction| &instruction.op);
    let mut registers =
        ops().flat_map(|op| op.defs().chain(op.uses())).chain(block.terminator.uses());
    require(registers.all(|reg| reg.index() < program.registers.len()), "no such register")?;
    let mut blocks = block.terminator.successors().chain(block.header.map(|header| header.latch));
    require(blocks.all(|id| id.index() < program.blocks.len()), "no such block")?;
    let locations = block.instructions.iter().map(|each| each.location).chain([block.location]);
    require(locations.flatten().all(|id| id.index() < program.locations.len()), "no such location")
}

fn types(program: &Program, block: &Block) -> Verdict {
    let check = |expected: Vec<(Operand, Class)>| {
        let wrong = |&(operand, class): &(Operand, Class)| {
            operand.reg().is_some_and(|reg| program[reg].class != class)
        };
        let found = expected.into_iter().find(wrong);
        found.map_or(Ok(()), |(operand, class)| Err(format!("{operand} is not a {class:?}")))
    };
    for op in block.instructions.iter().map(|instruction| &instruction.op) {
        expected_classes(op).and_then(check).map_err(|flaw| format!("in `{op}`, {flaw}"))?;
    }
    check(match block.terminator {
        Terminator::Branch { condition, .. } => vec![(condition, Class::Pred)],
        Terminator::Barrier { barrier, .. } => {
            let numbers = [barrier.name].into_iter().chain(barrier.threads);
            let vote = barrier.vote.map(|vote| (vote, Class::Pred));
            numbers.map(|number| (number, Class::B32)).chain(vote).collect()
        }
        _ => Vec::new(),
    })
}

/// Checks an op's form, and lists the class that each of its operands and results must have.
fn expected_classes(op: &Op) -> Result<Vec<(Operand, Class)>, String> {
    let results = |class| op.defs().map(move |reg| (Operand::Reg(reg), class));
    if let Some(access) = op.access() {
        access_form(op, access)?;
        let element = access.element_type().class();
        let values = op.operands().skip(1).map(|value| (value, element));
        let base = (access.base, access.space.address_type().class());
        return Ok(values.chain(results(element)).chain([base]).collect());
    }
    Ok(match *op {
        Op::Compute { operator, ty, args, .. } => {
            let (used, unused) = args.split_at(operator.arity());
            require(
                unused.iter().all(|&arg| arg == Operand::ZERO),
                "there is an argument too many",
            )?;
            let classes = (0..).map(|index| operator.argument_type(ty, index).class());
            let args: Vec<_> = used.iter().copied().zip(classes).collect();
            let overflows = |&(arg, class): &(Operand, Class)| matches!(arg, Operand::Imm(bits) if bits > class.ones());
            require(!args.iter().any(overflows), "a constant is too wide")?;
            args.into_iter().chain(results(operator.result_type(ty).class())).collect()
        }
        Op::Special { special, .. } => results(special.ty().class()).collect(),
        Op::Collective { kind, dst, flag, value, args, members } => {
            let words = args.into_iter().chain([members]).chain(dst.map(Operand::Reg));
            let flag = flag.map(|flag| (Operand::Reg(flag), Class::Pred));
            let value = (value, kind.value_type().class());
            words.map(|word| (word, Class::B32)).chain(flag).chain([value]).collect()
        }
        Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(product), ref args, .. } => {
            let [a, b, c, d] = product.registers();
            require(args.len() == a + b + c && op.defs().count() == d, "a matrix does not fit")?;
            let matrices = product.elements.into_iter().zip([a, b, c, d]);
            let classes = matrices.flat_map(|(element, count)| vec![element.class(); count]);
            op.operands().chain(op.defs().map(Operand::Reg)).zip(classes).collect()
        }
        _ => Vec::new(),
    })
}

fn access_form(op: &Op, access: &Access) -> Verdict {
    let size = op.access_size();
    require(matches!(access.width, 1 | 2 | 4 | 8), "no element has this width")?;
    require(size.is_power_of_two() && size <= WIDEST_ACCESS, "no access has this size")?;
    let is_sound = op.tiles().is_none_or(|tiles| {
        matches!(tiles.count, 1 | 2 | 4) && (access.space, access.width) == (Space::Shared, 4)
    });
    require(is_sound, "these are no tiles")
}

fn edges(program: &Program, id: BlockId, block: &Block) -> Verdict {
    let is_latch_of = |next: BlockId| program[next].header.is_some_and(|header| header.latch == id);
    let goes_on = block.terminator.successors().all(|next| next > id || is_latch_of(next));
    require(goes_on, "it jumps backwards, and is no latch")?;
    let returns = |latch: BlockId| latch > id && program[latch].terminator == Terminator::Jump(id);
    require(
        block.header.is_none_or(|header| returns(header.latch)),
        "its latch does not jump to it",
    )
}

fn structure(program: &Program) -> Verdict {
    let mut is_reached = vec![false; program.blocks.len()];
    is_reached[BlockId::ENTRY] = true;
    let mut open_latches: Vec<BlockId> = Vec::new();
    for (id, block) in BlockId::all(program.blocks.len()).zip(&program.blocks) {
        if !is_reached[id] {
            return Err(format!("{id}: no earlier block leads to it"));
        }
        block.terminator.successors().for_each(|next| is_reached[next] = true);
        if let Some(header) = block.header {
            if open_latches.last().is_some_and(|&outer| outer <= header.latch) {
                return Err(format!("{id}: its loop ends after the one around it"));
            }
            open_latches.push(header.latch);
        }
        open_latches.pop_if(|latch| *latch == id);
    }
    Ok(())
}

fn liveness(program: &Program, id: BlockId, block: &Block) -> Verdict {
    require(block.live_in.is_sorted_by(|a, b| a < b), "`live_in` is not sorted")?;
    let is_missing = |reg: &Reg| block.live_in.binary_search(reg).is_err();
    let missing = program.live_before(id, 0).into_iter().find(is_missing);
    missing.map_or(Ok(()), |reg| Err(format!("{reg} is live, and not in `live_in`")))
}

fn slots(program: &Program, id: BlockId, block: &Block) -> Verdict {
    let slots_of = |reg: Reg| {
        let first = program[reg].slot;
        first..first + program[reg].class.bits().div_ceil(32)
    };
    let mut owners: HashMap<u32, Reg> = HashMap::new();
    let claim = |owners: &mut HashMap<u32, Reg>, reg: Reg| {
        slots_of(reg).try_for_each(|slot| match *owners.entry(slot).or_insert(reg) {
            _ if slot >= program.slots => Err(format!("{reg} lies outside the register file")),
            owner if owner != reg => Err(format!("{reg} and {owner} share a slot")),
            _ => Ok(()),
        })
    };
    let live_out = program.live_before(id, block.instructions.len());
    live_out.into_iter().try_for_each(|reg| claim(&mut owners, reg))?;
    for op in block.instructions.iter().rev().map(|instruction| &instruction.op) {
        op.defs().chain(op.uses()).try_for_each(|reg| claim(&mut owners, reg))?;
        let used: BTreeSet<Reg> = op.uses().collect();
        let dead = op.defs().filter(|reg| !used.contains(reg));
        dead.flat_map(slots_of).for_each(|slot| _ = owners.remove(&slot));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{FunctionId, LocationId, Loop};
    use crate::{Module, Options};

    /// Its blocks are the entry, the loop's header, the latch and the exit.
    const LOOP: &str = ".entry k(.param .u64 out) {
        .reg .pred p; .reg .b32 i; .reg .b64 d;
        ld.param.u64 d, [out]; mov.u32 i, 0;
        again: st.global.u32 [d], i; add.u32 i, i, 1; setp.lt.u32 p, i, 9; @p bra again;
        st.global.u32 [d], 0; }";
    const HEADER: BlockId = BlockId(1);

    fn op(program: &mut Program, index: usize) -> &mut Op {
        &mut program.blocks[HEADER].instructions[index].op
    }

    fn argument(program: &mut Program, index: usize) -> &mut Operand {
        op(program, 1).fields_mut().1.nth(index).unwrap()
    }

    #[test]
    fn each_broken_invariant_is_named() {
        type Damage = fn(&mut Program);
        let damages: [(&str, Damage); 13] = [
            ("no such register", |program| *argument(program, 0) = Operand::Reg(Reg(999))),
            ("no such block", |program| {
                program.blocks[0].terminator = Terminator::Jump(BlockId(9))
            }),
            ("no such location", |program| program.blocks[0].location = Some(LocationId(0))),
            ("is not a B32", |program| {
                *argument(program, 0) = op(program, 0).access().unwrap().base
            }),
            ("too wide", |program| *argument(program, 1) = Operand::Imm(1 << 32)),
            ("too many", |program| *argument(program, 2) = Operand::Imm(1)),
            ("this size", |program| {
                let Op::Store { values, .. } = op(program, 0) else { unreachable!() };
                values.resize(3, Operand::ZERO);
            }),
            ("is no latch", |program| program.blocks[HEADER].header = None),
            ("does not jump to it", |program| {
                program.blocks[0].header =
                    Some(Loop { latch: BlockId(2), polls: false, yields: false });
            }),
            ("no earlier block", |program| program.blocks.push(Block::ending_in(Terminator::Exit))),
            ("not in `live_in`", |program| program.blocks[HEADER].live_in.truncate(1)),
            ("live at the entry", |program| program.blocks[0].live_in.push(Reg(0))),
            ("share a slot", |program| program.registers.iter_mut().for_each(|each| each.slot = 0)),
        ];
        let module =
            Module::parse(LOOP.into(), Options { verifies: true, ..Options::default() }).unwrap();
        for (flaw, damage) in damages {
            let mut program = module.lower_kernel(FunctionId(0)).unwrap();
            damage(&mut program);
            let verdict = verify(&program, Stage::Placed).expect_err(flaw);
            assert!(verdict.contains(flaw), "{verdict} is not {flaw}");
        }
    }
}
