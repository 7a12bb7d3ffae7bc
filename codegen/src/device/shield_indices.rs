//! Keeps an index that wraps from two passes of LLVM 22 that forget the wrap.

use foldhash::HashSet;
use inkwell::values::InstructionOpcode::{Add, GetElementPtr, Or, SExt, Sub, Trunc, Xor, ZExt};

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// For the back end, which runs both passes.
pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    from_separation(unit, function);
    for address in addresses(function) {
        address.operands().skip(1).try_for_each(|index| extend_in_two_steps(unit, index))?;
    }
    Ok(())
}

/// `separate-const-offset-from-gep` takes a constant out of a narrow sum.
pub fn from_separation<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) {
    let mut pending = Vec::new();
    for address in addresses(function) {
        // It takes an index that is in bounds for one that is not negative.
        if address.operands().skip(1).any(is_wrapping_sum) {
            address.forget_address_bounds();
        }
        pending.extend(address.operands().skip(1));
    }
    let mut seen = HashSet::default();
    while let Some(term) = pending.pop() {
        if !is_searched(term) || !seen.insert(term) {
            continue;
        }
        // It takes a sum that does not wrap for one that fits its truncation.
        match term.operand(0).filter(|&whole| term.is(Trunc) && is_searched(whole)) {
            Some(whole) => term.set_operand(0, unit.before(term).freeze(whole)),
            None => pending.extend(term.operands()),
        }
    }
}

fn addresses(function: Value) -> impl Iterator<Item = Value> {
    function.instructions().into_iter().filter(|it| it.is(GetElementPtr))
}

fn is_searched(term: Value) -> bool {
    [Add, Sub, Or, Xor, SExt, ZExt, Trunc].into_iter().any(|opcode| term.is(opcode))
}

fn is_wrapping_sum(mut index: Value) -> bool {
    while let Some(narrower) = index.is(SExt).then(|| index.operand(0)).flatten() {
        index = narrower;
    }
    index.is(Add)
        && index.integer_bits() < Some(64)
        && !index.never_wraps(true)
        && index.operands().any(Value::is_constant)
}

/// The vectoriser of loads measures the bytes between two in the type that it finds under one
/// extension. In 8 bits, 64 words are none.
fn extend_in_two_steps<'ctx>(unit: &Unit<'ctx>, index: Value<'ctx>) -> Outcome {
    let narrow = (index.is(SExt) || index.is(ZExt)).then(|| index.operand(0)).flatten();
    let is_short = |it: &Value| it.integer_bits().is_some_and(|bits| bits < 32);
    if let Some(narrow) = narrow.filter(is_short).filter(|_| index.integer_bits() > Some(32)) {
        let (emitter, opcode) = (unit.before(index), index.instruction().get_opcode());
        let word =
            emitter.builder.build_cast(opcode, narrow.basic(), emitter.context.i32_type(), "")?;
        index.set_operand(0, Value::of(word));
    }
    Ok(())
}
