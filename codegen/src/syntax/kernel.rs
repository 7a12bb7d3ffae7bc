//! Opens each kernel's body with a call that lists its parameters as the source declares them.
//!
//! The host ABI splits, drops and redirects parameters, so the IR signature cannot say what a
//! launch must pass. The call lets C++ itself give each one's size, alignment and address.

use std::ops::Range;

use super::edits::Edits;
use super::lexer::Kind;
use super::tokens::Tokens;

/// Returns whether the declaration with `__global__` at `qualifier` is a definition.
pub fn lower_definition(tokens: &Tokens, qualifier: usize, edits: &mut Edits) -> bool {
    let Some(opening) = parameter_list(tokens, qualifier) else { return false };
    let Some(body) = body(tokens, opening) else { return false };

    let (mut slots, mut addresses) = (Vec::new(), Vec::new());
    for (position, declaration) in parameters(tokens, opening).into_iter().enumerate() {
        if tokens.at(declaration.start) == b"..." {
            edits.error(declaration.start, "a __global__ function cannot take C-style varargs");
            continue;
        }
        let is_grid_constant = declaration.clone().any(|at| tokens.at(at) == b"__grid_constant__");
        let declarator = declarator(tokens, declaration);
        let name = if declarator.is_named {
            tokens.at(declarator.name).to_vec()
        } else {
            let name = format!("__unnamed_{position}");
            edits.insert_before(declarator.name, format!(" {name} "));
            name.into_bytes()
        };
        let expand: &[u8] = if declarator.is_pack { b"..." } else { b"" };
        let slot: &[u8] = if is_grid_constant { b")>::grid_constant" } else { b")>::value" };
        slots.extend([b", ::__cleave_slot<decltype(", &name[..], slot, expand].concat());
        addresses.extend([b", __builtin_addressof(", &name[..], b")", expand].concat());
    }
    edits.insert_after(
        body,
        [b" ::__cleave_kernel_entry(0", &slots[..], &addresses, b");"].concat(),
    );
    true
}

/// The return type may hold parentheses too, but other tokens follow those.
fn parameter_list(tokens: &Tokens, qualifier: usize) -> Option<usize> {
    tokens.siblings(qualifier).take_while(|&at| tokens.at(at) != b";").find(|&at| {
        let next = tokens.skip(at);
        let ends_declarator = tokens.is_attribute(next)
            || matches!(
                tokens.at(next),
                b"{" | b";" | b"->" | b"[" | b"noexcept" | b"throw" | b"requires" | b"const"
            );
        tokens.at(at) == b"(" && !tokens.takes_operand(at - 1) && ends_declarator
    })
}

fn body(tokens: &Tokens, parameters: usize) -> Option<usize> {
    let mut in_requires_expression = false;
    for at in tokens.siblings(parameters) {
        match tokens.at(at) {
            b";" => return None,
            b"requires" => {
                in_requires_expression = matches!(tokens.before(at), b"requires" | b"&" | b"|");
            }
            b"{" if in_requires_expression => in_requires_expression = false,
            b"{" => return Some(at),
            _ => {}
        }
    }
    None
}

/// Each parameter's tokens, without its default argument.
fn parameters(tokens: &Tokens, opening: usize) -> Vec<Range<usize>> {
    let closing = tokens.partner(opening);
    if closing == opening + 2 && tokens.at(opening + 1) == b"void" {
        return Vec::new();
    }
    let without_default = |item: Range<usize>| {
        let mut outermost =
            std::iter::successors(Some(item.start), |&at| Some(tokens.skip_with_angles(at)));
        item.start
            ..outermost
                .find(|&at| at >= item.end || tokens.at(at) == b"=")
                .unwrap_or(item.end)
                .min(item.end)
    };
    tokens.list_items(opening).into_iter().map(without_default).collect()
}

struct Declarator {
    /// The name, or the token that a name would precede.
    name: usize,
    is_named: bool,
    is_pack: bool,
}

/// As in C++ itself, the first identifier is the type, unless a keyword has already given one.
fn declarator(tokens: &Tokens, parameter: Range<usize>) -> Declarator {
    let (mut has_type, mut is_pack) = (false, false);
    let mut at = parameter.start;
    while at < parameter.end {
        let spelling = tokens.at(at);
        let mut next = tokens.skip_with_angles(at);
        match spelling {
            b"..." => is_pack = true,
            b"(" if opens_nested_declarator(tokens, at) => next = at + 1,
            b"[" if tokens.at(at + 1) == b"[" => {}
            b"(" | b")" | b"[" => break,
            _ if tokens.takes_operand(at) => {
                has_type |= !tokens.is_attribute(at);
                next = tokens.skip(next);
            }
            _ if !tokens.is(at, Kind::Identifier) || is_modifier(spelling) => {}
            _ if is_type_keyword(spelling) || !has_type => has_type = true,
            _ if matches!(tokens.before(at), b"::" | b"template") => {}
            _ if matches!(tokens.at(next), b"::" | b"<") => {}
            _ => return Declarator { name: at, is_named: true, is_pack },
        }
        at = next;
    }
    Declarator { name: at.min(parameter.end), is_named: false, is_pack }
}

fn opens_nested_declarator(tokens: &Tokens, opening: usize) -> bool {
    let is_member_pointer = |at| tokens.at(at) == b"::" && tokens.at(at + 1) == b"*";
    matches!(tokens.at(opening + 1), b"*" | b"&")
        || tokens.siblings(opening + 1).any(is_member_pointer)
}

fn is_one_of(spelling: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| word.as_bytes() == spelling)
}

fn is_modifier(spelling: &[u8]) -> bool {
    is_one_of(
        spelling,
        "const volatile register typename template struct class union enum __const __const__ \
         __volatile__ __restrict __restrict__ __grid_constant__",
    )
}

fn is_type_keyword(spelling: &[u8]) -> bool {
    is_one_of(
        spelling,
        "void bool char char8_t char16_t char32_t wchar_t short int long signed unsigned float \
         double auto __int128 __signed__ _Float16 __bf16 _Complex __complex__",
    )
}
