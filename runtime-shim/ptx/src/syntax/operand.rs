//! Operands, and the constant expressions in them.

use super::{Parser, Token};
use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand<'a> {
    /// A register, variable, label or function.
    Name(&'a str),
    /// `%tid.x`, or an element of a vector register.
    Component(&'a str, &'a str),
    /// `name+4`.
    Offset(&'a str, i64),
    Integer(i64),
    Single(u32),
    Double(u64),
    /// `!p`.
    Not(Box<Operand<'a>>),
    /// `-a`, in `vmad`.
    Negated(Box<Operand<'a>>),
    /// `{a, b}`.
    Vector(Vec<Operand<'a>>),
    /// `[a+4]`, or `[texture, {x, y}]`.
    Address(Vec<Operand<'a>>),
    /// `(a, b)` in a call.
    List(Vec<Operand<'a>>),
    /// `d|p`.
    Pair(Box<[Operand<'a>; 2]>),
    /// `_`: a result that is thrown away.
    Sink,
}

/// Binary operators by their first character, the loosest first.
const PRECEDENCE: [&[u8]; 6] = [b"|", b"^", b"&", b"<>", b"+-", b"*/%"];

impl<'a> Parser<'a> {
    pub fn operand(&mut self) -> Result<Operand<'a>> {
        let first = self.nested(Self::single_operand)?;
        Ok(match self.eat(b'|')? {
            true => Operand::Pair(Box::new([first, self.single_operand()?])),
            false => first,
        })
    }

    fn single_operand(&mut self) -> Result<Operand<'a>> {
        Ok(if let Token::Word(name) = self.peek() {
            self.advance()?;
            match self.eat_dotted()? {
                Some(component) => Operand::Component(name, component),
                None if self.at(b'+') || self.at(b'-') => Operand::Offset(name, self.integer()?),
                None if name == "_" => Operand::Sink,
                None if name == "WARP_SZ" => Operand::Integer(32),
                None => Operand::Name(name),
            }
        } else if self.eat(b'{')? {
            Operand::Vector(self.list(b'}', Self::operand)?)
        } else if self.eat(b'[')? {
            Operand::Address(self.list(b']', Self::operand)?)
        } else if self.eat(b'!')? {
            Operand::Not(Box::new(self.nested(Self::single_operand)?))
        } else {
            self.constant()?
        })
    }

    pub fn constant(&mut self) -> Result<Operand<'a>> {
        self.binary(0)
    }

    pub fn integer(&mut self) -> Result<i64> {
        match self.constant()? {
            Operand::Integer(value) => Ok(value),
            _ => Err(self.error("expected an integer")),
        }
    }

    fn binary(&mut self, level: usize) -> Result<Operand<'a>> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.nested(Self::unary) };
        let mut value = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|&&operator| self.at(operator)) {
            self.advance()?;
            if matches!(operator, b'<' | b'>') {
                self.expect(operator)?;
            }
            let result = match (value, self.binary(level + 1)?) {
                (Operand::Integer(left), Operand::Integer(right)) => apply(operator, left, right),
                _ => None,
            };
            value = Operand::Integer(result.ok_or_else(|| self.error("invalid constant"))?);
        }
        Ok(value)
    }

    fn unary(&mut self) -> Result<Operand<'a>> {
        if let Token::Word(_) = self.peek() {
            return self.single_operand();
        }
        Ok(match self.advance()? {
            Token::Integer(value) => Operand::Integer(value as i64),
            Token::Single(bits) => Operand::Single(bits),
            Token::Double(bits) => Operand::Double(bits),
            Token::Punctuation(b'(') => {
                let value = self.constant()?;
                self.expect(b')')?;
                value
            }
            Token::Punctuation(sign @ (b'+' | b'-' | b'~')) => {
                match (sign, self.nested(Self::unary)?) {
                    (b'+', value) => value,
                    (b'~', Operand::Integer(value)) => Operand::Integer(!value),
                    (b'-', Operand::Integer(value)) => Operand::Integer(value.wrapping_neg()),
                    (b'-', Operand::Single(bits)) => Operand::Single(bits ^ (1 << 31)),
                    (b'-', Operand::Double(bits)) => Operand::Double(bits ^ (1 << 63)),
                    (b'-', name @ (Operand::Name(_) | Operand::Component(..))) => {
                        Operand::Negated(Box::new(name))
                    }
                    _ => return Err(self.error("invalid constant")),
                }
            }
            _ => return Err(self.error("expected an operand")),
        })
    }
}

fn apply(operator: u8, left: i64, right: i64) -> Option<i64> {
    match operator {
        b'|' => Some(left | right),
        b'^' => Some(left ^ right),
        b'&' => Some(left & right),
        b'<' => left.checked_shl(right.try_into().ok()?),
        b'>' => left.checked_shr(right.try_into().ok()?),
        b'+' => Some(left.wrapping_add(right)),
        b'-' => Some(left.wrapping_sub(right)),
        b'*' => Some(left.wrapping_mul(right)),
        b'/' => left.checked_div(right),
        _ => left.checked_rem(right),
    }
}
