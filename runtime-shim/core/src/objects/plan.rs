//! The plans that instantiating a graph makes.

use std::collections::{BTreeMap, BTreeSet};

use cleave_vm::schedule::Task;

use super::graph::{Content, Graph, Graphs, Node};
use super::operation::{NodeKind, Operation};
use super::user_object::References;
use crate::error::{Result, ensure};
use crate::id::{GraphId, NodeId};

pub struct Executable {
    pub plan: Plan,
    /// Whether a launch first frees what the last one allocated.
    pub frees_on_launch: bool,
    /// A launch starts when the one before it has finished.
    pub last_launch: Option<Task>,
}

/// A graph's nodes as they were when it was instantiated, each after its dependencies.
#[derive(Clone)]
pub struct Plan {
    pub nodes: Vec<PlannedNode>,
    pub user_objects: References,
}

#[derive(Clone)]
pub struct PlannedNode {
    pub id: NodeId,
    /// Indices of earlier nodes.
    pub after: Vec<usize>,
    pub action: Action,
    pub is_enabled: bool,
}

#[derive(Clone)]
pub enum Action {
    Operation(Operation),
    Child(Plan),
}

/// Why one plan cannot replace another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Topology,
    NodeKind,
}

impl Action {
    pub fn kind(&self) -> NodeKind {
        match self {
            Self::Operation(operation) => operation.kind(),
            Self::Child(_) => NodeKind::Child,
        }
    }

    pub fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        match (self, new) {
            (Self::Child(old), Self::Child(new)) => Some(old.mismatch(new)?.0),
            _ => (self.kind() != new.kind()).then_some(Mismatch::NodeKind),
        }
    }
}

impl Plan {
    /// With the node of `new` that is at fault, if one is.
    pub fn mismatch(&self, new: &Self) -> Option<(Mismatch, Option<NodeId>)> {
        if self.nodes.len() != new.nodes.len() {
            return Some((Mismatch::Topology, None));
        }
        self.nodes.iter().zip(&new.nodes).find_map(|(old, new)| {
            let topology = (old.after != new.after).then_some(Mismatch::Topology);
            Some((topology.or_else(|| old.action.mismatch(&new.action))?, Some(new.id)))
        })
    }
}

impl Graphs {
    /// Fails if the graph has a cycle.
    pub(crate) fn plan(&self, graph: GraphId) -> Result<Plan> {
        let Graph { nodes, user_objects } = self.graphs.find(graph)?;
        let mut dependents = BTreeMap::<NodeId, Vec<NodeId>>::new();
        for (from, to) in self.edges(graph)? {
            dependents.entry(from).or_default().push(to);
        }
        let mut blockers: BTreeMap<_, _> =
            nodes.iter().map(|&node| (node, self.nodes[&node].dependencies.len())).collect();
        let mut ready: BTreeSet<_> =
            nodes.iter().copied().filter(|node| blockers[node] == 0).collect();
        let (mut planned, mut indices) = (Vec::new(), BTreeMap::new());
        while let Some(node) = ready.pop_first() {
            let Node { dependencies, content, .. } = &self.nodes[&node];
            let after = dependencies.iter().map(|dependency| indices[dependency]).collect();
            indices.insert(node, planned.len());
            planned.push(PlannedNode {
                id: node,
                after,
                action: self.action(content)?,
                is_enabled: true,
            });
            for dependent in dependents.remove(&node).unwrap_or_default() {
                if *blockers.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        ensure(planned.len() == nodes.len())?;
        Ok(Plan { nodes: planned, user_objects: user_objects.clone() })
    }

    pub(crate) fn action(&self, content: &Content) -> Result<Action> {
        match content {
            Content::Operation(operation) => Ok(Action::Operation(operation.clone())),
            Content::Child(child) => self.plan(*child).map(Action::Child),
        }
    }

    /// A graph that does what a plan does, for a launch into a capturing stream.
    pub(crate) fn graph_of(&mut self, plan: &Plan) -> Result<GraphId> {
        let graph =
            self.graphs.add(Graph { nodes: Vec::new(), user_objects: plan.user_objects.clone() });
        let mut nodes = Vec::new();
        for node in &plan.nodes {
            let content = match &node.action {
                _ if !node.is_enabled => Operation::Empty.into(),
                Action::Operation(operation) => operation.clone().into(),
                Action::Child(child) => Content::Child(self.graph_of(child)?),
            };
            let dependencies: Vec<_> = node.after.iter().map(|&index| nodes[index]).collect();
            nodes.push(self.add_node(graph, &dependencies, content)?);
        }
        Ok(graph)
    }
}
