//! Recovers a function's local variables from the one array into which LLVM packs them.
//!
//! LLVM names that array `__local_depotN`, keeps its address in `%SPL` and `%SP`, and takes the
//! address of each variable by adding a constant to one of those.

use std::collections::BTreeSet;

use crate::syntax::{Operand, Statement};

/// For each register that is given the address of a variable, its name and the variable's size.
pub fn variables<'a>(statements: &[Statement<'a>]) -> Vec<(&'a str, u32)> {
    let (mut size, mut starts) = (0, Vec::new());
    for statement in statements {
        match statement {
            Statement::Declaration(declared) if declared.name.starts_with("__local_depot") => {
                size = declared.size();
            }
            Statement::Instruction(instruction) if instruction.opcode == "add" => {
                if let [
                    Operand::Name(name),
                    Operand::Name("%SPL" | "%SP"),
                    Operand::Integer(start),
                ] = instruction.operands[..]
                {
                    starts.push((name, start as u64));
                }
            }
            _ => {}
        }
    }
    let sorted: BTreeSet<u64> = starts.iter().map(|other| other.1).collect();
    let end = |start| sorted.range(start..).nth(1).copied();
    let length = |start| end(start).unwrap_or(size).saturating_sub(start) as u32;
    starts.iter().map(|&(name, start)| (name, length(start))).collect()
}
