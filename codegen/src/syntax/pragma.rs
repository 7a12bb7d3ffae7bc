//! Drops the pragmas that nvcc accepts and clang would complain of.

use super::edits::Edits;
use super::lexer::lex;
use super::tokens::{Directive, Tokens};

pub fn lower(tokens: &Tokens, directives: &[Directive], edits: &mut Edits) {
    let mut unrolled_loop = None;
    // Backwards, because of several unroll pragmas on one loop the last counts.
    for pragma in directives.iter().rev().filter(|directive| directive.is_pragma) {
        let body = &tokens.text[pragma.span.start + "#pragma".len()..pragma.span.end];
        let words: Vec<_> = lex(body).map(|token| &body[token.span]).collect();
        let keep = match words.as_slice() {
            [b"unroll", b"-", ..] | [b"unroll", b"(", b"-", ..] => false,
            [b"unroll" | b"nounroll", ..] => {
                matches!(tokens.at(pragma.next_token), b"for" | b"while" | b"do")
                    && unrolled_loop.replace(pragma.next_token) != Some(pragma.next_token)
            }
            [name, ..] => !only_steers_nvcc(name),
            [] => true,
        };
        if !keep {
            edits.drop_directive(pragma.span.clone());
        }
    }
}

fn only_steers_nvcc(name: &[u8]) -> bool {
    [&b"nv_"[..], b"diag_", b"hd_warning_"].iter().any(|prefix| name.starts_with(prefix))
}
