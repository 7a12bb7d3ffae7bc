//! The front of a declaration or of a parameter: its specifiers, and its declarator up to the name.
//!
//! No name's meaning is known here. As in C++ itself, the first name is the type, unless a keyword
//! has given one, and the next is what is declared.

use std::ops::Range;

use super::angles::List;
use super::tokens::Tokens;
use crate::lexer::Kind;

#[derive(Default)]
pub struct Head {
    /// The first token that is neither a mark nor an attribute. More of either may go before it,
    /// and so may a specifier.
    pub specifiers: usize,
    pub marks: Vec<usize>,
    /// Specifiers such as `static`, and the keywords of the type.
    pub keywords: Vec<usize>,
    /// Standard attributes that nvcc takes among the specifiers, and C++ only before them.
    pub late_attributes: Vec<Range<usize>>,
    /// The opening brace of a class that the type defines.
    pub class_body: Option<usize>,
    /// The unqualified name, or the token that a name would precede.
    pub name: usize,
    pub is_named: bool,
    pub is_pack: bool,
    /// The parenthesis that follows the name: parameters, or perhaps an initializer.
    pub parenthesis: Option<usize>,
    /// The first token after all this that is in none of its brackets.
    pub end: usize,
}

struct Reader<'a> {
    tokens: &'a Tokens<'a>,
    head: Head,
    has_type: bool,
    /// The parentheses around the name, and whether each holds a pointer's or a reference's sign.
    nesting: Vec<(usize, bool)>,
}

impl Head {
    pub fn of_declaration(tokens: &Tokens, start: usize) -> Head {
        read(tokens, start, true)
    }

    pub fn of_parameter(tokens: &Tokens, start: usize) -> Head {
        read(tokens, start, false)
    }

    pub fn has_keyword(&self, tokens: &Tokens, keyword: &[u8]) -> bool {
        self.keywords.iter().any(|&at| tokens.at(at) == keyword)
    }
}

fn read(tokens: &Tokens, start: usize, may_be_constructor: bool) -> Head {
    let mut reader = Reader { tokens, head: Head::default(), has_type: false, nesting: Vec::new() };
    let mut at = start;
    while let Some(next) = reader.skip_mark(at).or_else(|| tokens.skip_attribute(at)) {
        at = next;
    }
    reader.head.specifiers = at;
    loop {
        reader.head.name = at;
        match reader.step(at, may_be_constructor) {
            Progress::Next(next) => at = next,
            Progress::Name { name, next } => return reader.finish_after_name(name, next),
            Progress::End => return reader.finish(at),
        }
    }
}

enum Progress {
    Next(usize),
    Name { name: usize, next: usize },
    End,
}

impl Reader<'_> {
    fn step(&mut self, at: usize, may_be_constructor: bool) -> Progress {
        let tokens = self.tokens;
        if let Some(next) = self.skip_mark(at) {
            return Progress::Next(next);
        }
        if let Some(next) = tokens.skip_attribute(at) {
            if tokens.at(at) == b"alignas" || (tokens.at(at) == b"[" && !self.has_type) {
                self.head.late_attributes.push(at..next);
            }
            return Progress::Next(next);
        }
        match tokens.at(at) {
            b"..." => self.head.is_pack = true,
            b"*" | b"&" => self.nesting.last_mut().into_iter().for_each(|level| level.1 = true),
            b"(" if opens_nested_declarator(tokens, at) => self.nesting.push((at, false)),
            b"struct" | b"class" | b"union" | b"enum" => return Progress::Next(self.class(at)),
            b"operator" => return Progress::Name { name: at, next: skip_operator(tokens, at) },
            b"explicit" if tokens.at(at + 1) == b"(" => return Progress::Next(tokens.skip(at + 1)),
            word if is_specifier(word) || is_type_keyword(word) => {
                self.has_type |= is_type_keyword(word);
                self.head.keywords.push(at);
            }
            _ if tokens.is(at, Kind::Literal) && tokens.before(at) == b"extern" => {}
            word if tokens.is(at, Kind::Identifier) || matches!(word, b"::" | b"~") => {
                return self.name(at, may_be_constructor);
            }
            _ => return Progress::End,
        }
        Progress::Next(at + 1)
    }

    fn name(&mut self, start: usize, may_be_constructor: bool) -> Progress {
        let tokens = self.tokens;
        let (name, next) = qualified_name(tokens, start);
        if tokens.at(next) == b"::" {
            // The class of a pointer to a member, or of an operator.
            return Progress::Next(next + 1);
        }
        let is_computed = computes_type(tokens.at(name));
        if is_computed && tokens.at(name + 2) == b"auto" {
            self.head.keywords.push(name + 2);
        }
        let is_constructor =
            may_be_constructor && tokens.at(next) == b"(" && !opens_nested_declarator(tokens, next);
        if !is_computed && (self.has_type || is_constructor) {
            return Progress::Name { name, next };
        }
        self.has_type = true;
        Progress::Next(next)
    }

    /// Returns the index after a class or an enumeration, which may be defined here.
    fn class(&mut self, key: usize) -> usize {
        let tokens = self.tokens;
        self.has_type = true;
        let mut at = key + 1 + usize::from(matches!(tokens.at(key + 1), b"class" | b"struct"));
        while let Some(next) = tokens.skip_mark(at).or_else(|| tokens.skip_attribute(at)) {
            at = next;
        }
        if tokens.is(at, Kind::Identifier) || tokens.at(at) == b"::" {
            at = qualified_name(tokens, at).1;
        }
        if matches!(tokens.at(at), b"final" | b"__final")
            && matches!(tokens.at(at + 1), b":" | b"{")
        {
            at += 1;
        }
        if tokens.at(at) == b":" {
            while !matches!(tokens.at(at), b"{" | b";" | b"}" | b"") {
                let is_list = tokens.opens_angle(at);
                at = if is_list { tokens.skip_list(at, List::Arguments) } else { tokens.skip(at) };
            }
        }
        if tokens.at(at) != b"{" {
            return at;
        }
        self.head.class_body = (tokens.at(key) != b"enum").then_some(at);
        tokens.skip(at)
    }

    fn skip_mark(&mut self, at: usize) -> Option<usize> {
        self.tokens.skip_mark(at).inspect(|_| self.head.marks.push(at))
    }

    fn finish_after_name(mut self, name: usize, mut at: usize) -> Head {
        let tokens = self.tokens;
        (self.head.name, self.head.is_named) = (name, true);
        while tokens.opens_standard_attribute(at) {
            at = tokens.skip(at);
        }
        while tokens.at(at) == b")" && self.nesting.pop_if(|level| !level.1).is_some() {
            at += 1;
        }
        if tokens.at(at) == b"(" {
            self.head.parenthesis = Some(at);
            at = tokens.skip(at);
        }
        self.finish(at)
    }

    fn finish(mut self, at: usize) -> Head {
        let outermost = self.nesting.first().map(|&(opening, _)| self.tokens.skip(opening));
        self.head.end = outermost.unwrap_or(at).max(at);
        self.head
    }
}

