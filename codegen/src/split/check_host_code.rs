//! Rejects host code that uses what only a device has.
//!
//! A template that serves both sides often names device code on a path that the host never takes,
//! and nvcc allows that. Such a use is left for `remove-device-code`, which makes it abort.

use inkwell::values::InstructionOpcode::{Load, Store};

use crate::analysis::initializers;
use crate::analysis::marks::{Side, Space};
use crate::analysis::reach::{Reach, Reference};
use crate::diagnostic::{Diagnostic, Failure, Severity, readable};
use crate::llvm::Value;
use crate::syntax::SetAside;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let device_initializers = initializers::of_device_variables(&unit.module);
    let is_host_code = |value: Value| {
        let is_host_function = || {
            !matches!(value.side(), Side::Device | Side::Kernel)
                && !device_initializers.iter().any(|initializer| initializer.function == value)
        };
        !value.is_declaration()
            && if value.is_function() { is_host_function() } else { value.space().is_none() }
    };
    let mut roots = unit.defined_functions();
    roots.retain(|function| !function.is_discardable() && function.side() == Side::Host);
    roots.extend(unit.variable("llvm.global_ctors"));
    let reach = Reach::new(roots, is_host_code);

    let mut errors = Vec::new();
    for reference in &reach.frontier {
        if let Some(message) =
            explain(reference).filter(|_| surely_runs_on_host(&reach, reference.from))
        {
            errors.push(reach.error(reference.from, reference.site, message));
        }
    }
    for &function in
        reach.members.iter().filter(|member| member.is_function() && member.side() == Side::Host)
    {
        if let Some(site) =
            function.live_instructions().into_iter().find(|&site| is_inline_ptx(site))
        {
            errors.push(reach.error(function, site, "host code cannot contain inline PTX".into()));
        }
    }
    unit.warnings.extend(reach.frontier.iter().filter_map(warn_of_direct_access));
    Failure::unless_empty(errors)
}

pub fn is_inline_ptx(instruction: Value) -> bool {
    instruction
        .inline_asm()
        .is_some_and(|asm| SetAside::decode(&asm.template).is_some_and(|ptx| !ptx.is_blank()))
}

/// The host's twin of a device variable only stands for it in calls such as cudaMemcpyToSymbol.
fn warn_of_direct_access(&Reference { to: variable, site, .. }: &Reference) -> Option<Diagnostic> {
    let is_access = |user: &Value| {
        let address = [(Load, 0), (Store, 1)].into_iter().find(|&(opcode, _)| user.is(opcode));
        address.and_then(|(_, index)| user.operand(index)).map(Value::base_address)
            == Some(variable)
    };
    let is_twin = matches!(variable.space(), Some(Space::Device | Space::Constant))
        && !variable.global().is_constant();
    let access = is_twin.then(|| site.users().into_iter().chain([site]).find(is_access))??;
    let message = format!("host code uses its own copy of {}, not the device's", variable.quoted());
    let help = "use cudaMemcpyToSymbol or cudaMemcpyFromSymbol, or declare it __managed__";
    Some(Diagnostic::new(Severity::Warning, access.location(), message).with_help(help))
}

fn explain(reference: &Reference) -> Option<String> {
    let symbol = reference.to;
    if symbol.is_builtin_variable() || symbol.space() == Some(Space::Shared) {
        return Some(format!(
            "host code uses {}, which exists only on the device",
            symbol.quoted()
        ));
    }
    (reference.is_call() && symbol.side() == Side::Device)
        .then(|| format!("host code calls the __device__ function {}", symbol.quoted()))
}

/// True unless the way here leads through a template that is also meant for the device.
fn surely_runs_on_host<'ctx>(reach: &Reach<'ctx>, function: Value<'ctx>) -> bool {
    let serves_both = |caller: Value| {
        caller.is_function()
            && (caller.side() == Side::Both || caller.has_mark("constexpr"))
            && readable(&caller.name())
                .split('(')
                .next()
                .is_some_and(|name| name.contains('<') || name.starts_with("_Z"))
    };
    let is_virtual_table = |caller: Value| caller.name().starts_with("_ZTV");
    let is_plain_host =
        function.is_function() && function.side() == Side::Host && !function.is_discardable();
    let mut path = [function].into_iter().chain(reach.path_to(function).map(|step| step.from));
    is_plain_host || !path.any(|caller| serves_both(caller) || is_virtual_table(caller))
}
