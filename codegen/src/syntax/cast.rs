//! Makes a cast in device code promise the alignment of its own type, as it does under nvcc.
//!
//! clang looks through `*(int4 *)&halves[i]` to the array, and accesses it two bytes at a time. It
//! does not look through a unary plus.

use super::Source;
use super::angles::List;
use super::edits::Edits;
use super::outline::Sides;
use super::tokens::Tokens;
use crate::lexer::Kind;

const REFERENCE: &str = "(*+__builtin_addressof(";

pub fn lower(source: &Source, edits: &mut Edits) {
    let tokens = source.tokens;
    let is_for_device = |at| {
        let function = source.outline.functions_around(at).next();
        function.is_some_and(|it| matches!(it.sides, Sides::Device | Sides::Both))
    };
    for start in 0..tokens.len() {
        let cast = match tokens.at(start) {
            b"reinterpret_cast" => named_cast(tokens, start),
            b"(" => plain_cast(tokens, start),
            _ => None,
        };
        let Some((sign, last)) = cast.filter(|_| is_for_device(start)) else { continue };
        match (tokens.at(sign), last) {
            (b"*", None) => edits.insert_before(start, " +"),
            (sign, Some(last)) => {
                edits.insert_before(start, if sign == b"*" { "(+(" } else { REFERENCE });
                edits.insert_first_after(last, "))");
            }
            _ => {}
        }
    }
}

/// Like the next, this returns the `*` or `&` that ends the type, and the cast's last token if a
/// plus before it is not enough.
fn named_cast(tokens: &Tokens, keyword: usize) -> Option<(usize, Option<usize>)> {
    let operand = (tokens.at(keyword + 1) == b"<")
        .then(|| tokens.skip_list(keyword + 1, List::Arguments))
        .filter(|&at| tokens.at(at) == b"(")?;
    Some((final_sign(tokens, operand - 1)?, Some(tokens.partner(operand))))
}

fn plain_cast(tokens: &Tokens, opening: usize) -> Option<(usize, Option<usize>)> {
    let closing = tokens.partner(opening);
    let sign = final_sign(tokens, closing).filter(|&sign| sign > opening + 1)?;
    // After these, the parenthesis holds parameters, or the operand of `sizeof` or `new`.
    let follows_name = match tokens.before(opening) {
        b"return" => false,
        b")" | b"]" | b">" => true,
        _ => tokens.is(opening.wrapping_sub(1), Kind::Identifier),
    };
    let operand = (closing + 1..).find(|&at| !matches!(tokens.at(at), b"&" | b"*"))?;
    let is_operand = tokens.at(operand) == b"(" || is_name(tokens, operand);
    if follows_name || tokens.before(opening.wrapping_sub(1)) == b"operator" || !is_operand {
        return None;
    }
    let needs_end = tokens.at(sign) == b"&" && !binds_reference(tokens, opening);
    Some((sign, needs_end.then(|| end_of_operand(tokens, operand)).flatten()))
}

/// Such a cast may have made a temporary, which lives on only if it is bound directly.
fn binds_reference(tokens: &Tokens, cast: usize) -> bool {
    let before = (0..cast).rev().find(|&at| !matches!(tokens.at(at), b"(" | b"{" | b"="));
    before.is_some_and(|at| {
        matches!(tokens.at(at), b"?" | b":") || (is_name(tokens, at) && tokens.before(at) == b"&")
    })
}

fn final_sign(tokens: &Tokens, closing: usize) -> Option<usize> {
    let is_qualifier = |&at: &usize| {
        matches!(tokens.at(at), b"const" | b"volatile" | b"__restrict__" | b"__restrict")
    };
    let sign = (0..closing).rev().find(|at| !is_qualifier(at))?;
    let is_plain = !matches!(tokens.before(sign), b"::" | b"&");
    (matches!(tokens.at(sign), b"*" | b"&") && is_plain).then_some(sign)
}

/// The last token of an operand that starts with a name. Any other is not worth a wrong guess.
fn end_of_operand(tokens: &Tokens, name: usize) -> Option<usize> {
    let mut at = tokens.skip(name);
    loop {
        at = match tokens.at(at) {
            b"[" => tokens.skip(at),
            b"." | b"->" | b"::" if is_name(tokens, at + 1) => at + 2,
            b";" | b"," | b")" | b"]" | b"}" | b"=" => return Some(at - 1),
            _ => return None,
        };
    }
}

/// The words that may follow a list of parameters are none.
#[rustfmt::skip]
fn is_name(tokens: &Tokens, index: usize) -> bool {
    tokens.is(index, Kind::Identifier) && !matches!(
        tokens.at(index),
        b"const" | b"volatile" | b"noexcept" | b"throw" | b"mutable" | b"override" | b"final"
            | b"requires" | b"__attribute__"
    )
}
