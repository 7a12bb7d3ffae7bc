//! Takes the headers that a source starts with out of its preprocessed text, to be precompiled.
//!
//! The pieces hold no trace of the source, so every source that starts alike shares them.

use std::ops::Range;

use cleave_codegen::prelude;

use crate::markers::{self, Marker, Step};

/// The file that seems to include the precompiled headers.
pub const INCLUDER: &str = "<precompiled>";

/// Below this size, parsing a header costs less than another run of clang to precompile it.
const WORTH_PRECOMPILING: usize = 48 << 10;

pub struct Split {
    /// The prelude, then perhaps the system headers that follow it. Each builds on the one before.
    pub layers: Vec<Vec<u8>>,
    pub rest: Vec<u8>,
}

/// A system header that the user's text includes, with all that it includes.
struct Inclusion {
    text: Range<usize>,
    /// The marker that follows the text, and returns to the user's file.
    end: Marker,
}

pub fn split(text: &[u8]) -> Option<Split> {
    let mut inclusions = leading_inclusions(text);
    inclusions
        .truncate(inclusions.iter().rposition(|each| each.text.len() >= WORTH_PRECOMPILING)? + 1);

    let mut rest = Vec::new();
    let mut position = 0;
    for inclusion in &inclusions {
        rest.extend(&text[position..inclusion.text.start]);
        rest.extend(inclusion.end.without_flags(text));
        position = inclusion.end.span.end;
    }
    rest.extend(&text[position..]);

    let layer = |inclusions: &[Inclusion]| {
        let mut layer = format!("# 1 \"{INCLUDER}\"\n").into_bytes();
        for inclusion in inclusions {
            layer.extend(&text[inclusion.text.clone()]);
            layer.extend(format!("# 1 \"{INCLUDER}\" 2\n").bytes());
        }
        layer
    };
    let (first, others) = inclusions.split_at(1);
    let layers = [first, others].into_iter().filter(|each| !each.is_empty()).map(layer).collect();
    Some(Split { layers, rest })
}

/// The inclusions that come before the first token of the user's own.
fn leading_inclusions(text: &[u8]) -> Vec<Inclusion> {
    let mut inclusions = Vec::new();
    let mut markers = markers::all(text);
    let mut position = 0;
    while let Some(marker) = markers.next() {
        if !text[position..marker.span.start].trim_ascii().is_empty() {
            break;
        }
        position = marker.span.end;
        let is_header = marker.is_system || marker.file().ends_with(prelude::ENTRY);
        if marker.step != Step::Enter || marker.is_built_in() || !is_header {
            continue;
        }
        let Some(end) = markers::leave(&mut markers) else { break };
        position = end.span.end;
        inclusions.push(Inclusion { text: marker.span.start..end.span.start, end });
    }
    inclusions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inclusion(header: &str, size: usize, includer: &str) -> String {
        format!("# 1 \"{header}\" 1 3\nint {};\n# 2 \"{includer}\" 2\n", "x".repeat(size))
    }

    fn source(name: &str, between: &str) -> String {
        let [first, second] =
            ["a.h", "b.h"].map(|header| inclusion(header, WORTH_PRECOMPILING, name));
        format!("# 1 \"{name}\"\n{first}{between}\n{second}{}int own;\n", inclusion("c.h", 1, name))
    }

    #[test]
    fn sources_that_start_alike_share_their_layers() {
        let one = split(source("one.cu", "").as_bytes()).unwrap();
        let other = split(source("other.cu", "\n\n").as_bytes()).unwrap();
        assert_eq!(one.layers.len(), 2);
        assert!(one.layers == other.layers);
        let small = inclusion("c.h", 1, "one.cu");
        let rest = format!("# 1 \"one.cu\"\n# 2 \"one.cu\"\n\n# 2 \"one.cu\"\n{small}int own;\n");
        assert_eq!(String::from_utf8(one.rest).unwrap(), rest);
    }

    #[test]
    fn a_header_after_the_users_own_token_stays_in_place() {
        let split = split(source("one.cu", "extern \"C\" {").as_bytes()).unwrap();
        assert_eq!(split.layers.len(), 1);
        assert!(split.rest.len() > WORTH_PRECOMPILING);
    }
}
