//! Graphs: nodes, what each does, and the edges between them.

use std::collections::{BTreeMap, BTreeSet};

use super::operation::{NodeKind, Operation};
use super::user_object::References;
use crate::error::{Error, Result, ensure};
use crate::id::{GraphId, NodeId, Table};

#[derive(Default)]
pub struct Graphs {
    pub(crate) graphs: Table<GraphId, Graph>,
    pub(crate) nodes: Table<NodeId, Node>,
}

#[derive(Default)]
pub struct Graph {
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) user_objects: References,
}

#[derive(Clone)]
pub struct Node {
    pub graph: GraphId,
    pub dependencies: Vec<NodeId>,
    pub content: Content,
    /// The node that this one is a clone of.
    original: Option<NodeId>,
    scratch: Vec<u64>,
}

#[derive(Clone)]
pub enum Content {
    Operation(Operation),
    /// A graph that the node owns.
    Child(GraphId),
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
        }
    }
}

impl Graphs {
    pub fn create(&mut self) -> GraphId {
        self.graphs.add(Graph::default())
    }

    pub fn nodes(&self, graph: GraphId) -> Result<&[NodeId]> {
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
        let dependencies = dependencies.to_vec();
        let node = self.nodes.add(Node {
            graph,
            dependencies,
            content,
            original: None,
            scratch: Vec::new(),
        });
        self.graphs.find_mut(graph)?.nodes.push(node);
        Ok(node)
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

    /// A node that allocates or frees. A graph with one cannot be copied, cannot lose a node or an
    /// edge, and has one executable at a time.
    pub(crate) fn memory_node(&self, graph: GraphId) -> Result<Option<NodeId>> {
        Ok(self.graphs.find(graph)?.nodes.iter().copied().find(|node| {
            matches!(self.nodes[node].content.kind(), NodeKind::Allocate | NodeKind::Free)
        }))
    }

    pub fn destroy_node(&mut self, id: NodeId) -> Result {
        ensure(self.memory_node(self.nodes.find(id)?.graph)?.is_none())?;
        let node = self.nodes.take(id)?;
        let siblings = &mut self.graphs.find_mut(node.graph)?.nodes;
        siblings.retain(|&other| other != id);
        for &sibling in &*siblings {
            self.nodes.find_mut(sibling)?.dependencies.retain(|&other| other != id);
        }
        self.discard(node.content);
        Ok(())
    }

    pub fn destroy(&mut self, graph: GraphId) -> Result {
        for node in self.graphs.take(graph)?.nodes {
            let node = self.nodes.take(node)?;
            self.discard(node.content);
        }
        Ok(())
    }

    /// Destroys the graph that a node's content owns, if it does.
    pub(crate) fn discard(&mut self, content: Content) {
        if let Content::Child(child) = content {
            let _ = self.destroy(child);
        }
    }

    pub fn duplicate(&mut self, original: GraphId) -> Result<GraphId> {
        let Graph { nodes, user_objects } = self.graphs.find(original)?;
        let (nodes, user_objects) = (nodes.clone(), user_objects.clone());
        if self.memory_node(original)?.is_some() {
            return Err(Error::NotSupported);
        }
        let graph = self.graphs.add(Graph { nodes: Vec::new(), user_objects });
        let mut clones = BTreeMap::new();
        for &original in &nodes {
            let mut node =
                Node { graph, original: Some(original), ..self.nodes[&original].clone() };
            if let Content::Child(child) = &mut node.content {
                *child = self.duplicate(*child)?;
            }
            clones.insert(original, self.nodes.add(node));
        }
        for &clone in clones.values() {
            self.nodes
                .find_mut(clone)?
                .dependencies
                .iter_mut()
                .for_each(|node| *node = clones[node]);
        }
        self.graphs.find_mut(graph)?.nodes = clones.into_values().collect();
        Ok(graph)
    }

    pub fn find_in_clone(&self, original: NodeId, clone: GraphId) -> Result<NodeId> {
        let mut nodes = self.nodes(clone)?.iter().copied();
        nodes.find(|node| self.nodes[node].original == Some(original)).ok_or(Error::InvalidValue)
    }

    pub fn roots(&self, graph: GraphId) -> Result<Vec<NodeId>> {
        let nodes = self.nodes(graph)?.iter().copied();
        Ok(nodes.filter(|node| self.nodes[node].dependencies.is_empty()).collect())
    }

    pub fn dependents(&self, node: NodeId) -> Result<Vec<NodeId>> {
        let edges = self.edges(self.node(node)?.graph)?.into_iter();
        Ok(edges.filter_map(|(from, to)| (from == node).then_some(to)).collect())
    }

    pub fn add_edge(&mut self, graph: GraphId, from: NodeId, to: NodeId) -> Result {
        self.check_dependencies(graph, &[from, to])?;
        let dependencies = &mut self.nodes.find_mut(to)?.dependencies;
        ensure(!dependencies.contains(&from)).map(|()| dependencies.push(from))
    }

    pub fn remove_edges(&mut self, graph: GraphId, edges: &[(NodeId, NodeId)]) -> Result {
        ensure(self.memory_node(graph)?.is_none() || edges.is_empty())?;
        edges.iter().try_for_each(|&(from, to)| {
            self.check_dependencies(graph, &[from, to])?;
            let dependencies = &mut self.nodes.find_mut(to)?.dependencies;
            ensure(dependencies.contains(&from))
                .map(|()| dependencies.retain(|&other| other != from))
        })
    }

    /// Gives a node other content of the same kind.
    pub fn replace(&mut self, node: NodeId, mut content: Content) -> Result {
        let outcome = self.nodes.find_mut(node).and_then(|node| {
            ensure(node.content.kind() == content.kind())?;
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
                Content::Operation(Operation::Allocate(_)) => "allocate",
                Content::Operation(Operation::Free(_)) => "free",
                Content::Child(_) => "child graph",
            };
            dot += &format!("    {} [label={label:?}];\n", node.0);
        }
        for (from, to) in self.edges(graph)? {
            dot += &format!("    {} -> {};\n", from.0, to.0);
        }
        Ok(dot + "}\n")
    }
}
