//! Executable graphs: instantiating, updating and launching.

use cleave_core::{ExecutableId, Flaw, GraphId, Instantiation, Mismatch, NodeId, UpdateFailure};

use crate::abi::*;
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;

pub fn instantiate(
    call: &mut ApiCall,
    executable: Out<ExecutableId>,
    graph: GraphId,
    flags: u64,
) -> Result {
    Ok(make(call, executable, graph, flags)?)
}

fn make(
    call: &mut ApiCall,
    executable: Out<ExecutableId>,
    graph: GraphId,
    flags: u64,
) -> std::result::Result<(), Flaw> {
    let has = |flag| flags & flag != 0;
    require(
        !has(cudaGraphInstantiateFlagDeviceLaunch),
        Error::Lacks("launching a graph from device code"),
    )?;
    let [frees, ranks] =
        [cudaGraphInstantiateFlagAutoFreeOnLaunch, cudaGraphInstantiateFlagUseNodePriority];
    ensure(!has(!(frees | ranks)))?;
    let executable = executable.require()?;
    let made = call.instantiate(
        graph,
        Instantiation { frees_on_launch: has(frees), uses_node_priorities: has(ranks) },
    )?;
    books().executable_flags.insert(made, flags);
    Ok(executable.set(made)?)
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
    let upload =
        if flags == given.flags { Ok(()) } else { call.resolve(given.uploadStream).map(drop) };
    let outcome = upload.map_err(Flaw::from).and_then(|()| make(call, executable, graph, flags));
    let (result_out, errNode_out) = match outcome {
        Ok(()) => (cudaGraphInstantiateSuccess, 0),
        Err(Flaw::Cycle(node)) => (cudaGraphInstantiateInvalidStructure, node.0),
        Err(Flaw::UnusedCondition) => (cudaGraphInstantiateConditionalHandleUnused, 0),
        Err(Flaw::Other(_)) => (cudaGraphInstantiateError, 0),
    };
    parameters.set(cudaGraphInstantiateParams { errNode_out, result_out, ..given })?;
    Ok(outcome?)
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
    let report = |result, [errorNode, errorFromNode]: [Handle; 2]| {
        info.set(cudaGraphExecUpdateResultInfo { result, errorNode, errorFromNode })
    };
    report(cudaGraphExecUpdateError, [0; 2])?;
    let Some(UpdateFailure { mismatch, node, from }) = call.update_executable(executable, graph)?
    else {
        return report(cudaGraphExecUpdateSuccess, [0; 2]);
    };
    let result = match mismatch {
        Mismatch::Topology => cudaGraphExecUpdateErrorTopologyChanged,
        Mismatch::NodeKind => cudaGraphExecUpdateErrorNodeTypeChanged,
        Mismatch::Function => cudaGraphExecUpdateErrorUnsupportedFunctionChange,
        Mismatch::Parameters => cudaGraphExecUpdateErrorParametersChanged,
        Mismatch::Attributes => cudaGraphExecUpdateErrorAttributesChanged,
    };
    report(result, [node, from].map(|it| it.unwrap_or_default().0))?;
    Err(Error::GraphExecUpdateFailure)
}
