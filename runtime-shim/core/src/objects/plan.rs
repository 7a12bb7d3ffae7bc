//! The plans that instantiating a graph makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cleave_vm::schedule::Task;

use super::condition::{Choice, Condition};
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

/// Why one plan cannot replace another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Topology,
    NodeKind,
    /// A kernel that launches others, in the place of one that does not.
    Function,
    /// A cooperative launch in the place of a plain one, or the reverse.
    Attributes,
}

impl Action {
    pub fn kind(&self) -> NodeKind {
        match self {
            Self::Operation(operation) => operation.kind(),
            Self::Child(_) => NodeKind::Child,
            Self::Conditional(_) => NodeKind::Conditional,
        }
    }

    pub fn mismatch(&self, new: &Self) -> Option<Mismatch> {
        match (self, new) {
            (Self::Child(old), Self::Child(new)) => Some(old.mismatch(new)?.0),
            (Self::Conditional(old), Self::Conditional(new)) => {
                let differs = (old.choice, old.bodies.len()) != (new.choice, new.bodies.len());
                let mut bodies = old.bodies.iter().zip(&new.bodies);
                differs
                    .then_some(Mismatch::Topology)
                    .or_else(|| Some(bodies.find_map(|(old, new)| old.mismatch(new))?.0))
            }
            (Self::Operation(Operation::Kernel(old)), Self::Operation(Operation::Kernel(new))) => {
                let function =
                    (new.calls_runtime() && !old.calls_runtime()).then_some(Mismatch::Function);
                function
                    .or((old.is_cooperative != new.is_cooperative).then_some(Mismatch::Attributes))
            }
            _ => (self.kind() != new.kind()).then_some(Mismatch::NodeKind),
        }
    }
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
    /// Fails if the graph has a cycle, or a condition that no node has.
    pub(crate) fn plan(&self, graph: GraphId) -> Result<Plan> {
        let Graph { nodes, user_objects, .. } = self.graphs.find(graph)?;
        ensure(self.conditions.values().all(|(owner, _)| *owner != graph))?;
        let mut blockers: BTreeMap<_, _> =
            nodes.iter().map(|&node| (node, self.nodes[&node].dependencies.len())).collect();
        let mut ready: BTreeSet<_> =
            nodes.iter().copied().filter(|node| blockers[node] == 0).collect();
        let (mut planned, mut indices) = (Vec::new(), BTreeMap::new());
        while let Some(node) = ready.pop_first() {
            let Node { dependencies, dependents, content, .. } = &self.nodes[&node];
            let after = dependencies.iter().map(|dependency| indices[dependency]).collect();
            indices.insert(node, planned.len());
            planned.push(PlannedNode {
                id: node,
                after,
                action: self.action(content)?,
                is_enabled: true,
            });
            for &dependent in dependents {
                if *blockers.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        ensure(planned.len() == nodes.len())?;
        for (at, node) in planned.iter().enumerate() {
            if let Action::Conditional(inner) = &node.action {
                indices.extend(
                    inner.bodies.iter().flat_map(|body| body.index.keys()).map(|&id| (id, at)),
                );
            }
        }
        Ok(Plan { nodes: planned, user_objects: user_objects.clone(), index: Arc::new(indices) })
    }

    pub(crate) fn action(&self, content: &Content) -> Result<Action> {
        match content {
            Content::Operation(operation) => Ok(Action::Operation(operation.clone())),
            Content::Child(child) => self.plan(*child).map(Action::Child),
            Content::Conditional { condition, choice, bodies } => {
                use NodeKind::{Child, Copy, Empty, Fill, Kernel};
                let (bodies, mut is_plain): (Vec<Plan>, _) =
                    (bodies.iter().map(|&body| self.plan(body)).collect::<Result<_>>()?, true);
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
