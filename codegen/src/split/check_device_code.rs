//! Rejects what device code reaches but a device cannot run.

use crate::analysis::initializers::{self, is_guard};
use crate::analysis::kernels::ENTRY_MARKER;
use crate::analysis::library::{PRINTF, PUSH_CONFIGURATION, SYSTEM_CALLS, in_device_runtime};
use crate::analysis::marks::{Side, Space};
use crate::analysis::reach::{Reach, Reference};
use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::Value;
use crate::syntax::SetAside;
use crate::unit::{Outcome, Unit};

const SEPARATE_COMPILATION: &str =
    "to use a definition in another file, compile both with -rdc=true";

const NESTING: &str = "dynamic parallelism needs -rdc=true";

/// A message, and perhaps advice.
type Problem = (String, Option<&'static str>);

pub fn run(unit: &mut Unit) -> Outcome {
    let reach = unit.device_reach()?;
    let report = |member, site, (message, help): Problem| {
        let error = reach.error(member, site, message);
        help.into_iter().fold(error, Diagnostic::with_help)
    };
    let mut errors = Vec::new();
    for reference in &reach.frontier {
        if !is_supplied(unit, reference.to)? {
            errors.extend(
                explain(reference).map(|problem| report(reference.from, reference.site, problem)),
            );
        }
    }
    for &function in reach.members.iter().filter(|member| member.is_function()) {
        let mut instructions = function.live_instructions().into_iter();
        let first = instructions.find_map(|site| Some((site, unsupported_operation(site)?)));
        errors.extend(first.map(|(site, problem)| report(function, site, problem)));
    }
    for &variable in reach.members.iter().filter(|&&member| is_hosts_static(unit, reach, member)) {
        let problem = (
            format!("device code uses {}, a static variable of a host function", variable.quoted()),
            Some("copy it to a local variable, which a lambda can capture"),
        );
        let first_use = reach.path_to(variable).next();
        errors.extend(first_use.map(|reference| report(reference.from, reference.site, problem)));
    }
    for initializer in initializers::of_device_variables(&unit.module) {
        let variable = initializer.variable;
        if variable.space() != Some(Space::Shared) && !initializer.is_empty() {
            let message =
                format!("the device variable {} needs a constant initializer", variable.quoted());
            let help = "make its constructor constexpr, or set it with cudaMemcpyToSymbol";
            errors.push(Diagnostic::error(variable.location(), message).with_help(help));
        }
    }
    // One construct may name several host symbols, as `std::cout << x` does.
    errors.dedup_by_key(|error| {
        error
            .location
            .as_ref()
            .map(|place| (place.file.clone(), place.line))
            .ok_or(error.message.clone())
    });
    Failure::unless_empty(errors)
}

/// A static variable belongs to the side that runs its function.
fn is_hosts_static<'ctx>(unit: &Unit<'ctx>, reach: &Reach<'ctx>, variable: Value<'ctx>) -> bool {
    let is_mutable = variable.is_variable() && !variable.global().is_constant();
    if !is_mutable || !variable.is_inside_function() || variable.space().is_some() {
        return false;
    }
    // The symbol is `_ZZ`, the function's own, `E` and the name. Only trying shows which `E`.
    let name = variable.name();
    let mut encodings = name.match_indices('E').map(|(end, _)| &name["_ZZ".len()..end]);
    !encodings.any(|encoding| {
        let plain = encoding.trim_start_matches(|first: char| first.is_ascii_digit());
        // It names a constructor or destructor by variant 1, where only 2 may have been emitted.
        let variants =
            encoding.match_indices('1').filter(|&(at, _)| encoding[..at].ends_with(['C', 'D']));
        let bases =
            variants.map(|(at, _)| format!("_Z{}2{}", &encoding[..at], &encoding[at + 1..]));
        let names = bases.chain([format!("_Z{encoding}"), plain.to_owned()]);
        names.filter_map(|name| unit.function(&name)).any(|function| {
            reach.contains(function) || matches!(function.side(), Side::Device | Side::Both)
        })
    })
}

