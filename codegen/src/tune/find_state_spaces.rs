//! Gives accesses a state space where LLVM would leave them generic, which is slower.
//!
//! A pointer that comes from memory is a global one, unless the kernel has put another kind there:
//! shared and local addresses mean nothing outside it. And an atomic or a `wmma` access in inline
//! PTX gets the space of its address, without which ptxas has no `ldmatrix` for it.

use std::collections::HashSet;

use inkwell::attributes::AttributeLoc::Param;
use inkwell::values::InstructionOpcode::{
    AddrSpaceCast, Alloca, ExtractElement, ExtractValue, IntToPtr, Load,
};

use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers::{self, Flow, Follow};
use crate::device::{CONSTANT, GLOBAL, SHARED, is_kernel};
use crate::llvm::{Emitter, InlineAsm, Value};
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    if let Some(marker) = unit.function(pointers::RESTRICT_MARKER) {
        for call in marker.calls() {
            call.replace_uses_with(call.arguments()[0]);
            call.erase();
        }
    }
    let trusts_memory = !unit.variables().into_iter().any(is_constant_with_known_address);
    for function in unit.defined_functions() {
        let mut global = HashSet::new();
        if is_kernel(function) {
            let by_value = |index| function.has_flag(Param(index), "byval");
            global.extend(function.parameters().filter(|it| !by_value(it.0)).map(|it| it.1));
            global.extend(loaded_global_pointers(function).into_iter().filter(|_| trusts_memory));
        }
        for call in function.instructions() {
            call.inline_asm().map_or(Ok(()), |asm| specialize(unit, call, &asm, &global))?;
        }
        for pointer in function.instructions().into_iter().filter(|it| global.contains(it)) {
            let emitter = Emitter::after(&unit.module, pointer);
            let specific = emitter.in_address_space(pointer, GLOBAL)?;
            pointer.replace_uses_with(emitter.in_address_space(specific, 0)?);
            specific.set_operand(0, pointer);
        }
    }
    Ok(())
}

/// The address of constant memory lasts, so one kernel may leave it for another.
fn is_constant_with_known_address(variable: Value) -> bool {
    if variable.address_space() != CONSTANT {
        return false;
    }
    let (mut constants, mut uses) = (vec![variable], Vec::new());
    while let Some(constant) = constants.pop() {
        for user in constant.users() {
            match user {
                _ if user.is_instruction() => uses.push((user, constant)),
                _ if user.is_global() && !user.name().starts_with("llvm.") => return true,
                _ => constants.push(user),
            }
        }
    }
    let mut flow = Flow::default();
    flow.spread(uses, Follow::GenericAddresses);
    flow.escapes
}

fn loaded_global_pointers(kernel: Value) -> Vec<Value> {
    let instructions = kernel.instructions();
    let is_source = |it: &Value| {
        it.is(Alloca)
            || (it.is(AddrSpaceCast) && leaves_other_space(*it))
            || it.inline_asm().is_some_and(|asm| asm.constraints.contains("=l"))
            || (it.callee().is_some() && it.is_pointer())
    };
    let by_value = kernel.parameters().filter(|it| kernel.has_flag(Param(it.0), "byval"));
    let sources = instructions.iter().copied().filter(is_source).chain(by_value.map(|it| it.1));
    let mut others = Flow::of(&Vec::from_iter(sources), Follow::GenericAddresses);
    let uses = instructions.iter().flat_map(|&user| user.operands().map(move |it| (user, it)));
    others.spread(uses.filter(|it| holds_other_space(it.1)).collect(), Follow::GenericAddresses);

    let hides_stores = |it: &Value| match effect(*it) {
        Effect::Calls(callee) => !callee.is_declaration(),
        _ => it.inline_asm().is_none() && it.callee().is_some_and(|it| !it.is_function()),
    };
    if others.escapes || instructions.iter().any(hides_stores) {
        return Vec::new();
    }
    let is_opaque = |it: &Value| {
        [Load, IntToPtr, ExtractValue, ExtractElement].into_iter().any(|opcode| it.is(opcode))
    };
    let is_generic = |it: &Value| it.is_pointer() && it.address_space() == 0;
    let found = instructions.into_iter().filter(is_opaque).filter(is_generic);
    found.filter(|it| !others.values.contains(it)).collect()
}

/// Whether the cast makes a generic address of one that is not global.
fn leaves_other_space(cast: Value) -> bool {
    cast.address_space() == 0 && cast.operand(0).is_some_and(|it| it.address_space() > GLOBAL)
}

fn holds_other_space(value: Value) -> bool {
    let is_expression = value.is_constant() && !value.is_global();
    let is_cast = || value.derived_from().is_some() && leaves_other_space(value);
    is_expression && (is_cast() || value.operands().any(holds_other_space))
}

fn specialize<'ctx>(
    unit: &Unit<'ctx>,
    call: Value<'ctx>,
    asm: &InlineAsm,
    global: &HashSet<Value<'ctx>>,
) -> Outcome {
    let is_access = |it: &&str| {
        ["atom.", "red.", "wmma.load.", "wmma.store."].iter().any(|x| it.starts_with(x))
    };
    let Some(opcode) = asm.opcodes().find(is_access) else { return Ok(()) };
    let arguments = call.arguments();
    let is_address = |&at: &usize| arguments[at].is_pointer() && asm.uses_as_address(at);
    let Some(index) = (0..arguments.len()).find(is_address) else { return Ok(()) };
    if asm.template.matches('[').count() > 1
        || opcode.contains(".global")
        || opcode.contains(".shared")
    {
        return Ok(());
    }
    let objects = pointers::objects(arguments[index]);
    let is_in = |object: &Value, space| object.is_variable() && object.address_space() == space;
    let (space, name) = if objects.iter().all(|it| global.contains(it) || is_in(it, GLOBAL)) {
        (GLOBAL, "global")
    } else if objects.iter().all(|it| is_in(it, SHARED)) && !opcode.contains(".v") {
        (SHARED, "shared")
    } else {
        return Ok(());
    };
    let cut = if opcode.starts_with("wmma") { opcode.rfind('.') } else { opcode.find('.') };
    let (front, back) = opcode.split_at(cut.expect("the prefix has one"));
    let template = asm.template.replacen(opcode, &format!("{front}.{name}{back}"), 1);
    call.set_inline_asm(template.as_bytes(), &asm.constraints);
    // The operand keeps its type, which here says no more than that it has 64 bits.
    let emitter = unit.before(call);
    let address = emitter.in_address_space(arguments[index], space)?.pointer();
    let bits = emitter.builder.build_ptr_to_int(address, emitter.context.i64_type(), "")?;
    let operand = emitter.builder.build_int_to_ptr(bits, emitter.pointer_type(), "")?;
    call.set_operand(index as u32, Value::of(operand));
    Ok(())
}
