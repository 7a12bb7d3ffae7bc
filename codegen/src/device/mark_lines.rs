//! Under `--coverage`, marks where a thread enters a source line from another, for the CPU device to
//! count. The marks go in before any optimisation, so the counts are those of the code as written.

use std::collections::HashSet;

use cleave_base::coverage::{self, Lines};

use crate::analysis::marks::Side;
use crate::llvm::Value;
use crate::syntax::SetAside;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let (reach, mut lines) = (unit.device_reach()?, Lines::default());
    for function in unit.defined_functions() {
        // One that no kernel calls is about to be erased, and so keeps its zeros.
        if reach.contains(function) || function.side() == Side::Device {
            mark(unit, function, &mut lines)?;
        }
    }
    unit.interface.lines = lines;
    Ok(())
}

fn mark<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>, lines: &mut Lines) -> Outcome {
    let report = unit.options.line_report.as_deref().expect("it is the phase's condition");
    let located = |block| {
        let instructions = inkwell::basic_block::BasicBlock::get_instructions(block).map(Value::of);
        instructions.filter_map(|it| Some((it, it.counted_line(unit.options)?)))
    };
    let live = HashSet::<Value>::from_iter(function.live_instructions());
    let mut entries = Vec::new();
    for block in function.function().get_basic_block_iter() {
        let branches = Value::of_block(block).users();
        let left = Vec::from_iter(branches.iter().map(|it| located(it.block()).last()));
        // Within one line, such as the head of a loop, a branch enters nothing.
        let common = left.first().cloned().flatten().map(|(_, line)| line).filter(|line| {
            left.iter().all(|other| other.as_ref().is_some_and(|other| other.1 == *line))
        });
        let mut seen = HashSet::<_>::from_iter(common);
        entries.extend(
            located(block).filter(|(it, line)| live.contains(it) && seen.insert(line.clone())),
        );
    }
    for (instruction, (file, line)) in entries {
        let file = file.to_string_lossy();
        lines.add(&file, line, 0);
        let key = coverage::key(report, &file, line);
        let text = format!("{{ .reg .b64 cleave_line; mov.b64 cleave_line, {key:#x}; }}");
        let mark = SetAside { template: text.into(), letters: Vec::new() };
        unit.before(instruction).assembly(&mark.encode(), "", &[])?;
    }
    Ok(())
}

pub fn list(unit: &mut Unit) -> Outcome {
    let report = unit.options.line_report.as_deref().expect("it is the phase's condition");
    unit.module.set_inline_assembly(&unit.interface.lines.to_ptx(report));
    Ok(())
}
