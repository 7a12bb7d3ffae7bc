//! Keeps vector code for x86 from the patterns that LLVM 22 compiles wrongly.
//!
//! The CPU device's JIT includes this file too, so it uses only inkwell. It frees no value.

use inkwell::builder::{Builder, BuilderError};
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::LLVMTypeKind::LLVMVectorTypeKind;
use inkwell::llvm_sys::core::{LLVMBuildFreeze, LLVMGetTypeKind, LLVMTypeOf};
use inkwell::module::Module;
use inkwell::types::BasicTypeEnum;
use inkwell::values::InstructionOpcode::{Add, And, Mul, Or, Xor};
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, CallSiteValue, InstructionValue, VectorValue,
};

/// InstCombine joins a masked load and a `select` of it at the `select`, even past a store.
pub fn before_optimising(module: &Module) {
    for load in vectors(module).into_iter().filter(|it| calls(*it, "llvm.masked.load.")) {
        let builder = builder_after(module, load);
        // SAFETY: the builder has a position, and what it returns is an instruction.
        let frozen = unsafe {
            InstructionValue::new(LLVMBuildFreeze(
                builder.as_mut_ptr(),
                load.as_value_ref(),
                c"".as_ptr(),
            ))
        };
        interpose(load, [frozen; 2]);
    }
}

/// Hides from their users the values that the back end would combine with them wrongly.
pub fn before_generating(module: &Module) -> Result<(), BuilderError> {
    let at_risk = |vector: &VectorValue| is_wide_product(*vector) || is_choice_of_bits(*vector);
    vectors(module).into_iter().filter(at_risk).try_for_each(|vector| hide(module, vector))
}

/// Where its factors fit 16 bits, a shift of it becomes `pmulhw`, and the upper bits get no sign.
fn is_wide_product(vector: VectorValue) -> bool {
    instruction(vector).get_opcode() == Mul && integer_bits(vector) == Some(64)
}

/// It becomes `vpternlog`, whose table is wrong once it takes both a mask and a memory operand.
fn is_choice_of_bits(vector: VectorValue) -> bool {
    let is_masked = |side: BasicValueEnum| {
        side.as_instruction_value().is_some_and(|side| {
            side.get_opcode() == And && operands(side).any(|it| it.into_vector_value().is_const())
        })
    };
    let joins = matches!(instruction(vector).get_opcode(), Or | Xor | Add);
    calls(vector, "llvm.copysign.") || (joins && operands(instruction(vector)).all(is_masked))
}

/// A fence costs no instruction, but takes only floats. Masks have no narrower lanes than these.
fn hide<'c>(module: &Module<'c>, vector: VectorValue<'c>) -> Result<(), BuilderError> {
    let (context, ty) = (module.get_context(), vector.get_type());
    let float = match (ty.get_element_type(), integer_bits(vector)) {
        (BasicTypeEnum::FloatType(float), _) if float.get_bit_width() >= 32 => float,
        (_, Some(32)) => context.f32_type(),
        (_, Some(64)) => context.f64_type(),
        _ => return Ok(()),
    };
    let (floats, builder) = (float.vec_type(ty.get_size()), builder_after(module, vector));
    let fence = Intrinsic::find("llvm.arithmetic.fence")
        .and_then(|found| found.get_declaration(module, &[floats.into()]))
        .expect("LLVM has this intrinsic");
    let call =
        builder.build_call(fence, &[builder.build_bit_cast(vector, floats, "")?.into()], "")?;
    let last = builder.build_bit_cast(call.try_as_basic_value().unwrap_basic(), ty, "")?;
    let first = instruction(vector).get_next_instruction().expect("one was just made");
    interpose(vector, [first, instruction(last.into_vector_value())]);
    Ok(())
}

/// Gives the vector's users the last of a chain of instructions, whose first takes the vector.
fn interpose<'c>(vector: VectorValue<'c>, [first, last]: [InstructionValue<'c>; 2]) {
    instruction(vector).replace_all_uses_with(&last);
    first.set_operand(0, vector);
}

/// The instructions that give a vector.
fn vectors<'c>(module: &Module<'c>) -> Vec<VectorValue<'c>> {
    let blocks = module.get_functions().flat_map(|function| function.get_basic_block_iter());
    let values = blocks.flat_map(|block| block.get_instructions()).map(|it| it.as_value_ref());
    // SAFETY: they are live, and only vectors are wrapped. inkwell's own test panics at a token.
    unsafe {
        let vectors = values.filter(|&it| LLVMGetTypeKind(LLVMTypeOf(it)) == LLVMVectorTypeKind);
        vectors.map(|it| VectorValue::new(it)).collect()
    }
}

fn instruction(vector: VectorValue) -> InstructionValue {
    vector.as_instruction_value().expect("it is no constant")
}

fn operands(instruction: InstructionValue) -> impl Iterator<Item = BasicValueEnum> {
    instruction.get_operands().filter_map(|operand| operand?.value())
}

fn calls(vector: VectorValue, prefix: &str) -> bool {
    let call = CallSiteValue::try_from(instruction(vector)).ok();
    let callee = call.and_then(CallSiteValue::get_called_fn_value);
    callee.is_some_and(|it| it.get_name().to_bytes().starts_with(prefix.as_bytes()))
}

fn integer_bits(vector: VectorValue) -> Option<u32> {
    let element = vector.get_type().get_element_type();
    element.is_int_type().then(|| element.into_int_type().get_bit_width())
}

fn builder_after<'c>(module: &Module<'c>, vector: VectorValue<'c>) -> Builder<'c> {
    let builder = module.get_context().create_builder();
    builder.position_before(&instruction(vector).get_next_instruction().expect("a block ends"));
    builder
}
