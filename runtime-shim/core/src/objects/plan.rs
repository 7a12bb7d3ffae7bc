//! The plans that instantiating a graph makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cleave_vm::schedule::Task;

use super::condition::{Choice, Condition};
use super::graph::{Content, Graph, Graphs, Node};
use super::operation::{KernelLaunch, NodeKind, Operation};
use super::user_object::References;
use crate::error::{Error, ensure};
use crate::id::{GraphId, NodeId};

#[derive(Clone, Copy, Default)]
pub struct Instantiation {
    /// Whether a launch first frees what the last one allocated.
    pub frees_on_launch: bool,
    /// Whether kernels have their own priorities, and not that of the launch's stream.
    pub uses_node_priorities: bool,
}

pub struct Executable {
    pub plan: Plan,
    pub options: Instantiation,
    /// A launch starts when the one before it has finished.
    pub last_launch: Option<Task>,
}

/// A graph's nodes as they were when it was instantiated, each after its dependencies.
#[derive(Clone)]
pub struct Plan {
    pub nodes: Vec<PlannedNode>,
    pub user_objects: References,
    /// The index of each node, or of the conditional node in whose body it is.
    pub index: Arc<BTreeMap<NodeId, usize>>,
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
    Conditional(Arc<Conditional>),
}

#[derive(Clone)]
pub struct Conditional {
    pub condition: Condition,
    pub choice: Choice,
    pub bodies: Vec<Plan>,
}

/// Why a graph cannot be instantiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// With one of its nodes.
    Cycle(NodeId),
    UnusedCondition,
    Other(Error),
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::Other(error) => error,
            Flaw::Cycle(_) | Flaw::UnusedCondition => Self::InvalidValue,
        }
    }
}

impl Action {
    pub fn kind(&self) -> NodeKind {
        match self {
            Self::Operation(operation) => operation.kind(),
            Self::Child(_) => NodeKind::Child,
            Self::Conditional(_) => NodeKind::Conditional,
        }
    }
}

/// Adds the nodes in the bodies of conditional nodes, each at the place of the node around it.
pub(super) fn index_with_bodies(
    mut places: BTreeMap<NodeId, usize>,
    nodes: &[PlannedNode],
) -> Arc<BTreeMap<NodeId, usize>> {
    for (at, node) in nodes.iter().enumerate() {
        if let Action::Conditional(inner) = &node.action {
            let ids = inner.bodies.iter().flat_map(|body| body.index.keys());
            places.extend(ids.map(|&id| (id, at)));
        }
    }
    Arc::new(places)
}

impl Plan {
    /// Passes on each action, and then those of the plans inside it.
    pub fn each_action<'a>(&'a self, visit: &mut impl FnMut(&'a Action)) {
        for PlannedNode { action, .. } in &self.nodes {
            visit(action);
            match action {
                Action::Child(child) => child.each_action(visit),
                Action::Conditional(node) => {
                    node.bodies.iter().for_each(|body| body.each_action(visit))
                }
                Action::Operation(_) => {}
            }
        }
    }

    /// A node, in this plan or in a body of one of its conditional nodes.
    pub fn node(&mut self, id: NodeId) -> Option<&mut PlannedNode> {
        let node = &mut self.nodes[*self.index.get(&id)?];
        if node.id == id {
            return Some(node);
        }
        let Action::Conditional(inner) = &mut node.action else { return None };
        Arc::make_mut(inner).bodies.iter_mut().find_map(|body| body.node(id))
    }
}

impl Graphs {
    pub(crate) fn plan(&self, graph: GraphId, options: Instantiation) -> Result<Plan, Flaw> {
        let Graph { nodes, user_objects, .. } = self.graphs.find(graph)?;
        if self.conditions.values().any(|(owner, _)| *owner == graph) {
            return Err(Flaw::UnusedCondition);
        }
        let before = |node: NodeId| self.nodes[&node].dependencies.nodes();
        let mut blockers =
            BTreeMap::from_iter(nodes.iter().map(|&node| (node, before(node).len())));
        let mut ready =
            BTreeSet::from_iter(nodes.iter().copied().filter(|node| blockers[node] == 0));
        let (mut planned, mut indices) = (Vec::new(), BTreeMap::new());
        while let Some(id) = ready.pop_first() {
            let Node { dependencies, dependents, content, .. } = &self.nodes[&id];
            let mut action = self.action(content, options)?;
            if let Action::Operation(Operation::Kernel(launch)) = &mut action {
                launch.is_dependent = dependencies.iter().any(|(_, edge)| edge.is_programmatic());
            }
            let after = before(id).iter().map(|dependency| indices[dependency]).collect();
            indices.insert(id, planned.len());
            planned.push(PlannedNode { id, after, action, is_enabled: true });
            for &dependent in dependents {
                if *blockers.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        // A node that is left waits for another such, so going back leads round a cycle.
        let is_left = |node: &&NodeId| !indices.contains_key(node);
        let (mut left, mut seen) = (nodes.iter().find(is_left), BTreeSet::new());
        while let Some(&node) = left {
            if !seen.insert(node) {
                return Err(Flaw::Cycle(node));
            }
            left = before(node).iter().find(is_left);
        }
        let index = index_with_bodies(indices, &planned);
        Ok(Plan { nodes: planned, user_objects: user_objects.clone(), index })
    }

    pub(crate) fn action(&self, content: &Content, options: Instantiation) -> Result<Action, Flaw> {
        match content {
            Content::Operation(operation) => {
                let mut operation = operation.clone();
                if let Operation::Kernel(KernelLaunch { priority, .. }) = &mut operation {
                    *priority = options.uses_node_priorities.then_some(priority.unwrap_or(0));
                }
                Ok(Action::Operation(operation))
            }
            Content::Child(child) => self.plan(*child, options).map(Action::Child),
            Content::Conditional { condition, choice, bodies } => {
                use NodeKind::{Child, Copy, Empty, Fill, Kernel};
                let (bodies, mut is_plain): (Vec<Plan>, _) = (
                    bodies
                        .iter()
                        .map(|&body| self.plan(body, options))
                        .collect::<Result<_, _>>()?,
                    true,
                );
                for body in &bodies {
                    body.each_action(&mut |it| {
                        is_plain &= matches!(
                            it.kind(),
                            Kernel | Empty | Child | Fill | Copy | NodeKind::Conditional
                        )
                    });
                }
                ensure(is_plain)?;
                Ok(Action::Conditional(Arc::new(Conditional {
                    condition: condition.clone(),
                    choice: *choice,
                    bodies,
                })))
            }
        }
    }
}
