//! Splits C++ text into tokens. It works on bytes, since comments and literals may hold any.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Number,
    /// A string or character literal, with its prefix.
    Literal,
    /// `<` and `>` never join with their like, so that chevrons and template brackets stay apart.
    Punctuation,
    /// A whole line that starts with `#`.
    Directive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
}

pub fn lex(text: &[u8]) -> impl Iterator<Item = Token> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = skip_blanks(text, position);
        let (kind, end) = scan(text, start)?;
        position = end;
        Some(Token { kind, span: start..end })
    })
}

fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    loop {
        at = match &text[at..] {
            [byte, ..] if byte.is_ascii_whitespace() => at + 1,
            [b'/', b'/', ..] => line_end(text, at),
            [b'/', b'*', ..] => after(text, at + 2, b"*/"),
            _ => return at,
        };
    }
}

fn scan(text: &[u8], start: usize) -> Option<(Kind, usize)> {
    Some(match &text[start..] {
        [] => return None,
        [b'#', ..] if start == 0 || text[start - 1] == b'\n' => {
            (Kind::Directive, line_end(text, start))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_end(text, start)),
        [b'"' | b'\'', ..] => (Kind::Literal, quoted_end(text, start)),
        [byte, ..] if is_word(*byte) => word_or_prefixed_literal(text, start),
        [b'.', b'.', b'.', ..] => (Kind::Punctuation, start + 3),
        [b':', b':', ..] | [b'-', b'>', ..] | [b'<' | b'>' | b'=' | b'!', b'=', ..] => {
            (Kind::Punctuation, start + 2)
        }
        _ => (Kind::Punctuation, start + 1),
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn word_or_prefixed_literal(text: &[u8], start: usize) -> (Kind, usize) {
    let end = start + text[start..].iter().take_while(|&&byte| is_word(byte)).count();
    match (&text[start..end], text.get(end)) {
        (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(b'"')) => (Kind::Literal, raw_end(text, end)),
        (b"L" | b"u" | b"U" | b"u8", Some(b'"' | b'\'')) => (Kind::Literal, quoted_end(text, end)),
        _ => (Kind::Identifier, end),
    }
}

fn number_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at += match &text[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', digit, ..] if digit.is_ascii_alphanumeric() => 2,
            [byte, ..] if is_word(*byte) || *byte == b'.' => 1,
            _ => return at,
        };
    }
}

/// An unterminated literal ends with its line, and is clang's to report.
fn quoted_end(text: &[u8], opening: usize) -> usize {
    let mut at = opening + 1;
    loop {
        at += match &text[at..] {
            [] | [b'\n', ..] => return at,
            [byte, ..] if *byte == text[opening] => return at + 1,
            [b'\\', _, ..] => 2,
            _ => 1,
        };
    }
}

fn raw_end(text: &[u8], quote: usize) -> usize {
    const LONGEST_DELIMITER: usize = 16;
    let rest = &text[quote + 1..];
    match rest.iter().take(LONGEST_DELIMITER + 1).position(|&byte| byte == b'(') {
        Some(length) => after(text, quote + length + 2, &[b")", &rest[..length], b"\""].concat()),
        None => quoted_end(text, quote),
    }
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |offset| from + offset)
}

fn after(text: &[u8], from: usize, needle: &[u8]) -> usize {
    memchr::memmem::find(&text[from..], needle).map_or(text.len(), |at| from + at + needle.len())
}

/// The bytes that a narrow string literal stands for.
pub fn string_value(literal: &[u8]) -> Option<Vec<u8>> {
    if let Some(raw) = literal.strip_prefix(b"R\"") {
        let fence = raw.iter().position(|&byte| byte == b'(')? + 1;
        return raw.get(fence..raw.len().checked_sub(fence + 1)?).map(<[u8]>::to_vec);
    }
    let mut rest = literal.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    let mut value = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let (byte, length) = match rest {
            [b'\\', b'0'..=b'7', ..] => numeric_escape(rest, 1, 3, 8),
            [b'\\', b'x', ..] => numeric_escape(rest, 2, 2, 16),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (*other, 2),
            _ => (rest[0], 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
    Some(value)
}

fn numeric_escape(escape: &[u8], prefix: usize, most_digits: usize, radix: u32) -> (u8, usize) {
    let digits = escape[prefix..].iter().take(most_digits);
    let (value, length) = digits
        .map_while(|&digit| char::from(digit).to_digit(radix))
        .fold((0, prefix), |(value, length), digit| (value * radix + digit, length + 1));
    (value as u8, length)
}

/// The line number and file name in `# 12 "file.cu" 2`.
pub fn line_marker(line: &[u8]) -> Option<(u32, Vec<u8>)> {
    let rest = line.strip_prefix(b"# ")?;
    let number = rest.split(|&byte| byte == b' ').next()?;
    let name = rest.get(number.len() + 1..=rest.iter().rposition(|&byte| byte == b'"')?)?;
    Some((str::from_utf8(number).ok()?.parse().ok()?, string_value(name)?))
}
