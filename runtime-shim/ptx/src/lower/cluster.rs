//! A cluster's barrier, and the addresses of its blocks' shared memory.

use super::{Builder, Instr, Lowered};
use crate::ir::Operator::{Add, And, Mul, Or, Shr, Sub};
use crate::ir::Type::U32;
use crate::ir::cluster::STRIDE;
use crate::ir::{Condition, Intrinsic, Operand, Special};
use crate::scalar::Scalar;

pub fn barrier(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in ["cluster", "aligned", "release", "acquire"] {
        instr.take(modifier);
    }
    let arrival = Intrinsic::ArriveInCluster { releases: !instr.take("relaxed") };
    let intrinsic = instr.require(&[("arrive", arrival), ("wait", Intrinsic::AwaitCluster)])?;
    b.converge_warp();
    b.intrinsic(intrinsic, &[], Vec::new());
    Ok(())
}

/// `mapa` and `getctarank`. A generic address has the shared one in its lower half.
pub fn map_address(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.take("shared::cluster");
    let (scalar, own) = (instr.wide_integer()?, b.special(Special::Rank));
    let (ty, address) = (scalar.ty().unsigned(), b.read(instr.operand(1)?, scalar)?);
    if instr.opcode() == "getctarank" {
        let low = b.resize(ty, U32, address);
        let tag = b.op_imm(Shr, U32, low, STRIDE.ilog2().into());
        let (is_own, other) =
            (b.compare(Condition::EQ, U32, tag, Operand::ZERO), b.op_imm(Sub, U32, tag, 1));
        let rank = b.select(U32, is_own, own, other);
        return b.write(instr.operand(0)?, Scalar::U32, rank);
    }
    let rank = b.read(instr.operand(2)?, Scalar::U32)?;
    let (is_own, next) = (b.compare(Condition::EQ, U32, rank, own), b.op_imm(Add, U32, rank, 1));
    // A rank that no cluster has must not wrap round to one that it has.
    let is_huge = b.compare(Condition::GE, U32, rank, Operand::Imm(u8::MAX.into()));
    let next = b.select(U32, is_huge, Operand::Imm(u8::MAX.into()), next);
    let other = b.op_imm(Mul, U32, next, STRIDE.into());
    let tag = b.select(U32, is_own, Operand::ZERO, other);
    let parts =
        [b.op_imm(And, ty, address, !u64::from(STRIDE.wrapping_neg())), b.resize(U32, ty, tag)];
    let mapped = b.op(Or, ty, &parts);
    b.write(instr.operand(0)?, scalar, mapped)
}
