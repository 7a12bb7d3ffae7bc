//! Executable graphs: instantiating, updating and launching.

use cleave_core::{ExecutableId, GraphId, Mismatch, NodeId};

use crate::abi::*;
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;

pub fn instantiate(
    call: &mut ApiCall,
    executable: Out<ExecutableId>,
    graph: GraphId,
    flags: u64,
) -> Result {
    if flags & cudaGraphInstantiateFlagDeviceLaunch != 0 {
        return Err(Error::Lacks("launching a graph from device code"));
    }
    let known = cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
    ensure(flags & !known == 0)?;
    let executable = executable.require()?;
    let made = call.instantiate(graph, flags & cudaGraphInstantiateFlagAutoFreeOnLaunch != 0)?;
    books().executable_flags.insert(made, flags);
    executable.set(made)
}

pub fn instantiate_with_parameters(
    call: &mut ApiCall,
    executable: Out<ExecutableId>,
    graph: GraphId,
    parameters: Out<cudaGraphInstantiateParams>,
) -> Result {
    let given = parameters.get()?;
    // Only this call takes the flag, and there is nowhere to upload to.
    let flags = given.flags & !cudaGraphInstantiateFlagUpload;
    let outcome = instantiate(call, executable, graph, flags);
    let result_out =
        if outcome.is_ok() { cudaGraphInstantiateSuccess } else { cudaGraphInstantiateError };
    parameters.set(cudaGraphInstantiateParams { errNode_out: 0, result_out, ..given }).and(outcome)
}

pub fn destroy(call: &mut ApiCall, executable: ExecutableId) -> Result {
    books().executable_flags.remove(&executable);
    call.destroy_executable(executable)
}

fn flags_of(executable: ExecutableId) -> Result<u64> {
    books().executable_flags.get(&executable).copied().ok_or(Error::InvalidValue)
}

pub fn flags(_: &mut ApiCall, executable: ExecutableId, flags: Out<u64>) -> Result {
    flags.set(flags_of(executable)?)
}

/// There is nowhere to upload to.
pub fn upload(call: &mut ApiCall, executable: ExecutableId, stream: Handle) -> Result {
    flags_of(executable).and(call.resolve(stream)).map(drop)
}

pub fn launch(call: &mut ApiCall, executable: ExecutableId, stream: Handle) -> Result {
    let stream = call.resolve(stream)?;
    call.launch_graph(executable, stream)
}

pub fn set_enabled(
    call: &mut ApiCall,
    executable: ExecutableId,
    node: NodeId,
    enabled: u32,
) -> Result {
    call.node_switch(executable, node).map(|switch| *switch = enabled != 0)
}

pub fn get_enabled(
    call: &mut ApiCall,
    executable: ExecutableId,
    node: NodeId,
    enabled: Out<u32>,
) -> Result {
    enabled.set((*call.node_switch(executable, node)?).into())
}

pub fn update(
    call: &mut ApiCall,
    executable: ExecutableId,
    graph: GraphId,
    info: Out<cudaGraphExecUpdateResultInfo>,
) -> Result {
    info.require()?;
    let (result, node) = match call.update_executable(executable, graph)? {
        None => (cudaGraphExecUpdateSuccess, None),
        Some((Mismatch::Topology, node)) => (cudaGraphExecUpdateErrorTopologyChanged, node),
        Some((Mismatch::NodeKind, node)) => (cudaGraphExecUpdateErrorNodeTypeChanged, node),
        Some((Mismatch::Function, node)) => {
            (cudaGraphExecUpdateErrorUnsupportedFunctionChange, node)
        }
        Some((Mismatch::Attributes, node)) => (cudaGraphExecUpdateErrorAttributesChanged, node),
    };
    info.set(cudaGraphExecUpdateResultInfo {
        result,
        errorNode: node.unwrap_or_default().0,
        errorFromNode: 0,
    })?;
    require(result == cudaGraphExecUpdateSuccess, Error::GraphExecUpdateFailure)
}
