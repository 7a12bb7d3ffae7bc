//! Lowers preprocessed CUDA to plain C++, token by token.
//!
//! Every token stays on its line, so clang's line numbers are the user's. A construct that cannot
//! be lowered becomes an `#error`, which clang reports like any other error.

mod asm;
mod edits;
mod kernel;
mod launch;
mod lenience;
pub(crate) mod lexer;
mod pragma;
mod qualifier;
mod tokens;

pub(crate) use asm::SetAside;
use edits::Edits;
use tokens::Tokens;

/// Marks every function that someone wrote, which leaves the implicit members unmarked.
const OPENING: &str = "#pragma clang attribute push(__attribute__((annotate(\"cleave.written\"))), \
                       apply_to = function)\n";
const CLOSING: &str = "\n#pragma clang attribute pop\n";

/// Lowers the output of the preprocessor, or any run of whole declarations from it.
pub fn lower(preprocessed: &[u8]) -> Vec<u8> {
    let (tokens, directives) = Tokens::new(preprocessed);
    let mut edits = Edits::default();
    pragma::lower(&tokens, &directives, &mut edits);
    qualifier::lower(&tokens, &mut edits);
    asm::lower(&tokens, &mut edits);
    lenience::lower(&tokens, &mut edits);
    // Last, because a launch moves its configuration along with the edits inside it.
    launch::lower(&tokens, &mut edits);

    let mut lowered = Vec::with_capacity(preprocessed.len() + preprocessed.len() / 4);
    // clang names the translation unit after a line marker on the first line.
    let first_line = directives.first().filter(|first| first.span.start == 0 && !first.is_pragma);
    if let Some(marker) = first_line {
        lowered.extend_from_slice(&preprocessed[marker.span.clone()]);
        lowered.push(b'\n');
    }
    lowered.extend_from_slice(OPENING.as_bytes());
    edits.apply(&tokens, &mut lowered);
    lowered.extend_from_slice(CLOSING.as_bytes());
    lowered
}

#[cfg(test)]
mod tests;
