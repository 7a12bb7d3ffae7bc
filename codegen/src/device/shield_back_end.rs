//! Respells what LLVM 22's NVPTX back end compiles wrongly. No pass may run after this.

use inkwell::types::BasicTypeEnum;
use inkwell::values::InstructionOpcode::{
    FCmp, FPExt, FPToSI, FPToUI, ICmp, LShr, Load, SExt, SIToFP, Shl, Store, Trunc,
};

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// From this size on, the back end makes a loop at the store of a load and a store.
const LOOPED_BYTES: u64 = 128;

pub fn run(unit: &mut Unit) -> Outcome {
    unit.variables().into_iter().for_each(|variable| wrap_half(unit, variable));
    for instruction in unit.defined_functions().into_iter().flat_map(Value::instructions) {
        match instruction.instruction().get_opcode() {
            Shl | LShr => shield_shift(unit, instruction)?,
            Load => keep_load_in_place(unit, instruction),
            SIToFP => convert_from_word(unit, instruction)?,
            FPToSI | FPToUI => convert_to_word(unit, instruction)?,
            FCmp => compare_as_floats(unit, instruction)?,
            _ => move_in_one_space(unit, instruction)?,
        }
    }
    Ok(())
}

/// A half that is a whole variable is written out as a double, and so reads as 0.
fn wrap_half<'ctx>(unit: &Unit<'ctx>, variable: Value<'ctx>) {
    let Some(value) = variable.initializer().filter(|it| !it.is_undefined()) else { return };
    if let BasicTypeEnum::FloatType(float) = value.basic_type()
        && float.get_bit_width() == 16
    {
        let array = Value::of(float.const_array(&[value.basic().into_float_value()]));
        variable.remake(&unit.module, variable.address_space(), Some(array));
    }
}

fn shield_shift<'ctx>(unit: &Unit<'ctx>, shift: Value<'ctx>) -> Outcome {
    let (Some(bits), Some(count)) = (shift.integer_bits(), shift.operand(1)) else { return Ok(()) };
    // It would become a wide product with a negative factor.
    if count.as_integer() == Some(u64::from(bits) - 1) {
        shift.allow_signed_wrap();
    }
    // A test of the count is dropped, as PTX's shifts make their own, but they see only 32 bits.
    let whole = count.is(Trunc).then(|| count.operand(0)).flatten().unwrap_or(count);
    let loses_bits = whole.integer_bits() > Some(bits.min(32));
    if loses_bits && !whole.is_constant() && whole.users().iter().any(|it| it.is(ICmp)) {
        let count = count.basic().into_int_value();
        let mask = count.get_type().const_int(u64::from(bits.next_power_of_two()) - 1, false);
        shift.set_operand(1, Value::of(unit.before(shift).builder.build_and(count, mask, "")?));
    }
    Ok(())
}

fn keep_load_in_place<'ctx>(unit: &Unit<'ctx>, load: Value<'ctx>) {
    if !matches!(load.basic_type(), BasicTypeEnum::IntType(_) | BasicTypeEnum::FloatType(_))
        && unit.machine.get_target_data().get_store_size(&load.basic_type()) >= LOOPED_BYTES
    {
        load.remove_metadata("noundef");
        for store in load.users().into_iter().filter(|it| it.is(Store)) {
            store.set_operand(0, unit.before(store).freeze(load));
        }
    }
}

/// A single signed bit becomes a bfloat16 of 1, not -1.
fn convert_from_word<'ctx>(unit: &Unit<'ctx>, conversion: Value<'ctx>) -> Outcome {
    let (emitter, bit) = (unit.before(conversion), conversion.operand(0).expect("it has one"));
    if element(bit) == emitter.context.bool_type().into() {
        let words = shaped_like(bit, emitter.context.i32_type().into());
        let word = emitter.builder.build_cast(SExt, bit.basic(), words, "")?;
        conversion.set_operand(0, Value::of(word));
    }
    Ok(())
}

/// A conversion to a single bit gives the opposite one.
fn convert_to_word<'ctx>(unit: &Unit<'ctx>, conversion: Value<'ctx>) -> Outcome {
    let (emitter, float) = (unit.before(conversion), conversion.operand(0).expect("it has one"));
    if element(conversion) == emitter.context.bool_type().into() {
        let words = shaped_like(float, emitter.context.i32_type().into());
        let word = emitter.builder.build_cast(FPToSI, float.basic(), words, "")?;
        let bit = emitter.builder.build_cast(Trunc, word, conversion.basic_type(), "")?;
        conversion.replace_uses_with(Value::of(bit));
        conversion.erase();
    }
    Ok(())
}

/// A comparison of bfloat16 would get `.ftz`, which PTX does not have for it.
fn compare_as_floats<'ctx>(unit: &Unit<'ctx>, comparison: Value<'ctx>) -> Outcome {
    let emitter = unit.before(comparison);
    for (index, operand) in (0..).zip(Vec::from_iter(comparison.operands())) {
        if unit.options.floating_point.flush_to_zero
            && element(operand) == emitter.context.bf16_type().into()
        {
            let floats = shaped_like(operand, emitter.context.f32_type().into());
            let wide = emitter.builder.build_cast(FPExt, operand.basic(), floats, "")?;
            comparison.set_operand(index, emitter.freeze(Value::of(wide)));
        }
    }
    Ok(())
}

/// A long `memmove` between two address spaces is dropped.
fn move_in_one_space<'ctx>(unit: &Unit<'ctx>, call: Value<'ctx>) -> Outcome {
    if call.callee_name().is_some_and(|name| name.starts_with("llvm.memmove."))
        && let &[target, source, size, volatile] = call.arguments().as_slice()
        && target.address_space() != source.address_space()
    {
        let emitter = unit.before(call);
        let [target, source] = [target, source].map(|it| emitter.in_address_space(it, 0));
        let name = format!("llvm.memmove.p0.p0.i{}", size.integer_bits().unwrap_or(64));
        emitter.call(&name, None, &[target?, source?, size, volatile])?;
        call.erase();
    }
    Ok(())
}

fn element(value: Value) -> BasicTypeEnum {
    match value.basic_type() {
        BasicTypeEnum::VectorType(vector) => vector.get_element_type(),
        scalar => scalar,
    }
}

fn shaped_like<'ctx>(value: Value<'ctx>, element: BasicTypeEnum<'ctx>) -> BasicTypeEnum<'ctx> {
    match (value.basic_type(), element) {
        (BasicTypeEnum::VectorType(all), BasicTypeEnum::IntType(it)) => {
            it.vec_type(all.get_size()).into()
        }
        (BasicTypeEnum::VectorType(all), BasicTypeEnum::FloatType(it)) => {
            it.vec_type(all.get_size()).into()
        }
        _ => element,
    }
}
