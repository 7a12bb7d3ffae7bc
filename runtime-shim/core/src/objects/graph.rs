//! Graphs: nodes, what each does, and the edges between them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use cleave_vm::memory::Lease;

use super::condition::{Choice, Condition};
use super::edge::{Dependencies, Edge};
use super::graph_memory::{Fates, MemoryNodes};
use super::operation::{NodeKind, Operation};
use super::user_object::References;
use crate::Address;
use crate::error::{Error, Result, ensure};
use crate::id::{GraphId, Id, NodeId, Table};

#[derive(Default)]
pub struct Graphs {
    pub(crate) graphs: Table<GraphId, Graph>,
    pub(crate) nodes: Table<NodeId, Node>,
    /// The conditions that no node has taken yet, each with the graph that it was made for.
    pub(crate) conditions: BTreeMap<Address, (GraphId, Condition)>,
    fates: Fates,
}

#[derive(Default)]
pub struct Graph {
    /// Ids grow, so these are in the order in which they were made.
    pub(crate) nodes: BTreeSet<NodeId>,
    pub(crate) user_objects: References,
    pub(super) memory: MemoryNodes,
    pub(crate) owner: Owner,
    /// In a clone, each node by its original.
    pub(super) clones: BTreeMap<NodeId, NodeId>,
}

/// A node that owns a graph is known by the graph that it lies in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Owner {
    #[default]
    Program,
    /// The graph was made for a node that has not been added yet.
    ComingNode,
    Node(GraphId),
    /// A node that took the graph from the program.
    Taker(GraphId),
}

#[derive(Clone)]
pub struct Node {
    pub graph: GraphId,
    pub dependencies: Dependencies,
    pub content: Content,
    pub dependents: BTreeSet<NodeId>,
    scratch: Vec<u64>,
}

#[derive(Clone)]
pub enum Content {
    Operation(Operation),
    /// A graph that the node owns.
    Child(GraphId),
    Conditional {
        condition: Condition,
        choice: Choice,
        bodies: Arc<[GraphId]>,
    },
}

impl From<Operation> for Content {
    fn from(operation: Operation) -> Self {
        Self::Operation(operation)
    }
}

impl Content {
    pub fn kind(&self) -> NodeKind {
        match self {
            Self::Operation(operation) => operation.kind(),
            Self::Child(_) => NodeKind::Child,
            Self::Conditional { .. } => NodeKind::Conditional,
        }
    }

    pub(crate) fn inner_graphs(&self) -> &[GraphId] {
        match self {
            Self::Operation(_) => &[],
            Self::Child(child) => std::slice::from_ref(child),
            Self::Conditional { bodies, .. } => bodies,
        }
    }
}

impl Graphs {
    pub fn create(&mut self) -> GraphId {
        self.graphs.add(Graph::default())
    }

    pub fn nodes(&self, graph: GraphId) -> Result<&BTreeSet<NodeId>> {
        Ok(&self.graphs.find(graph)?.nodes)
    }

    pub fn node(&self, node: NodeId) -> Result<&Node> {
        self.nodes.find(node)
    }

    /// A node's operation, to change its attributes, and its room for what an API points to.
    pub fn operation(&mut self, node: NodeId) -> Result<(&mut Operation, &mut Vec<u64>)> {
        match self.nodes.find_mut(node)? {
            Node { content: Content::Operation(operation), scratch, .. } => {
                Ok((operation, scratch))
            }
            _ => Err(Error::InvalidValue),
        }
    }

    pub fn add_node(
        &mut self,
        graph: GraphId,
        dependencies: Dependencies,
        content: Content,
    ) -> Result<NodeId> {
        if let Err(error) = self.admit(graph, &dependencies, &content) {
            self.discard(content);
            return Err(error);
        }
        let (id, holds_memory) = (NodeId::fresh(), self.holds_memory(&content));
        for &dependency in dependencies.nodes() {
            self.nodes.find_mut(dependency)?.dependents.insert(id);
        }
        let Graph { nodes, memory, .. } = self.graphs.find_mut(graph)?;
        nodes.insert(id);
        memory.first = memory.first.or(holds_memory.then_some(id));
        if let Content::Operation(operation) = &content {
            memory.note(id, operation);
        }
        let (dependents, scratch) = Default::default();
        self.nodes.insert(id, Node { graph, dependencies, content, dependents, scratch });
        Ok(id)
    }

    /// Makes every check of a new node, and then gives the graph what the node owns.
    fn admit(&mut self, graph: GraphId, dependencies: &Dependencies, content: &Content) -> Result {
        self.check_dependencies(graph, dependencies.nodes())?;
        for (from, edge) in dependencies.iter() {
            edge.check(self.nodes[&from].content.kind(), content.kind())?;
        }
        ensure(!self.holds_memory(content) || !self.is_owned(graph)?)?;
        match content {
            Content::Operation(operation) => self.fates.note(graph, operation),
            _ => self.adopt(graph, content),
        }
    }

    pub(crate) fn take_freed(
        &mut self,
        graph: GraphId,
        after: &[NodeId],
        sizes: RangeInclusive<u64>,
    ) -> Option<Arc<Lease>> {
        let dependencies =
            |node| self.nodes.get(&node).map_or(&[][..], |it| it.dependencies.nodes());
        self.graphs.get_mut(&graph)?.memory.take_freed(after, dependencies, sizes)
    }

