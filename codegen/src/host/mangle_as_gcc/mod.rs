//! Gives the symbols that other files share the names that g++ gives them.
//!
//! The compilers differ on a name such as `std::is_integral<T>::value` in a template's signature.
//! clang records it as it was written, and g++ what it means. As a symbol refers back to its earlier
//! parts by number, it has to be read whole and written again.

mod read;
mod write;

use std::cell::LazyCell;

use indexmap::IndexSet;

use crate::syntax::Scopes;
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    let scopes = LazyCell::new(|| Scopes::of(unit.source));
    let shared = unit.functions().into_iter().filter(|function| !function.is_discardable());
    let renamed =
        shared.filter_map(|function| Some((function, rename(&function.name(), || &scopes)?)));
    for (function, name) in Vec::from_iter(renamed) {
        match unit.function(&name) {
            None => function.set_name(&name),
            Some(other) if function.is_declaration() => function.replace_uses_with(other),
            Some(other) => other.replace_global(function),
        }
    }
    Ok(())
}

/// The same for one symbol of a preprocessed source.
pub fn symbol_as_gcc(symbol: &str, source: &[u8]) -> Option<String> {
    let scopes = Scopes::of(source);
    rename(symbol, || &scopes)
}

/// `None` where nothing changes, and for any symbol that is not fully understood.
fn rename<'a>(symbol: &str, scopes: impl FnOnce() -> &'a Scopes) -> Option<String> {
    let mut markers = symbol.match_indices("sr");
    markers.find(|(at, _)| symbol[at + 2..].starts_with(|next: char| next.is_ascii_digit()))?;
    let as_written = read::symbol(symbol, None)?;
    (write::symbol(&as_written) == symbol).then_some(())?;
    Some(write::symbol(&read::symbol(symbol, Some(scopes()))?)).filter(|new| new != symbol)
}

/// A symbol in which no part refers to another by number.
struct Symbol {
    nodes: IndexSet<Node>,
    /// The qualifiers of a member function.
    qualifiers: String,
    name: NodeId,
    signature: Vec<Piece>,
}

type NodeId = usize;

/// What can be referred back to.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    /// `St`, `Sa` and the others that have letters of their own.
    Standard(String),
    Name {
        scope: Option<NodeId>,
        spelling: String,
    },
    Instance {
        template: NodeId,
        arguments: Vec<Piece>,
    },
    Compound(Vec<Piece>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Piece {
    Text(String),
    Type(NodeId),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_cannot_be_resolved_stays() {
        let symbol = "_Z1fIiENSt9enable_ifIXsr5traitIT_EE5valueEiE4typeES1_";
        let renamed = |source: &str| symbol_as_gcc(symbol, source.as_bytes());
        assert_eq!(
            renamed("template <class> struct trait;").as_deref(),
            Some("_Z1fIiENSt9enable_ifIXsr5traitIT_E5valueEiE4typeES2_")
        );
        assert_eq!(renamed("template <class T> using trait = other<T>;"), None);
        assert!((0..symbol.len()).all(|end| symbol_as_gcc(&symbol[..end], b"").is_none()));
    }
}
