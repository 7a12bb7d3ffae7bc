//! The edges of a graph. Every edge here waits for its node's end, which keeps any weaker promise.

use std::collections::BTreeMap;

use super::operation::NodeKind;
use crate::error::{Result, ensure};
use crate::id::NodeId;

/// When a GPU may start the later node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edge {
    #[default]
    Finished,
    /// When each block of the earlier kernel has begun.
    Begun,
    /// The same, and the later kernel waits for the rest itself.
    BegunAndAwaited,
    /// When each block has said so. The later kernel waits for the rest itself.
    Triggered,
}

impl Edge {
    pub(crate) fn is_programmatic(self) -> bool {
        matches!(self, Self::BegunAndAwaited | Self::Triggered)
    }

    pub(crate) fn check(self, from: NodeKind, to: NodeKind) -> Result {
        ensure(self == Self::Finished || from == NodeKind::Kernel)?;
        ensure(!self.is_programmatic() || to == NodeKind::Kernel)
    }
}

/// The nodes that another comes after, in the order in which their edges were made.
#[derive(Clone, Default)]
pub struct Dependencies {
    nodes: Vec<NodeId>,
    unusual: BTreeMap<NodeId, Edge>,
}

impl Dependencies {
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    pub fn edge(&self, from: NodeId) -> Edge {
        self.unusual.get(&from).copied().unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, Edge)> {
        self.nodes.iter().map(|&from| (from, self.edge(from)))
    }

    pub(crate) fn push(&mut self, from: NodeId, edge: Edge) {
        self.nodes.push(from);
        if edge != Edge::Finished {
            self.unusual.insert(from, edge);
        }
    }

    pub(crate) fn remove(&mut self, from: NodeId) {
        self.nodes.retain(|&other| other != from);
        self.unusual.remove(&from);
    }

    /// Adds those that it lacks.
    pub(crate) fn include(&mut self, more: &Self) {
        for (from, edge) in more.iter() {
            if !self.nodes.contains(&from) {
                self.push(from, edge);
            }
        }
    }
}

impl FromIterator<(NodeId, Edge)> for Dependencies {
    fn from_iter<Edges: IntoIterator<Item = (NodeId, Edge)>>(edges: Edges) -> Self {
        let mut all = Self::default();
        edges.into_iter().for_each(|(from, edge)| all.push(from, edge));
        all
    }
}

impl From<&[NodeId]> for Dependencies {
    fn from(nodes: &[NodeId]) -> Self {
        Self { nodes: nodes.to_vec(), unusual: BTreeMap::new() }
    }
}
