//! Executable graphs: instantiating, updating and launching.

use std::collections::BTreeSet;

use cleave_vm::schedule::{Task, Work};

use crate::error::{Error, Result, ensure};
use crate::id::{ExecutableId, GraphId, NodeId, StreamId};
use crate::objects::graph::Content;
use crate::objects::operation::{NodeKind, Operation};
use crate::objects::plan::{Action, Executable, Mismatch, Plan, PlannedNode};
use crate::runtime::Call;

/// Why an executable was not updated, and the node at fault, if one is.
pub type UpdateFailure = (Mismatch, Option<NodeId>);

impl Call<'_> {
    /// With `frees_on_launch`, a launch first frees what the last one allocated.
    pub fn instantiate(&mut self, graph: GraphId, frees_on_launch: bool) -> Result<ExecutableId> {
        if let Some(id) = self.graphs.memory_node(graph)? {
            let mut planned = self.executables.values().flat_map(|other| &other.plan.nodes);
            ensure(planned.all(|node| node.id != id))?;
        }
        let plan = self.graphs.plan(graph)?;
        Ok(self.executables.add(Executable { plan, frees_on_launch, last_launch: None }))
    }

    /// A launch in flight still needs the graph's memory.
    pub fn destroy_executable(&mut self, executable: ExecutableId) -> Result {
        let plan = self.executables.take(executable)?.plan;
        self.when_idle(move || drop(plan));
        Ok(())
    }

    pub fn launch_graph(&mut self, executable: ExecutableId, stream: StreamId) -> Result {
        if self.is_capturing(stream)? {
            let plan = self.executables.find(executable)?.plan.clone();
            let child = self.graphs.graph_of(&plan)?;
            return self.capture(stream, Content::Child(child));
        }
        let size = self.executables.find(executable)?.plan.nodes.len();
        self.streams.table.find_mut(stream)?.weigh(size as u64);
        let submit = |call: &mut Self, after: &[_], priority| {
            let Executable { plan, frees_on_launch, last_launch } =
                call.executables.find(executable)?;
            call.check_plan(plan, *frees_on_launch)?;
            let (plan, after) = (plan.clone(), [after, last_launch.as_slice()].concat());
            let task = call.submit_plan(plan, &after, priority)?;
            call.executables.find_mut(executable)?.last_launch = Some(task.clone());
            Ok(task)
        };
        self.append(stream, submit).map(drop)
    }

    /// Finds what would make a launch fail halfway: a destroyed event, memory that is allocated
    /// while the last launch's is still held, or memory that is freed but not held.
    fn check_plan(&self, plan: &Plan, frees_first: bool) -> Result {
        let is_lent = |address| self.graph_memory.lent.contains_key(&address);
        let mut allocated = BTreeSet::new();
        plan.nodes.iter().try_for_each(|node| match &node.action {
            Action::Child(child) => self.check_plan(child, frees_first),
            Action::Operation(Operation::RecordEvent(event) | Operation::WaitEvent(event)) => {
                self.check_event(*event)
            }
            Action::Operation(Operation::Allocate(lease)) => {
                allocated.insert(lease.address());
                ensure(frees_first || !is_lent(lease.address()))
            }
            Action::Operation(Operation::Free(address)) => {
                ensure(allocated.contains(address) || is_lent(*address))
            }
            Action::Operation(_) => Ok(()),
        })
    }

    /// Submits every node, and returns a task that follows them all.
    fn submit_plan(&mut self, plan: Plan, before: &[Task], priority: i32) -> Result<Task> {
        let device = &self.runtime.device;
        let mut tasks: Vec<Task> = Vec::with_capacity(plan.nodes.len() + before.len());
        for node in plan.nodes {
            let earlier: Vec<_> = node.after.iter().map(|&index| tasks[index].clone()).collect();
            let after = if earlier.is_empty() { before } else { &earlier };
            tasks.push(match node.action {
                _ if !node.is_enabled => device.submit(Work::Join, after, priority),
                Action::Operation(operation) => self.submit(operation, after, priority)?,
                Action::Child(child) => self.submit_plan(child, after, priority)?,
            });
        }
        tasks.extend_from_slice(before);
        // The destructor of a user object may block, and must wait for the launch.
        let objects = plan.user_objects;
        let last = if objects.is_empty() {
            Work::Join
        } else {
            Work::HostCall(Box::new(|_| drop(objects)))
        };
        Ok(device.submit(last, &tasks, priority))
    }

    fn planned(&mut self, executable: ExecutableId, id: NodeId) -> Result<&mut PlannedNode> {
        let nodes = &mut self.executables.find_mut(executable)?.plan.nodes;
        nodes.iter_mut().find(|node| node.id == id).ok_or(Error::InvalidValue)
    }

    /// Gives a node of an executable other content of the same kind.
    pub fn replace_planned(
        &mut self,
        executable: ExecutableId,
        node: NodeId,
        content: Content,
    ) -> Result {
        let action = self.graphs.action(&content);
        self.graphs.discard(content);
        let (mut action, node) = (action?, self.planned(executable, node)?);
        ensure(node.action.mismatch(&action).is_none())?;
        if let (Action::Operation(new), Action::Operation(old)) = (&mut action, &node.action) {
            new.keep_attributes_of(old);
        }
        node.action = action;
        Ok(())
    }

    /// Whether a launch runs the node. Only kernels, copies and fills can be switched off.
    pub fn node_switch(&mut self, executable: ExecutableId, node: NodeId) -> Result<&mut bool> {
        let node = self.planned(executable, node)?;
        ensure(matches!(node.action.kind(), NodeKind::Kernel | NodeKind::Copy | NodeKind::Fill))?;
        Ok(&mut node.is_enabled)
    }

    /// Makes an executable do what `graph` does now, unless their shapes differ.
    pub fn update_executable(
        &mut self,
        executable: ExecutableId,
        graph: GraphId,
    ) -> Result<Option<UpdateFailure>> {
        let mut new = self.graphs.plan(graph)?;
        let old = &mut self.executables.find_mut(executable)?.plan;
        if let Some(failure) = old.mismatch(&new) {
            return Ok(Some(failure));
        }
        // The program goes on naming the nodes by those of the graph that it instantiated.
        for (new, old) in new.nodes.iter_mut().zip(&old.nodes) {
            (new.id, new.is_enabled) = (old.id, old.is_enabled);
        }
        let old = std::mem::replace(old, new);
        self.when_idle(move || drop(old));
        Ok(None)
    }
}
