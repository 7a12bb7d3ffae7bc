//! Turns CUDA's qualifiers into attributes that reach the IR.

use super::edits::Edits;
use super::kernel;
use super::tokens::Tokens;

pub fn lower(tokens: &Tokens, edits: &mut Edits) {
    for index in 0..tokens.len() {
        match tokens.at(index) {
            b"__host__" | b"__device__" => lower_execution_space(tokens, index, edits),
            b"__global__" => lower_global(tokens, index, edits),
            b"__shared__" | b"__constant__" | b"__managed__" => {
                lower_memory_space(tokens, index, edits);
            }
            b"__launch_bounds__" | b"__maxnreg__" | b"__cluster_dims__" => {
                lower_with_arguments(tokens, index, edits);
            }
            b"__noinline__" if !is_attribute_name(tokens, index) => {
                replace_with_attribute(tokens, index, "noinline", edits);
            }
            // The call that opens the kernel's body carries it.
            b"__grid_constant__" => edits.replace(index, ""),
            b"constexpr" if declares_constexpr_function(tokens, index) => {
                edits.insert_after(index, " __attribute__((annotate(\"cleave.constexpr\")))");
            }
            b"default" if is_defaulted_function(tokens, index) => {
                edits.insert_before(index - 1, " __attribute__((annotate(\"cleave.defaulted\"))) ");
            }
            _ => {}
        }
    }
}

/// `__device__` is marked `cleave.device`, and so on.
fn mark(tokens: &Tokens, index: usize) -> String {
    format!("cleave.{}", String::from_utf8_lossy(tokens.at(index)).trim_matches('_'))
}

fn lower_execution_space(tokens: &Tokens, index: usize, edits: &mut Edits) {
    hoist_alignas(tokens, index, edits);
    let mut attribute = format!("annotate(\"{}\")", mark(tokens, index));
    if tokens.at(index) == b"__device__" && is_mutable_variable_definition(tokens, index) {
        // Host and device parse must both define it, whichever of them names it.
        attribute += ", used";
    }
    replace_with_attribute(tokens, index, &attribute, edits);
}

fn lower_global(tokens: &Tokens, index: usize, edits: &mut Edits) {
    let is_definition = kernel::lower_definition(tokens, index, edits);
    let used = if is_definition { ", used" } else { "" };
    edits.replace(index, format!("__attribute__((annotate(\"cleave.global\"){used}))"));
}

fn lower_memory_space(tokens: &Tokens, index: usize, edits: &mut Edits) {
    hoist_alignas(tokens, index, edits);
    let mark = mark(tokens, index);
    let is_shared = tokens.at(index) == b"__shared__";
    let is_extern = has_specifier(tokens, index, b"extern");
    let rest = if is_extern {
        // A declaration loses its annotations but keeps a section. Each gets its own, because
        // clang refuses to put constants and variables in one.
        format!("section(\"{mark}.{index}\")")
    } else if is_shared {
        "no_destroy".to_owned()
    } else {
        "used".to_owned()
    };
    edits.replace(index, format!("__attribute__((annotate(\"{mark}\"), {rest}))"));
    if !is_shared {
        return;
    }
    if !is_extern && !has_specifier(tokens, index, b"static") {
        let follows_declarator = matches!(tokens.before(index), b"*" | b"]");
        let place = if follows_declarator { declaration_start(tokens, index) } else { index };
        edits.insert_before(place, "static ");
    }
    if let Some(equals) = rest_of_statement(tokens, index).find(|&at| tokens.at(at) == b"=") {
        edits.error(equals, "a __shared__ variable cannot have an initializer");
    }
}

/// nvcc takes `__shared__ alignas(16) T x`. C++ wants `alignas` before all other specifiers.
fn hoist_alignas(tokens: &Tokens, qualifier: usize, edits: &mut Edits) {
    let is_specifier = |&at: &usize| {
        matches!(tokens.at(at), b"static" | b"extern" | b"volatile" | b"const" | b"__device__")
    };
    let Some(alignas) =
        (qualifier + 1..).find(|at| !is_specifier(at)).filter(|&at| tokens.at(at) == b"alignas")
    else {
        return;
    };
    let first = (0..qualifier).rev().take_while(is_specifier).last().unwrap_or(qualifier);
    let text = edits.cut(tokens, alignas..tokens.skip(alignas + 1));
    edits.insert_before(first, [&text[..], b" "].concat());
}

fn lower_with_arguments(tokens: &Tokens, index: usize, edits: &mut Edits) {
    if tokens.at(index + 1) != b"(" {
        return;
    }
    edits.replace(index, "__attribute__((annotate");
    let arguments = tokens.list_items(index + 1);
    let comma = if arguments.is_empty() { "" } else { ", " };
    edits.insert_after(index + 1, format!("\"{}\"{comma}", mark(tokens, index)));
    for argument in arguments {
        // `annotate` would take the address of a constant, or of a temporary's member.
        edits.insert_before(argument.start, "+(");
        edits.insert_before(argument.end, ")");
    }
    edits.insert_after(tokens.partner(index + 1), "))");
}

