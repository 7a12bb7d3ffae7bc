//! Reads the Itanium ABI's form of a function's symbol, as far as templates' signatures use it.

use indexmap::IndexSet;

use super::{Node, NodeId, Piece, Symbol};
use crate::syntax::Scopes;

/// The operators of expressions, by their number of operands.
const OPERATORS: [&str; 3] = [
    "nt ng ps co de ad sz az sp nx",
    "aa oo an or eo pl mi ml dv rm ls rs eq ne lt gt le ge ss cm ix",
    "qu",
];

/// With `scopes`, each name that was recorded as written becomes what it means.
pub fn symbol(text: &str, scopes: Option<&Scopes>) -> Option<Symbol> {
    let rest = text.strip_prefix("_Z")?;
    let mut reader =
        Reader { rest, scopes, nodes: IndexSet::new(), earlier: Vec::new(), function: None };
    let is_nested = reader.take("N").is_some();
    let qualifiers = reader.take_while(|letter| is_nested && "rVKRO".contains(letter)).to_owned();
    let name = reader.name(is_nested)?;
    reader.earlier.pop();
    reader.function = Some(name);
    let mut signature = Vec::new();
    while !reader.rest.is_empty() {
        signature.push(reader.kind()?);
    }
    Some(Symbol { nodes: reader.nodes, qualifiers, name, signature })
}

struct Reader<'a> {
    rest: &'a str,
    scopes: Option<&'a Scopes>,
    nodes: IndexSet<Node>,
    /// What a number may refer to.
    earlier: Vec<NodeId>,
    function: Option<NodeId>,
}

/// A name as it was written, and each of its template arguments if it has a list.
type Written<'a> = (&'a str, Option<Vec<Vec<Piece>>>);

fn text(text: &str) -> Piece {
    Piece::Text(text.to_owned())
}

fn spelling(identifier: &str) -> String {
    format!("{}{identifier}", identifier.len())
}

/// The arguments from `pack` on are those of a parameter pack.
fn list(mut arguments: Vec<Vec<Piece>>, pack: Option<usize>) -> Vec<Piece> {
    if let Some(start) = pack.filter(|&start| start <= arguments.len()) {
        arguments.insert(start, vec![text("J")]);
        arguments.push(vec![text("E")]);
    }
    [vec![text("I")], arguments.concat(), vec![text("E")]].concat()
}

fn as_written((identifier, arguments): Written, pack: Option<usize>) -> Vec<Piece> {
    let arguments = arguments.into_iter().flat_map(|arguments| list(arguments, pack));
    [Piece::Text(spelling(identifier))].into_iter().chain(arguments).collect()
}

impl<'a> Reader<'a> {
    fn take(&mut self, prefix: &str) -> Option<Piece> {
        self.rest = self.rest.strip_prefix(prefix)?;
        Some(text(prefix))
    }

    fn take_bytes(&mut self, count: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(count)?;
        Some(taken)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let count = self.rest.len() - self.rest.trim_start_matches(wanted).len();
        self.take_bytes(count).unwrap_or_default()
    }

    fn take_through(&mut self, end: char) -> Option<Piece> {
        self.take_bytes(self.rest.find(end)? + 1).map(text)
    }

    fn is_at_identifier(&self) -> bool {
        self.rest.starts_with(|first: char| first.is_ascii_digit())
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let length = self.take_while(|digit| digit.is_ascii_digit()).parse().ok()?;
        self.take_bytes(length)
    }

    fn remember(&mut self, node: Node) -> NodeId {
        let id = self.nodes.insert_full(node).0;
        self.earlier.push(id);
        id
    }

