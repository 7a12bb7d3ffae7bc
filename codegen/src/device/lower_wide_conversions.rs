//! Turns conversions between 128-bit integers and floating point, which PTX lacks, into calls of the
//! device library.

use inkwell::values::InstructionOpcode::{FPToSI, FPToUI, SIToFP, UIToFP};

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let is_wide =
        |value: Value| value.integer_bits().is_some_and(|bits| (65..=128).contains(&bits));
    for conversion in function.instructions() {
        let is_to_float = conversion.is(SIToFP) || conversion.is(UIToFP);
        let is_to_integer = conversion.is(FPToSI) || conversion.is(FPToUI);
        let Some(source) = conversion.operand(0).filter(|_| is_to_float || is_to_integer) else {
            continue;
        };
        let (emitter, kind) = (unit.before(conversion), conversion.basic_type());
        let (builder, context) = (&emitter.builder, emitter.context);
        let (wide, double) = (context.i128_type(), context.f64_type());
        let result = if is_to_float && is_wide(source) {
            let is_signed = conversion.is(SIToFP);
            let integer = builder.build_int_cast_sign_flag(
                source.basic().into_int_value(),
                wide,
                is_signed,
                "",
            )?;
            let is_signed = context.bool_type().const_int(is_signed.into(), false);
            // By way of double, a float would be rounded twice.
            let (name, through) = if kind == double.into() {
                ("__wide_to_double", double)
            } else {
                ("__wide_to_float", context.f32_type())
            };
            let float = emitter.call(
                name,
                Some(through.into()),
                &[Value::of(integer), Value::of(is_signed)],
            )?;
            Value::of(builder.build_float_cast(
                float.basic().into_float_value(),
                kind.into_float_type(),
                "",
            )?)
        } else if is_to_integer && is_wide(conversion) {
            let float = builder.build_float_cast(source.basic().into_float_value(), double, "")?;
            let integer =
                emitter.call("__double_to_wide", Some(wide.into()), &[Value::of(float)])?;
            Value::of(builder.build_int_cast(
                integer.basic().into_int_value(),
                kind.into_int_type(),
                "",
            )?)
        } else {
            continue;
        };
        conversion.replace_uses_with(result);
        conversion.erase();
    }
    Ok(())
}
