//! Changes to the token stream, collected first and written out in one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tokens::Tokens;
use crate::lexer::line_marker;
use crate::lexer::{Kind, lex};

/// clang stops at as many, and each costs a search for its line.
const MOST_MESSAGES: usize = 20;

#[derive(Default)]
pub struct Edits {
    by_token: BTreeMap<usize, Edit>,
    /// What stands in the place of each, by its start.
    directives: BTreeMap<usize, (usize, Vec<u8>)>,
    /// The spans between pairs of braces.
    omitted: Vec<Range<usize>>,
    /// The directive that reports each, and its text.
    messages: BTreeMap<usize, (&'static str, &'static str)>,
    errors: usize,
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

    /// Closes what was opened last.
    pub fn insert_first_after(&mut self, token: usize, text: &str) {
        self.by_token.entry(token).or_default().after.splice(..0, text.bytes());
    }

    pub fn replace(&mut self, token: usize, text: impl AsRef<[u8]>) {
        self.by_token.entry(token).or_default().instead = Some(text.as_ref().to_vec());
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        tokens.for_each(|token| self.replace(token, ""));
    }

    pub fn drop_directive(&mut self, span: Range<usize>) {
        self.replace_directive(span, Vec::new());
    }

    pub fn replace_directive(&mut self, span: Range<usize>, text: Vec<u8>) {
        self.directives.insert(span.start, (span.end, text));
    }

    /// Leaves out all that is between a brace and its partner, and every edit there.
    pub fn omit(&mut self, tokens: &Tokens, brace: usize) {
        let inside = tokens.span(brace).end..tokens.span(tokens.partner(brace)).start;
        self.omitted.extend((!inside.is_empty()).then_some(inside));
    }

    /// Has clang report an error at the token.
    pub fn error(&mut self, token: usize, message: &'static str) {
        if self.errors < MOST_MESSAGES {
            self.errors += 1;
            self.messages.insert(token, ("error", message));
            self.insert_before(token, "");
        }
    }

    pub fn warning(&mut self, token: usize, message: &'static str) {
        if self.messages.len() < MOST_MESSAGES {
            self.messages.entry(token).or_insert(("warning", message));
            self.insert_before(token, "");
        }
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

    pub fn apply(mut self, tokens: &Tokens, output: &mut Vec<u8>) {
        let of_tokens = self.by_token.into_iter().filter(|(index, _)| *index < tokens.len());
        let mut changes: Vec<_> =
            self.omitted.into_iter().map(|span| (span, Change::Omission)).collect();
        changes.extend(
            self.directives
                .into_iter()
                .map(|(start, (end, text))| (start..end, Change::Directive(text))),
        );
        changes.extend(
            of_tokens.map(|(index, edit)| (tokens.span(index), Change::Token(index, edit))),
        );
        changes.sort_by_key(|(span, _)| span.start);

        let mut copied = 0;
        for (span, change) in changes {
            if span.start < copied {
                continue;
            }
            output.extend_from_slice(&tokens.text[copied..span.start]);
            let original = &tokens.text[span.clone()];
            match change {
                Change::Token(index, edit) => {
                    if let Some(message) = self.messages.remove(&index) {
                        write_message(message, &tokens.text[..span.start], output);
                    }
                    edit.write(original, output);
                    if edit.instead.is_some() {
                        // A raw string may span lines, and later tokens must keep theirs.
                        write_newlines(original, output);
                    }
                }
                Change::Omission => write_lasting_directives(original, output),
                Change::Directive(text) => output.extend(text),
            }
            copied = span.end;
        }
        output.extend_from_slice(&tokens.text[copied..]);
    }
}

enum Change {
    Token(usize, Edit),
    Omission,
    Directive(Vec<u8>),
}

fn write_newlines(text: &[u8], output: &mut Vec<u8>) {
    output.extend(memchr::memchr_iter(b'\n', text).map(|_| b'\n'));
}

/// Keeps the lines of omitted code, its line markers, and the pragmas that act beyond it.
fn write_lasting_directives(code: &[u8], output: &mut Vec<u8>) {
    let mut copied = 0;
    for directive in lex(code).filter(|token| token.kind == Kind::Directive) {
        let text = &code[directive.span.clone()];
        if !text.starts_with(b"#pragma") || memchr::memmem::find(text, b" diagnostic ").is_some() {
            write_newlines(&code[copied..directive.span.start], output);
            output.extend_from_slice(text);
            copied = directive.span.end;
        }
    }
    write_newlines(&code[copied..], output);
}

/// `#error` needs a line of its own. It goes before the current one, and takes the same number.
fn write_message((severity, message): (&str, &str), preceding: &[u8], output: &mut Vec<u8>) {
    let mut lines = preceding.rsplit(|&byte| byte == b'\n').enumerate().skip(1);
    let marker = lines.find_map(|(distance, text)| {
        let (first, _) = line_marker(text)?;
        // The file's name, without the flags that would enter or leave it again.
        let name = &text[memchr::memchr(b'"', text)?..=memchr::memrchr(b'"', text)?];
        Some([format!("# {} ", first as usize + distance - 1).as_bytes(), name, b"\n"].concat())
    });
    // clang reports the column of the word `error`.
    let line_start = memchr::memrchr(b'\n', output).map_or(0, |newline| newline + 1);
    let padding = " ".repeat((output.len() - line_start).saturating_sub(1));
    let directive = format!("#{padding}{severity} {message}\n").into_bytes();
    output
        .splice(line_start..line_start, directive.into_iter().chain(marker.into_iter().flatten()));
}

impl Edit {
    fn write(&self, original: &[u8], output: &mut Vec<u8>) {
        output.extend_from_slice(&self.before);
        output.extend_from_slice(self.instead.as_deref().unwrap_or(original));
        output.extend_from_slice(&self.after);
    }
}
