//! Rewrites C++ that nvcc accepts and clang does not into a form that means the same.

use super::edits::Edits;
use super::tokens::Tokens;

pub fn lower(tokens: &Tokens, edits: &mut Edits) {
    for index in 0..tokens.len() {
        match tokens.at(index) {
            b"." | b"->" => name_member_template(tokens, index + 1, edits),
            b"<" => name_static_member_template(tokens, index, edits),
            b"operator" => prefer_move_assignment(tokens, index, edits),
            _ => {}
        }
    }
}

/// `x.get<0>(y)` lacks a `template` where the type of `x` is a parameter, and may have one anywhere.
fn name_member_template(tokens: &Tokens, name: usize, edits: &mut Edits) {
    // With a longer list of arguments, the text could also be two comparisons.
    if tokens.opens_angle(name + 1)
        && tokens.at(name) != b"operator"
        && spells(tokens, name + 3, "> (")
    {
        edits.insert_before(name, "template ");
    }
}

/// The same for `Class<T>::get<0>(y)`, where it starts an expression and so declares nothing.
fn name_static_member_template(tokens: &Tokens, opening: usize, edits: &mut Edits) {
    let starts_expression = || {
        matches!(tokens.at(opening.wrapping_sub(2)), b";" | b"{" | b"}" | b"(" | b"=" | b"return")
    };
    if tokens.opens_angle(opening)
        && starts_expression()
        && let Some(closing) = tokens.closing_angle(opening)
        && tokens.at(closing + 1) == b"::"
    {
        name_member_template(tokens, closing + 2, edits);
    }
}

/// To clang, `pair = {}` fits two of the operators of NVIDIA's half-precision pairs equally well.
/// Between equals it picks the one with an `enable_if`.
fn prefer_move_assignment(tokens: &Tokens, operator: usize, edits: &mut Edits) {
    let move_assignments = ["= ( const __half2 & &", "= ( __nv_bfloat162 & &"];
    if move_assignments.iter().any(|words| spells(tokens, operator + 1, words)) {
        edits.insert_after(tokens.partner(operator + 2), " __attribute__((enable_if(true, \"\")))");
    }
}

fn spells(tokens: &Tokens, start: usize, words: &str) -> bool {
    words.split(' ').zip(start..).all(|(word, index)| tokens.at(index) == word.as_bytes())
}
