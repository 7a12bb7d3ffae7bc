//! Walks a text's scopes, and lists the declarations in them. Every lowering takes what it knows of
//! C++ from here.
//!
//! Within a function, only lambdas, classes and declarations with a mark are listed.

use std::ops::{Deref, Range};

use super::declaration::{Declaration, Form, skip_statement};
use super::mark::Mark;
use super::tokens::Tokens;
use crate::lexer::Kind;

pub struct Outline {
    pub entries: Vec<Entry>,
    pub namespaces: Vec<Namespace>,
    /// Each function body's opening brace and its entry, in the order of the text.
    bodies: Vec<(usize, usize)>,
}

pub struct Entry {
    declaration: Declaration,
    pub placement: Placement,
    /// For a function without marks of its own, those of the function around it.
    pub sides: Sides,
}

pub struct Namespace {
    /// From the keyword to the opening brace.
    pub head: Range<usize>,
    pub parent: Option<usize>,
}

/// Where a declaration stands.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    pub scope: Scope,
    pub namespace: Option<usize>,
    /// The entry of the nearest function or lambda around it.
    pub function: Option<usize>,
    pub is_in_template: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Namespace,
    Class,
    Block,
    /// Within a declaration, but not in its body: a default argument, say.
    Signature,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sides {
    #[default]
    Unmarked,
    Host,
    Device,
    Both,
}

impl Deref for Entry {
    type Target = Declaration;

    fn deref(&self) -> &Declaration {
        &self.declaration
    }
}

impl Entry {
    pub fn is_templated(&self) -> bool {
        self.has_template_parameters || self.placement.is_in_template
    }
}

impl Outline {
    pub fn of(tokens: &Tokens) -> Outline {
        let outline = Outline { entries: Vec::new(), namespaces: Vec::new(), bodies: Vec::new() };
        let pending = vec![(Part::Scope, 0..tokens.len(), Placement::default())];
        let mut walk = Walk { tokens, outline, pending };
        while let Some((part, range, placement)) = walk.pending.pop() {
            let mut at = range.start;
            while at < range.end {
                let next = match (part, placement.scope) {
                    (Part::Expression, _) => walk.expression_token(at, range.start, placement),
                    (Part::Scope, Scope::Block) => walk.statement(at, placement),
                    (Part::Scope, _) => walk.member(at, placement),
                };
                at = next.max(at + 1);
            }
        }
        walk.outline.bodies.sort_unstable();
        walk.outline
    }

    /// The functions and lambdas whose bodies hold the token, innermost first.
    pub fn functions_around(&self, token: usize) -> impl Iterator<Item = &Entry> {
        let earlier = &self.bodies[..self.bodies.partition_point(|&(body, _)| body <= token)];
        let holds = move |entry: &&Entry| entry.body() <= Some(token) && token < entry.extent.end;
        self.outwards(earlier.last().map(|&(_, entry)| entry)).filter(holds)
    }

    /// An entry, then the functions around it.
    pub fn outwards(&self, entry: Option<usize>) -> impl Iterator<Item = &Entry> {
        let get = |index: Option<usize>| index.map(|index| &self.entries[index]);
        std::iter::successors(get(entry), move |inner| get(inner.placement.function))
    }

    /// The namespaces around a declaration, innermost first.
    pub fn namespaces_around(&self, placement: Placement) -> impl Iterator<Item = &Namespace> {
        let get = |index: Option<usize>| index.map(|index| &self.namespaces[index]);
        std::iter::successors(get(placement.namespace), move |inner| get(inner.parent))
    }
}

#[derive(Clone, Copy)]
enum Part {
    Scope,
    Expression,
}

/// A list of work and no recursion, because a text may nest to any depth.
struct Walk<'a> {
    tokens: &'a Tokens<'a>,
    outline: Outline,
    pending: Vec<(Part, Range<usize>, Placement)>,
}

