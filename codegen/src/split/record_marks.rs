//! Moves CUDA's qualifiers out of clang's annotation table, which keeps all that it names alive.

use crate::analysis::marks::{PREFIX, Space, VARIABLE, VISIBILITY};
use crate::llvm::Value;
use crate::phase::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    if let Some(table) = unit.variable("llvm.global.annotations") {
        table.initializer().into_iter().flat_map(Value::elements).for_each(|entry| {
            record(&entry.elements().collect::<Vec<_>>());
        });
        table.erase_global();
    }
    for function in unit.functions() {
        if function.name().starts_with("llvm.var.annotation") {
            function.calls().into_iter().for_each(Value::erase);
        }
    }
    for variable in unit.variables() {
        let section =
            variable.global().get_section().map(|name| name.to_string_lossy().into_owned());
        if let Some(rest) = section.as_deref().and_then(|name| name.strip_prefix(PREFIX)) {
            variable.global().set_section(None);
            record_space(variable, rest.split('.').next().unwrap_or(rest), "", 0);
        }
    }
    Ok(())
}

fn record(entry: &[Value]) -> Option<()> {
    let &[target, mark, file, line, arguments] = entry else { return None };
    let mark = mark.initializer()?.as_string()?;
    let name = mark.strip_prefix(PREFIX)?;
    let target = target.resolve_alias();
    if target.is_function() {
        let arguments = arguments.initializer().into_iter().flat_map(Value::elements);
        let numbers: Vec<_> =
            arguments.filter_map(Value::as_integer).map(|n| n.to_string()).collect();
        target.set_property(&mark, &numbers.join(","));
    } else if target.is_variable() && mark == VISIBILITY {
        target.set_note(VISIBILITY, &[]);
    } else if target.is_variable() {
        record_space(target, name, &file.initializer()?.as_string()?, line.as_integer()?);
    }
    Some(())
}

fn record_space(variable: Value, space: &str, file: &str, line: u64) {
    if Space::named(space) > variable.space() {
        variable.remove_note(VARIABLE);
        variable.set_note(VARIABLE, &[space, file, &line.to_string()]);
    }
}
