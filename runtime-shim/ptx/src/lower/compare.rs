//! Comparison and selection.

use super::half::Halves;
use super::operands::pair;
use super::{Builder, Instr, Lowered};
use crate::ir::{Condition, Operand, Operator, Type};
use crate::scalar::{Kind, Scalar};
use crate::syntax::Operand as Syntax;

pub const CONDITIONS: [(&str, Condition); 18] = [
    ("eq", Condition::EQ),
    ("ne", Condition::NE),
    ("lt", Condition::LT),
    ("le", Condition::LE),
    ("gt", Condition::GT),
    ("ge", Condition::GE),
    ("lo", Condition::LT),
    ("ls", Condition::LE),
    ("hi", Condition::GT),
    ("hs", Condition::GE),
    ("equ", Condition::EQ.or(Condition::UNORDERED)),
    ("neu", Condition::NE.or(Condition::UNORDERED)),
    ("ltu", Condition::LT.or(Condition::UNORDERED)),
    ("leu", Condition::LE.or(Condition::UNORDERED)),
    ("gtu", Condition::GT.or(Condition::UNORDERED)),
    ("geu", Condition::GE.or(Condition::UNORDERED)),
    ("num", Condition::ORDERED),
    ("nan", Condition::UNORDERED),
];

pub const COMBINATIONS: [(&str, Operator); 3] =
    [("and", Operator::And), ("or", Operator::Or), ("xor", Operator::Xor)];

/// Compares operands 1 and 2: once, or for each half of a pair.
fn outcomes(b: &mut Builder, instr: &mut Instr) -> Lowered<Vec<Operand>> {
    let scalar = instr.scalar(|scalar| scalar != Scalar::PRED)?;
    let conditions = if scalar.is_integer() { &CONDITIONS[..10] } else { &CONDITIONS };
    let (condition, flush) = (instr.require(conditions)?, instr.take("ftz"));
    let sources = [instr.operand(1)?, instr.operand(2)?];
    if let Some(halves) = Halves::of(scalar, flush) {
        let pairs = halves.read(b, sources[0])?.into_iter().zip(halves.read(b, sources[1])?);
        return Ok(pairs.map(|(x, y)| b.compare(condition, Type::F32, x, y)).collect());
    }
    let flush = flush && scalar == Scalar::F32;
    let [x, y] = b.read_all(sources, scalar)?.map(|arg| b.flush_if(flush, arg));
    Ok(vec![b.compare(condition, scalar.ty(), x, y)])
}

/// Combines each outcome with operand 3, if the instruction says how.
fn combine(b: &mut Builder, instr: &mut Instr, outcomes: &mut [Operand]) -> Lowered {
    if let Some(operator) = instr.take_from(&COMBINATIONS) {
        let other = b.read(instr.operand(3)?, Scalar::PRED)?;
        for outcome in outcomes {
            *outcome = b.op(operator, Type::Pred, &[*outcome, other]);
        }
    }
    Ok(())
}

pub fn set_predicate(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let results = pair(instr.operand(0)?);
    let mut outcomes = outcomes(b, instr)?;
    if outcomes.len() == 1 && *results[1] != Syntax::Sink {
        outcomes.push(b.not(Type::Pred, outcomes[0]));
    }
    combine(b, instr, &mut outcomes)?;
    results.into_iter().zip(outcomes).try_for_each(|(d, outcome)| b.write(d, Scalar::PRED, outcome))
}

pub fn set(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let result = instr.scalar(|scalar| matches!(scalar.bits, 16 | 32))?;
    let mut outcomes = outcomes(b, instr)?;
    combine(b, instr, &mut outcomes)?;
    let bits = result.bits / outcomes.len() as u32;
    let truth = Operand::Imm(match result.kind {
        Kind::Float => 1f32.to_bits().into(),
        Kind::Half => 0x3c00,
        Kind::BFloat => 0x3f80,
        _ => (1 << bits) - 1,
    });
    outcomes.iter_mut().for_each(|each| *each = b.select(Type::U32, *each, truth, Operand::ZERO));
    let value = b.join(&outcomes, bits);
    b.write(instr.operand(0)?, result, value)
}

pub fn select(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.scalar(|scalar| scalar != Scalar::PRED)?;
    let [d, yes, no, test] = instr.operands()?;
    let condition = if instr.opcode() == "selp" {
        b.read(test, Scalar::PRED)?
    } else {
        let tested = instr.require(&[("s32", Scalar::S32), ("f32", Scalar::F32)])?;
        let value = b.read(test, tested)?;
        let value = b.flush_if(tested == Scalar::F32 && instr.take("ftz"), value);
        b.compare(Condition::GE, tested.ty(), value, Operand::ZERO)
    };
    let (yes, no) = (b.read_low(yes, scalar)?, b.read_low(no, scalar)?);
    let value = b.select(scalar.ty(), condition, yes, no);
    b.write(d, scalar, value)
}
