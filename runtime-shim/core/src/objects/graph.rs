//! Graphs: nodes, what each does, and the edges between them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use cleave_vm::memory::Lease;

use super::condition::{Choice, Condition};
use super::graph_memory::MemoryNodes;
use super::operation::{NodeKind, Operation};
use super::user_object::References;
use crate::Address;
use crate::error::{Error, Result, ensure};
use crate::id::{GraphId, NodeId, Table};

#[derive(Default)]
pub struct Graphs {
    pub(crate) graphs: Table<GraphId, Graph>,
    pub(crate) nodes: Table<NodeId, Node>,
    /// The conditions that no node has taken yet, each with the graph that it was made for.
    pub(crate) conditions: BTreeMap<Address, (GraphId, Condition)>,
}

#[derive(Default)]
pub struct Graph {
    /// Ids grow, so these are in the order in which they were made.
    pub(crate) nodes: BTreeSet<NodeId>,
    pub(crate) user_objects: References,
    memory: MemoryNodes,
    /// Whether it is a child node's.
    is_owned: bool,
    /// In a clone, each node by its original.
    clones: BTreeMap<NodeId, NodeId>,
}

#[derive(Clone)]
pub struct Node {
    pub graph: GraphId,
    pub dependencies: Vec<NodeId>,
    /// What the API says of the edges from some of those. Every edge here waits for its node's end.
    pub edge_data: BTreeMap<NodeId, u64>,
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
        dependencies: &[NodeId],
        content: Content,
    ) -> Result<NodeId> {
        self.check_dependencies(graph, dependencies)?;
        let is_of_memory = matches!(content.kind(), NodeKind::Allocate | NodeKind::Free);
        ensure(!is_of_memory || !self.graphs.find(graph)?.is_owned)?;
        if let Content::Child(child) = content {
            self.graphs.find_mut(child)?.is_owned = true;
        }
        let (edge_data, dependents, scratch) = Default::default();
        let node = self.nodes.add(Node {
            graph,
            dependencies: dependencies.to_vec(),
            edge_data,
            content,
            dependents,
            scratch,
        });
        for &dependency in dependencies {
            self.nodes.find_mut(dependency)?.dependents.insert(node);
        }
        let graph = self.graphs.find_mut(graph)?;
        graph.nodes.insert(node);
        if let Content::Operation(operation) = &self.nodes[&node].content {
            graph.memory.note(node, operation);
        }
        Ok(node)
    }

    pub(crate) fn take_freed(
        &mut self,
        graph: GraphId,
        after: &[NodeId],
        sizes: RangeInclusive<u64>,
    ) -> Option<Arc<Lease>> {
        let dependencies = |node| self.nodes.get(&node).map_or(&[][..], |it| &it.dependencies);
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
        let into = |&to: &NodeId| self.nodes[&to].dependencies.iter().map(move |&from| (from, to));
        Ok(self.graphs.find(graph)?.nodes.iter().flat_map(into).collect())
    }

    /// The given nodes and all that they come after.
    pub(crate) fn ancestors(&self, nodes: &[NodeId]) -> BTreeSet<NodeId> {
        let (mut seen, mut pending) = (BTreeSet::new(), nodes.to_vec());
        while let Some(node) = pending.pop() {
            if let (true, Some(node)) = (seen.insert(node), self.nodes.get(&node)) {
                pending.extend(&node.dependencies);
            }
        }
        seen
    }

    /// A node that allocates or frees. A graph with one cannot lose a node or an edge.
    pub(crate) fn memory_node(&self, graph: GraphId) -> Result<Option<NodeId>> {
        Ok(self.graphs.find(graph)?.memory.first)
    }

    pub fn destroy_node(&mut self, id: NodeId) -> Result {
        ensure(self.memory_node(self.nodes.find(id)?.graph)?.is_none())?;
        let node = self.nodes.take(id)?;
        self.graphs.find_mut(node.graph)?.nodes.remove(&id);
        for &later in &node.dependents {
            self.nodes.find_mut(later)?.dependencies.retain(|&other| other != id);
        }
        for &earlier in &node.dependencies {
            self.nodes.find_mut(earlier)?.dependents.remove(&id);
        }
        self.discard(node.content);
        Ok(())
    }

    pub fn destroy(&mut self, graph: GraphId) -> Result {
        self.conditions.retain(|_, (owner, _)| *owner != graph);
        for node in self.graphs.take(graph)?.nodes {
            let node = self.nodes.take(node)?;
            self.discard(node.content);
        }
        Ok(())
    }

    /// Destroys the graphs that a node's content owns.
    pub(crate) fn discard(&mut self, content: Content) {
        match content {
            Content::Child(child) => _ = self.destroy(child),
            Content::Conditional { bodies, .. } => {
                bodies.iter().for_each(|&body| _ = self.destroy(body))
            }
            Content::Operation(_) => {}
        }
    }

    /// Takes the condition, and makes empty bodies.
    pub fn conditional(&mut self, handle: Address, choice: Choice, count: u32) -> Result<Content> {
        let most = match choice {
            Choice::While => 1,
            Choice::If => 2,
            Choice::Switch => 1 << 16,
        };
        ensure((1..=most).contains(&count))?;
        let (_, condition) = self.conditions.remove(&handle).ok_or(Error::InvalidValue)?;
        Ok(Content::Conditional {
            condition,
            choice,
            bodies: (0..count).map(|_| self.create()).collect(),
        })
    }

    /// A node that allocates, frees or is conditional. A graph with one cannot be copied, and has one
    /// executable at a time.
    pub(crate) fn unique_node(&self, graph: GraphId) -> Result<Option<NodeId>> {
        let mut nodes = self.nodes(graph)?.iter().copied();
        Ok(self.memory_node(graph)?.or_else(|| {
            nodes.find(|node| self.nodes[node].content.kind() == NodeKind::Conditional)
        }))
    }

    pub fn describe_edge(&mut self, from: NodeId, to: NodeId, data: u64) -> Result {
        ensure(data == 0 || self.node(from)?.content.kind() == NodeKind::Kernel)?;
        let known = &mut self.nodes.find_mut(to)?.edge_data;
        _ = if data == 0 { known.remove(&from) } else { known.insert(from, data) };
        Ok(())
    }

    pub fn duplicate(&mut self, original: GraphId) -> Result<GraphId> {
        let Graph { nodes, user_objects, .. } = self.graphs.find(original)?;
        let (nodes, user_objects) = (nodes.clone(), user_objects.clone());
        if self.unique_node(original)?.is_some() {
            return Err(Error::NotSupported);
        }
        let graph = self.graphs.add(Graph { user_objects, ..Graph::default() });
        let mut clones = BTreeMap::new();
        for &original in &nodes {
            let mut node = Node { graph, ..self.nodes[&original].clone() };
            if let Content::Child(child) = &mut node.content {
                *child = self.duplicate(*child)?;
            }
            clones.insert(original, self.nodes.add(node));
        }
        for &clone in clones.values() {
            let Node { dependencies, dependents, edge_data, .. } = self.nodes.find_mut(clone)?;
            *dependents = dependents.iter().map(|node| clones[node]).collect();
            *edge_data = dependencies
                .iter()
                .filter_map(|node| Some((clones[node], *edge_data.get(node)?)))
                .collect();
            dependencies.iter_mut().for_each(|node| *node = clones[node]);
        }
        let copy = self.graphs.find_mut(graph)?;
        (copy.nodes, copy.clones) = (clones.values().copied().collect(), clones);
        Ok(graph)
    }

    pub fn find_in_clone(&self, original: NodeId, clone: GraphId) -> Result<NodeId> {
        let found = self.graphs.find(clone)?.clones.get(&original).copied();
        found.filter(|node| self.nodes.contains_key(node)).ok_or(Error::InvalidValue)
    }

    pub fn roots(&self, graph: GraphId) -> Result<Vec<NodeId>> {
        let nodes = self.nodes(graph)?.iter().copied();
        Ok(nodes.filter(|node| self.nodes[node].dependencies.is_empty()).collect())
    }

    pub fn add_edge(&mut self, graph: GraphId, from: NodeId, to: NodeId) -> Result {
        self.check_dependencies(graph, &[from, to])?;
        ensure(self.nodes.find_mut(from)?.dependents.insert(to))?;
        self.nodes.find_mut(to).map(|to| to.dependencies.push(from))
    }

    pub fn remove_edges(&mut self, graph: GraphId, edges: &[(NodeId, NodeId)]) -> Result {
        ensure(self.memory_node(graph)?.is_none() || edges.is_empty())?;
        edges.iter().try_for_each(|&(from, to)| {
            self.check_dependencies(graph, &[from, to])?;
            ensure(self.nodes.find_mut(from)?.dependents.remove(&to))?;
            self.nodes.find_mut(to).map(|to| to.dependencies.retain(|&other| other != from))
        })
    }

    /// Gives a node other content of the same kind.
    pub fn replace(&mut self, node: NodeId, mut content: Content) -> Result {
        let outcome = self.nodes.find_mut(node).and_then(|node| {
            ensure(
                node.content.kind() == content.kind() && content.kind() != NodeKind::Conditional,
            )?;
            if let (Content::Operation(new), Content::Operation(old)) =
                (&mut content, &node.content)
            {
                new.keep_attributes_of(old);
            }
            std::mem::swap(&mut node.content, &mut content);
            Ok(())
        });
        self.discard(content);
        outcome
    }

    /// The graph in Graphviz's language.
    pub fn to_dot(&self, graph: GraphId) -> Result<String> {
        let mut dot = String::from("digraph {\n");
        for node in self.nodes(graph)? {
            let label = match &self.nodes[node].content {
                Content::Operation(Operation::Kernel(launch)) => launch.kernel.name(),
                Content::Operation(Operation::Routine(routine)) => routine.name(),
                Content::Operation(Operation::Copy(_)) => "memcpy",
                Content::Operation(Operation::Fill(_)) => "memset",
                Content::Operation(Operation::Host(_)) => "host function",
                Content::Operation(Operation::Empty) => "empty",
                Content::Operation(Operation::RecordEvent(_)) => "record event",
                Content::Operation(Operation::WaitEvent(_)) => "wait for event",
                Content::Operation(Operation::Allocate(..)) => "allocate",
                Content::Operation(Operation::Free(_)) => "free",
                Content::Child(_) => "child graph",
                Content::Conditional { .. } => "conditional",
            };
            dot += &format!("    {} [label={label:?}];\n", node.0);
        }
        for (from, to) in self.edges(graph)? {
            dot += &format!("    {} -> {};\n", from.0, to.0);
        }
        Ok(dot + "}\n")
    }
}