/// The last identifier of `a::b<c>::d`, and the index after the whole.
pub fn qualified_name(tokens: &Tokens, start: usize) -> (usize, usize) {
    let mut at = start + usize::from(tokens.at(start) == b"::");
    loop {
        at += usize::from(matches!(tokens.at(at), b"template" | b"~"));
        let next = match tokens.at(at + 1) {
            b"<" => tokens.skip_list(at + 1, List::Arguments),
            b"(" if computes_type(tokens.at(at)) => tokens.skip(at + 1),
            _ => at + 1,
        };
        let follower = tokens.at(next + 1);
        let goes_on = follower == b"~" || tokens.is(next + 1, Kind::Identifier);
        if tokens.at(next) != b"::" || !goes_on || follower == b"operator" {
            return (at, next);
        }
        at = next + 1;
    }
}

/// Returns the index of the operator's parameters, or of what closes the brackets around its name.
fn skip_operator(tokens: &Tokens, keyword: usize) -> usize {
    let mut at = tokens.skip(keyword + 1);
    if computes_type(tokens.at(keyword + 1)) {
        at = tokens.skip(at);
    }
    while !matches!(tokens.at(at), b"(" | b")" | b";" | b"{" | b"}" | b"") {
        at = tokens.skip_with_angles(at);
    }
    at
}

fn opens_nested_declarator(tokens: &Tokens, opening: usize) -> bool {
    let first = tokens.skip_mark(opening + 1).unwrap_or(opening + 1);
    let is_member_pointer = || {
        let next = qualified_name(tokens, first).1;
        tokens.at(next) == b"::" && tokens.at(next + 1) == b"*"
    };
    let next = tokens.skip(opening);
    // As in `T (max)(T, T)`, which keeps a macro away.
    let has_suffix =
        matches!(tokens.at(next), b"(" | b"[") && !tokens.opens_standard_attribute(next);
    matches!(tokens.at(first), b"*" | b"&")
        || has_suffix
        || (tokens.is(first, Kind::Identifier) && is_member_pointer())
}

fn computes_type(word: &[u8]) -> bool {
    matches!(
        word,
        b"decltype"
            | b"__decltype"
            | b"typeof"
            | b"__typeof__"
            | b"__typeof"
            | b"_Atomic"
            | b"__underlying_type"
    )
}

#[rustfmt::skip]
fn is_specifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"const" | b"__const" | b"__const__" | b"volatile" | b"__volatile__" | b"__restrict"
            | b"__restrict__" | b"typename" | b"static" | b"extern" | b"register" | b"mutable"
            | b"thread_local" | b"__thread" | b"inline" | b"__inline" | b"__inline__" | b"virtual"
            | b"explicit" | b"friend" | b"typedef" | b"constexpr" | b"consteval" | b"constinit"
            | b"__extension__"
    )
}

#[rustfmt::skip]
fn is_type_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"void" | b"bool" | b"char" | b"char8_t" | b"char16_t" | b"char32_t" | b"wchar_t"
            | b"short" | b"int" | b"long" | b"signed" | b"__signed__" | b"unsigned" | b"float"
            | b"double" | b"auto" | b"__int128" | b"_Float16" | b"__bf16" | b"_Complex"
            | b"__complex__"
    )
}
