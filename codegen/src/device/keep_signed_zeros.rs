//! Keeps a choice such as `x < 0 ? x : 0` from becoming `min`, where that gives the other zero.
//!
//! LLVM's back end takes the two zeros for one there, and PTX orders them.

use inkwell::FloatPredicate::{OGE, OGT, OLE, UGE, UGT, ULE};
use inkwell::types::{BasicType, BasicTypeEnum};
use inkwell::values::InstructionOpcode::{FCmp, Select};

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for choice in function.instructions() {
        if let Some(operands) = operands_at_risk(choice) {
            choose_bits(unit, choice, operands)?;
        }
    }
    Ok(())
}

fn operands_at_risk(choice: Value) -> Option<[Value; 3]> {
    let test = choice.is(Select).then(|| choice.operand(0))?.filter(|it| it.is(FCmp))?;
    let (yes, no) = (choice.operand(1)?, choice.operand(2)?);
    let (variable, constant) = if no.is_constant() { (yes, no) } else { (no, yes) };
    (constant.is_constant() && test.operands().any(|it| it == variable)).then_some(())?;
    let operands = [test, yes, no];
    if choice.basic_type().is_vector_type() {
        return Some(operands);
    }
    let (zero, _) = constant.basic().into_float_value().get_constant().filter(|it| it.0 == 0.0)?;
    let predicate = test.instruction().get_fcmp_predicate()?;
    let is_on_the_left = test.operand(0)? == variable;
    let is_maximum =
        matches!(predicate, OGT | UGT | OGE | UGE) == (is_on_the_left == (variable == yes));
    // What is chosen when the variable is the other zero.
    let chooses_variable = matches!(predicate, OGE | UGE | OLE | ULE) == (variable == yes);
    let is_negative = zero.is_sign_negative() != chooses_variable;
    (is_negative == is_maximum).then_some(operands)
}

/// A choice between integers is left as it is.
fn choose_bits<'ctx>(
    unit: &Unit<'ctx>,
    choice: Value<'ctx>,
    [test, yes, no]: [Value<'ctx>; 3],
) -> Outcome {
    let (emitter, layout) = (unit.before(choice), unit.machine.get_target_data());
    let as_wide_as = |float: BasicTypeEnum| match layout.get_bit_size(&float) {
        16 => emitter.context.i16_type(),
        32 => emitter.context.i32_type(),
        _ => emitter.context.i64_type(),
    };
    let bits = match choice.basic_type() {
        BasicTypeEnum::VectorType(all) => {
            as_wide_as(all.get_element_type()).vec_type(all.get_size()).as_basic_type_enum()
        }
        one => as_wide_as(one).as_basic_type_enum(),
    };
    let builder = &emitter.builder;
    let (yes, no) = (
        builder.build_bit_cast(yes.basic(), bits, "")?,
        builder.build_bit_cast(no.basic(), bits, "")?,
    );
    let chosen = match test.basic_type().is_vector_type() {
        true => builder.build_select(test.basic().into_vector_value(), yes, no, "")?,
        false => builder.build_select(test.basic().into_int_value(), yes, no, "")?,
    };
    choice.replace_uses_with(Value::of(builder.build_bit_cast(chosen, choice.basic_type(), "")?));
    choice.erase();
    Ok(())
}
