//! Hides inline PTX and NVVM intrinsics from clang, which believes that it compiles for x86.
//!
//! x86 rejects or rewrites PTX's constraints and reads `{}` and `%` its own way. So each operand
//! gets `r`, which keeps any scalar's type, and the real text travels in the template, in hex.

use std::ops::Range;

use super::Source;
use super::edits::Edits;
use super::outline::Sides;
use super::tokens::Tokens;
use crate::lexer::{Kind, lex, string_value};

const PREFIX: &str = "cleave.ptx ";

/// An inline PTX statement, as LLVM wants it.
#[derive(Debug, Default, PartialEq)]
pub struct SetAside {
    pub template: Vec<u8>,
    /// Each operand's constraint letter, outputs first.
    pub letters: Vec<u8>,
}

impl SetAside {
    pub fn encode(&self) -> String {
        format!("{PREFIX}{} {}", hex::encode(&self.template), hex::encode(&self.letters))
    }

    /// Whether it holds no instruction, and so can stay in host code.
    pub fn is_blank(&self) -> bool {
        is_blank(&self.template)
    }

    pub fn decode(placeholder: &str) -> Option<SetAside> {
        let (template, letters) = placeholder.strip_prefix(PREFIX)?.split_once(' ')?;
        Some(SetAside {
            template: hex::decode(template).ok()?,
            letters: hex::decode(letters).ok()?,
        })
    }
}

pub fn lower(source: &Source, edits: &mut Edits) {
    let tokens = source.tokens;
    let is_keyword = |&at: &usize| matches!(tokens.at(at), b"asm" | b"__asm" | b"__asm__");
    for keyword in (0..tokens.len()).filter(is_keyword) {
        let function = source.outline.functions_around(keyword).next();
        lower_asm(tokens, keyword, function.map_or(Sides::Unmarked, |it| it.sides), edits);
    }
}

fn lower_asm(tokens: &Tokens, keyword: usize, sides: Sides, edits: &mut Edits) {
    let Some(statement) = parse(tokens, keyword) else { return };
    // nvcc does not insist on a comma between operands.
    for end in statement.operands.iter().map(|operand| tokens.partner(operand.constraint.end)) {
        if tokens.is(end + 1, Kind::Literal) || tokens.at(end + 1) == b"[" {
            edits.insert_after(end, ",");
        }
    }
    let Some(template) = concatenation(tokens, statement.template.clone()) else { return };
    let first_literal = statement.template.start;
    if template.starts_with(b"llvm.") {
        // An annotation on an intrinsic would take its address, which LLVM forbids.
        return edits.insert_before(first_literal, "\"cleave.\" ");
    }
    let constraints: Vec<_> = statement
        .operands
        .iter()
        .map(|operand| concatenation(tokens, operand.constraint.clone()).unwrap_or_default())
        .collect();
    let is_ptx = match sides {
        Sides::Device => true,
        // It only pins values. In any register, it means the same to both sides.
        _ if is_blank(&template) => {
            constraints.iter().all(|constraint| stand_in(constraint).is_some())
                && (sides == Sides::Both
                    || constraints.concat().iter().any(|it| b"hlfd".contains(it)))
        }
        _ => looks_like_ptx(&template),
    };
    if !is_ptx {
        return;
    }

    let mut letters = Vec::new();
    for (operand, constraint) in statement.operands.iter().zip(&constraints) {
        let stand_in = stand_in(constraint).unwrap_or_else(|| {
            let message = "inline PTX takes the constraints h, r, l, q, f, d, n and C";
            edits.error(operand.constraint.start, message);
            constraint.iter().copied().filter(|byte| b"=+&".contains(byte)).chain(*b"r").collect()
        });
        letters.extend(constraint.last());
        edits.remove(operand.constraint.clone());
        edits.replace(operand.constraint.start, [b"\"", &stand_in[..], b"\""].concat());
    }
    let template = translate(&template, &statement.operands).unwrap_or_else(|| {
        edits.error(first_literal, "this inline PTX names an operand that it does not have");
        Vec::new()
    });
    edits.remove(statement.template);
    edits.replace(first_literal, format!("\"{}\"", SetAside { template, letters }.encode()));
}

