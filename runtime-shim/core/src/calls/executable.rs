//! Executable graphs: instantiating, updating and launching.

use std::collections::BTreeSet;
use std::sync::Arc;

use cleave_vm::memory::{ALIGNMENT, Kind};
use cleave_vm::schedule::{Task, Work};

use crate::Address;
use crate::error::{Error, Result, ensure};
use crate::id::{ExecutableId, GraphId, NodeId, StreamId};
use crate::objects::condition::{Choice, Condition};
use crate::objects::graph::Content;
use crate::objects::operation::{NodeKind, Operation};
use crate::objects::plan::{
    Action, Conditional, Executable, Flaw, Instantiation, Plan, PlannedNode,
};
use crate::objects::plan_update::UpdateFailure;
use crate::runtime::Call;

impl Call<'_> {
    pub fn instantiate(
        &mut self,
        graph: GraphId,
        options: Instantiation,
    ) -> std::result::Result<ExecutableId, Flaw> {
        if let Some(id) = self.graphs.unique_node(graph)? {
            ensure(self.executables.values().all(|other| !other.plan.index.contains_key(&id)))?;
        }
        let plan = self.plan(graph, options)?;
        Ok(self.executables.add(Executable { plan, options, last_launch: None }))
    }

    fn plan(&self, graph: GraphId, options: Instantiation) -> std::result::Result<Plan, Flaw> {
        ensure(!self.graphs.is_moved(graph)?)?;
        self.graphs.plan(graph, options)
    }

    /// A launch in flight still needs the graph's memory.
    pub fn destroy_executable(&mut self, executable: ExecutableId) -> Result {
        let plan = self.executables.take(executable)?.plan;
        self.when_idle(move || drop(plan));
        Ok(())
    }

    pub fn launch_graph(&mut self, executable: ExecutableId, stream: StreamId) -> Result {
        self.forbid_capturing(stream)?;
        let size = self.executables.find(executable)?.plan.nodes.len();
        self.streams.table.find_mut(stream)?.weigh(size as u64);
        let submit = |call: &mut Self, after: &[_], priority| {
            let Executable { plan, options, last_launch } = call.executables.find(executable)?;
            call.check_plan(plan, options.frees_on_launch, &mut BTreeSet::new())?;
            let (plan, after) = (plan.clone(), [after, last_launch.as_slice()].concat());
            let after = call.reset_conditions(&plan, after, priority);
            let task = call.submit_plan(plan, &after, priority)?;
            call.executables.find_mut(executable)?.last_launch = Some(task.clone());
            Ok(task)
        };
        self.append(stream, submit).map(drop)
    }

    /// Finds what would make a launch fail halfway: a destroyed event, memory that is allocated
    /// while the last launch's is still held, or memory that is freed but not held.
    fn check_plan(
        &self,
        plan: &Plan,
        frees_first: bool,
        allocated: &mut BTreeSet<Address>,
    ) -> Result {
        let is_lent = |address| self.graph_memory.is_lent(address);
        plan.nodes.iter().try_for_each(|node| match &node.action {
            Action::Child(child) => self.check_plan(child, frees_first, allocated),
            Action::Conditional(node) => node
                .bodies
                .iter()
                .try_for_each(|body| self.check_plan(body, frees_first, allocated)),
            Action::Operation(Operation::RecordEvent(event) | Operation::WaitEvent(event)) => {
                self.event_kind(*event).map(drop)
            }
            Action::Operation(Operation::Allocate(lease, _)) => {
                allocated.insert(lease.address());
                ensure(frees_first || !is_lent(lease.address()))
            }
            Action::Operation(Operation::Free(address)) => {
                ensure(allocated.contains(address) || is_lent(*address))
            }
            Action::Operation(Operation::Kernel(launch)) => launch.check_cluster(),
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
                Action::Conditional(node) => {
                    let (entry, gate) = device.scope(after);
                    let end = gate.clone();
                    self.call_after(after, priority, move |call| {
                        call.decide(node, entry, gate, priority)
                    });
                    end
                }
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

    /// A condition for a node of the graph or of a body in it. Each launch sets it to any `default`.
    pub fn create_condition(&mut self, graph: GraphId, default: Option<u32>) -> Result<Address> {
        self.graphs.nodes(graph)?;
        let word = self
            .memory()
            .lease(size_of::<u32>() as u64, ALIGNMENT, Kind::Variable)
            .ok_or(Error::MemoryAllocation)?;
        word.fill_with_zeros();
        let address = word.address();
        self.graphs
            .conditions
            .insert(address, (graph, Condition { word: Arc::new(word), default }));
        Ok(address)
    }

    /// Returns what the plan's first nodes are to follow.
    fn reset_conditions(&self, plan: &Plan, after: Vec<Task>, priority: i32) -> Vec<Task> {
        let mut conditions = Vec::new();
        plan.each_action(&mut |action| {
            if let Action::Conditional(node) = action {
                conditions.push(node.condition.clone());
            }
        });
        if conditions.is_empty() {
            return after;
        }
        let reset =
            self.unless_faulted(move |memory| conditions.iter().for_each(|it| it.reset(memory)));
        vec![self.runtime.device.submit(reset, &after, priority)]
    }

    /// Submits the body that is due, if any, now that `last` has finished. The gate opens after it.
    fn decide(&mut self, node: Arc<Conditional>, last: Task, gate: Task, priority: i32) {
        let device = &self.runtime.device;
        let body = node
            .bodies
            .get(node.condition.choose(node.choice, self.memory()))
            .filter(|_| device.fault().is_none());
        // The launch checked all that can fail but for memory, and then the body is left out.
        match body.and_then(|body| self.submit_plan(body.clone(), &[last], priority).ok()) {
            Some(end) if node.choice == Choice::While => {
                self.call_after(std::slice::from_ref(&end.clone()), priority, move |call| {
                    call.decide(node, end, gate, priority)
                })
            }
            end => device.open_after(&gate, end.as_slice()),
        }
    }

    /// The node must still be in the graph that was instantiated.
    fn planned(&mut self, executable: ExecutableId, id: NodeId) -> Result<&mut PlannedNode> {
        self.graphs.node(id)?;
        self.executables.find_mut(executable)?.plan.node(id).ok_or(Error::InvalidValue)
    }

    /// Gives a node of an executable other content of the same kind.
    pub fn replace_planned(
        &mut self,
        executable: ExecutableId,
        node: NodeId,
        content: Content,
    ) -> Result {
        let options = self.executables.find(executable).map(|it| it.options);
        let action = self.graphs.action(&content, options.unwrap_or_default());
        self.graphs.discard(content);
        let (mut action, node) = (action?, self.planned(executable, node)?);
        if let (Action::Operation(new), Action::Operation(old)) = (&mut action, &node.action) {
            new.keep_attributes_of(old);
        }
        ensure(action.may_replace_alone(&node.action) && action.succeed(&node.action).is_ok())?;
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
        let mut new = self.plan(graph, self.executables.find(executable)?.options)?;
        let old = &mut self.executables.find_mut(executable)?.plan;
        if let Err(failure) = new.succeed(old) {
            return Ok(Some(failure));
        }
        let old = std::mem::replace(old, new);
        self.when_idle(move || drop(old));
        Ok(None)
    }
}
