//! Points calls of the C and C++ libraries at their device versions, and links those in.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc;
use inkwell::module::Linkage;

use super::set_float_semantics;
use crate::analysis::marks::PREFIX;
use crate::diagnostic::Failure;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let own: HashSet<_> = unit.defined_functions().into_iter().collect();
    let mut is_needed = false;
    for function in unit.functions() {
        if function.is_declaration() && !function.users().is_empty() {
            is_needed |= redirect(unit, function)?;
        }
    }
    let Some(library) = unit.analyses.take_library().filter(|_| is_needed) else { return Ok(()) };
    for module in [library.own, library.libdevice] {
        unit.retarget(&module);
        // The linker takes such a function only if something calls it.
        for function in
            module.get_functions().map(Value::of).filter(|function| !function.is_declaration())
        {
            function.relink(Linkage::LinkOnceODR);
        }
        crate::llvm::link(&unit.module, module)?;
    }
    for function in unit.defined_functions().into_iter().filter(|function| !own.contains(function))
    {
        // Files may differ in their floating-point flags, so each keeps its own copy.
        function.relink(Linkage::Internal);
        function.remove_properties(|key| !key.starts_with(PREFIX));
        set_float_semantics::for_library(function, unit.options.floating_point);
    }
    answer_reflection(unit);
    Ok(())
}

/// Returns whether the library has the function.
fn redirect<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Result<bool, Failure> {
    let Some(name) = unit.library()?.replacement(function) else { return Ok(false) };
    for call in function.calls() {
        // Device `new` returns null when the heap is full.
        call.remove_flag(AttributeLoc::Return, "nonnull");
        call.remove_flag(AttributeLoc::Function, "builtin");
    }
    if name != function.name() {
        function.replace_uses_with(unit.emitter().declare(&name, function.function().get_type()));
        function.erase_global();
    }
    Ok(true)
}

/// libdevice asks about the target and the floating-point flags by calling `__nvvm_reflect`.
fn answer_reflection(unit: &Unit) {
    let rules = unit.options.floating_point;
    for call in unit.function("__nvvm_reflect").map(Value::calls).unwrap_or_default() {
        let question = call.operand(0).and_then(Value::initializer).and_then(Value::as_string);
        let answer = match question.as_deref() {
            Some("__CUDA_ARCH") => unit.target.map_or(0, |target| target.architecture.number * 10),
            Some("__CUDA_FTZ") => rules.flush_to_zero.into(),
            Some("__CUDA_PREC_DIV") => rules.precise_division.into(),
            Some("__CUDA_PREC_SQRT") => rules.precise_square_root.into(),
            _ => 0,
        };
        call.replace_uses_with(unit.emitter().i32(answer));
        call.erase();
    }
}
