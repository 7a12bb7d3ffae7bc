//! Executable graphs: instantiating, updating and launching.

use crate::abi::*;
use crate::cpu::graph::{Action, Content, Executable, Plan, Step};
use crate::cpu::operation::Operation;
use crate::cpu::{Context, ensure, refuse};

pub fn instantiate(
    context: &mut Context,
    executable: Out<Handle>,
    graph: Handle,
    flags: u64,
) -> Result {
    if flags & cudaGraphInstantiateFlagDeviceLaunch != 0 {
        return Err(refuse("launching a graph from device code"));
    }
    let known = cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
    ensure(flags & !known == 0)?;
    if let Some(node) = context.graphs.memory_node(graph)? {
        let mut steps = context.graphs.executables.values().flat_map(|other| &other.plan.steps);
        ensure(steps.all(|step| step.node != node))?;
    }
    let plan = context.graphs.plan(graph)?;
    executable.require()?.set(context.graphs.executables.add(Executable {
        plan,
        flags,
        last_launch: None,
    }))
}

pub fn instantiate_with_parameters(
    context: &mut Context,
    executable: Out<Handle>,
    graph: Handle,
    parameters: Out<cudaGraphInstantiateParams>,
) -> Result {
    let given = parameters.get()?;
    // Only this call takes the flag, and there is nowhere to upload to.
    let flags = given.flags & !cudaGraphInstantiateFlagUpload;
    let outcome = instantiate(context, executable, graph, flags);
    let result_out =
        if outcome.is_ok() { cudaGraphInstantiateSuccess } else { cudaGraphInstantiateError };
    parameters.set(cudaGraphInstantiateParams { errNode_out: 0, result_out, ..given }).and(outcome)
}

/// A launch in flight still needs the graph's memory.
pub fn destroy(context: &mut Context, executable: Handle) -> Result {
    let plan = context.graphs.executables.take(executable)?.plan;
    context.when_idle(move || drop(plan));
    Ok(())
}

pub fn flags(context: &mut Context, executable: Handle, flags: Out<u64>) -> Result {
    flags.set(context.graphs.executables.find(executable)?.flags)
}

/// There is nowhere to upload to.
pub fn upload(context: &mut Context, executable: Handle, stream: Handle) -> Result {
    context.graphs.executables.find(executable)?;
    context.resolve(stream).map(drop)
}

pub fn launch(context: &mut Context, executable: Handle, stream: Handle) -> Result {
    if context.is_capturing(stream)? {
        let plan = context.graphs.executables.find(executable)?.plan.clone();
        let child = context.graphs.graph_of(&plan)?;
        return context.capture(stream, Content::Child(child));
    }
    let steps = context.graphs.executables.find(executable)?.plan.steps.len();
    context.stream(stream)?.weigh(steps as u64);
    let submit = |context: &mut Context, after: &[_], priority| {
        let Executable { plan, flags, last_launch } =
            context.graphs.executables.find(executable)?;
        plan.check(context, flags & cudaGraphInstantiateFlagAutoFreeOnLaunch != 0)?;
        let after = [after, last_launch.as_slice()].concat();
        let task = plan.clone().submit(context, &after, priority)?;
        context.graphs.executables.find_mut(executable)?.last_launch = Some(task.clone());
        Ok(task)
    };
    context.append(stream, submit).map(drop)
}

fn step(context: &mut Context, executable: Handle, node: Handle) -> Result<&mut Step> {
    let steps = &mut context.graphs.executables.find_mut(executable)?.plan.steps;
    steps.iter_mut().find(|step| step.node == node).ok_or(Error::InvalidValue)
}

pub fn set_step(
    context: &mut Context,
    executable: Handle,
    node: Handle,
    content: Content,
) -> Result {
    let action = context.graphs.action(&content);
    context.graphs.discard(content);
    let (mut action, step) = (action?, step(context, executable, node)?);
    ensure(difference(&step.action, &action).is_none())?;
    if let (Action::Operation(new), Action::Operation(old)) = (&mut action, &step.action) {
        new.keep_attributes_of(old);
    }
    step.action = action;
    Ok(())
}

fn switchable(context: &mut Context, executable: Handle, node: Handle) -> Result<&mut bool> {
    let step = step(context, executable, node)?;
    ensure(matches!(
        step.action,
        Action::Operation(Operation::Kernel(_) | Operation::Copy(_) | Operation::Fill(_))
    ))?;
    Ok(&mut step.enabled)
}

pub fn set_enabled(
    context: &mut Context,
    executable: Handle,
    node: Handle,
    enabled: u32,
) -> Result {
    switchable(context, executable, node).map(|switch| *switch = enabled != 0)
}

pub fn get_enabled(
    context: &mut Context,
    executable: Handle,
    node: Handle,
    enabled: Out<u32>,
) -> Result {
    enabled.set((*switchable(context, executable, node)?).into())
}

pub fn update(
    context: &mut Context,
    executable: Handle,
    graph: Handle,
    info: Out<cudaGraphExecUpdateResultInfo>,
) -> Result {
    let mut new = context.graphs.plan(graph)?;
    let old = &mut context.graphs.executables.find_mut(executable)?.plan;
    let (result, node) = plan_difference(old, &new).unwrap_or((cudaGraphExecUpdateSuccess, 0));
    info.set(cudaGraphExecUpdateResultInfo { result, errorNode: node, errorFromNode: 0 })?;
    if result != cudaGraphExecUpdateSuccess {
        return Err(Error::GraphExecUpdateFailure);
    }
    // The program goes on naming the steps by the nodes of the graph that it instantiated.
    for (new, old) in new.steps.iter_mut().zip(&old.steps) {
        (new.node, new.enabled) = (old.node, old.enabled);
    }
    let old = std::mem::replace(old, new);
    context.when_idle(move || drop(old));
    Ok(())
}

/// Why one plan cannot replace another, as a `cudaGraphExecUpdateResult`, and the node at fault.
fn plan_difference(old: &Plan, new: &Plan) -> Option<(u32, Handle)> {
    if old.steps.len() != new.steps.len() {
        return Some((cudaGraphExecUpdateErrorTopologyChanged, 0));
    }
    old.steps.iter().zip(&new.steps).find_map(|(old, new)| {
        let topology = (old.after != new.after).then_some(cudaGraphExecUpdateErrorTopologyChanged);
        Some((topology.or_else(|| difference(&old.action, &new.action))?, new.node))
    })
}

fn difference(old: &Action, new: &Action) -> Option<u32> {
    match (old, new) {
        (Action::Child(old), Action::Child(new)) => Some(plan_difference(old, new)?.0),
        _ => {
            (old.node_type() != new.node_type()).then_some(cudaGraphExecUpdateErrorNodeTypeChanged)
        }
    }
}
