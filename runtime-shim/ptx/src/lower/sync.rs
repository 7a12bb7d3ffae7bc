//! Barriers, fences and the instructions that combine a warp's lanes.

use super::atomic::ATOMIC_OPS;
use super::operands::pair;
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::{
    Barrier, Class, Collective, Condition, Intrinsic, Op, Operand, Operator, Scope, Shuffle,
    Special, Terminator, Type,
};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

#[derive(Clone, Copy, PartialEq)]
enum Tally {
    Count,
    All,
    Any,
}

pub fn barrier(b: &mut Builder, instr: &mut Instr) -> Lowered {
    if instr.take("warp") && instr.take("sync") {
        let members = b.read(instr.operand(0)?, Scalar::U32)?;
        collective(b, Collective::Sync, Operand::ZERO, members);
        return Ok(());
    }
    instr.take("cta");
    let aligned = instr.take("aligned") || instr.opcode() == "bar";
    if instr.take("red") {
        return barrier_with_vote(b, instr, aligned);
    }
    let waits = instr.require(&[("sync", true), ("arrive", false)])?;
    pass_barrier(b, instr.all_operands(), None, waits, aligned)
}

fn barrier_with_vote(b: &mut Builder, instr: &mut Instr, aligned: bool) -> Lowered {
    let tally =
        instr.require(&[("popc", Tally::Count), ("and", Tally::All), ("or", Tally::Any)])?;
    let result = instr.require(&[("u32", Scalar::U32), ("pred", Scalar::PRED)])?;
    let [d, name_and_count @ .., vote] = instr.all_operands() else {
        return invalid("too few operands");
    };
    let vote = b.read(vote, Scalar::PRED)?;
    // All are true if none is false.
    let vote = if tally == Tally::All { b.not(Type::Pred, vote) } else { vote };
    pass_barrier(b, name_and_count, Some(vote), true, aligned)?;
    let votes = b.special(Special::BarrierVotes);
    let value = match (tally, result) {
        (Tally::Count, Scalar::U32) => votes,
        (Tally::All, Scalar::PRED) => b.compare(Condition::EQ, Type::U32, votes, Operand::ZERO),
        (Tally::Any, Scalar::PRED) => b.compare(Condition::NE, Type::U32, votes, Operand::ZERO),
        _ => return Err(Failure::Unsupported),
    };
    b.write(d, result, value)
}

fn pass_barrier(
    b: &mut Builder,
    operands: &[Syntax],
    vote: Option<Operand>,
    waits: bool,
    aligned: bool,
) -> Lowered {
    let (name, threads) = match operands {
        [name] => (b.read(name, Scalar::U32)?, None),
        [name, threads] => (b.read(name, Scalar::U32)?, Some(b.read(threads, Scalar::U32)?)),
        _ => return invalid("expected a barrier and perhaps a thread count"),
    };
    let (barrier, next) = (Barrier { name, threads, vote, waits, aligned }, b.new_block());
    b.end_and_continue(Terminator::Barrier { barrier, next }, next);
    Ok(())
}

pub fn fence(b: &mut Builder, instr: &mut Instr) -> Lowered {
    if instr.take("proxy") {
        // There is one view of memory here, so a fence between views matters only to tools.
        if !instr.has("alias") && !instr.has("global") {
            b.intrinsic(Intrinsic::FenceProxy, &[], Vec::new());
        }
        return instr.ignore_modifiers();
    }
    instr.take_with(|name| {
        (name == "mbarrier_init" || name.starts_with("sync_restrict")).then_some(())
    });
    instr.take_from(&[("sc", ()), ("acq_rel", ()), ("acquire", ()), ("release", ())]);
    b.emit(Op::Fence(instr.scope().unwrap_or(Scope::System)));
    Ok(())
}

/// Emits a collective that has no arguments and no flag.
pub fn collective(b: &mut Builder, kind: Collective, value: Operand, members: Operand) -> Operand {
    let dst = (kind != Collective::Sync).then(|| b.temporary(Class::B32));
    b.emit(Op::Collective { kind, dst, flag: None, value, args: [Operand::ZERO; 2], members });
    dst.map_or(Operand::ZERO, Operand::Reg)
}

/// The member mask at `index`. The forms from before `.sync` take whichever lanes are there.
fn members(b: &mut Builder, instr: &mut Instr, index: usize) -> Lowered<Operand> {
    match instr.take("sync") {
        true => b.read(instr.operand(index)?, Scalar::U32),
        false => Ok(b.special(Special::ActiveMask)),
    }
}

