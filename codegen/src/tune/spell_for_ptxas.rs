//! Gives ptxas the forms that it knows, where LLVM prefers others.

use inkwell::targets::TargetData;
use inkwell::values::InstructionOpcode::{BitCast, Mul, Or, Shl, ZExt};

use crate::analysis::address::element;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let layout = unit.machine.get_target_data();
    for instruction in function.instructions() {
        if let Some(halves) = joined_halves(instruction) {
            join_with_move(unit, instruction, halves)?;
        } else if instruction.callee_name().as_deref() == Some("llvm.fabs.f32") {
            keep_absolute_value(unit, instruction)?;
        } else {
            sum_products_first(unit, instruction, &layout)?;
        }
    }
    Ok(())
}

/// Given a move, ptxas converts two floats to a `half2` in one instruction.
fn join_with_move<'ctx>(
    unit: &Unit<'ctx>,
    whole: Value<'ctx>,
    halves: [Value<'ctx>; 2],
) -> Outcome {
    let emitter = unit.before(whole);
    let pair = emitter.pair(halves.map(|half| half.basic().into_int_value()))?.basic();
    let joined = emitter.builder.build_bit_cast(pair, whole.basic_type(), "")?;
    whole.replace_uses_with(Value::of(joined));
    whole.erase();
    Ok(())
}

/// An absolute value costs a GPU nothing. Of an integer's bits, the backend would make it a mask.
fn keep_absolute_value<'ctx>(unit: &Unit<'ctx>, call: Value<'ctx>) -> Outcome {
    let Some(operand) = call.operand(0).filter(|it| it.is(BitCast)) else { return Ok(()) };
    let flushes = unit.options.floating_point.flush_to_zero;
    let name = if flushes { "llvm.nvvm.fabs.ftz.f32" } else { "llvm.nvvm.fabs.f32" };
    call.replace_uses_with(unit.before(call).call(name, Some(call.basic_type()), &[operand])?);
    call.erase();
    Ok(())
}

/// LLVM adds each term of an index to the address. A wide product adds to a sum for nothing.
fn sum_products_first<'ctx>(unit: &Unit<'ctx>, outer: Value<'ctx>, layout: &TargetData) -> Outcome {
    let Some((inner, product, bytes)) = element(outer, layout) else { return Ok(()) };
    let is_private = |it: Value| it.block() == outer.block() && it.users().len() == 1;
    if let Some((array, index, _)) = element(inner, layout).filter(|it| it.2 == bytes && bytes > 1)
        && product.is(Mul)
        && !index.is_constant()
        && is_private(inner)
        && is_private(product)
    {
        let [index, product] = [index, product].map(|it| it.basic().into_int_value());
        let emitter = unit.before(outer);
        let sum = emitter.builder.build_int_add(index, product, "")?;
        outer.set_operand(0, array);
        outer.set_operand(1, Value::of(sum));
        outer.forget_address_bounds();
    }
    Ok(())
}

/// The low and the high half, if this puts them together with a shift and an or.
fn joined_halves(whole: Value) -> Option<[Value; 2]> {
    whole.is(Or).then(|| halves(whole, 0, 1).or_else(|| halves(whole, 1, 0)))?
}

fn halves(whole: Value, low: u32, high: u32) -> Option<[Value; 2]> {
    let bits = whole.integer_bits().filter(|bits| matches!(bits, 32 | 64))? / 2;
    let shift = whole.operand(high).filter(|it| it.is(Shl))?;
    let narrow = |it: Option<_>| {
        it.filter(|it: &Value| it.is(ZExt))?.operand(0).filter(|it| it.integer_bits() == Some(bits))
    };
    (shift.operand(1)?.as_integer() == Some(bits.into())).then_some(())?;
    Some([narrow(whole.operand(low))?, narrow(shift.operand(0))?])
}