impl Walk<'_> {
    /// Like the next two, this returns the index after what it has read.
    fn member(&mut self, at: usize, placement: Placement) -> usize {
        let tokens = self.tokens;
        let keyword = at + usize::from(tokens.at(at) == b"inline");
        match tokens.at(at) {
            b";" | b")" | b"]" | b"}" => at + 1,
            b"public" | b"protected" | b"private" => at + 2,
            b"extern" if tokens.at(at + 2) == b"{" && tokens.is(at + 1, Kind::Literal) => {
                self.enter(at + 2, placement)
            }
            _ if tokens.at(keyword) == b"namespace" => {
                let ends_head = |&next: &usize| matches!(tokens.at(next), b"{" | b";");
                let Some(end) = tokens.siblings(keyword).find(ends_head) else {
                    return keyword + 1;
                };
                if tokens.at(end) == b";" {
                    return end;
                }
                let namespace = Some(self.outline.namespaces.len());
                let parent = placement.namespace;
                self.outline.namespaces.push(Namespace { head: keyword..end, parent });
                self.enter(end, Placement { namespace, ..placement })
            }
            _ => self.add(Declaration::read(tokens, at), placement),
        }
    }

    fn statement(&mut self, at: usize, placement: Placement) -> usize {
        let tokens = self.tokens;
        let is_control = |at| {
            matches!(tokens.at(at), b"{" | b"if" | b"for" | b"while" | b"switch" | b"do" | b"case")
        };
        match tokens.at(at) {
            b"{" => self.enter(at, placement),
            b";" | b"else" | b"do" | b"try" => at + 1,
            b"if" | b"for" | b"while" | b"switch" | b"catch" => {
                let condition = at + 1 + usize::from(tokens.at(at + 1) == b"constexpr");
                self.pending.push((Part::Expression, condition..tokens.skip(condition), placement));
                tokens.skip(condition)
            }
            b"case" => {
                tokens.siblings(at).find(|&at| tokens.at(at) == b":").map_or(at, |at| at + 1)
            }
            b"[" if tokens.opens_standard_attribute(at) && is_control(tokens.skip(at)) => {
                tokens.skip(at)
            }
            _ if tokens.is(at, Kind::Identifier) && tokens.at(at + 1) == b":" => at + 2,
            _ => {
                let end = skip_statement(tokens, at);
                let matters = |at: usize| {
                    tokens.mark(at).is_some()
                        || matches!(tokens.at(at), b"struct" | b"class" | b"union")
                };
                if tokens.siblings(at).take_while(|&at| at < end).any(matters) {
                    return self.add(Declaration::read(tokens, at), placement);
                }
                self.pending.push((Part::Expression, at..end, placement));
                end
            }
        }
    }

    fn expression_token(&mut self, at: usize, first: usize, placement: Placement) -> usize {
        let tokens = self.tokens;
        match tokens.at(at) {
            b"[" if tokens.opens_standard_attribute(at) => tokens.skip(at),
            b"[" if at == first || may_open_captures(tokens, at) => {
                Declaration::read_lambda(tokens, at)
                    .map_or(at, |lambda| self.add(lambda, placement))
            }
            // GCC's statement expression, or else a list in braces, which reads as one just as well.
            b"{" if tokens.before(at) == b"(" && placement.scope == Scope::Block => {
                self.enter(at, placement)
            }
            _ => at,
        }
    }

    fn enter(&mut self, brace: usize, placement: Placement) -> usize {
        let closing = self.tokens.partner(brace);
        if closing > brace {
            self.pending.push((Part::Scope, brace + 1..closing, placement));
        }
        self.tokens.skip(brace)
    }

    fn add(&mut self, declaration: Declaration, placement: Placement) -> usize {
        let (tokens, index) = (self.tokens, self.outline.entries.len());
        let has = |mark| declaration.has_mark(tokens, mark);
        let sides = match (has(Mark::Host), has(Mark::Device) || has(Mark::Global)) {
            (true, true) => Sides::Both,
            (true, false) => Sides::Host,
            (false, true) => Sides::Device,
            _ => placement
                .function
                .map_or(Sides::Unmarked, |outer| self.outline.entries[outer].sides),
        };
        let is_in_template = placement.is_in_template || declaration.has_template_parameters;
        let inside = Placement { is_in_template, ..placement };
        let Range { start, end } = declaration.extent;

        // What is in no body may hold lambdas too. A lambda's own bracket is not one of them.
        let mut rest = start + usize::from(matches!(declaration.form, Form::Lambda(_)));
        let around = match declaration.form {
            Form::Function(_) => Placement { scope: Scope::Signature, ..inside },
            _ => inside,
        };
        if let Some(brace) = declaration.head.class_body {
            self.pending.push((Part::Expression, rest..brace, around));
            rest = self.enter(brace, Placement { scope: Scope::Class, ..inside });
        }
        if let Some(body) = declaration.body() {
            self.pending.push((Part::Expression, rest..body, around));
            self.outline.bodies.push((body, index));
            let block = Placement { scope: Scope::Block, function: Some(index), ..inside };
            self.pending.push((Part::Scope, body..end, block));
        } else {
            self.pending.push((Part::Expression, rest..end, around));
        }
        self.outline.entries.push(Entry { declaration, placement, sides });
        end
    }
}

/// After an operand or a type, a bracket opens a subscript or a bound.
fn may_open_captures(tokens: &Tokens, bracket: usize) -> bool {
    let previous = bracket.wrapping_sub(1);
    let follows_operand = match tokens.at(previous) {
        b"return" | b"co_return" | b"co_yield" | b"throw" => false,
        b")" | b"]" | b"}" | b">" | b"*" | b"&" => true,
        _ => !tokens.is(previous, Kind::Punctuation),
    };
    !follows_operand
        || (tokens.is(previous, Kind::Punctuation) && tokens.mark(tokens.skip(bracket)).is_some())
}
