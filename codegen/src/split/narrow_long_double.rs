//! Computes in `double` what a `long double` constant has widened, as nvcc does in device code.
//!
//! Only expressions change. A `long double` in memory has the host's format, and is refused.

use inkwell::values::FloatValue;
use inkwell::values::InstructionOpcode::{
    Alloca, FAdd, FCmp, FDiv, FMul, FNeg, FPExt, FPToSI, FPToUI, FPTrunc, FSub, SIToFP, Select,
    Store, UIToFP,
};

use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    for function in unit.device_reach()?.members.iter().filter(|member| member.is_function()) {
        let instructions = function.instructions();
        for &user in &instructions {
            if user.operand(0).is_some_and(Value::is_wider_than_double)
                && let Some(narrow) = narrow_user(&unit.before(user), user)
            {
                user.replace_uses_with(narrow);
            }
        }
        for instruction in instructions.into_iter().rev().filter(|&it| is_left_over(it)) {
            instruction.erase();
        }
    }
    Ok(())
}

/// Repeats an instruction that makes something else of a `long double`.
fn narrow_user<'ctx>(emitter: &Emitter<'_, 'ctx>, user: Value<'ctx>) -> Option<Value<'ctx>> {
    let (builder, operand) = (&emitter.builder, |index| narrow(emitter, user.operand(index)?));
    match user.instruction().get_opcode() {
        FPTrunc => builder
            .build_float_cast(operand(0)?, user.basic_type().into_float_type(), "")
            .map(Value::of),
        cast @ (FPToSI | FPToUI) => {
            builder.build_cast(cast, operand(0)?, user.basic_type(), "").map(Value::of)
        }
        FCmp => {
            let predicate = user.instruction().get_fcmp_predicate()?;
            builder.build_float_compare(predicate, operand(0)?, operand(1)?, "").map(Value::of)
        }
        _ => return None,
    }
    .ok()
}

fn narrow<'ctx>(emitter: &Emitter<'_, 'ctx>, wide: Value<'ctx>) -> Option<FloatValue<'ctx>> {
    let (builder, double) = (&emitter.builder, emitter.context.f64_type());
    let convert =
        |value: Value<'ctx>| builder.build_float_cast(value.basic().into_float_value(), double, "");
    let operand = |index| narrow(emitter, wide.operand(index)?);
    if wide.is_constant() {
        return convert(wide).ok();
    }
    match wide.is_instruction().then(|| wide.instruction().get_opcode())? {
        FPExt => convert(wide.operand(0)?),
        FNeg => builder.build_float_neg(operand(0)?, ""),
        cast @ (SIToFP | UIToFP) => builder
            .build_cast(cast, wide.operand(0)?.basic(), double, "")
            .map(|it| it.into_float_value()),
        arithmetic @ (FAdd | FSub | FMul | FDiv) => builder
            .build_binop(arithmetic, operand(0)?, operand(1)?, "")
            .map(|it| it.into_float_value()),
        Select => {
            let condition = wide.operand(0)?.basic().into_int_value();
            builder
                .build_select(condition, operand(1)?, operand(2)?, "")
                .map(|it| it.into_float_value())
        }
        _ if is_multiply_add(wide) => {
            let product = builder.build_float_mul(operand(0)?, operand(1)?, "").ok()?;
            builder.build_float_add(product, operand(2)?, "")
        }
        _ => return None,
    }
    .ok()
}

fn is_multiply_add(value: Value) -> bool {
    value.callee_name().is_some_and(|name| name.starts_with("llvm.fmuladd."))
}

/// Unused arithmetic, or the store to a constant that clang has put in place of each read.
fn is_left_over(instruction: Value) -> bool {
    if !instruction.is_wider_than_double()
        && !instruction.operand(0).is_some_and(Value::is_wider_than_double)
    {
        return false;
    }
    if instruction.is(Store) {
        let is_no_read =
            |user: &Value| *user == instruction || user.callee().is_some_and(Value::is_intrinsic);
        return instruction
            .operand(1)
            .is_some_and(|local| local.is(Alloca) && local.users().iter().all(is_no_read));
    }
    instruction.users().is_empty()
        && instruction.instruction().get_next_instruction().is_some()
        && (instruction.callee().is_none() || is_multiply_add(instruction))
}
