//! Graphs that nodes own, and copies of graphs.

use std::collections::BTreeMap;
use std::iter;

use super::condition::Choice;
use super::graph::{Content, Graph, Graphs, Owner};
use super::operation::NodeKind;
use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::id::{GraphId, Id, NodeId};

/// Whatever walks a graph recurses into those that it owns.
const MOST_LEVELS: usize = 256;
const TOO_DEEP: Error = Error::Lacks("nesting graphs more than 256 deep");
const MOST_BODIES: u32 = 1 << 16;

impl Graphs {
    /// A node that runs a copy of the graph.
    pub fn child_like(&mut self, original: GraphId) -> Result<Content> {
        self.check_copyable(original)?;
        Ok(Content::Child(self.copy(original, Owner::ComingNode)))
    }

    /// A node that takes the graph from the program, once it is added.
    pub fn child_from(&self, graph: GraphId) -> Result<Content> {
        ensure(!self.is_owned(graph)?)?;
        require(self.conditional_node(graph).is_none(), Error::NotSupported)?;
        Ok(Content::Child(graph))
    }

    /// Takes the condition, which is of `graph` or of one around it, and makes empty bodies.
    pub fn conditional(
        &mut self,
        graph: GraphId,
        handle: Address,
        choice: Choice,
        count: u32,
    ) -> Result<Content> {
        let most = match choice {
            Choice::While => 1,
            Choice::If => 2,
            Choice::Switch => u32::MAX,
        };
        ensure((1..=most).contains(&count))?;
        require(count <= MOST_BODIES, Error::Lacks("a switch of more than 65536 bodies"))?;
        let owner = self.conditions.get(&handle).map(|&(owner, _)| owner);
        ensure(self.outwards(graph).any(|around| Some(around) == owner))?;
        let (_, condition) = self.conditions.remove(&handle).ok_or(Error::InvalidValue)?;
        let body = |_| self.graphs.add(Graph { owner: Owner::ComingNode, ..Graph::default() });
        Ok(Content::Conditional { condition, choice, bodies: (0..count).map(body).collect() })
    }

    pub(crate) fn is_owned(&self, graph: GraphId) -> Result<bool> {
        Ok(self.graphs.find(graph)?.owner != Owner::Program)
    }

    pub(crate) fn is_moved(&self, graph: GraphId) -> Result<bool> {
        Ok(matches!(self.graphs.find(graph)?.owner, Owner::Taker(_)))
    }

    /// Makes `parent` the owner of the graphs in one of its nodes.
    pub(super) fn adopt(&mut self, parent: GraphId, content: &Content) -> Result {
        let inner = content.inner_graphs();
        ensure(self.outwards(parent).all(|graph| !inner.contains(&graph)))?;
        require(self.outwards(parent).count() + self.levels(inner) <= MOST_LEVELS, TOO_DEEP)?;
        for &graph in inner {
            let owner = &mut self.graphs.find_mut(graph)?.owner;
            *owner =
                if *owner == Owner::Program { Owner::Taker(parent) } else { Owner::Node(parent) };
        }
        Ok(())
    }

    /// The graph, and each that it lies in.
    fn outwards(&self, graph: GraphId) -> impl Iterator<Item = GraphId> {
        iter::successors(Some(graph), |graph| match self.graphs.get(graph)?.owner {
            Owner::Node(around) | Owner::Taker(around) => Some(around),
            Owner::Program | Owner::ComingNode => None,
        })
    }

    fn levels(&self, graphs: &[GraphId]) -> usize {
        let below =
            |graph| self.contents(graph).map(|(_, it)| self.levels(it.inner_graphs())).max();
        graphs.iter().map(|&graph| 1 + below(graph).unwrap_or(0)).max().unwrap_or(0)
    }

    fn contents(&self, graph: GraphId) -> impl Iterator<Item = (NodeId, &Content)> {
        self.nodes(graph).into_iter().flatten().map(|node| (*node, &self.nodes[node].content))
    }

    /// Destroys the graphs that a node's content owns.
    pub(crate) fn discard(&mut self, content: Content) {
        for graph in content.inner_graphs() {
            if self.is_owned(*graph) == Ok(true) {
                let _ = self.destroy(*graph);
            }
        }
    }

    pub(super) fn holds_memory(&self, content: &Content) -> bool {
        match content {
            Content::Child(child) => matches!(self.memory_node(*child), Ok(Some(_))),
            _ => matches!(content.kind(), NodeKind::Allocate | NodeKind::Free),
        }
    }

    /// A node that is conditional, or whose child has one that is.
    fn conditional_node(&self, graph: GraphId) -> Option<NodeId> {
        let found = self.contents(graph).find(|(_, content)| match content {
            Content::Child(child) => self.conditional_node(*child).is_some(),
            _ => content.kind() == NodeKind::Conditional,
        });
        found.map(|(node, _)| node)
    }

    /// A node that allocates, frees or is conditional. A graph with one cannot be copied, and has one
    /// executable at a time.
    pub(crate) fn unique_node(&self, graph: GraphId) -> Result<Option<NodeId>> {
        Ok(self.memory_node(graph)?.or_else(|| self.conditional_node(graph)))
    }

    fn check_copyable(&self, graph: GraphId) -> Result {
        require(self.unique_node(graph)?.is_none(), Error::NotSupported)
    }

    pub fn duplicate(&mut self, original: GraphId) -> Result<GraphId> {
        self.check_copyable(original).map(|()| self.copy(original, Owner::Program))
    }

    fn copy(&mut self, original: GraphId, owner: Owner) -> GraphId {
        let Graph { nodes, user_objects, .. } = &self.graphs[&original];
        let clones = BTreeMap::from_iter(nodes.iter().map(|&node| (node, NodeId::fresh())));
        let (graph, user_objects) = (GraphId::fresh(), user_objects.clone());
        for (original, &clone) in &clones {
            let mut node = self.nodes[original].clone();
            node.graph = graph;
            node.dependents = node.dependents.iter().map(|to| clones[to]).collect();
            node.dependencies =
                node.dependencies.iter().map(|(from, edge)| (clones[&from], edge)).collect();
            if let Content::Child(child) = &mut node.content {
                *child = self.copy(*child, Owner::Node(graph));
            }
            self.nodes.insert(clone, node);
        }
        let nodes = clones.values().copied().collect();
        self.graphs.insert(graph, Graph { nodes, user_objects, owner, clones, ..Graph::default() });
        graph
    }

    pub fn find_in_clone(&self, original: NodeId, clone: GraphId) -> Result<NodeId> {
        let found = self.graphs.find(clone)?.clones.get(&original).copied();
        found.filter(|node| self.nodes.contains_key(node)).ok_or(Error::InvalidValue)
    }
}
