//! Comparison and selection.

use super::operands::pair;
use super::{Builder, Instr, Lowered};
use crate::ir::{Condition, Operand, Operator, Type};
use crate::scalar::Scalar;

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

const COMBINATIONS: [(&str, Operator); 3] =
    [("and", Operator::And), ("or", Operator::Or), ("xor", Operator::Xor)];

/// The comparison of operands 1 and 2 and its negation, each combined with operand 3 if there is one.
fn outcomes(b: &mut Builder, instr: &mut Instr, wanted: usize) -> Lowered<Vec<Operand>> {
    let scalar = instr.number()?;
    let conditions = if scalar.is_integer() { &CONDITIONS[..10] } else { &CONDITIONS };
    let condition = instr.require(conditions)?;
    let flush = scalar == Scalar::F32 && instr.take("ftz");
    let args = b.read_all([instr.operand(1)?, instr.operand(2)?], scalar)?;
    let [x, y] = args.map(|arg| b.flush_if(flush, arg));
    let mut outcomes = vec![b.compare(condition, scalar.ty(), x, y)];
    if wanted == 2 {
        outcomes.push(b.not(Type::Pred, outcomes[0]));
    }
    if let Some(operator) = instr.take_from(&COMBINATIONS) {
        let other = b.read(instr.operand(3)?, Scalar::PRED)?;
        for outcome in &mut outcomes {
            *outcome = b.op(operator, Type::Pred, &[*outcome, other]);
        }
    }
    Ok(outcomes)
}

pub fn set_predicate(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let results = pair(instr.operand(0)?);
    let wanted = if *results[1] == crate::syntax::Operand::Sink { 1 } else { 2 };
    for (result, outcome) in results.into_iter().zip(outcomes(b, instr, wanted)?) {
        b.write(result, Scalar::PRED, outcome)?;
    }
    Ok(())
}

pub fn set(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let result = instr.scalar(|found| [Scalar::U32, Scalar::S32, Scalar::F32].contains(&found))?;
    let outcome = outcomes(b, instr, 1)?[0];
    let truth = if result == Scalar::F32 { 1f32.to_bits() } else { u32::MAX };
    let value = b.select(Type::U32, outcome, Operand::Imm(truth.into()), Operand::ZERO);
    b.write(instr.operand(0)?, result, value)
}

pub fn select(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let scalar = instr.number()?;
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
