//! Recognises one declaration or lambda: what it declares, where its parts are, and its marks.

use std::ops::Range;

use super::angles::List;
use super::head::{Head, qualified_name};
use super::mark::Mark;
use super::tokens::Tokens;
use crate::lexer::Kind;

pub struct Declaration {
    pub extent: Range<usize>,
    /// Its marks include those that follow the declarator.
    pub head: Head,
    pub form: Form,
    pub has_template_parameters: bool,
}

pub enum Form {
    Function(Function),
    Lambda(Function),
    Variable {
        /// The token that starts it.
        initializer: Option<usize>,
    },
    /// A class, an enumeration or an alias.
    Type,
    /// An assertion, an expression, or what is not C++.
    Other,
}

#[derive(Default)]
pub struct Function {
    /// The opening parenthesis, which a lambda may lack.
    pub parameters: Option<usize>,
    /// The opening brace.
    pub body: Option<usize>,
    pub has_trailing_type: bool,
    pub is_defaulted: bool,
}

impl Declaration {
    pub fn read(tokens: &Tokens, start: usize) -> Declaration {
        let (after_prefix, has_template_parameters) = skip_prefix(tokens, start);
        let mut head = Head::of_declaration(tokens, after_prefix);
        let first = tokens.at(head.specifiers);
        let (form, end) = if first == b"using" || head.has_keyword(tokens, b"typedef") {
            (Form::Type, skip_statement(tokens, head.end))
        } else if first == b"namespace" {
            (Form::Other, head.specifiers)
        } else if matches!(first, b"static_assert" | b"concept" | b"return") {
            (Form::Other, skip_statement(tokens, head.end))
        } else if !head.is_named {
            let mut front = head.specifiers..head.end;
            let has_key = |at| matches!(tokens.at(at), b"struct" | b"class" | b"union" | b"enum");
            let form = if front.any(has_key) { Form::Type } else { Form::Other };
            (form, skip_statement(tokens, head.end))
        } else if head.parenthesis.is_some_and(|opening| holds_parameters(tokens, &head, opening)) {
            let mut function = Function { parameters: head.parenthesis, ..Function::default() };
            let end = read_function(tokens, head.end, &mut function, &mut head.marks);
            (Form::Function(function), end)
        } else {
            read_variable(tokens, &mut head)
        };
        Declaration { extent: start..end, head, form, has_template_parameters }
    }

    /// The lambda whose captures `opening` opens, if it does.
    pub fn read_lambda(tokens: &Tokens, opening: usize) -> Option<Declaration> {
        let mut head = Head { specifiers: tokens.skip(opening), name: opening, ..Head::default() };
        loop {
            let at = head.specifiers;
            head.specifiers = match tokens.at(at) {
                b"<" if at == tokens.skip(opening) || !head.marks.is_empty() => {
                    skip_requirement(tokens, tokens.skip_list(at, List::Parameters))
                }
                _ if tokens.mark(at).is_some() => {
                    head.marks.push(at);
                    at + 1
                }
                _ if tokens.opens_standard_attribute(at) => tokens.skip(at),
                _ => break,
            };
        }
        let mut function = Function::default();
        let mut at = head.specifiers;
        if tokens.at(at) == b"(" {
            (function.parameters, at) = (Some(at), tokens.skip(at));
        }
        let goes_on = tokens.is(at, Kind::Identifier)
            || tokens.opens_standard_attribute(at)
            || matches!(tokens.at(at), b"{" | b"->");
        let end = goes_on.then(|| read_function(tokens, at, &mut function, &mut head.marks))?;
        function.body?;
        let form = Form::Lambda(function);
        Some(Declaration { extent: opening..end, head, form, has_template_parameters: false })
    }

    pub fn function(&self) -> Option<&Function> {
        match &self.form {
            Form::Function(function) | Form::Lambda(function) => Some(function),
            _ => None,
        }
    }

    pub fn body(&self) -> Option<usize> {
        self.function()?.body
    }

    pub fn has_mark(&self, tokens: &Tokens, mark: Mark) -> bool {
        self.head.marks.iter().any(|&at| tokens.mark(at) == Some(mark))
    }
}

/// The head of each parameter in the list that `opening` opens.
pub fn parameters(tokens: &Tokens, opening: usize) -> Vec<Head> {
    let (mut heads, mut at, closing) = (Vec::new(), opening + 1, tokens.partner(opening));
    if closing == opening + 2 && tokens.at(at) == b"void" {
        return heads;
    }
    while at < closing {
        let head = Head::of_parameter(tokens, at);
        at = head.end;
        while at < closing && tokens.at(at) != b"," {
            at = tokens.skip_with_angles(at);
        }
        heads.push(head);
        at += 1;
    }
    heads
}

