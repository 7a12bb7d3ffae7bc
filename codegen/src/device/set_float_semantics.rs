//! Applies the device's floating-point rules. The parse has only C++'s own, under which a product
//! and a sum in one expression arrive as `llvm.fmuladd`.

use inkwell::values::InstructionOpcode::{FAdd, FDiv, FMul, FSub};

use crate::llvm::Value;
use crate::options::FloatingPoint;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let rules = unit.options.floating_point;
    set_denormal_mode(function, rules);
    for instruction in function.instructions() {
        if instruction.callee_name().is_some_and(|name| name.starts_with("llvm.fmuladd.")) {
            split_multiply_add(unit, instruction, rules)?;
        } else if instruction.is(FDiv)
            && instruction.is_single_precision()
            && !rules.precise_division
        {
            divide_approximately(unit, instruction, rules)?;
        } else {
            allow_fusing(instruction, rules);
        }
    }
    Ok(())
}

/// libdevice spells out the rounding where it must not be fused, and chooses its own divisions.
pub fn for_library(function: Value, rules: FloatingPoint) {
    set_denormal_mode(function, rules);
    function.instructions().into_iter().for_each(|instruction| allow_fusing(instruction, rules));
}

fn allow_fusing(instruction: Value, rules: FloatingPoint) {
    if rules.fused_multiply_add
        && [FAdd, FSub, FMul].into_iter().any(|opcode| instruction.is(opcode))
    {
        instruction.allow_contraction();
    }
}

fn set_denormal_mode(function: Value, rules: FloatingPoint) {
    if rules.flush_to_zero {
        function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    }
}

fn split_multiply_add<'ctx>(unit: &Unit<'ctx>, call: Value<'ctx>, rules: FloatingPoint) -> Outcome {
    let &[a, b, c] = call.arguments().as_slice() else { return Ok(()) };
    if !call.basic().is_float_value() {
        return Ok(());
    }
    let [a, b, c] = [a, b, c].map(|operand| operand.basic().into_float_value());
    let builder = unit.before(call).builder;
    let product = builder.build_float_mul(a, b, "")?;
    let sum = builder.build_float_add(product, c, "")?;
    for result in [product, sum] {
        allow_fusing(Value::of(result), rules);
    }
    call.replace_uses_with(Value::of(sum));
    call.erase();
    Ok(())
}

/// As in nvcc, fast math gives `div.approx`, and `-prec-div=false` alone the full-range `div.full`.
fn divide_approximately<'ctx>(
    unit: &Unit<'ctx>,
    division: Value<'ctx>,
    rules: FloatingPoint,
) -> Outcome {
    if rules.fast_functions {
        division.allow_approximation();
        return Ok(());
    }
    let name = if rules.flush_to_zero { "llvm.nvvm.div.full.ftz" } else { "llvm.nvvm.div.full" };
    let operands: Vec<_> = division.operands().collect();
    division.replace_uses_with(unit.before(division).call(
        name,
        Some(division.basic_type()),
        &operands,
    )?);
    division.erase();
    Ok(())
}
