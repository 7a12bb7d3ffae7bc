//! Where tokens came from, by the preprocessor's line markers.

use super::tokens::{Directive, Tokens};
use crate::lexer::line_marker;

pub struct Places<'a> {
    tokens: &'a Tokens<'a>,
    markers: Vec<&'a Directive>,
    newlines: std::cell::OnceCell<Vec<usize>>,
}

impl<'a> Places<'a> {
    pub fn new(tokens: &'a Tokens, directives: &'a [Directive]) -> Self {
        let markers = directives.iter().filter(|directive| !directive.is_pragma).collect();
        Places { tokens, markers, newlines: Default::default() }
    }

    pub fn is_in_system_header(&self, token: usize) -> bool {
        self.marker_before(token).is_some_and(|marker| {
            let flags = self.text_of(marker).rsplit(|&byte| byte == b'"').next();
            flags.is_some_and(|flags| flags.contains(&b'3'))
        })
    }

    pub fn line(&self, token: usize) -> usize {
        let own = self.row(self.tokens.span(token).start);
        let stated = self.marker_before(token).and_then(|marker| {
            let (first, _) = line_marker(self.text_of(marker))?;
            Some(first as usize + own - self.row(marker.span.start) - 1)
        });
        stated.unwrap_or(own + 1)
    }

    /// The tokens at a position that clang names. A file may have been included more than once.
    pub fn tokens_at(&self, file: &[u8], line: u32, column: u32) -> Vec<usize> {
        let ends = self.markers.iter().skip(1).map(|next| next.span.start);
        let stretches = self.markers.iter().zip(ends.chain([self.tokens.text.len()]));
        let find = |(marker, end): (&&Directive, usize)| {
            let (first, _) = line_marker(self.text_of(marker)).filter(|(_, name)| name == file)?;
            let row = self.row(marker.span.start) + line.checked_sub(first)? as usize;
            let offset = self.newlines().get(row)? + column as usize;
            (offset < end).then(|| self.tokens.index_at(offset))
        };
        stretches.filter_map(find).collect()
    }

    fn marker_before(&self, token: usize) -> Option<&'a Directive> {
        let count = self.markers.partition_point(|marker| marker.next_token <= token);
        self.markers[..count].last().copied()
    }

    fn text_of(&self, marker: &Directive) -> &'a [u8] {
        &self.tokens.text[marker.span.clone()]
    }

    /// How many lines of the text end before this byte.
    fn row(&self, offset: usize) -> usize {
        self.newlines().partition_point(|&newline| newline < offset)
    }

    fn newlines(&self) -> &[usize] {
        self.newlines.get_or_init(|| memchr::memchr_iter(b'\n', self.tokens.text).collect())
    }
}
