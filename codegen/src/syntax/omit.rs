//! Leaves out the bodies that a parse has no use for.

use std::os::unix::ffi::OsStrExt;

use super::declaration::{Form, parameters};
use super::edits::Edits;
use super::mark::Mark;
use super::outline::{Entry, Outline, Sides};
use super::places::Places;
use super::tokens::Tokens;
use super::{Audience, Source};
use crate::diagnostic::{Column, Location};

/// A parse for the host alone skips device code. That is most of the work in a library of
/// templates, and neither the host's warnings nor its macros are meant for it.
pub fn device_code(source: &Source, edits: &mut Edits) {
    let tokens = source.tokens;
    for entry in source.outline.entries.iter().filter(|entry| entry.sides == Sides::Device) {
        let Form::Function(function) = &entry.form else { continue };
        let Some(body) = function.body else { continue };
        let has = |keyword: &[u8]| entry.head.has_keyword(tokens, keyword);
        let is_kernel = entry.has_mark(tokens, Mark::Global);
        // The host may ask for the value or the type of a result.
        let is_needed = has(b"constexpr")
            || has(b"consteval")
            || (function.has_trailing_type
                && (entry.head.end..body).any(|at| tokens.at(at) == b"auto"))
            || (has(b"auto") && !function.has_trailing_type);
        if is_needed && !is_kernel {
            continue;
        }
        edits.omit(tokens, body);
        if !is_kernel {
            edits.insert_after(body, " __builtin_unreachable(); ");
        }
        let may_warn = |&at: &usize| !is_kernel && !source.places.is_in_system_header(at);
        let list = function.parameters.filter(may_warn);
        for parameter in list.into_iter().flat_map(|opening| parameters(tokens, opening)) {
            if parameter.is_named {
                edits.insert_before(parameter.specifiers, "__attribute__((unused)) ");
            }
        }
    }
}

/// nvcc reads the body of a template for the device only when it is used, so libraries have some
/// that make no sense. Given errors in `lowered` that all lie in such bodies, this returns the text
/// with those bodies changed to fail only if they are used.
pub fn faulty_templates(
    lowered: &[u8],
    errors: &[Location],
    audience: Audience,
) -> Option<Vec<u8>> {
    let (tokens, directives) = Tokens::new(lowered);
    let (outline, places) = (Outline::of(&tokens), Places::new(&tokens, &directives));
    let is_excused = |entry: &&Entry| {
        let is_for_device =
            |at| matches!(tokens.at(at), b"\"cleave.device\"" | b"\"cleave.global\"");
        matches!(entry.form, Form::Function(_))
            && entry.is_templated()
            && (audience == Audience::Device
                || (entry.extent.start..entry.head.name).any(is_for_device))
    };
    let mut bodies = std::collections::BTreeSet::new();
    for error in errors {
        let Column::Lowered(column) = error.column else { return None };
        let candidates = places.tokens_at(error.file.as_os_str().as_bytes(), error.line, column);
        let body = |token| outline.functions_around(token).filter(is_excused).last()?.body();
        bodies.insert(candidates.into_iter().find_map(body)?);
    }
    let mut edits = Edits::default();
    for &body in &bodies {
        edits.omit(&tokens, body);
        edits.insert_after(body, " static_assert(false, \"\"); __builtin_unreachable(); ");
    }
    let mut text = Vec::with_capacity(lowered.len());
    edits.apply(&tokens, &mut text);
    (text != lowered).then_some(text)
}