fn is_function_qualifier(spelling: &[u8]) -> bool {
    matches!(spelling, b"__host__" | b"__device__" | b"__noinline__")
}

/// A lambda takes attributes only after its parameter list, which it may have left out.
fn replace_with_attribute(tokens: &Tokens, index: usize, attribute: &str, edits: &mut Edits) {
    let text = format!("__attribute__(({attribute}))");
    let Some(after_qualifiers) = lambda_continuation(tokens, index) else {
        return edits.replace(index, text);
    };
    let parameters = match tokens.at(after_qualifiers) {
        b"<" => tokens.siblings(after_qualifiers).find(|&at| tokens.at(at) == b"("),
        b"(" => Some(after_qualifiers),
        _ => None,
    };
    match parameters {
        Some(opening) => {
            edits.replace(index, "");
            edits.insert_after(tokens.partner(opening), format!(" {text}"));
        }
        None if is_function_qualifier(tokens.before(index)) => edits.replace(index, text),
        None => edits.replace(index, format!("() {text}")),
    }
}

/// If the qualifier follows a lambda's captures, the first token after all such qualifiers.
fn lambda_continuation(tokens: &Tokens, index: usize) -> Option<usize> {
    let is_other = |&at: &usize| !is_function_qualifier(tokens.at(at));
    let previous = (0..index).rev().find(is_other)?;
    let next = (index..tokens.len()).find(is_other)?;
    let is_lambda = match tokens.at(previous) {
        b"]" => matches!(tokens.at(next), b"(" | b"{" | b"<" | b"->" | b"mutable"),
        b">" => tokens.at(next) == b"(" && tokens.at(next + 1) != b"*",
        _ => false,
    };
    is_lambda.then_some(next)
}

/// libstdc++ spells GCC's attribute `__noinline__` too.
fn is_attribute_name(tokens: &Tokens, index: usize) -> bool {
    matches!(tokens.before(index), b"(" | b"," | b"::" | b"[")
}

fn declares_constexpr_function(tokens: &Tokens, index: usize) -> bool {
    let is_lambda_specifier = matches!(tokens.before(index), b")" | b"]" | b"mutable")
        && matches!(tokens.at(index + 1), b"{" | b"->" | b"noexcept" | b"mutable");
    tokens.before(index) != b"if" && !is_lambda_specifier && declares_function(tokens, index)
}

/// Errs towards functions: `T x(1)` counts as one. The attributes that depend on it allow that.
fn declares_function(tokens: &Tokens, index: usize) -> bool {
    let mut angle_depth = 0;
    for at in tokens.siblings(index) {
        match tokens.at(at) {
            b"operator" => return true,
            b"(" if !tokens.takes_operand(at - 1) && angle_depth <= 0 => return true,
            b"<" => angle_depth += i32::from(tokens.opens_angle(at)),
            b">" => angle_depth -= 1,
            // Still inside angles here, one of them was a comparison. Assume the common case.
            b";" | b"=" => return angle_depth > 0,
            b"{" if angle_depth <= 0 => return false,
            _ => {}
        }
    }
    angle_depth > 0
}

fn is_mutable_variable_definition(tokens: &Tokens, index: usize) -> bool {
    // After a parenthesis, the qualifier trails a function's parameters.
    let trails = tokens.before(index) == b")" && matches!(tokens.at(index + 1), b"{" | b";");
    !trails
        && lambda_continuation(tokens, index).is_none()
        && !declares_function(tokens, index)
        && [&b"extern"[..], b"constexpr", b"const", b"__shared__"]
            .iter()
            .all(|specifier| !has_specifier(tokens, index, specifier))
}

fn is_defaulted_function(tokens: &Tokens, index: usize) -> bool {
    // After a trailing return type, an attribute would belong to the type.
    tokens.before(index) == b"="
        && (declaration_start(tokens, index)..index).all(|at| tokens.at(at) != b"->")
}

fn declaration_start(tokens: &Tokens, mut index: usize) -> usize {
    while !matches!(tokens.before(index), b"" | b";" | b"{" | b"}" | b":" | b"(") {
        index = tokens.partner(index - 1).min(index - 1);
    }
    index
}

fn rest_of_statement(tokens: &Tokens, index: usize) -> impl Iterator<Item = usize> {
    tokens.siblings(index).take_while(|&at| tokens.at(at) != b";")
}

fn has_specifier(tokens: &Tokens, index: usize, specifier: &[u8]) -> bool {
    rest_of_statement(tokens, declaration_start(tokens, index))
        .take_while(|&at| tokens.at(at) != b"=")
        .any(|at| tokens.at(at) == specifier)
}
