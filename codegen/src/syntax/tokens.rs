//! A translation unit's tokens, addressed by index, with its brackets paired.

use std::ops::Range;

use crate::lexer::{Kind, Token, lex};

pub struct Tokens<'text> {
    pub text: &'text [u8],
    tokens: Vec<Token>,
    /// For a bracket, the index of its partner. For any other token, its own.
    partners: Vec<u32>,
}

/// Directives stand apart from the tokens, because a line marker may fall between any two.
pub struct Directive {
    pub span: Range<usize>,
    pub is_pragma: bool,
    pub next_token: usize,
}

impl<'text> Tokens<'text> {
    pub fn new(text: &'text [u8]) -> (Self, Vec<Directive>) {
        let (mut tokens, mut partners, mut directives) = (Vec::new(), Vec::new(), Vec::new());
        let mut open = Vec::new();
        for token in lex(text) {
            let index = tokens.len();
            if token.kind == Kind::Directive {
                let is_pragma = text[token.span.clone()].starts_with(b"#pragma");
                directives.push(Directive { span: token.span, is_pragma, next_token: index });
                continue;
            }
            partners.push(index as u32);
            match text[token.span.start] {
                b'(' | b'[' | b'{' => open.push(index),
                b')' | b']' | b'}' => {
                    if let Some(opening) = open.pop() {
                        partners.swap(opening, index);
                    }
                }
                _ => {}
            }
            tokens.push(token);
        }
        (Tokens { text, tokens, partners }, directives)
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn span(&self, index: usize) -> Range<usize> {
        self.tokens[index].span.clone()
    }

    /// The token's spelling. It is empty past either end, so that looking around needs no checks.
    pub fn at(&self, index: usize) -> &'text [u8] {
        self.tokens.get(index).map_or(b"", |token| &self.text[token.span.clone()])
    }

    pub fn before(&self, index: usize) -> &'text [u8] {
        self.at(index.wrapping_sub(1))
    }

    pub fn is(&self, index: usize, kind: Kind) -> bool {
        self.tokens.get(index).is_some_and(|token| token.kind == kind)
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners.get(index).map_or(index, |&partner| partner as usize)
    }

    /// The index after this token, or after the group that it opens.
    pub fn skip(&self, index: usize) -> usize {
        self.partner(index).max(index) + 1
    }

    /// The indices from `start` to the end of the enclosing brackets, passing over groups. A group
    /// that is never closed ends them too, or each search would run to the end of the file.
    pub fn siblings(&self, start: usize) -> impl Iterator<Item = usize> {
        let is_sibling = |&index: &usize| match self.at(index) {
            b"" | b")" | b"]" | b"}" => false,
            b"(" | b"[" | b"{" => self.partner(index) != index,
            _ => true,
        };
        std::iter::successors(Some(start), |&index| Some(self.skip(index))).take_while(is_sibling)
    }

    /// Whether no blank separates this token from the next.
    pub fn touches_next(&self, index: usize) -> bool {
        self.tokens.get(index + 1).is_some_and(|next| next.span.start == self.span(index).end)
    }

    /// The token that holds this byte of the text, or else the next one.
    pub fn index_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.span.end <= offset)
    }

    /// The items between the commas of the list that this bracket opens.
    pub fn list_items(&self, opening: usize) -> Vec<Range<usize>> {
        let (mut items, mut at, closing) = (Vec::new(), opening + 1, self.partner(opening));
        while at < closing {
            let start = at;
            while at < closing && self.at(at) != b"," {
                at = self.skip_with_angles(at);
            }
            items.push(start..at);
            at += 1;
        }
        items
    }

    pub fn opens_standard_attribute(&self, index: usize) -> bool {
        self.at(index) == b"[" && self.at(index + 1) == b"["
    }

    /// The index after the attribute that starts here, in any of its spellings.
    pub fn skip_attribute(&self, index: usize) -> Option<usize> {
        match self.at(index) {
            b"__attribute__" | b"__attribute" | b"alignas" | b"__declspec" => {
                Some(self.skip(index + 1))
            }
            _ => self.opens_standard_attribute(index).then(|| self.skip(index)),
        }
    }
}
