//! Opens each kernel's body with a call that lists its parameters as the source declares them.
//!
//! The host ABI splits, drops and redirects parameters, so the IR signature cannot say what a
//! launch must pass. The call lets C++ itself give each one's size, alignment and address.

use super::declaration::{self, Function};
use super::edits::Edits;
use super::mark::Mark;
use super::tokens::Tokens;
use crate::lexer::Kind;

pub fn lower_definition(tokens: &Tokens, kernel: &Function, edits: &mut Edits) {
    let (Some(opening), Some(body)) = (kernel.parameters, kernel.body) else { return };
    let (mut slots, mut addresses) = (Vec::new(), Vec::new());
    for (position, parameter) in declaration::parameters(tokens, opening).into_iter().enumerate() {
        if tokens.at(parameter.specifiers) == b"..." {
            edits.error(parameter.specifiers, "a __global__ function cannot take C-style varargs");
            continue;
        }
        let name = if parameter.is_named {
            tokens.at(parameter.name).to_vec()
        } else {
            let name = format!("__unnamed_{position}");
            edits.insert_before(parameter.name, format!(" {name} "));
            name.into_bytes()
        };
        let is_grid_constant =
            parameter.marks.iter().any(|&at| tokens.mark(at) == Some(Mark::GridConstant));
        let expand: &[u8] = if parameter.is_pack { b"..." } else { b"" };
        let slot: &[u8] = if is_grid_constant { b")>::grid_constant" } else { b")>::value" };
        slots.extend([b", ::__cleave_slot<decltype(", &name[..], slot, expand].concat());
        addresses.extend([b", __builtin_addressof(", &name[..], b")", expand].concat());
    }
    let call = b" ::__cleave_kernel_entry(::__cleave_has_own_stream";
    edits.insert_after(body, [call, &slots[..], &addresses, b");"].concat());
    mark_restricted_locals(tokens, body, edits);
}

/// Only in the outermost block does the promise hold for the whole kernel.
fn mark_restricted_locals(tokens: &Tokens, body: usize, edits: &mut Edits) {
    let is_restrict = |&at: &usize| matches!(tokens.at(at), b"__restrict__" | b"__restrict");
    for qualifier in tokens.siblings(body + 1).filter(is_restrict) {
        let name = qualifier + 1 + usize::from(tokens.at(qualifier + 1) == b"const");
        if tokens.is(name, Kind::Identifier) && tokens.at(name + 1) == b"=" {
            edits.insert_after(name, " __attribute__((annotate(\"cleave.restrict\")))");
        }
    }
}
