//! Writes a symbol in the Itanium ABI's form.

use indexmap::IndexSet;

use super::{Node, NodeId, Piece, Symbol};

pub fn symbol(symbol: &Symbol) -> String {
    let mut writer = Writer { nodes: &symbol.nodes, written: IndexSet::new(), text: "_Z".into() };
    let is_nested = writer.is_nested(symbol.name);
    writer.text.extend(is_nested.then_some("N"));
    writer.text += &symbol.qualifiers;
    // Nothing refers back to the function itself.
    writer.spell(symbol.name);
    writer.text.extend(is_nested.then_some("E"));
    writer.pieces(&symbol.signature);
    writer.text
}

struct Writer<'a> {
    nodes: &'a IndexSet<Node>,
    written: IndexSet<NodeId>,
    text: String,
}

impl Writer<'_> {
    fn pieces(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            match *piece {
                Piece::Text(ref text) => self.text += text,
                Piece::Type(id) if self.is_nested(id) && !self.written.contains(&id) => {
                    self.text.push('N');
                    self.refer(id);
                    self.text.push('E');
                }
                Piece::Type(id) => self.refer(id),
            }
        }
    }

    fn is_nested(&self, id: NodeId) -> bool {
        match self.nodes[id] {
            Node::Name { scope: Some(scope), .. } => {
                self.nodes[scope] != Node::Standard("St".into())
            }
            Node::Instance { template, .. } => self.is_nested(template),
            _ => false,
        }
    }

    fn refer(&mut self, id: NodeId) {
        let Some(index) = self.written.get_index_of(&id) else {
            self.spell(id);
            if !matches!(self.nodes[id], Node::Standard(_)) {
                self.written.insert(id);
            }
            return;
        };
        let rests =
            std::iter::successors(index.checked_sub(1), |rest| (*rest >= 36).then_some(rest / 36));
        let digits =
            Vec::from_iter(rests.filter_map(|rest| char::from_digit(rest as u32 % 36, 36)));
        self.text += &format!("S{}_", String::from_iter(digits.iter().rev()).to_uppercase());
    }

    fn spell(&mut self, id: NodeId) {
        match &self.nodes[id] {
            Node::Standard(letters) => self.text += letters,
            Node::Name { scope, spelling } => {
                scope.iter().for_each(|&scope| self.refer(scope));
                self.text += spelling;
            }
            Node::Instance { template, arguments } => {
                self.refer(*template);
                self.pieces(arguments);
            }
            Node::Compound(pieces) => self.pieces(pieces),
        }
    }
}