/// The index after the next semicolon, or of the end of the scope.
pub fn skip_statement(tokens: &Tokens, start: usize) -> usize {
    let mut end = start;
    for at in tokens.siblings(start) {
        end = tokens.skip(at);
        if tokens.at(at) == b";" {
            break;
        }
    }
    end
}

/// Passes over templates' heads and a linkage, and says whether any head has parameters.
fn skip_prefix(tokens: &Tokens, mut at: usize) -> (usize, bool) {
    let mut has_parameters = false;
    loop {
        at = match (tokens.at(at), tokens.at(at + 1)) {
            (b"template", b"<") => {
                has_parameters |= tokens.at(at + 2) != b">";
                skip_requirement(tokens, tokens.skip_list(at + 1, List::Parameters))
            }
            (b"template" | b"__extension__", _) | (b"extern", b"template") => at + 1,
            (b"extern", _) if tokens.is(at + 1, Kind::Literal) => at + 2,
            _ => return (at, has_parameters),
        };
    }
}

/// Passes over a `requires` clause, if one starts here.
fn skip_requirement(tokens: &Tokens, mut at: usize) -> usize {
    if tokens.at(at) != b"requires" {
        return at;
    }
    loop {
        at = match tokens.at(at + 1) {
            b"(" => tokens.skip(at + 1),
            b"requires" if tokens.at(at + 2) == b"(" => tokens.skip(tokens.skip(at + 2)),
            b"requires" => tokens.skip(at + 2),
            _ => qualified_name(tokens, at + 1).1,
        };
        match tokens.at(at) {
            b"&" | b"|" => at += 1,
            b"and" | b"or" => {}
            _ => return at,
        }
    }
}

/// `T x(y)` may be either, and counts as a function unless something shows that it is not.
fn holds_parameters(tokens: &Tokens, head: &Head, opening: usize) -> bool {
    let first = tokens.at(opening + 1);
    let starts_parameter = matches!(first, b")" | b"..." | b"::" | b"[")
        || (tokens.is(opening + 1, Kind::Identifier)
            && !matches!(first, b"true" | b"false" | b"nullptr" | b"sizeof" | b"new"));
    let is_in_memory =
        head.marks.iter().any(|&at| tokens.mark(at).is_some_and(Mark::is_memory_space));
    starts_parameter && (!is_in_memory || !matches!(tokens.at(head.end), b";" | b","))
}

/// Reads what follows the parameters, and returns the index after it.
fn read_function(
    tokens: &Tokens,
    mut at: usize,
    function: &mut Function,
    marks: &mut Vec<usize>,
) -> usize {
    let mut has_initializers = false;
    loop {
        at = match tokens.at(at) {
            b"" | b")" | b"]" | b"}" => return at,
            b";" | b"=" => {
                function.is_defaulted = tokens.at(at) == b"=" && tokens.at(at + 1) == b"default";
                return skip_statement(tokens, at);
            }
            b"," if !has_initializers => return skip_statement(tokens, at),
            b"requires" => skip_requirement(tokens, at),
            b"<" => tokens.skip_list(at, List::Arguments),
            b"{" if !has_initializers || matches!(tokens.before(at), b")" | b"}" | b"...") => break,
            word => {
                has_initializers |= word == b":";
                function.has_trailing_type |= word == b"->";
                marks.extend(tokens.mark(at).map(|_| at));
                tokens.skip(at)
            }
        };
    }
    function.body = Some(at);
    at = tokens.skip(at);
    while tokens.at(at) == b"catch" {
        at = tokens.skip(tokens.skip(at + 1));
    }
    at
}

fn read_variable(tokens: &Tokens, head: &mut Head) -> (Form, usize) {
    let mut at = head.end;
    loop {
        at = match tokens.at(at) {
            b"(" | b"[" | b"asm" | b"__asm" | b"__asm__" | b"__attribute__" => tokens.skip(at),
            _ if tokens.mark(at).is_some() => {
                head.marks.push(at);
                at + 1
            }
            _ => break,
        };
    }
    let end = skip_statement(tokens, at);
    let assignment =
        tokens.siblings(at).take_while(|&at| at < end).find(|&at| tokens.at(at) == b"=");
    let braces = (tokens.at(at) == b"{").then_some(at);
    (Form::Variable { initializer: head.parenthesis.or(braces).or(assignment) }, end)
}
