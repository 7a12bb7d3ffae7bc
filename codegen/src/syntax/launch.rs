//! Lowers `kernel<<<configuration>>>(arguments)` to a push of the configuration and a call.

use std::ops::Range;

use super::edits::Edits;
use super::tokens::Tokens;
use crate::lexer::Kind;

pub fn lower(tokens: &Tokens, edits: &mut Edits) {
    // Backwards, so that a launch inside another's configuration is lowered before it is moved.
    for opening in (0..tokens.len()).rev().filter(|&at| opens_configuration(tokens, at)) {
        let Some(closing) = closing_chevrons(tokens, opening) else {
            edits.error(opening, "expected >>> and an argument list to complete this launch");
            continue;
        };
        let callee = callee_start(tokens, opening);
        if callee == opening {
            edits.error(opening, "expected a kernel before <<<");
            continue;
        }
        if !has_two_to_four_items(tokens, opening + 3..closing) {
            edits.error(callee, "a launch takes <<<grid, block[, shared bytes[, stream]]>>>");
            edits.remove(opening..closing + 3);
            continue;
        }
        let configuration = edits.cut(tokens, opening + 3..closing);
        let push = [b" (::__cudaPushCallConfiguration(", &configuration[..], b") ? (void)0 : ("];
        edits.insert_before(callee, push.concat());
        edits.remove(opening..closing + 3);
        edits.insert_after(tokens.partner(closing + 3), ", ::__cleave_launched()))");
    }
}

fn has_two_to_four_items(tokens: &Tokens, list: Range<usize>) -> bool {
    let count = |step: &dyn Fn(usize) -> usize, wanted: &[u8]| {
        let outermost = std::iter::successors(Some(list.start), |&at| Some(step(at)));
        outermost.take_while(|at| list.contains(at)).filter(|&at| tokens.at(at) == wanted).count()
    };
    // A `<` may be a bracket or a comparison, so each bound takes the reading that favours the user.
    let (flat, nested) = (|at| tokens.skip(at), |at| tokens.skip_with_angles(at));
    count(&flat, b"...") > 0 || (count(&flat, b",") >= 1 && count(&nested, b",") <= 3)
}

fn is_triple(tokens: &Tokens, start: usize, chevron: &[u8]) -> bool {
    (start..start + 3).all(|at| tokens.at(at) == chevron)
}

fn opens_configuration(tokens: &Tokens, at: usize) -> bool {
    is_triple(tokens, at, b"<") && !matches!(tokens.before(at), b"operator" | b"<")
}

/// Nested template arguments may end in `>>>(` too, so the last of them closes the launch.
fn closing_chevrons(tokens: &Tokens, opening: usize) -> Option<usize> {
    tokens
        .siblings(opening + 3)
        .take_while(|&at| tokens.at(at) != b";" && !opens_configuration(tokens, at))
        .filter(|&at| is_triple(tokens, at, b">") && tokens.at(at + 3) == b"(")
        .last()
}

/// Walks back over the postfix expression that ends before `end`.
fn callee_start(tokens: &Tokens, end: usize) -> usize {
    let mut start = end;
    loop {
        let last = start.wrapping_sub(1);
        match tokens.at(last) {
            b")" | b"]" if is_operand_group(tokens, last) => start = tokens.partner(last),
            b"}" if tokens.at(start) == b"." => start = tokens.partner(last).min(last),
            b">" => match tokens.opening_angle_of_callee(last) {
                Some(opening) => start = opening,
                None => return start,
            },
            _ if is_name(tokens, last) => {
                start = last - usize::from(tokens.before(last) == b"template");
                match tokens.before(start) {
                    b"::" | b"." | b"->" => start -= 1,
                    _ => return start,
                }
            }
            _ => return start,
        }
    }
}

fn is_name(tokens: &Tokens, at: usize) -> bool {
    tokens.is(at, Kind::Identifier) && !matches!(tokens.at(at), b"return" | b"else" | b"do")
}

/// Tells a call, a subscript or a parenthesised callee from a condition or an attribute.
fn is_operand_group(tokens: &Tokens, closing: usize) -> bool {
    let opening = tokens.partner(closing);
    let is_attribute = tokens.opens_standard_attribute(opening);
    let is_condition =
        matches!(tokens.before(opening), b"if" | b"constexpr" | b"for" | b"while" | b"switch");
    opening < closing && !is_attribute && !is_condition
}