/// The constraint that clang is given for one of PTX's.
fn stand_in(constraint: &[u8]) -> Option<Vec<u8>> {
    let (&letter, modifiers) = constraint.split_last()?;
    let letter = match letter {
        b'n' | b'0'..=b'9' => letter,
        b'c' | b'h' | b'r' | b'l' | b'q' | b'f' | b'd' | b'C' => b'r',
        _ => return None,
    };
    modifiers.iter().all(|byte| b"=+&".contains(byte)).then(|| [modifiers, &[letter]].concat())
}

/// PTX has the comments of C++.
fn is_blank(template: &[u8]) -> bool {
    lex(template).next().is_none()
}

struct Statement<'text> {
    template: Range<usize>,
    operands: Vec<Operand<'text>>,
}

struct Operand<'text> {
    name: Option<&'text [u8]>,
    constraint: Range<usize>,
}

fn parse<'text>(tokens: &Tokens<'text>, keyword: usize) -> Option<Statement<'text>> {
    let opening = (keyword + 1..).find(|&at| !tokens.is(at, Kind::Identifier))?;
    let literals_from =
        |start: usize| start..(start..).find(|&at| !tokens.is(at, Kind::Literal)).unwrap_or(start);
    let template = literals_from(opening + 1);
    if tokens.at(opening) != b"(" || template.is_empty() {
        return None;
    }
    let operands = tokens
        .siblings(template.end)
        .filter(|&at| tokens.is(at, Kind::Literal) && !tokens.is(at - 1, Kind::Literal))
        .map(literals_from)
        // A clobber is a literal without an expression.
        .filter(|constraint| tokens.at(constraint.end) == b"(")
        .map(|constraint| {
            let is_named = tokens.before(constraint.start) == b"]";
            Operand { name: is_named.then(|| tokens.before(constraint.start - 1)), constraint }
        })
        .collect();
    Some(Statement { template, operands })
}

fn concatenation(tokens: &Tokens, literals: Range<usize>) -> Option<Vec<u8>> {
    let pieces: Option<Vec<_>> = literals.map(|at| string_value(tokens.at(at))).collect();
    Some(pieces?.concat())
}

/// For functions that run on both sides, or whose qualifier is on an earlier declaration. PTX
/// ends its statements with semicolons and has dots within its opcodes; x86 has no such opcode.
fn looks_like_ptx(template: &[u8]) -> bool {
    let is_dotted = |word: &[u8]| word[0].is_ascii_lowercase() && word.contains(&b'.');
    let is_instruction = |statement: &[u8]| {
        statement
            .split(|byte| byte.is_ascii_whitespace() || b"{}".contains(byte))
            .find(|word| !word.is_empty() && !word.starts_with(b"@") && !word.ends_with(b":"))
            .is_some_and(|opcode| {
                is_dotted(opcode) || matches!(opcode, b".reg" | b"trap" | b"exit" | b"brkpt")
            })
    };
    matches!(template.trim_ascii(), b"{" | b"}")
        || (template.contains(&b';')
            && template.split(|byte| b";\n".contains(byte)).any(is_instruction))
}

/// Rewrites nvcc's `%0`, `%[name]`, `%=` and `%%` in LLVM's notation.
fn translate(template: &[u8], operands: &[Operand]) -> Option<Vec<u8>> {
    let reference = |index: usize| (index < operands.len()).then(|| format!("${{{index}}}"));
    let mut translated = Vec::with_capacity(template.len());
    let mut rest = template;
    while !rest.is_empty() {
        let (piece, length) = match rest {
            [b'%', b'%', ..] => (b"%".to_vec(), 2),
            [b'%', b'=', ..] => (b"${:uid}".to_vec(), 2),
            [b'%', b'0'..=b'9', ..] => {
                let digits = rest[1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                let index = str::from_utf8(&rest[1..=digits]).ok()?.parse().ok()?;
                (reference(index)?.into_bytes(), digits + 1)
            }
            [b'%', b'[', name @ ..] => {
                let name = &name[..name.iter().position(|&byte| byte == b']')?];
                let index = operands.iter().position(|operand| operand.name == Some(name))?;
                (reference(index)?.into_bytes(), name.len() + 3)
            }
            [b'$', ..] => (b"$$".to_vec(), 1),
            _ => (vec![rest[0]], 1),
        };
        translated.extend(piece);
        rest = &rest[length..];
    }
    Some(translated)
}
