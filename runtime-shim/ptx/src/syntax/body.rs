//! The statements of a function's body.

use super::{Declaration, Operand, Parser, Token};
use crate::{Error, Result};

#[derive(Debug)]
pub enum Statement<'a> {
    Instruction(Instruction<'a>),
    Declaration(Declaration<'a>),
    Label(&'a str),
    /// `name: .branchtargets a, b;`
    BranchTargets(&'a str, Vec<&'a str>),
    /// `.loc`, with the position of the call that it was inlined into.
    Location(SourcePosition, Option<SourcePosition>),
    Scope(Vec<Statement<'a>>),
}

#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    pub line: u32,
    /// `@p` or `@!p`.
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
}

/// A file's number, a line and a column.
pub type SourcePosition = [u32; 3];

impl<'a> Parser<'a> {
    /// `{ statements }`
    pub fn scope(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect(b'{')?;
        let mut statements = Vec::new();
        while !self.eat(b'}')? {
            self.statement(&mut statements)?;
        }
        Ok(statements)
    }

    fn statement(&mut self, statements: &mut Vec<Statement<'a>>) -> Result<()> {
        let line = self.line();
        match self.peek() {
            Token::Punctuation(b'{') => {
                statements.push(Statement::Scope(self.nested(Self::scope)?))
            }
            Token::Punctuation(b';') | Token::Dotted("pragma") => self.skip_statement()?,
            Token::Dotted("loc") => statements.push(self.location()?),
            Token::Dotted("reg" | "param" | "local" | "shared") => {
                statements.extend(self.declarations()?.into_iter().map(Statement::Declaration));
            }
            Token::Dotted(other) => {
                return Err(Error::unsupported(line, format!("`.{other}` inside a function")));
            }
            _ => {
                let guard = if self.eat(b'@')? { Some(self.guard()?) } else { None };
                let word = self.word()?;
                if guard.is_none() && self.eat(b':')? {
                    statements.extend(self.labelled(word)?);
                } else {
                    statements.push(Statement::Instruction(self.instruction(line, guard, word)?));
                }
            }
        }
        Ok(())
    }

    fn guard(&mut self) -> Result<Operand<'a>> {
        let negated = self.eat(b'!')?;
        let predicate = Operand::Name(self.word()?);
        Ok(if negated { Operand::Not(Box::new(predicate)) } else { predicate })
    }

    fn labelled(&mut self, name: &'a str) -> Result<Option<Statement<'a>>> {
        Ok(match self.peek() {
            Token::Dotted("branchtargets") => {
                self.advance()?;
                Some(Statement::BranchTargets(name, self.list(b';', Self::word)?))
            }
            // An indirect call's own arguments say all that its prototype would.
            Token::Dotted("callprototype" | "calltargets") => {
                self.skip_statement().map(|()| None)?
            }
            _ => Some(Statement::Label(name)),
        })
    }

    fn instruction(
        &mut self,
        line: u32,
        guard: Option<Operand<'a>>,
        opcode: &'a str,
    ) -> Result<Instruction<'a>> {
        let mut modifiers = Vec::new();
        while let Some(modifier) = self.eat_dotted()? {
            modifiers.push(modifier);
        }
        let operands = self.list(b';', |parser| match opcode == "call" && parser.eat(b'(')? {
            true => parser.list(b')', Self::operand).map(Operand::List),
            false => parser.operand(),
        })?;
        Ok(Instruction { line, guard, opcode, modifiers, operands })
    }

    fn location(&mut self) -> Result<Statement<'a>> {
        self.advance()?;
        let position = self.source_position()?;
        let mut inlined_at = None;
        while self.eat(b',')? {
            match self.word()? {
                "inlined_at" => inlined_at = Some(self.source_position()?),
                _ if self.eat_dotted()?.is_some() && self.at(b'+') => _ = self.integer()?,
                _ => _ = self.operand()?,
            }
        }
        Ok(Statement::Location(position, inlined_at))
    }

    fn source_position(&mut self) -> Result<SourcePosition> {
        Ok([self.number()?, self.number()?, self.number()?])
    }
}
