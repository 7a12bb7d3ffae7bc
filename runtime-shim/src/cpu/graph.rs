//! Graphs, and the plans that instantiating them makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cleave_vm::schedule::{Task, Work};

use super::api::user_object::References;
use super::context::Context;
use super::ensure;
use super::handles::{Object, Table};
use super::operation::{Lease, Operation};
use super::transfer::Copy;
use crate::abi::*;

#[derive(Default)]
pub struct Graphs {
    pub graphs: Table<Graph>,
    pub nodes: Table<Node>,
    pub executables: Table<Executable>,
    /// Memory that an allocation node has handed out and nothing has freed.
    pub lent: BTreeMap<Address, Arc<Lease>>,
    pub most_lent: u64,
    /// The program's own references to user objects.
    pub user_objects: References,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Handle>,
    pub user_objects: References,
}

#[derive(Clone)]
pub struct Node {
    pub graph: Handle,
    pub dependencies: Vec<Handle>,
    pub content: Content,
    /// The node that this one is a clone of.
    pub original: Handle,
    /// What `cudaGraphKernelNodeGetParams` last pointed the program to.
    pub argument_addresses: Vec<Address>,
}

#[derive(Clone)]
pub enum Content {
    Operation(Operation),
    /// A graph that the node owns.
    Child(Handle),
}

pub struct Executable {
    pub plan: Plan,
    pub flags: u64,
    /// A launch starts when the one before it has finished.
    pub last_launch: Option<Task>,
}

/// A graph's nodes as they were when it was instantiated, each after its dependencies.
#[derive(Clone)]
pub struct Plan {
    pub steps: Vec<Step>,
    user_objects: References,
}

#[derive(Clone)]
pub struct Step {
    pub node: Handle,
    /// Indices of earlier steps.
    pub after: Vec<usize>,
    pub action: Action,
    pub enabled: bool,
}

#[derive(Clone)]
pub enum Action {
    Operation(Operation),
    Child(Plan),
}

impl Object for Graph {
    const INVALID: Error = Error::InvalidValue;
}

impl Object for Node {
    const INVALID: Error = Error::InvalidValue;
}

impl Object for Executable {
    const INVALID: Error = Error::InvalidValue;
}

impl From<Operation> for Content {
    fn from(operation: Operation) -> Self {
        Self::Operation(operation)
    }
}

impl From<Copy> for Content {
    fn from(copy: Copy) -> Self {
        Operation::Copy(copy).into()
    }
}

impl Operation {
    fn node_type(&self) -> u32 {
        match self {
            Self::Kernel(_) => cudaGraphNodeTypeKernel,
            Self::Copy(_) => cudaGraphNodeTypeMemcpy,
            Self::Fill(_) => cudaGraphNodeTypeMemset,
            Self::Host(..) => cudaGraphNodeTypeHost,
            Self::Empty => cudaGraphNodeTypeEmpty,
            Self::RecordEvent(_) => cudaGraphNodeTypeEventRecord,
            Self::WaitEvent(_) => cudaGraphNodeTypeWaitEvent,
            Self::Allocate(_) => cudaGraphNodeTypeMemAlloc,
            Self::Free(_) => cudaGraphNodeTypeMemFree,
        }
    }
}

impl Content {
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Operation(operation) => operation.node_type(),
            Self::Child(_) => cudaGraphNodeTypeGraph,
        }
    }
}

impl Action {
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Operation(operation) => operation.node_type(),
            Self::Child(_) => cudaGraphNodeTypeGraph,
        }
    }
}

impl Graphs {
    pub fn add_node(
        &mut self,
        graph: Handle,
        dependencies: &[Handle],
        content: Content,
    ) -> Result<Handle> {
        self.check_dependencies(graph, dependencies)?;
        let dependencies = dependencies.to_vec();
        let node = self.nodes.add(Node {
            graph,
            dependencies,
            content,
            original: 0,
            argument_addresses: Vec::new(),
        });
        self.graphs.find_mut(graph)?.nodes.push(node);
        Ok(node)
    }

    /// They must be distinct nodes of the graph.
    pub fn check_dependencies(&self, graph: Handle, nodes: &[Handle]) -> Result {
        self.graphs.find(graph)?;
        ensure(nodes.iter().collect::<BTreeSet<_>>().len() == nodes.len())?;
        nodes.iter().try_for_each(|&node| ensure(self.nodes.find(node)?.graph == graph))
    }

    /// Each edge as (from, to).
    pub fn edges(&self, graph: Handle) -> Result<Vec<(Handle, Handle)>> {
        let into = |&to: &Handle| self.nodes[&to].dependencies.iter().map(move |&from| (from, to));
        Ok(self.graphs.find(graph)?.nodes.iter().flat_map(into).collect())
    }

