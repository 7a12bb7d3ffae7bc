//! What is compiled for the device: all that its roots lead to and that may run there.

use inkwell::module::Module;

use super::marks::Side;
use super::reach::Reach;
use crate::llvm::Value;
use crate::options::Options;

/// nvcc lets device code call these parts of the standard library, which carry no qualifiers.
const DEVICE_HEADERS: [&str; 6] =
    ["cmath", "cstdlib", "std_abs.h", "move.h", "initializer_list", "new"];

pub fn compute<'ctx>(module: &Module<'ctx>, options: &Options) -> Reach<'ctx> {
    let (is_relocatable, variables) =
        (options.module_id.is_some(), || module.get_globals().map(Value::of));
    let is_root_function = |function: &Value| match function.side() {
        Side::Kernel => true,
        // Another file may call it.
        Side::Device | Side::Both => is_relocatable && !function.is_discardable(),
        Side::Host | Side::Inherited => false,
    };
    let mut roots = crate::llvm::defined_functions(module);
    roots.retain(is_root_function);
    roots.extend(variables().filter(|variable| variable.is_registered_variable()));
    if is_relocatable {
        // A class's virtual table is defined in one file, for all.
        let is_device_table = |table: &Value| {
            let is_device = |entry: Value| matches!(entry.side(), Side::Device | Side::Both);
            table.name().starts_with("_ZTV")
                && !table.is_discardable()
                && super::reach::references(*table).iter().any(|entry| is_device(entry.to))
        };
        roots.extend(variables().filter(is_device_table));
    }
    Reach::new(roots, |value| is_compiled_for_device(options, value))
}

fn is_compiled_for_device(options: &Options, value: Value) -> bool {
    if value.is_declaration() {
        return false;
    }
    if value.is_variable() {
        let is_copied = value.global().is_constant() || value.is_inside_function();
        let is_type_information = value.name().starts_with("_ZTI");
        return !value.global().is_thread_local()
            && (value.space().is_some() || (is_copied && !is_type_information));
    }
    match value.side() {
        // The body is the host's version of a function that libdevice has.
        _ if value.has_mark("libdevice") => false,
        Side::Kernel | Side::Device | Side::Both | Side::Inherited => true,
        Side::Host => {
            (options.relaxed_constexpr && value.has_mark("constexpr"))
                || is_in_device_header(value)
                || is_runtime_template(value)
        }
    }
}

/// Such as `cudaMalloc` for any pointer. What it calls decides whether device code may use it.
fn is_runtime_template(function: Value) -> bool {
    function.source_line().is_some_and(|(file, _)| file.ends_with("cuda_runtime.h"))
}

fn is_in_device_header(function: Value) -> bool {
    function.source_line().is_some_and(|(file, _)| {
        file.iter().any(|folder| folder == "c++")
            && DEVICE_HEADERS.iter().any(|name| file.ends_with(name))
    })
}
