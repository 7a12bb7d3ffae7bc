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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{Parser, Span};

    fn sizes(depot: usize, starts: impl Iterator<Item = usize>) -> Vec<u32> {
        let adds: String = starts.map(|start| format!("add.u64 r, %SPL, {start};")).collect();
        let text = format!("{{ .local .b8 __local_depot0[{depot}]; {adds} }}");
        let statements = Parser::new(&text, Span::START).unwrap().scope().unwrap();
        variables(&statements).into_iter().map(|(_, size)| size).collect()
    }

    #[test]
    fn a_variable_reaches_to_the_next_higher_one_in_any_order() {
        assert_eq!(sizes(100, [40, 0, 16, 40, 0].into_iter()), [60, 16, 24, 60, 16]);
    }

    /// A search through all starts for each one would make 10¹¹ comparisons.
    #[test]
    fn very_many_variables_are_told_apart() {
        const COUNT: usize = 400_000;
        assert_eq!(sizes(COUNT, (0..COUNT).rev()), vec![1; COUNT]);
    }
}
