//! Splits PTX text into tokens.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A directive, modifier or vector component, without its dot.
    Dotted(&'a str),
    Integer(u64),
    Single(u32),
    Double(u64),
    /// A string, without its quotes and with its escapes as written.
    Text(&'a str),
    Punctuation(u8),
    End,
}

/// A place in the text at which lexing can resume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    offset: usize,
    pub line: u32,
}

impl Span {
    pub const START: Self = Self { offset: 0, line: 1 };
}

pub struct Lexer<'a> {
    text: &'a str,
    at: Span,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, at: Span) -> Self {
        Self { text, at }
    }

    /// The next token and where it starts.
    pub fn next(&mut self) -> Result<(Token<'a>, Span)> {
        self.skip_blanks();
        let start = self.at;
        let token = match self.rest() {
            [] | [0, ..] => Token::End,
            [b'0'..=b'9', ..] => self.number()?,
            [b'.', next, ..] if is_word(*next) => {
                self.at.offset += 1;
                Token::Dotted(self.qualified_word())
            }
            [b'"', ..] => self.string()?,
            [first, ..] if is_word(*first) => Token::Word(self.word()),
            [b'%', next, ..] if is_word(*next) => Token::Word(self.word()),
            [other, ..] if other.is_ascii_punctuation() => {
                self.at.offset += 1;
                Token::Punctuation(*other)
            }
            [other, ..] => return Err(self.error(format!("unexpected byte {other:#04x}"))),
        };
        Ok((token, start))
    }

    /// Moves past the `}` that closes a `{` just read, much faster than by tokens.
    pub fn skip_to_closing_brace(&mut self) -> Result<()> {
        let mut depth = 1usize;
        while depth > 0 {
            let special = |byte: &u8| matches!(byte, b'{' | b'}' | b'"' | b'/' | b'\n');
            let distance = self.rest().iter().position(special);
            self.at.offset += distance.ok_or_else(|| self.error("a `{` is never closed"))?;
            match self.rest() {
                [b'"', ..] => _ = self.string()?,
                [b'\n', ..] | [b'/', b'/' | b'*', ..] => self.skip_blanks(),
                rest => {
                    depth += usize::from(rest[0] == b'{');
                    depth -= usize::from(rest[0] == b'}');
                    self.at.offset += 1;
                }
            }
        }
        Ok(())
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at.offset..]
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = self.rest();
            let length = match rest {
                [b'/', b'/', ..] => rest.iter().position(|&byte| byte == b'\n'),
                [b'/', b'*', inside @ ..] => {
                    inside.windows(2).position(|pair| pair == b"*/").map(|end| end + 4)
                }
                [byte, ..] if byte.is_ascii_whitespace() => Some(1),
                _ => return,
            };
            let skipped = &rest[..length.unwrap_or(rest.len())];
            self.at.line += skipped.iter().filter(|&&byte| byte == b'\n').count() as u32;
            self.at.offset += skipped.len();
        }
    }

    fn word(&mut self) -> &'a str {
        let start = self.at.offset;
        self.at.offset += 1 + self.rest()[1..].iter().take_while(|&&byte| is_word(byte)).count();
        &self.text[start..self.at.offset]
    }

    /// A word with its `::` qualifiers, as in `shared::cta`.
    fn qualified_word(&mut self) -> &'a str {
        let start = self.at.offset;
        self.word();
        while matches!(self.rest(), [b':', b':', next, ..] if is_word(*next)) {
            self.at.offset += 2;
            self.word();
        }
        &self.text[start..self.at.offset]
    }

    fn string(&mut self) -> Result<Token<'a>> {
        let start = self.at.offset + 1;
        self.at.offset = start;
        loop {
            match self.rest() {
                [] | [b'\n', ..] => return Err(self.error("a string is never closed")),
                [b'"', ..] => break,
                [b'\\', _, ..] => self.at.offset += 2,
                _ => self.at.offset += 1,
            }
        }
        self.at.offset += 1;
        Ok(Token::Text(&self.text[start..self.at.offset - 1]))
    }

    fn number(&mut self) -> Result<Token<'a>> {
        let start = self.at.offset;
        let word = self.word();
        let integer = |digits: &str, radix| {
            u64::from_str_radix(digits.trim_end_matches(['U', 'u']), radix).ok().map(Token::Integer)
        };
        let token = match word.split_at_checked(2) {
            Some(("0f" | "0F", bits)) => u32::from_str_radix(bits, 16).ok().map(Token::Single),
            Some(("0d" | "0D", bits)) => u64::from_str_radix(bits, 16).ok().map(Token::Double),
            Some(("0x" | "0X", digits)) => integer(digits, 16),
            Some(("0b" | "0B", digits)) => integer(digits, 2),
            _ if self.rest().starts_with(b".") || word.contains(['e', 'E']) => self.decimal(start),
            _ => integer(word, if word.starts_with('0') { 8 } else { 10 }),
        };
        token.ok_or_else(|| self.error(format!("`{word}` is not a number")))
    }

    fn decimal(&mut self, start: usize) -> Option<Token<'a>> {
        if self.rest().starts_with(b".") {
            self.word();
        }
        let in_exponent = self.text[..self.at.offset].ends_with(['e', 'E']);
        if in_exponent && matches!(self.rest(), [b'+' | b'-', ..]) {
            self.word();
        }
        Some(Token::Double(self.text[start..self.at.offset].parse::<f64>().ok()?.to_bits()))
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.at.line, message)
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}
