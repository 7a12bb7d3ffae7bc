//! Keeps a `half2` in one register around a loop.
//!
//! Where anything touches one of its members, LLVM makes two variables of it. It has to be put
//! together again before later passes disguise the two.

use std::collections::HashMap;

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::{LShr, Phi, Trunc};
use inkwell::values::PhiValue;

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let mut pending = function.function().get_basic_blocks();
    while let Some(block) = pending.pop() {
        for pair in pairs(block) {
            let users = pair.iter().flat_map(|phi| Value::of(*phi).users());
            pending.extend(users.filter(|user| user.is(Phi)).map(Value::block));
            join(unit, block, pair)?;
        }
        pending.dedup();
    }
    Ok(())
}

/// The phis that, on some edge, get the low and the high half of one word.
fn pairs(block: BasicBlock) -> Vec<[PhiValue; 2]> {
    let phis = block.get_instructions().map_while(|it| PhiValue::try_from(it).ok());
    let (mut by_word, mut found, mut taken) = (HashMap::<_, [_; 2]>::new(), Vec::new(), Vec::new());
    for phi in phis.filter(|&phi| Value::of(phi).integer_bits() == Some(16)) {
        for (edge, half) in Value::of(phi).operands().enumerate() {
            let Some((word, is_high)) = word_of(half) else { continue };
            let slots =
                by_word.entry((phi.get_incoming(edge as u32).map(|it| it.1), word)).or_default();
            slots[usize::from(is_high)] = Some(phi);
            if let [Some(low), Some(high)] = *slots
                && !taken.contains(&low)
                && !taken.contains(&high)
            {
                taken.extend([low, high]);
                found.push([low, high]);
            }
        }
    }
    found
}

fn word_of(half: Value) -> Option<(Value, bool)> {
    let word = half.operand(0).filter(|it| half.is(Trunc) && it.integer_bits() == Some(32))?;
    let is_high = word.is(LShr) && word.operand(1)?.as_integer() == Some(16);
    Some((if is_high { word.operand(0)? } else { word }, is_high))
}

fn join<'ctx>(
    unit: &Unit<'ctx>,
    block: BasicBlock<'ctx>,
    [low, high]: [PhiValue<'ctx>; 2],
) -> Outcome {
    let emitter = unit.before(Value::of(low));
    let (word, half) = (emitter.context.i32_type(), emitter.context.i16_type());
    let sixteen = word.const_int(16, false);
    let joined = emitter.builder.build_phi(word, "")?;
    let highs: HashMap<_, _> = high.get_incomings().map(|(value, from)| (from, value)).collect();
    let mut known = HashMap::new();
    for (value, from) in low.get_incomings() {
        let builder = unit.before(Value::of(from.get_terminator().expect("it branches"))).builder;
        let [low, high] = [value, highs[&from]]
            .map(|it| builder.build_int_z_extend(it.into_int_value(), word, ""));
        let whole = builder.build_or(builder.build_left_shift(high?, sixteen, "")?, low?, "")?;
        joined.add_incoming(&[(known.entry(from).or_insert(whole), from)]);
    }
    let first = block.get_instructions().map(Value::of).find(|it| !it.is(Phi));
    let builder = unit.before(first.expect("a block has an end")).builder;
    let whole = joined.as_basic_value().into_int_value();
    for (old, bits) in [(low, whole), (high, builder.build_right_shift(whole, sixteen, false, "")?)]
    {
        Value::of(old).replace_uses_with(Value::of(builder.build_int_truncate(bits, half, "")?));
        Value::of(old).erase();
    }
    Ok(())
}
