//! Puts back the templates and constraints that the lowering set aside.

use inkwell::attributes::AttributeLoc::Function;

use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::Value;
use crate::syntax::SetAside;
use crate::unit::{Outcome, Unit};

const JUMPS: [&str; 7] = ["bra", "brx", "call", "ret", "exit", "trap", "brkpt"];

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for call in function.instructions() {
        let Some(asm) = call.inline_asm() else { continue };
        // What was not set aside is an empty barrier to the optimiser; the check has seen to that.
        let mut original = SetAside::decode(&asm.template).unwrap_or_default();
        splice_strings(call, &mut original)?;
        let mut letters = original.letters.iter().map(|&letter| char::from(letter));
        let constraints: Vec<_> = asm
            .constraints
            .split(',')
            .filter(|constraint| !constraint.starts_with('~') || *constraint == "~{memory}")
            .map(|constraint| match letters.next() {
                Some(letter) => constraint.replace('r', &letter.to_string()),
                None => constraint.to_owned(),
            })
            .collect();
        call.set_inline_asm(&original.template, &constraints.join(","));
        // Without this promise LLVM cannot count the iterations of a loop around it.
        let leaves = |opcode: &str| opcode.split('.').next().is_some_and(|it| JUMPS.contains(&it));
        if call.inline_asm().is_some_and(|asm| !asm.opcodes().any(leaves)) {
            call.add_flag(Function, "willreturn");
        }
    }
    Ok(())
}

/// A `C` operand is a constant string that becomes part of the template.
fn splice_strings(call: Value, asm: &mut SetAside) -> Result<(), Failure> {
    let is_output = |constraint: &&str| constraint.starts_with('=');
    let outputs =
        call.inline_asm().map_or(0, |asm| asm.constraints.split(',').filter(is_output).count());
    for (index, letter) in asm.letters.iter_mut().enumerate().filter(|(_, letter)| **letter == b'C')
    {
        let operand = index.checked_sub(outputs).and_then(|input| call.operand(input as u32));
        let text =
            operand.and_then(Value::initializer).and_then(Value::as_string).ok_or_else(|| {
                Diagnostic::error(
                    call.location(),
                    "a \"C\" operand must name a constant array of char",
                )
            })?;
        let template = String::from_utf8_lossy(&asm.template);
        asm.template =
            template.replace(&format!("${{{index}}}"), &text.replace('$', "$$")).into_bytes();
        call.set_operand(
            (index - outputs) as u32,
            Value::of(operand.expect("just read").basic_type().const_zero()),
        );
        *letter = b'l';
    }
    Ok(())
}
