//! Reads the pragmas that change what a declaration means, and drops or rewrites those that nvcc
//! accepts and clang would complain of.

use super::declaration::Declaration;
use super::edits::Edits;
use super::tokens::{Directive, Tokens};
use crate::lexer::lex;

/// Each list is of the tokens that follow such pragmas, in order.
#[derive(Default)]
pub struct Pragmas {
    checks_disabled: Vec<usize>,
    visibility_pushed: Vec<usize>,
    visibility_popped: Vec<usize>,
}

impl Pragmas {
    /// Whether the function may name what its side lacks.
    pub fn disables_check(&self, function: &Declaration) -> bool {
        let first = self.checks_disabled.partition_point(|&at| at < function.extent.start);
        self.checks_disabled.get(first).is_some_and(|&at| at <= function.head.name)
    }

    pub fn sets_visibility(&self, declaration: &Declaration) -> bool {
        let before = |list: &[usize]| list.partition_point(|&at| at <= declaration.extent.start);
        before(&self.visibility_pushed) > before(&self.visibility_popped)
    }
}

pub fn lower(tokens: &Tokens, directives: &[Directive], edits: &mut Edits) -> Pragmas {
    let (mut pragmas, mut last_unroll) = (Pragmas::default(), None::<&Directive>);
    for pragma in directives.iter().filter(|directive| directive.is_pragma) {
        let body = &tokens.text[pragma.span.start + "#pragma".len()..pragma.span.end];
        let words: Vec<_> = lex(body).map(|token| &body[token.span]).collect();
        let next = pragma.next_token;
        match words.as_slice() {
            [b"nv_exec_check_disable" | b"hd_warning_disable"] => {
                pragmas.checks_disabled.push(next)
            }
            [b"GCC", b"visibility", b"push", ..] => pragmas.visibility_pushed.push(next),
            [b"GCC", b"visibility", b"pop"] => pragmas.visibility_popped.push(next),
            _ => {}
        }
        let keep = match words.as_slice() {
            [b"unroll", b"-", ..] | [b"unroll", b"(", b"-", ..] => false,
            [b"unroll" | b"nounroll", ..]
                if matches!(tokens.at(next), b"for" | b"while" | b"do") =>
            {
                // Of several on one loop, the last counts.
                let earlier = last_unroll.replace(pragma).filter(|it| it.next_token == next);
                earlier.into_iter().for_each(|earlier| edits.drop_directive(earlier.span.clone()));
                if let [b"unroll", count @ ..] = &words[..]
                    && !matches!(
                        count,
                        [] | [[b'1'..=b'9'] | [b'1'..=b'9', _] | [b'1'..=b'9', _, _]]
                    )
                {
                    edits.replace_directive(pragma.span.clone(), bounded_unroll(body));
                }
                true
            }
            [b"unroll" | b"nounroll", ..] => false,
            // As g++ writes it. clang would declare the name a second time.
            [b"weak", name, b"=", target] => {
                let text = [b"__asm__(\".weak ", *name, b"\\n.set ", name, b", ", target, b"\");"];
                edits.replace_directive(pragma.span.clone(), text.concat());
                true
            }
            [name, ..] => !only_steers_nvcc(name),
            [] => true,
        };
        if !keep {
            edits.drop_directive(pragma.span.clone());
        }
    }
    pragmas
}

/// nvcc ignores a count that is not positive, or too large, and a template may give either. LLVM
/// would make any number of copies.
fn bounded_unroll(body: &[u8]) -> Vec<u8> {
    const FORM: &str =
        "#pragma unroll((@) <= 0 || (@) >= 0x7fffffffL ? 1 : (@) > 1024 ? 1024 : int(@))";
    Vec::from_iter(FORM.split('@').map(str::as_bytes)).join(&body.trim_ascii()["unroll".len()..])
}

fn only_steers_nvcc(name: &[u8]) -> bool {
    [&b"nv_"[..], b"diag_", b"hd_warning_"].iter().any(|prefix| name.starts_with(prefix))
}
