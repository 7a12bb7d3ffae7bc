//! The cursor over tokens that the rest of the grammar is written with.

use super::lexer::{Lexer, Span, Token};
use crate::{Error, Result};

/// How deep scopes, vectors and expressions may nest; it bounds the parser's own stack.
const MAX_NESTING: u32 = 100;

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    at: Span,
    nesting: u32,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, start: Span) -> Result<Self> {
        let mut lexer = Lexer::new(text, start);
        let (token, at) = lexer.next()?;
        Ok(Self { lexer, token, at, nesting: 0 })
    }

    pub fn peek(&self) -> Token<'a> {
        self.token
    }

    pub fn line(&self) -> u32 {
        self.at.line
    }

    pub fn advance(&mut self) -> Result<Token<'a>> {
        let token = self.token;
        (self.token, self.at) = self.lexer.next()?;
        Ok(token)
    }

    pub fn at(&self, punctuation: u8) -> bool {
        self.token == Token::Punctuation(punctuation)
    }

    pub fn eat(&mut self, punctuation: u8) -> Result<bool> {
        let found = self.at(punctuation);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        match self.eat(punctuation)? {
            true => Ok(()),
            false => Err(self.expected(&format!("`{}`", punctuation as char))),
        }
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.token else { return Err(self.expected("a name")) };
        self.advance().map(|_| word)
    }

    pub fn eat_dotted(&mut self) -> Result<Option<&'a str>> {
        let Token::Dotted(word) = self.token else { return Ok(None) };
        self.advance().map(|_| Some(word))
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let Token::Integer(value) = self.token else { return Err(self.expected("an integer")) };
        let value = T::try_from(value).map_err(|_| self.error(format!("{value} is too large")))?;
        self.advance().map(|_| value)
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.nested(|parser| {
            let mut items = Vec::new();
            while !parser.eat(close)? {
                if !items.is_empty() {
                    parser.expect(b',')?;
                }
                items.push(item(parser)?);
            }
            Ok(items)
        })
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("nested more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    /// Skips `{ … }` and says where it starts.
    pub fn skip_braces(&mut self) -> Result<Span> {
        if !self.at(b'{') {
            return Err(self.expected("`{`"));
        }
        let start = self.at;
        self.lexer.skip_to_closing_brace()?;
        self.advance().map(|_| start)
    }

    pub fn skip_statement(&mut self) -> Result<()> {
        while !self.eat(b';')? {
            if self.advance()? == Token::End {
                return Err(self.expected("`;`"));
            }
        }
        Ok(())
    }

    pub fn skip_rest_of_line(&mut self, line: u32) -> Result<()> {
        while self.line() == line && self.token != Token::End {
            self.advance()?;
        }
        Ok(())
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.token {
            Token::Word(word) => format!("`{word}`"),
            Token::Dotted(word) => format!("`.{word}`"),
            Token::Punctuation(byte) => format!("`{}`", byte as char),
            Token::Text(_) => "a string".into(),
            Token::Integer(_) | Token::Single(_) | Token::Double(_) => "a number".into(),
            Token::End => "the end of the text".into(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.line(), message)
    }
}
