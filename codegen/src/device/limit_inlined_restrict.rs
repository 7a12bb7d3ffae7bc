//! Keeps a helper's `__restrict__` to the accesses that one call of it really makes.
//!
//! The promise says nothing of a pointer that a call does not use. Once the helper is inlined,
//! LLVM 22 applies it to those too, and across the rounds of a loop.

use std::collections::HashMap;

use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::Alloca;

use crate::analysis::effects::{Effect, effect};
use crate::analysis::loops::blocks_outside_loops;
use crate::analysis::pointers;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// A scope, and whether an access is within it or avoids it.
type Claim<'ctx> = (Value<'ctx>, bool);

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let instructions = function.instructions();
    let declared = |it: &Value<'ctx>| {
        let block = it.block();
        it.declared_alias_scopes().into_iter().map(move |scope| (scope, block))
    };
    let mut repeated: HashMap<_, _> = instructions.iter().flat_map(declared).collect();
    if repeated.is_empty() {
        return Ok(());
    }
    let run_once = blocks_outside_loops(function);
    repeated.retain(|_, block| !run_once.contains(block));

    // The one block that has all the writes with a claim, if there is one.
    let mut writers = HashMap::<Claim, Option<BasicBlock>>::new();
    for &access in &instructions {
        let Effect::Writes(address) = effect(access) else { continue };
        // A loop may come to store to a local variable whether or not the source does.
        if pointers::roots(address).iter().any(|root| root.is(Alloca)) {
            access.remove_alias_scopes();
        }
        for claim in claims(access) {
            let known = writers.entry(claim).or_insert(Some(access.block()));
            *known = known.filter(|&block| block == access.block());
        }
    }
    for access in instructions {
        let here = access.block();
        let may_be_skipped = |(scope, is_within): Claim<'ctx>| {
            repeated.get(&scope).is_some_and(|&start| start != here)
                && writers.get(&(scope, !is_within)).is_some_and(|&block| block != Some(here))
        };
        if claims(access).any(may_be_skipped) {
            access.remove_alias_scopes();
        }
    }
    Ok(())
}

fn claims(access: Value) -> impl Iterator<Item = Claim> {
    let within = access.alias_scopes().into_iter().map(|scope| (scope, true));
    within.chain(access.avoided_alias_scopes().into_iter().map(|scope| (scope, false)))
}