    /// They must be distinct nodes of the graph.
    pub fn check_dependencies(&self, graph: GraphId, nodes: &[NodeId]) -> Result {
        self.graphs.find(graph)?;
        ensure(nodes.iter().collect::<BTreeSet<_>>().len() == nodes.len())?;
        nodes.iter().try_for_each(|&node| ensure(self.nodes.find(node)?.graph == graph))
    }

    /// Each edge as (from, to).
    pub fn edges(&self, graph: GraphId) -> Result<Vec<(NodeId, NodeId)>> {
        let into =
            |&to: &NodeId| self.nodes[&to].dependencies.iter().map(move |(from, _)| (from, to));
        Ok(self.graphs.find(graph)?.nodes.iter().flat_map(into).collect())
    }

    /// The given nodes and all that they come after.
    pub(crate) fn ancestors(&self, nodes: &[NodeId]) -> BTreeSet<NodeId> {
        let (mut seen, mut pending) = (BTreeSet::new(), nodes.to_vec());
        while let Some(node) = pending.pop() {
            if let (true, Some(node)) = (seen.insert(node), self.nodes.get(&node)) {
                pending.extend(node.dependencies.nodes());
            }
        }
        seen
    }

    /// A node that allocates or frees, or whose child does. A graph with one cannot lose a node or an edge.
    pub(crate) fn memory_node(&self, graph: GraphId) -> Result<Option<NodeId>> {
        Ok(self.graphs.find(graph)?.memory.first)
    }

    pub(crate) fn destroy_node(&mut self, id: NodeId) -> Result {
        ensure(self.memory_node(self.nodes.find(id)?.graph)?.is_none())?;
        let node = self.nodes.take(id)?;
        self.graphs.find_mut(node.graph)?.nodes.remove(&id);
        for &later in &node.dependents {
            self.nodes.find_mut(later)?.dependencies.remove(id);
        }
        for &earlier in node.dependencies.nodes() {
            self.nodes.find_mut(earlier)?.dependents.remove(&id);
        }
        self.discard(node.content);
        Ok(())
    }

    pub(crate) fn destroy(&mut self, graph: GraphId) -> Result {
        self.conditions.retain(|_, (owner, _)| *owner != graph);
        for node in self.graphs.take(graph)?.nodes {
            let Node { content, .. } = self.nodes.take(node)?;
            if let Content::Operation(operation) = &content {
                self.fates.forget(graph, operation);
            }
            self.discard(content);
        }
        Ok(())
    }

    pub fn roots(&self, graph: GraphId) -> Result<Vec<NodeId>> {
        let nodes = self.nodes(graph)?.iter().copied();
        Ok(nodes.filter(|node| self.nodes[node].dependencies.nodes().is_empty()).collect())
    }

    /// Adds all of them or none.
    pub fn add_edges(&mut self, graph: GraphId, edges: &[(NodeId, NodeId, Edge)]) -> Result {
        self.check_edges(graph, edges, |from, to, edge| {
            ensure(!self.nodes[&from].dependents.contains(&to))?;
            edge.check(self.nodes[&from].content.kind(), self.nodes[&to].content.kind())
        })?;
        edges.iter().try_for_each(|&(from, to, edge)| {
            self.nodes.find_mut(from)?.dependents.insert(to);
            self.nodes.find_mut(to).map(|to| to.dependencies.push(from, edge))
        })
    }

    /// Removes all of them or none.
    pub fn remove_edges(&mut self, graph: GraphId, edges: &[(NodeId, NodeId, Edge)]) -> Result {
        ensure(self.memory_node(graph)?.is_none() || edges.is_empty())?;
        self.check_edges(graph, edges, |from, to, edge| {
            ensure(
                self.nodes[&from].dependents.contains(&to)
                    && self.nodes[&to].dependencies.edge(from) == edge,
            )
        })?;
        edges.iter().try_for_each(|&(from, to, _)| {
            self.nodes.find_mut(from)?.dependents.remove(&to);
            self.nodes.find_mut(to).map(|to| to.dependencies.remove(from))
        })
    }

    /// Each must join two nodes of the graph, be named once, and pass `check`.
    fn check_edges(
        &self,
        graph: GraphId,
        edges: &[(NodeId, NodeId, Edge)],
        check: impl Fn(NodeId, NodeId, Edge) -> Result,
    ) -> Result {
        self.graphs.find(graph)?;
        let mut named = BTreeSet::new();
        edges.iter().try_for_each(|&(from, to, edge)| {
            self.check_dependencies(graph, &[from, to])?;
            ensure(named.insert((from, to))).and(check(from, to, edge))
        })
    }

    /// Gives a node other content of the same kind.
    pub fn replace(&mut self, node: NodeId, mut content: Content) -> Result {
        let outcome = self.exchange(node, &mut content);
        self.discard(content);
        outcome
    }

    fn exchange(&mut self, id: NodeId, content: &mut Content) -> Result {
        let node = self.nodes.find(id)?;
        ensure(node.content.kind() == content.kind() && content.kind() != NodeKind::Conditional)?;
        ensure(!self.holds_memory(&node.content) && !self.holds_memory(content))?;
        if let (Content::Operation(new), Content::Operation(old)) = (&mut *content, &node.content) {
            new.keep_attributes_of(old);
        }
        self.adopt(node.graph, content)?;
        self.nodes.find_mut(id).map(|node| std::mem::swap(&mut node.content, content))
    }
}
