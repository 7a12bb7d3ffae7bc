//! Takes the headers that a source starts with out of its preprocessed text, to be precompiled.
//!
//! The pieces hold no trace of the source, so every source that starts alike shares them.

use std::ops::Range;

use cleave_codegen::prelude;

use crate::markers::{self, Marker, Passage};

/// The file that seems to include the precompiled headers.
pub const INCLUDER: &str = "<precompiled>";

/// Below this size, parsing a header costs less than another run of clang to precompile it.
const WORTH_PRECOMPILING: usize = 48 << 10;

/// Inclusions that can be taken out together. The first is the prelude.
#[derive(Clone)]
pub struct Cut<'text> {
    text: &'text [u8],
    inclusions: Vec<Inclusion>,
}

/// A header that the user's text includes, with all that it includes.
#[derive(Clone)]
struct Inclusion {
    text: Range<usize>,
    /// The marker that follows the text, and returns to the user's file.
    end: Marker,
    is_system: bool,
}

/// The cut that has only system headers, then ever larger ones that have the project's own too.
pub fn cuts(text: &[u8]) -> Vec<Cut<'_>> {
    let mut cuts: Vec<Cut> = Vec::new();
    let mut current = Cut { text, inclusions: Vec::new() };
    // The project's headers that have been entered, and how many inclusions came before each.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let (mut markers, mut position) = (markers::all(text), 0);
    while let Some(marker) = markers.next() {
        let follows_token = !text[position..marker.span.start].trim_ascii().is_empty();
        position = marker.span.end;
        let is_system = marker.is_system || marker.file().ends_with(prelude::ENTRY);
        let (start, end, is_system) = if follows_token {
            // The header that has the token goes whole, or not at all.
            let Some((start, before)) = open.pop() else { break };
            if cuts.is_empty() {
                cuts.push(current.clone());
            }
            current.inclusions.truncate(before);
            (start, markers::leave(&mut [marker].into_iter().chain(&mut markers)), false)
        } else if marker.step == Passage::Enter && is_system && !marker.is_built_in() {
            (marker.span.start, markers::leave(&mut markers), true)
        } else {
            match marker.step {
                _ if current.inclusions.is_empty() => {}
                Passage::Enter => open.push((marker.span.start, current.inclusions.len())),
                Passage::Return => _ = open.pop(),
                Passage::Stay => {}
            }
            continue;
        };
        let Some(end) = end else { break };
        position = end.span.end;
        current.inclusions.push(Inclusion { text: start..end.span.start, end, is_system });
        let has_grown = |last: &Cut| current.size() > WORTH_PRECOMPILING + last.size() / 50 * 51;
        if cuts.last().is_some_and(has_grown) {
            cuts.push(current.clone());
        }
    }
    if cuts.is_empty() {
        cuts.push(current);
    }
    let first = &mut cuts[0].inclusions;
    let Some(last) = first.iter().rposition(|each| each.text.len() >= WORTH_PRECOMPILING) else {
        return Vec::new();
    };
    first.truncate(last + 1);
    cuts
}

impl Cut<'_> {
    /// The prelude alone.
    pub fn first(&self) -> Self {
        Cut { text: self.text, inclusions: self.inclusions[..1].to_vec() }
    }

    /// The headers after the prelude.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.inclusions[1..].iter().map(|inclusion| &self.text[inclusion.text.clone()])
    }

    pub fn size(&self) -> usize {
        self.pieces().map(<[u8]>::len).sum()
    }

    pub fn has_own_headers(&self) -> bool {
        self.inclusions.iter().any(|inclusion| !inclusion.is_system)
    }

    /// A text of the headers after the prelude, or of the prelude if there are none.
    pub fn layer(&self) -> Vec<u8> {
        let mut layer = format!("# 1 \"{INCLUDER}\"\n").into_bytes();
        for inclusion in &self.inclusions[usize::from(self.inclusions.len() > 1)..] {
            layer.extend(&self.text[inclusion.text.clone()]);
            layer.extend(format!("# 1 \"{INCLUDER}\" 2\n").bytes());
        }
        layer
    }

    /// The text without them all.
    pub fn rest(&self) -> Vec<u8> {
        let (mut rest, mut position) = (Vec::new(), 0);
        for inclusion in &self.inclusions {
            rest.extend(&self.text[position..inclusion.text.start]);
            rest.extend(inclusion.end.without_flags(self.text));
            position = inclusion.end.span.end;
        }
        rest.extend(&self.text[position..]);
        rest
    }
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
        let (one, other) = (source("one.cu", ""), source("other.cu", "\n\n"));
        let [one, other] = [&one, &other].map(|text| cuts(text.as_bytes()).remove(0));
        assert_eq!(one.pieces().count(), 1);
        assert!(one.layer() == other.layer() && one.first().layer() == other.first().layer());
        let small = inclusion("c.h", 1, "one.cu");
        let rest = format!("# 1 \"one.cu\"\n# 2 \"one.cu\"\n\n# 2 \"one.cu\"\n{small}int own;\n");
        assert_eq!(String::from_utf8(one.rest()).unwrap(), rest);
    }

    #[test]
    fn a_header_after_the_users_own_token_stays_in_place() {
        let text = source("one.cu", "extern \"C\" {");
        let [cut] = &cuts(text.as_bytes())[..] else { panic!() };
        assert!(cut.size() == 0 && cut.rest().len() > WORTH_PRECOMPILING);
    }

    #[test]
    fn a_projects_header_goes_whole_from_within_another() {
        let common =
            inclusion("common.h", 2 * WORTH_PRECOMPILING, "own.h").replace(" 1 3\n", " 1\n");
        let text =
            source("one.cu", &format!("# 1 \"own.h\" 1\n{common}int f();\n# 2 \"one.cu\" 2"));
        let cuts = cuts(text.as_bytes());
        assert!(!cuts[0].has_own_headers() && cuts[1].has_own_headers());
        assert!(cuts[1].pieces().eq([common.split("# 2").next().unwrap().as_bytes()]));
        assert!(String::from_utf8(cuts[1].rest()).unwrap().contains("int f();"));
    }
}
