//! Changes to the token stream, collected first and written out in one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tokens::Tokens;

#[derive(Default)]
pub struct Edits {
    by_token: BTreeMap<usize, Edit>,
    dropped_directives: Vec<Range<usize>>,
}

#[derive(Default)]
struct Edit {
    before: Vec<u8>,
    instead: Option<Vec<u8>>,
    after: Vec<u8>,
}

impl Edits {
    pub fn insert_before(&mut self, token: usize, text: impl AsRef<[u8]>) {
        self.by_token.entry(token).or_default().before.extend_from_slice(text.as_ref());
    }

    pub fn insert_after(&mut self, token: usize, text: impl AsRef<[u8]>) {
        self.by_token.entry(token).or_default().after.extend_from_slice(text.as_ref());
    }

    pub fn replace(&mut self, token: usize, text: impl AsRef<[u8]>) {
        self.by_token.entry(token).or_default().instead = Some(text.as_ref().to_vec());
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        tokens.for_each(|token| self.replace(token, ""));
    }

    pub fn drop_directive(&mut self, span: Range<usize>) {
        self.dropped_directives.push(span);
    }

    /// Has clang report an error at the token. The message holds no quotes or backslashes.
    pub fn error(&mut self, token: usize, message: &str) {
        self.insert_before(token, format!("_Pragma(\"GCC error \\\"{message}\\\"\") "));
    }

    /// Removes the tokens and returns them, edited, as one line.
    pub fn cut(&mut self, tokens: &Tokens, range: Range<usize>) -> Vec<u8> {
        let mut line = Vec::new();
        for index in range.clone() {
            self.by_token.remove(&index).unwrap_or_default().write(tokens.at(index), &mut line);
            if !tokens.touches_next(index) {
                line.push(b' ');
            }
        }
        self.remove(range);
        line
    }

    pub fn apply(self, tokens: &Tokens, output: &mut Vec<u8>) {
        let dropped = || Edit { instead: Some(Vec::new()), ..Edit::default() };
        let of_tokens = self.by_token.into_iter().filter(|(index, _)| *index < tokens.len());
        let mut edits: Vec<_> = of_tokens.map(|(index, edit)| (tokens.span(index), edit)).collect();
        edits.extend(self.dropped_directives.into_iter().map(|span| (span, dropped())));
        edits.sort_by_key(|(span, _)| span.start);

        let mut copied = 0;
        for (span, edit) in edits {
            output.extend_from_slice(&tokens.text[copied..span.start]);
            let original = &tokens.text[span.clone()];
            edit.write(original, output);
            if edit.instead.is_some() {
                // A raw string may span lines, and later tokens must keep theirs.
                output.extend(original.iter().filter(|&&byte| byte == b'\n'));
            }
            copied = span.end;
        }
        output.extend_from_slice(&tokens.text[copied..]);
    }
}

impl Edit {
    fn write(&self, original: &[u8], output: &mut Vec<u8>) {
        output.extend_from_slice(&self.before);
        output.extend_from_slice(self.instead.as_deref().unwrap_or(original));
        output.extend_from_slice(&self.after);
    }
}
