//! Lowers preprocessed CUDA to plain C++, token by token.
//!
//! Every token stays on its line, so clang's line numbers are the user's. A construct that cannot
//! be lowered becomes an `#error`, which clang reports like any other error.

mod angles;
mod asm;
mod cast;
mod declaration;
mod edits;
mod head;
mod kernel;
mod lambda;
mod launch;
mod lenience;
mod mark;
mod omit;
mod outline;
mod places;
mod pragma;
mod qualifier;
mod scopes;
mod tokens;

pub(crate) use asm::SetAside;
use edits::Edits;
pub(crate) use lambda::without_wrapper_numbers;
pub use omit::faulty_templates as omit_faulty_templates;
use outline::Outline;
use places::Places;
use pragma::Pragmas;
pub(crate) use scopes::Scopes;
use tokens::Tokens;

/// The sides that will be compiled from a parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Audience {
    /// The host and every architecture.
    Both,
    Host,
    Device,
    /// The host and some architectures, while others have a parse of their own.
    Mixed,
}

/// A text, and all that has been recognised in it.
struct Source<'a> {
    tokens: &'a Tokens<'a>,
    outline: &'a Outline,
    places: Places<'a>,
    pragmas: Pragmas,
    audience: Audience,
}

/// Marks every function that someone wrote, which leaves the implicit members unmarked.
const OPENING: &str = "#pragma clang attribute push(__attribute__((annotate(\"cleave.written\"))), \
                       apply_to = function)\n";
const CLOSING: &str = "\n#pragma clang attribute pop\n";

/// Lowers the output of the preprocessor, or any run of whole declarations from it.
pub fn lower(preprocessed: &[u8], audience: Audience) -> Vec<u8> {
    let (tokens, directives) = Tokens::new(preprocessed);
    let mut edits = Edits::default();
    let source = Source {
        tokens: &tokens,
        outline: &Outline::of(&tokens),
        places: Places::new(&tokens, &directives),
        pragmas: pragma::lower(&tokens, &directives, &mut edits),
        audience,
    };
    qualifier::lower(&source, &mut edits);
    lambda::lower(&source, &mut edits);
    cast::lower(&source, &mut edits);
    asm::lower(&source, &mut edits);
    if audience == Audience::Host {
        omit::device_code(&source, &mut edits);
    }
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
