//! Finds the global memory that cannot change while a kernel runs. Marked so, it is read through the
//! read-only cache, and its loads can move past stores and barriers.
//!
//! That holds for what a `__restrict__` pointer leads to if the kernel never writes through it. It
//! holds for the other parameters too, where the kernel stores only through such pointers, or to
//! local and shared memory.

use inkwell::attributes::AttributeLoc::Param;
use inkwell::values::InstructionOpcode::{Alloca, Load};

use crate::analysis::effects::{Effect, effect};
use crate::analysis::pointers::{self, Flow, Follow, Restricted};
use crate::device::{SHARED, is_kernel};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// The backend reads through parameters with these two attributes.
pub fn parameters<'ctx>(_: &Unit<'ctx>, kernel: Value<'ctx>) -> Outcome {
    if !is_kernel(kernel) {
        return Ok(());
    }
    let restricted = pointers::restricted(kernel);
    let is_restricted = |pointer| restricted.iter().any(|each| each.pointer == pointer);
    let stores_are_apart = stores_are_apart(kernel, &restricted);
    for (index, parameter) in kernel.parameters() {
        if parameter.is_pointer()
            && !kernel.has_flag(Param(index), "byval")
            && !kernel.has_flag(Param(index), "readnone")
            && (stores_are_apart || is_restricted(parameter))
            && is_only_read(&Flow::of(&[parameter], Follow::Everything))
        {
            kernel.add_flag(Param(index), "noalias");
            kernel.add_flag(Param(index), "readonly");
        }
    }
    Ok(())
}

/// Local pointers and those of helpers have no parameter to carry the mark, so each load gets it.
pub fn loads<'ctx>(_: &Unit<'ctx>, kernel: Value<'ctx>) -> Outcome {
    if !is_kernel(kernel) {
        return Ok(());
    }
    let restricted = pointers::restricted(kernel);
    let (read, written): (Vec<_>, Vec<_>) =
        restricted.iter().partition(|it| is_only_read(&it.family));
    let trusts_members = stores_are_apart(kernel, &restricted);
    let is_unwritten =
        |it| written.iter().all(|w| !w.family.escapes && !w.family.values.contains(&it));
    let is_constant = |object| {
        read.iter().any(|each| each.pointer == object)
            || (trusts_members && is_member_of_parameter(kernel, object) && is_unwritten(object))
    };
    let instructions = kernel.instructions();
    let scopes = unwritten_scopes(kernel, &instructions);
    for load in instructions.into_iter().filter(|it| it.is(Load) && it.is_plain_access()) {
        let objects = load.operand(0).map(pointers::objects).unwrap_or_default();
        let is_in_scope = load.alias_scopes().iter().any(|scope| scopes.contains(scope));
        if objects.iter().all(|&it| is_constant(it) || (is_in_scope && !is_on_chip(it))) {
            load.set_invariant();
        }
    }
    Ok(())
}

fn stores_are_apart<'ctx>(kernel: Value<'ctx>, restricted: &[Restricted<'ctx>]) -> bool {
    let is_apart = |object| is_on_chip(object) || restricted.iter().any(|it| it.pointer == object);
    kernel.instructions().into_iter().all(|instruction| match effect(instruction) {
        Effect::None | Effect::Barrier => true,
        Effect::Writes(address) => pointers::objects(address).into_iter().all(is_apart),
        Effect::Calls(_) | Effect::Unknown => false,
    })
}

fn is_member_of_parameter<'ctx>(kernel: Value<'ctx>, pointer: Value<'ctx>) -> bool {
    let is_struct =
        |it| kernel.parameters().any(|(at, own)| own == it && kernel.has_flag(Param(at), "byval"));
    pointer
        .accessed()
        .is_some_and(|(address, _)| pointers::objects(address).into_iter().all(is_struct))
}

fn is_only_read(flow: &Flow) -> bool {
    !flow.is_written && !flow.escapes
}

fn is_on_chip(object: Value) -> bool {
    object.is(Alloca) || (object.is_variable() && object.address_space() == SHARED)
}

/// The scopes of inlined helpers' pointers that every store of the kernel stays out of. The promise
/// of a helper is for one call, so it must not be in a loop.
fn unwritten_scopes<'ctx>(kernel: Value<'ctx>, instructions: &[Value<'ctx>]) -> Vec<Value<'ctx>> {
    let once = crate::analysis::loops::blocks_outside_loops(kernel);
    let declarations = instructions.iter().filter(|it| once.contains(&it.block()));
    let mut scopes = Vec::from_iter(declarations.flat_map(|it| it.declared_alias_scopes()));
    for &instruction in instructions {
        match effect(instruction) {
            _ if scopes.is_empty() => break,
            Effect::None | Effect::Barrier => {}
            Effect::Writes(address) if pointers::roots(address).into_iter().all(is_on_chip) => {}
            Effect::Writes(_) => {
                let avoided = instruction.avoided_alias_scopes();
                scopes.retain(|scope| avoided.contains(scope));
            }
            Effect::Calls(_) | Effect::Unknown => scopes.clear(),
        }
    }
    scopes
}