/// Whether a later phase, the loader or another file provides this symbol on the device.
pub fn is_supplied(unit: &Unit, symbol: Value) -> Result<bool, Failure> {
    let name = symbol.name();
    let is_elsewhere = unit.is_relocatable() && symbol.is_declaration();
    if !symbol.is_function() {
        // clang does not say which declarations of variables are __device__; the link will tell.
        let may_be_elsewhere = is_elsewhere && !name.starts_with("_ZTI");
        return Ok(may_be_elsewhere
            || symbol.is_builtin_variable()
            || symbol.space() == Some(Space::Shared));
    }
    if name == PUSH_CONFIGURATION || in_device_runtime(&name).is_some() {
        return Ok(unit.is_relocatable());
    }
    Ok(symbol.is_intrinsic()
        || symbol.wrapped_intrinsic().is_some()
        || name == ENTRY_MARKER
        || SYSTEM_CALLS.contains(&&*name)
        || PRINTF.iter().any(|&(spelling, _)| spelling == name)
        || (is_elsewhere && symbol.side() != Side::Host && !is_runtime_call(&name))
        || unit.library()?.replacement(symbol).is_some())
}

fn is_runtime_call(name: &str) -> bool {
    name.trim_start_matches('_')
        .strip_prefix("cuda")
        .is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// `None` for what may be left out: a class's table also lists what only the host calls.
fn explain(reference: &Reference) -> Option<Problem> {
    let (symbol, name, quoted) = (reference.to, reference.to.name(), reference.to.quoted());
    let user = match reference.from {
        from if from.has_mark("global") => format!("the kernel {}", from.quoted()),
        from => format!("device code in {}", from.quoted()),
    };
    let is_from_class_table = reference.from.name().starts_with("_ZT");
    let is_host_only = !symbol.is_function() || symbol.side() == Side::Host;
    Some(match name.as_str() {
        _ if is_from_class_table && is_host_only && !name.starts_with("_ZTC") => return None,
        "__cxa_allocate_exception" | "__cxa_throw" | "__cxa_rethrow" => {
            ("device code cannot throw an exception".into(), None)
        }
        PUSH_CONFIGURATION => {
            ("device code launches a kernel, without separate compilation".into(), Some(NESTING))
        }
        _ if in_device_runtime(&name).is_some() => {
            (format!("device code calls {quoted}, without separate compilation"), Some(NESTING))
        }
        "cudaGraphLaunch" => ("launching a graph from device code is not supported".into(), None),
        "cudaDeviceSynchronize" => (
            format!("device code cannot call {quoted}"),
            Some("launch what must come after the children into cudaStreamTailLaunch"),
        ),
        _ if is_runtime_call(&name) => (format!("device code cannot call {quoted}"), None),
        _ if name == "__dynamic_cast" || name.starts_with("_ZTI") => {
            ("device code cannot use typeid or dynamic_cast".into(), None)
        }
        _ if is_guard(symbol) || name.starts_with("__cxa_guard") => {
            ("a static variable in device code needs a constant initializer".into(), None)
        }
        _ if !symbol.is_function() && symbol.is_declaration() => (
            format!(
                "{user} uses {quoted}, which is a host variable or is not defined in this file"
            ),
            Some(SEPARATE_COMPILATION),
        ),
        _ if !symbol.is_function() => (
            format!("{user} uses the host variable {quoted}"),
            Some("pass its value to the kernel, or declare it __device__ or __constant__"),
        ),
        _ if !is_host_only => (
            format!("the device function {quoted} is not defined in this file"),
            Some(SEPARATE_COMPILATION),
        ),
        _ => {
            let verb = if reference.is_call() { "calls" } else { "takes the address of" };
            let help = match (symbol.has_mark("constexpr"), symbol.is_declaration()) {
                (true, _) => {
                    Some("--expt-relaxed-constexpr lets device code call constexpr functions")
                }
                (false, false) => Some("mark it __host__ __device__ if it can run on both"),
                (false, true) => None,
            };
            (format!("{user} {verb} the host function {quoted}"), help)
        }
    })
}

fn unsupported_operation(instruction: Value) -> Option<Problem> {
    let callee = instruction.callee_name().unwrap_or_default();
    let is_host_asm = instruction.inline_asm().is_some_and(|asm| {
        !asm.template.trim().is_empty() && SetAside::decode(&asm.template).is_none()
    });
    let (what, help) = if is_host_asm {
        ("this inline assembly, which is not PTX,", Some("put it under #ifndef __CUDA_ARCH__"))
    } else if callee.starts_with("llvm.x86.") {
        ("an x86 intrinsic", Some("put it under #ifndef __CUDA_ARCH__"))
    } else if callee.starts_with("llvm.va_start") {
        ("a function with C-style varargs", Some("use a variadic template"))
    } else if instruction.is_wider_than_double()
        || instruction.operands().any(Value::is_wider_than_double)
    {
        ("long double", Some("use double"))
    } else {
        return None;
    };
    Some((format!("{what} is not supported in device code"), help))
}
