//! What an instruction does to memory, inline PTX included, which LLVM cannot look into.

use std::collections::HashSet;

use inkwell::values::InstructionOpcode::{
    AtomicCmpXchg, AtomicRMW, Fence, GetElementPtr, Load, Phi, Select, Store,
};

use crate::llvm::{InlineAsm, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Effect<'ctx> {
    /// It may read.
    None,
    Writes(Value<'ctx>),
    /// It waits only for threads of its own block.
    Barrier,
    Calls(Value<'ctx>),
    /// This includes every way to wait for what another kernel or the host writes.
    Unknown,
}

/// Prefixes of the PTX opcodes that read memory, or copy it to shared memory, and do no more.
#[rustfmt::skip]
const READING: &[&str] = &[
    "ld.", "ldu.", "ldmatrix.", "wmma.load.", "prefetch", "cp.async.ca.", "cp.async.cg.",
];

/// Prefixes of all other opcodes that write memory or order it.
#[rustfmt::skip]
const WRITING_OR_ORDERING: &[&str] = &[
    "st.", "stmatrix", "atom", "red.", "cp.", "wmma.store", "wgmma", "tcgen05", "multimem", "sust",
    "sured", "tensormap", "discard", "call", "bar", "mbarrier", "membar", "fence", "griddepcontrol",
    "clusterlaunchcontrol",
];

pub fn effect(instruction: Value) -> Effect {
    let writes = |index| instruction.operand(index).map_or(Effect::Unknown, Effect::Writes);
    if instruction.is(Load) || instruction.is(Store) {
        return match (instruction.is_plain_access(), instruction.is(Store)) {
            (true, true) => writes(1),
            (true, false) => Effect::None,
            (false, _) => Effect::Unknown,
        };
    }
    if [AtomicRMW, AtomicCmpXchg, Fence].into_iter().any(|opcode| instruction.is(opcode)) {
        return Effect::Unknown;
    }
    if let Some(asm) = instruction.inline_asm() {
        let computes =
            |opcode| !is_among(opcode, READING) && !is_among(opcode, WRITING_OR_ORDERING);
        let is_pure = !asm.constraints.contains("~{memory}") && asm.opcodes().all(computes);
        return if is_pure { Effect::None } else { Effect::Unknown };
    }
    let Some(callee) = instruction.callee() else { return Effect::None };
    if !callee.is_intrinsic() {
        return if callee.is_function() { Effect::Calls(callee) } else { Effect::Unknown };
    }
    let name = callee.name();
    let is = |families| is_among(&name["llvm.".len()..], families);
    if callee.touches_no_memory()
        || is(&[
            "lifetime",
            "assume",
            "experimental.noalias",
            "sideeffect",
            "trap",
            "nvvm.shfl",
            "nvvm.vote",
        ])
        || is(&["nvvm.read.ptx", "nvvm.redux", "nvvm.match", "nvvm.activemask", "nvvm.tex"])
    {
        Effect::None
    } else if is(&["memcpy", "memmove", "memset"]) {
        writes(0)
    } else if is(&["nvvm.barrier.cta", "nvvm.bar.warp"]) {
        Effect::Barrier
    } else {
        Effect::Unknown
    }
}

fn is_among(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl InlineAsm {
    /// Each instruction's opcode with its modifiers, among other words that are no opcode.
    pub fn opcodes(&self) -> impl Iterator<Item = &str> {
        let is_part = |it: char| it.is_ascii_alphanumeric() || matches!(it, '.' | '_' | ':' | '%');
        let words = self.template.split(move |it| !is_part(it)).filter(|word| !word.is_empty());
        // A label may touch the opcode that follows it.
        words.map(|word| match word.split_once(':') {
            Some((_, rest)) if !rest.starts_with(':') => rest,
            _ => word,
        })
    }

    pub fn may_write(&self) -> bool {
        let is_ordered = |opcode: &str| opcode.contains(".volatile") || opcode.contains(".acquire");
        self.opcodes().any(|opcode| match is_among(opcode, READING) {
            true => is_ordered(opcode) || opcode.contains(".relaxed"),
            false => is_among(opcode, WRITING_OR_ORDERING),
        })
    }

    /// How the template names the call's argument.
    pub fn placeholder(&self, argument: usize) -> String {
        let outputs = self.constraints.split(',').filter(|it| it.starts_with('=')).count();
        format!("${{{}}}", outputs + argument)
    }

    /// Whether the argument is used between brackets, and nowhere else.
    pub fn uses_as_address(&self, argument: usize) -> bool {
        let placeholder = self.placeholder(argument);
        let is_in_brackets = |(at, _): (usize, &str)| {
            self.template[..at].rfind('[') > self.template[..at].rfind(']')
        };
        let mut uses = self.template.match_indices(&placeholder).peekable();
        uses.peek().is_some() && uses.all(is_in_brackets)
    }
}

/// Each instruction that uses an address within an object, and that address.
pub fn uses_within(object: Value) -> Vec<(Value, Value)> {
    let (mut pending, mut seen, mut found) = (vec![object], HashSet::new(), Vec::new());
    while let Some(address) = pending.pop() {
        for user in address.users() {
            if [GetElementPtr, Phi, Select].into_iter().any(|opcode| user.is(opcode)) {
                pending.extend(seen.insert(user).then_some(user));
            } else {
                found.push((user, address));
            }
        }
    }
    found
}