    /// Reads items up to the letter that ends a list.
    fn until_end<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.take("E").is_none() {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn name(&mut self, is_nested: bool) -> Option<NodeId> {
        let mut name = self.first_of_name()?;
        loop {
            let is_std = self.nodes[name] == Node::Standard("St".into());
            let may_have_list = !matches!(self.nodes[name], Node::Instance { .. });
            name = if may_have_list && self.take("I").is_some() {
                let arguments = list(self.until_end(Self::argument)?, None);
                self.remember(Node::Instance { template: name, arguments })
            } else if is_std || (is_nested && self.take("E").is_none()) {
                self.member(Some(name))?
            } else {
                return Some(name);
            };
        }
    }

    fn first_of_name(&mut self) -> Option<NodeId> {
        let pieces = match self.rest.as_bytes() {
            [b'S', b'a'..=b'z', ..] => {
                let letters = self.take_bytes(2)?.to_owned();
                return Some(self.nodes.insert_full(Node::Standard(letters)).0);
            }
            [b'S', ..] => {
                let index = match &self.take_bytes(self.rest.find('_')?)?[1..] {
                    "" => 0,
                    number => usize::from_str_radix(number, 36).ok()? + 1,
                };
                self.take("_")?;
                return self.earlier.get(index).copied();
            }
            [b'T', ..] => vec![self.take_through('_')?],
            [b'D', b'T' | b't', ..] => {
                [vec![text(self.take_bytes(2)?)], self.expression()?, vec![self.take("E")?]]
                    .concat()
            }
            _ => return self.member(None),
        };
        Some(self.remember(Node::Compound(pieces)))
    }

    fn member(&mut self, scope: Option<NodeId>) -> Option<NodeId> {
        let mut name = match self.is_at_identifier() {
            true => spelling(self.identifier()?),
            // A constructor or an operator. A conversion has a type too.
            false => self.take_bytes(2).filter(|&code| code != "cv")?.to_owned(),
        };
        while self.take("B").is_some() {
            name += &format!("B{}", spelling(self.identifier()?));
        }
        Some(self.remember(Node::Name { scope, spelling: name }))
    }

    fn kind(&mut self) -> Option<Piece> {
        let pieces = match self.rest.as_bytes() {
            [b'r' | b'V' | b'K', ..] => {
                vec![text(self.take_while(|letter| "rVK".contains(letter))), self.kind()?]
            }
            [b'a'..=b't' | b'v'..=b'z', ..] => return self.take_bytes(1).map(text),
            [b'D', b'n' | b'a' | b'c' | b'i' | b's' | b'u' | b'h', ..] => {
                return self.take_bytes(2).map(text);
            }
            [b'P' | b'R' | b'O' | b'C', ..] => vec![text(self.take_bytes(1)?), self.kind()?],
            [b'D', b'p', ..] => vec![self.take("Dp")?, self.kind()?],
            [b'M', ..] => vec![self.take("M")?, self.kind()?, self.kind()?],
            [b'A', b'0'..=b'9' | b'_', ..] => vec![self.take_through('_')?, self.kind()?],
            [b'A', ..] => {
                let bound = [vec![self.take("A")?], self.expression()?].concat();
                [bound, vec![self.take("_")?, self.kind()?]].concat()
            }
            [b'F', ..] => {
                [vec![self.take("F")?], self.until_end(Self::kind)?, vec![text("E")]].concat()
            }
            _ => {
                let is_nested = self.take("N").is_some();
                return self.name(is_nested).map(Piece::Type);
            }
        };
        Some(Piece::Type(self.remember(Node::Compound(pieces))))
    }

    fn argument(&mut self) -> Option<Vec<Piece>> {
        Some(match self.rest.as_bytes().first()? {
            b'L' => self.expression()?,
            b'X' => [vec![self.take("X")?], self.expression()?, vec![self.take("E")?]].concat(),
            b'J' => {
                [vec![self.take("J")?], self.until_end(Self::argument)?.concat(), vec![text("E")]]
                    .concat()
            }
            _ => vec![self.kind()?],
        })
    }

    fn expression(&mut self) -> Option<Vec<Piece>> {
        match self.rest.as_bytes() {
            [b'L', b'_', ..] => return None,
            [b'L', ..] => {
                return Some(vec![self.take("L")?, self.kind()?, self.take_through('E')?]);
            }
            [b'T', ..] | [b'f', b'p', ..] => return Some(vec![self.take_through('_')?]),
            [b'0'..=b'9', ..] => return Some(as_written(self.written()?, None)),
            [b's', b'r', b'0'..=b'9', ..] | [b'g', b's', b's', b'r', ..] => {
                return self.qualified();
            }
            _ => {}
        }
        let code = self.take_bytes(2)?;
        let mut pieces = vec![text(code)];
        if matches!(code, "st" | "at" | "tl" | "sc" | "cv" | "sr") {
            pieces.push(self.kind()?);
        }
        let operands = match code {
            "st" | "at" => 0,
            "sc" | "cv" | "sr" | "sZ" => 1,
            "dt" | "pt" => 2,
            "tl" | "cl" => {
                pieces.extend(self.until_end(Self::expression)?.concat());
                pieces.push(text("E"));
                0
            }
            _ => OPERATORS.iter().position(|all| all.split(' ').any(|it| it == code))? + 1,
        };
        for _ in 0..operands {
            pieces.extend(self.expression()?);
        }
        Some(pieces)
    }

    fn written(&mut self) -> Option<Written<'a>> {
        let identifier = self.identifier()?;
        let has_list = self.take("I").is_some();
        Some((identifier, if has_list { Some(self.until_end(Self::argument)?) } else { None }))
    }

