//! Moves CUDA's qualifiers out of clang's annotation table, which keeps all that it names alive.

use inkwell::values::InstructionOpcode::{Load, Store};

use crate::analysis::marks::{PREFIX, Space, VARIABLE, VISIBILITY};
use crate::analysis::pointers::{self, RESTRICT_ATTRIBUTE, RESTRICT_MARKER};
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    if let Some(table) = unit.variable("llvm.global.annotations") {
        let entries = Vec::from_iter(table.initializer().into_iter().flat_map(Value::elements));
        entries.iter().for_each(|entry| _ = record(&Vec::from_iter(entry.elements())));
        table.erase_global();
        // The array outlives its variable, and LLVM would build it anew for each function that is
        // erased. It goes along with any global that it names.
        let marks = entries.iter().filter_map(|entry| entry.operand(1));
        Vec::from_iter(marks).into_iter().any(Value::erase_if_unused);
    }
    for function in unit.functions() {
        if function.name().starts_with("llvm.var.annotation") {
            for call in function.calls() {
                if unit.target.is_some() {
                    mark_if_restricted(unit, call)?;
                }
                call.erase();
            }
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

/// clang keeps `__restrict__` only on parameters.
fn mark_if_restricted<'ctx>(unit: &Unit<'ctx>, annotation: Value<'ctx>) -> Outcome {
    let text = annotation.operand(1).and_then(Value::initializer).and_then(Value::as_string);
    let Some(variable) =
        annotation.operand(0).filter(|_| text.as_deref() == Some(RESTRICT_ATTRIBUTE))
    else {
        return Ok(());
    };
    let is_own_value = |root: &Value| root.is(Load) && root.operand(0) == Some(variable);
    let assignment = |store: Value<'ctx>| {
        let pointer = store.operand(0).filter(|it| store.is(Store) && it.is_pointer())?;
        (!pointers::roots(pointer).iter().any(is_own_value)).then_some((store, pointer))
    };
    // What a variable points to in turn may well overlap.
    if let [(store, pointer)] =
        Vec::from_iter(variable.users().into_iter().filter_map(assignment))[..]
    {
        let kind = Some(pointer.basic_type());
        store.set_operand(0, unit.before(store).call(RESTRICT_MARKER, kind, &[pointer])?);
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