    /// The given nodes and all that they come after.
    pub fn ancestors(&self, nodes: &[Handle]) -> BTreeSet<Handle> {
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
    pub fn memory_node(&self, graph: Handle) -> Result<Option<Handle>> {
        Ok(self.graphs.find(graph)?.nodes.iter().copied().find(|node| {
            let node_type = self.nodes[node].content.node_type();
            matches!(node_type, cudaGraphNodeTypeMemAlloc | cudaGraphNodeTypeMemFree)
        }))
    }

    pub fn destroy_node(&mut self, handle: Handle) -> Result {
        ensure(self.memory_node(self.nodes.find(handle)?.graph)?.is_none())?;
        let node = self.nodes.take(handle)?;
        let siblings = &mut self.graphs.find_mut(node.graph)?.nodes;
        siblings.retain(|&other| other != handle);
        for &sibling in &*siblings {
            self.nodes.find_mut(sibling)?.dependencies.retain(|&other| other != handle);
        }
        self.discard(node.content);
        Ok(())
    }

    pub fn destroy(&mut self, graph: Handle) -> Result {
        for node in self.graphs.take(graph)?.nodes {
            let node = self.nodes.take(node)?;
            self.discard(node.content);
        }
        Ok(())
    }

    /// Destroys the graph that a node's content owns, if it does.
    pub fn discard(&mut self, content: Content) {
        if let Content::Child(child) = content {
            let _ = self.destroy(child);
        }
    }

    pub fn duplicate(&mut self, original: Handle) -> Result<Handle> {
        let Graph { nodes, user_objects } = self.graphs.find(original)?;
        let (nodes, user_objects) = (nodes.clone(), user_objects.clone());
        if self.memory_node(original)?.is_some() {
            return Err(Error::NotSupported);
        }
        let graph = self.graphs.add(Graph { nodes: Vec::new(), user_objects });
        let mut clones = BTreeMap::new();
        for &original in &nodes {
            let mut node = Node { graph, original, ..self.nodes[&original].clone() };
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

    /// Fails if the graph has a cycle.
    pub fn plan(&self, graph: Handle) -> Result<Plan> {
        let Graph { nodes, user_objects } = self.graphs.find(graph)?;
        let mut dependents = BTreeMap::<Handle, Vec<Handle>>::new();
        for (from, to) in self.edges(graph)? {
            dependents.entry(from).or_default().push(to);
        }
        let mut blockers: BTreeMap<_, _> =
            nodes.iter().map(|&node| (node, self.nodes[&node].dependencies.len())).collect();
        let mut ready: BTreeSet<_> =
            nodes.iter().copied().filter(|node| blockers[node] == 0).collect();
        let (mut steps, mut indices) = (Vec::new(), BTreeMap::new());
        while let Some(node) = ready.pop_first() {
            let Node { dependencies, content, .. } = &self.nodes[&node];
            let after = dependencies.iter().map(|dependency| indices[dependency]).collect();
            indices.insert(node, steps.len());
            steps.push(Step { node, after, action: self.action(content)?, enabled: true });
            for dependent in dependents.remove(&node).unwrap_or_default() {
                if *blockers.entry(dependent).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.insert(dependent);
                }
            }
        }
        ensure(steps.len() == nodes.len())?;
        Ok(Plan { steps, user_objects: user_objects.clone() })
    }

    pub fn action(&self, content: &Content) -> Result<Action> {
        match content {
            Content::Operation(operation) => Ok(Action::Operation(operation.clone())),
            Content::Child(child) => self.plan(*child).map(Action::Child),
        }
    }

    /// A graph that does what a plan does, for a launch into a capturing stream.
    pub fn graph_of(&mut self, plan: &Plan) -> Result<Handle> {
        let graph =
            self.graphs.add(Graph { nodes: Vec::new(), user_objects: plan.user_objects.clone() });
        let mut nodes = Vec::new();
        for step in &plan.steps {
            let content = match &step.action {
                _ if !step.enabled => Operation::Empty.into(),
                Action::Operation(operation) => operation.clone().into(),
                Action::Child(child) => Content::Child(self.graph_of(child)?),
            };
            let dependencies: Vec<_> = step.after.iter().map(|&index| nodes[index]).collect();
            nodes.push(self.add_node(graph, &dependencies, content)?);
        }
        Ok(graph)
    }

    pub fn lend(&mut self, lease: Arc<Lease>) {
        self.lent.insert(lease.address, lease);
        self.most_lent = self.most_lent.max(self.lent_bytes());
    }

    pub fn lent_bytes(&self) -> u64 {
        self.lent.values().map(|lease| lease.size).sum()
    }
}

impl Plan {
    /// Finds what would make a launch fail halfway: a destroyed event, memory that is allocated
    /// while the last launch's is still held, or memory that is freed but not held.
    pub fn check(&self, context: &Context, frees_first: bool) -> Result {
        let is_lent = |address| context.graphs.lent.contains_key(address);
        let mut allocated = BTreeSet::new();
        self.steps.iter().try_for_each(|step| match &step.action {
            Action::Child(child) => child.check(context, frees_first),
            Action::Operation(Operation::RecordEvent(event) | Operation::WaitEvent(event)) => {
                context.events.find(*event).map(drop)
            }
            Action::Operation(Operation::Allocate(lease)) => {
                allocated.insert(lease.address);
                ensure(frees_first || !is_lent(&lease.address))
            }
            Action::Operation(Operation::Free(address)) => {
                ensure(allocated.contains(address) || is_lent(address))
            }
            Action::Operation(_) => Ok(()),
        })
    }

    /// Submits every step, and returns a task that follows them all.
    pub fn submit(self, context: &mut Context, before: &[Task], priority: i32) -> Result<Task> {
        let device = &context.runtime.device;
        let mut tasks: Vec<Task> = Vec::with_capacity(self.steps.len() + before.len());
        for step in self.steps {
            let earlier: Vec<_> = step.after.iter().map(|&index| tasks[index].clone()).collect();
            let after = if earlier.is_empty() { before } else { &earlier };
            tasks.push(match step.action {
                _ if !step.enabled => device.submit(Work::Join, after, priority),
                Action::Operation(operation) => operation.submit(context, after, priority)?,
                Action::Child(child) => child.submit(context, after, priority)?,
            });
        }
        tasks.extend_from_slice(before);
        // The destructor of a user object may block, and must wait for the launch.
        let objects = self.user_objects;
        let last = if objects.is_empty() {
            Work::Join
        } else {
            Work::HostCall(Box::new(|_| drop(objects)))
        };
        Ok(device.submit(last, &tasks, priority))
    }
}