    fn qualified(&mut self) -> Option<Vec<Piece>> {
        let global = self.take("gs");
        self.take("sr")?;
        let (qualifiers, last) = (self.until_end(Self::written)?, self.written()?);
        let Some(scopes) = self.scopes else {
            let qualifiers = qualifiers.into_iter().flat_map(|each| as_written(each, None));
            let front = global.into_iter().chain([text("sr")]).chain(qualifiers);
            return Some(front.chain([text("E")]).chain(as_written(last, None)).collect());
        };

        let around = if global.is_some() { Vec::new() } else { self.scope_of_function() };
        let path = Vec::from_iter(qualifiers.iter().chain([&last]).map(|each| each.0));
        let (found, count) = scopes.resolve(&around, &path)?;
        if count == path.len() {
            // Of a namespace's function or variable, g++ records the name alone.
            return Some(as_written(last, found.pack));
        }
        let (own, outer) = found.path.split_last()?;
        let mut scope = outer.iter().fold(None, |scope, name| Some(self.intern(scope, name)));
        for (index, (name, arguments)) in qualifiers.into_iter().skip(count - 1).enumerate() {
            let mut class = self.intern(scope, if index == 0 { own } else { name });
            if let Some(arguments) = arguments {
                let arguments = list(arguments, found.pack.filter(|_| index == 0));
                class = self.nodes.insert_full(Node::Instance { template: class, arguments }).0;
            }
            scope = Some(class);
        }
        Some([vec![text("sr"), Piece::Type(scope?)], as_written(last, None)].concat())
    }

    fn intern(&mut self, scope: Option<NodeId>, name: &str) -> NodeId {
        let node = match (scope, name) {
            (None, "std") => Node::Standard("St".into()),
            _ => Node::Name { scope, spelling: spelling(name) },
        };
        self.nodes.insert_full(node).0
    }

    /// The names of the namespaces and classes around the function, outermost first.
    fn scope_of_function(&self) -> Vec<&str> {
        let (mut names, mut next) = (Vec::new(), self.function);
        while let Some(id) = next.take() {
            match &self.nodes[id] {
                Node::Instance { template, .. } => next = Some(*template),
                Node::Name { scope, spelling } => {
                    names.push(spelling.trim_start_matches(|digit: char| digit.is_ascii_digit()));
                    next = *scope;
                }
                _ => names.push("std"),
            }
        }
        names.into_iter().skip(1).rev().collect()
    }
}
