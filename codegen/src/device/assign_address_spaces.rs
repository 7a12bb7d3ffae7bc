//! Moves each variable to its kind of memory. Code keeps using generic addresses, through a cast,
//! until LLVM infers better ones.

use super::{CONSTANT, GLOBAL, SHARED};
use crate::analysis::marks::{Space, VARIABLE};
use crate::diagnostic::Failure;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

/// nvcc aligns dynamic shared memory so, and programs count on it when they cast it to `float4`.
const DYNAMIC_SHARED_ALIGNMENT: u32 = 16;

pub fn run(unit: &mut Unit) -> Outcome {
    for variable in unit.variables().into_iter().filter(|variable| variable.address_space() == 0) {
        let (space, note) = (variable.space(), variable.note(VARIABLE));
        let number = match space {
            Some(Space::Shared) => SHARED,
            Some(Space::Constant) => CONSTANT,
            _ => GLOBAL,
        };
        let variable = match space {
            Some(Space::Shared) if variable.is_declaration() => as_dynamic_shared(unit, variable),
            _ => variable,
        };
        let moved = variable.remake(&unit.module, number, variable.initializer());
        if let Some(note) = note {
            moved.set_note(VARIABLE, &note.iter().map(String::as_str).collect::<Vec<_>>());
        }
        match space {
            Some(Space::Shared) if !moved.is_declaration() => {
                moved.global().set_constant(false);
                moved.leave_uninitialized();
            }
            Some(Space::Managed) => mark_managed(unit, moved)?,
            _ => {}
        }
    }
    merge_dynamic_shared(unit);
    Ok(())
}

/// PTX wants an array without a size, whatever the declaration said.
fn as_dynamic_shared<'ctx>(unit: &Unit<'ctx>, declaration: Value<'ctx>) -> Value<'ctx> {
    let array = unit.module.add_global(declaration.context().i8_type().array_type(0), None, "");
    array.set_alignment(declaration.global().get_alignment().max(DYNAMIC_SHARED_ALIGNMENT));
    declaration.replace_global(Value::of(array));
    Value::of(array)
}

/// All `extern __shared__` names are one address, and LLVM takes two globals never to alias.
fn merge_dynamic_shared(unit: &Unit) {
    let mut arrays = unit.variables();
    arrays.retain(|variable| variable.address_space() == SHARED && variable.is_declaration());
    let Some(&kept) = arrays.iter().max_by_key(|array| array.global().get_alignment()) else {
        return;
    };
    for array in arrays.into_iter().filter(|&array| array != kept) {
        array.replace_uses_with(kept);
        array.erase_global();
    }
}

fn mark_managed<'ctx>(unit: &Unit<'ctx>, variable: Value<'ctx>) -> Outcome {
    let context = variable.context();
    let fields = [
        variable.basic().into(),
        context.metadata_string("managed").into(),
        unit.emitter().i32(1).basic().into(),
    ];
    unit.module
        .add_global_metadata("nvvm.annotations", &context.metadata_node(&fields))
        .map_err(Failure::internal)
}