/// Emits a collective whose results are written `d|p`.
fn flagged(
    b: &mut Builder,
    results: &Syntax,
    kind: Collective,
    [value, first, second, members]: [Operand; 4],
) -> Lowered {
    let (dst, flag) = (b.temporary(Class::B32), b.temporary(Class::Pred));
    let args = [first, second];
    b.emit(Op::Collective { kind, dst: Some(dst), flag: Some(flag), value, args, members });
    let [d, p] = pair(results);
    b.write(d, Scalar::U32, Operand::Reg(dst))?;
    b.write(p, Scalar::PRED, Operand::Reg(flag))
}

pub fn shuffle(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let mode = instr.require(&[
        ("up", Shuffle::Up),
        ("down", Shuffle::Down),
        ("bfly", Shuffle::Butterfly),
        ("idx", Shuffle::Index),
    ])?;
    instr.require(&[("b32", ())])?;
    let sources = [instr.operand(1)?, instr.operand(2)?, instr.operand(3)?];
    let [value, lane, clamp] = b.read_all(sources, Scalar::U32)?;
    let members = members(b, instr, 4)?;
    flagged(b, instr.operand(0)?, Collective::Shuffle(mode), [value, lane, clamp, members])
}

pub fn vote(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let result = instr.require(&[("b32", Scalar::U32), ("pred", Scalar::PRED)])?;
    let predicate = b.read(instr.operand(1)?, Scalar::PRED)?;
    let members = members(b, instr, 2)?;
    let none = |b: &mut Builder, negated: bool| {
        let predicate = if negated { b.not(Type::Pred, predicate) } else { predicate };
        let ballot = collective(b, Collective::Ballot, predicate, members);
        b.compare(Condition::EQ, Type::U32, ballot, Operand::ZERO)
    };
    let value = if result == Scalar::U32 {
        instr.require(&[("ballot", ())])?;
        collective(b, Collective::Ballot, predicate, members)
    } else if instr.take("all") {
        none(b, true)
    } else if instr.take("any") {
        let none_true = none(b, false);
        b.not(Type::Pred, none_true)
    } else {
        instr.require(&[("uni", ())])?;
        let sides = [none(b, false), none(b, true)];
        b.op(Operator::Or, Type::Pred, &sides)
    };
    b.write(instr.operand(0)?, result, value)
}

pub fn match_values(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.wide_integer()?;
    let ty = scalar.ty();
    let kind =
        instr.require(&[("any", Collective::MatchAny(ty)), ("all", Collective::MatchAll(ty))])?;
    let value = b.read(instr.operand(1)?, scalar)?;
    let members = members(b, instr, 2)?;
    flagged(b, instr.operand(0)?, kind, [value, Operand::ZERO, Operand::ZERO, members])
}

pub fn reduce(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let operator = instr.require(&ATOMIC_OPS[..6])?;
    let scalar = instr.scalar(|scalar| scalar.is_integer() && scalar.bits == 32)?;
    let value = b.read(instr.operand(1)?, scalar)?;
    let members = members(b, instr, 2)?;
    let total = collective(b, Collective::Reduce(operator, scalar.ty()), value, members);
    b.write(instr.operand(0)?, scalar, total)
}

/// Elects the lowest lane.
pub fn elect(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let members = members(b, instr, 1)?;
    let present = collective(b, Collective::Ballot, Operand::Imm(1), members);
    let reversed = b.op(Operator::BitReverse, Type::U32, &[present]);
    let leader = b.op(Operator::LeadingZeros, Type::U32, &[reversed]);
    let lane = b.special(Special::Lane);
    let is_leader = b.compare(Condition::EQ, Type::U32, lane, leader);
    let [d, p] = pair(instr.operand(0)?);
    b.write(d, Scalar::U32, leader)?;
    b.write(p, Scalar::PRED, is_leader)
}

pub fn active_mask(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("b32", ())])?;
    let mask = b.special(Special::ActiveMask);
    b.write(instr.operand(0)?, Scalar::U32, mask)
}

const WHOLE_WARP: Operand = Operand::Imm(u32::MAX as u64);

impl Builder<'_> {
    pub fn converge_warp(&mut self) {
        collective(self, Collective::Sync, Operand::ZERO, WHOLE_WARP);
    }

    /// Waits for the whole warp, and gives the word that `value` is in `lane`.
    pub fn read_lane(&mut self, value: Operand, lane: Operand) -> Operand {
        let (kind, dst) = (Collective::Shuffle(Shuffle::Index), self.temporary(Class::B32));
        let (args, members) = ([lane, Operand::Imm(31)], WHOLE_WARP);
        self.emit(Op::Collective { kind, dst: Some(dst), flag: None, value, args, members });
        Operand::Reg(dst)
    }
}
