//! A `__managed__` variable lives where the runtime puts it, so the host reaches it by a pointer.

use inkwell::module::Linkage;

use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::{self, Value};
use crate::unit::{Outcome, Unit};

/// Sends the host's uses through a function that returns the address, and erases the variable.
/// Returns the pointer that the runtime sets, or null if another file defines the variable.
pub fn redirect<'ctx>(
    unit: &Unit<'ctx>,
    variable: Value<'ctx>,
    handle_variable: Value<'ctx>,
) -> Result<Value<'ctx>, Failure> {
    let emitter = unit.emitter();
    let pointer = emitter.pointer_type();
    let accessor_name = format!("{}.address", variable.name());
    let mut slot = emitter.null();
    if !variable.is_declaration() {
        slot = emitter.variable(&format!("{}.managed", variable.name()), slot, Linkage::Internal);
        let accessor = emitter.define(&accessor_name, pointer.fn_type(&[], false));
        accessor.relink(variable.global().get_linkage());
        accessor.global().set_visibility(variable.global().get_visibility());
        // The runtime loads a module, and so allocates its variables, only when asked to.
        let is_unset =
            emitter.builder.build_is_null(emitter.load(pointer, slot, "")?.pointer(), "")?;
        emitter.when(is_unset, || {
            let handle = emitter.load(pointer, handle_variable, "handle")?;
            emitter.call("__cudaInitModule", Some(emitter.context.i8_type().into()), &[handle])
        })?;
        emitter.builder.build_return(Some(&emitter.load(pointer, slot, "")?.basic()))?;
    }
    let expand = || {
        llvm::expand_uses(&unit.module, variable, |at_use| {
            at_use.call(&accessor_name, Some(pointer.into()), &[])
        })
    };
    for template in expand()?.into_iter().filter(|holder| holder.name().starts_with("__const.")) {
        build_on_stack(unit, template)?;
    }
    let holders = expand()?;
    if holders.iter().any(|holder| holder.space().is_none() && !holder.name().starts_with("llvm."))
    {
        let message = format!(
            "the address of the __managed__ variable {} is not a constant",
            variable.quoted()
        );
        let help = "assign it in a statement, not in the initializer of a static variable";
        return Err(Diagnostic::error(variable.location(), message).with_help(help).into());
    }
    // What still names it is never read: the list of used globals, and other variables' twins.
    variable.replace_uses_with(handle_variable);
    variable.erase_global();
    Ok(slot)
}

/// clang fills a local such as `void *arguments[] = {&managed}` by copying a constant.
fn build_on_stack<'ctx>(unit: &Unit<'ctx>, template: Value<'ctx>) -> Outcome {
    let contents = Vec::from_iter(template.initializer());
    llvm::expand_uses(&unit.module, template, |at_use| {
        at_use
            .pack(&contents, "")
            .inspect(|copy| copy.set_alignment(template.global().get_alignment()))
    })?;
    template.erase_global();
    Ok(())
}
