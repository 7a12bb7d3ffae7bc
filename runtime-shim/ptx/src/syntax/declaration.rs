//! Declarations of registers, parameters and variables.

use super::{Operand, Parser, Token};
use crate::scalar::Scalar;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Declaration<'a> {
    pub line: u32,
    /// The state space: `reg`, `param`, `shared` and so on.
    pub space: &'a str,
    pub name: &'a str,
    pub scalar: Scalar,
    /// 2 or 4 under `.v2` or `.v4`, else 1.
    pub vector: u32,
    pub alignment: u32,
    /// The number of array elements: 1 for a scalar, 0 for an array of unstated length.
    pub length: u64,
    /// The count in `%r<10>`.
    pub numbered: Option<u32>,
    pub is_managed: bool,
    pub initializer: Vec<Initializer<'a>>,
}

/// One element of an initialiser.
#[derive(Clone, Debug)]
pub enum Initializer<'a> {
    Constant(Operand<'a>),
    /// `name+4` or `generic(name)+4`; `0xFF00(…)` around it picks one byte, here with a shift of 8.
    Address {
        name: &'a str,
        generic: bool,
        offset: i64,
        shift: u32,
    },
}

impl Declaration<'_> {
    pub fn size(&self) -> u64 {
        self.length.saturating_mul(u64::from(self.vector * self.scalar.bytes()))
    }
}

impl<'a> Parser<'a> {
    /// A declaration of one name, from its state space on.
    pub fn declaration(&mut self) -> Result<Declaration<'a>> {
        let line = self.line();
        let space = self.eat_dotted()?.ok_or_else(|| self.expected("a state space"))?;
        let (mut scalar, mut vector, mut alignment, mut is_managed) = (None, 1, 1u32, false);
        while let Some(word) = self.eat_dotted()? {
            match word {
                // After the type, `.ptr.align` describes what the parameter points at.
                "align" if scalar.is_some() && space == "param" => _ = self.number::<u32>()?,
                "align" => alignment = self.number()?,
                "v2" => vector = 2,
                "v4" => vector = 4,
                "attribute" => {
                    self.expect(b'(')?;
                    is_managed |= self.list(b')', Self::eat_dotted)?.contains(&Some("managed"));
                }
                "ptr" | "global" | "shared" | "const" | "local" => {}
                _ => {
                    let unknown = || Error::unsupported(line, format!("the type `.{word}`"));
                    scalar = Some(Scalar::named(word).ok_or_else(unknown)?);
                }
            }
        }
        let scalar = scalar.ok_or_else(|| self.expected("a type"))?;
        if !alignment.is_power_of_two() {
            return Err(self.error("an alignment must be a power of two"));
        }
        let alignment = alignment.max(scalar.bytes() * vector);
        let (name, length, numbered, initializer) = ("", 1, None, Vec::new());
        let common = Declaration {
            line,
            space,
            name,
            scalar,
            vector,
            alignment,
            length,
            numbered,
            is_managed,
            initializer,
        };
        self.declarator(common)
    }

    /// A declaration of one or more names, with its semicolon.
    pub fn declarations(&mut self) -> Result<Vec<Declaration<'a>>> {
        let mut declarations = vec![self.declaration()?];
        while self.eat(b',')? {
            let common = Declaration { initializer: Vec::new(), ..declarations[0] };
            declarations.push(self.declarator(common)?);
        }
        self.expect(b';')?;
        Ok(declarations)
    }

    fn declarator(&mut self, common: Declaration<'a>) -> Result<Declaration<'a>> {
        let mut declared = Declaration { name: self.word()?, length: 1, numbered: None, ..common };
        if self.eat(b'<')? {
            declared.numbered = Some(self.number()?);
            self.expect(b'>')?;
        }
        while self.eat(b'[')? {
            let dimension = if self.at(b']') { 0 } else { self.number()? };
            declared.length = declared.length.saturating_mul(dimension);
            self.expect(b']')?;
        }
        if self.eat(b'=')? {
            self.initializer(&mut declared.initializer)?;
            let given = (declared.initializer.len() as u64).div_ceil(declared.vector.into());
            if declared.length == 0 {
                declared.length = given;
            } else if given > declared.length {
                return Err(self.error(format!("too many initialisers for `{}`", declared.name)));
            }
        }
        Ok(declared)
    }

    fn initializer(&mut self, elements: &mut Vec<Initializer<'a>>) -> Result<()> {
        if self.eat(b'{')? {
            return self.list(b'}', |parser| parser.initializer(elements)).map(drop);
        }
        let element = match self.peek() {
            Token::Word(_) => self.address_initializer(0)?,
            _ => match self.constant()? {
                Operand::Integer(mask) if mask != 0 && self.eat(b'(')? => {
                    let address = self.address_initializer(mask.trailing_zeros())?;
                    self.expect(b')')?;
                    address
                }
                constant => Initializer::Constant(constant),
            },
        };
        elements.push(element);
        Ok(())
    }

    fn address_initializer(&mut self, shift: u32) -> Result<Initializer<'a>> {
        let mut name = self.word()?;
        let generic = name == "generic" && self.eat(b'(')?;
        if generic {
            name = self.word()?;
            self.expect(b')')?;
        }
        let offset = if self.at(b'+') || self.at(b'-') { self.integer()? } else { 0 };
        Ok(Initializer::Address { name, generic, offset, shift })
    }
}
