//! Adding graph nodes of each type, and reading and changing what they do.

use std::any::Any;
use std::mem::offset_of;

use cleave_core::{
    Choice, Content, Copy, Dependencies, EventId, ExecutableId, GraphId, HostFunction,
    KernelLaunch, NodeId, Operation,
};

use super::{attribute, edge, launch, pool, transfer};
use crate::abi::driver::{
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT,
    CU_LAUNCH_PARAM_END_AS_INT,
};
use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::callback::Callback;
use crate::cpu::registry::registry;

/// For a function that builds a node's content, defines the call that adds such a node, and those
/// that change it in its graph and in an executable graph.
macro_rules! node_types {
    ($(
        $build:ident $parameters:tt => $add:ident $(, set $set:ident)? $(, replace $replace:ident)?;
    )*) => {$(
        node_types!(@add $add $build $parameters);
        $(node_types!(@set $set $build $parameters);)?
        $(node_types!(@replace $replace $build $parameters);)?
    )*};
    (@add $name:ident $build:ident($($argument:ident: $type:ty),*)) => {
        pub fn $name(
            call: &mut ApiCall, node: Out<NodeId>, graph: GraphId, dependencies: In<NodeId>,
            count: usize, $($argument: $type),*
        ) -> Result {
            // SAFETY: `count` is its length.
            let dependencies = unsafe { $crate::cpu::api::edge::ordinary(call, graph, dependencies, count) }?;
            add(call, node, graph, dependencies, |call, _| $build(call, $($argument),*))
        }
    };
    (@set $name:ident $build:ident($($argument:ident: $type:ty),*)) => {
        pub fn $name(call: &mut ApiCall, node: NodeId, $($argument: $type),*) -> Result {
            let content = $build(call, $($argument),*)?;
            call.graphs.replace(node, content)
        }
    };
    (@replace $name:ident $build:ident($($argument:ident: $type:ty),*)) => {
        pub fn $name(
            call: &mut ApiCall, executable: ExecutableId, node: NodeId, $($argument: $type),*
        ) -> Result {
            let content = $build(call, $($argument),*)?;
            call.replace_planned(executable, node, content)
        }
    };
}

pub(crate) use node_types;

node_types! {
    kernel(parameters: In<cudaKernelNodeParams>)
        => add_kernel, set set_kernel, replace set_executable_kernel;
    memcpy(parameters: In<cudaMemcpy3DParms>)
        => add_memcpy, set set_memcpy, replace set_executable_memcpy;
    linear(to: Address, from: Address, length: u64, direction: u32)
        => add_memcpy_1d, set set_memcpy_1d, replace set_executable_memcpy_1d;
    to_symbol(symbol: Address, from: Address, length: u64, offset: u64, direction: u32)
        => add_to_symbol, set set_to_symbol, replace set_executable_to_symbol;
    from_symbol(to: Address, symbol: Address, length: u64, offset: u64, direction: u32)
        => add_from_symbol, set set_from_symbol, replace set_executable_from_symbol;
    memset(parameters: In<cudaMemsetParams>)
        => add_memset, set set_memset, replace set_executable_memset;
    host(parameters: In<cudaHostNodeParams>) => add_host, set set_host, replace set_executable_host;
    record_event(event: EventId)
        => add_record_event, set set_record_event, replace set_executable_record_event;
    wait_event(event: EventId)
        => add_wait_event, set set_wait_event, replace set_executable_wait_event;
    child(original: GraphId) => add_child, replace set_executable_child;
    empty() => add_empty;
    free(address: Address) => add_free;
}

node_types!(@set set_any replacement(parameters: Out<cudaGraphNodeParams>));
node_types!(@replace set_executable_any replacement(parameters: Out<cudaGraphNodeParams>));

/// The graph that a node is to join, and the nodes that it is to follow.
pub type Place<'a> = (GraphId, &'a [NodeId]);

pub fn add_allocation(
    call: &mut ApiCall,
    node: Out<NodeId>,
    graph: GraphId,
    dependencies: In<NodeId>,
    count: usize,
    parameters: Out<cudaMemAllocNodeParams>,
) -> Result {
    // SAFETY: `count` is its length.
    let dependencies = unsafe { edge::ordinary(call, graph, dependencies, count) }?;
    add(call, node, graph, dependencies, |call, place| allocation(call, place, parameters))
}

pub fn add_any(
    call: &mut ApiCall,
    node: Out<NodeId>,
    graph: GraphId,
    dependencies: In<NodeId>,
    edges: In<EdgeData>,
    count: usize,
    parameters: Out<cudaGraphNodeParams>,
) -> Result {
    // SAFETY: `count` is the length of both.
    let edges = unsafe { edge::dependencies(dependencies, edges, count) }?;
    add(call, node, graph, edges, |call, place| any(call, place, parameters))
}

pub fn add(
    call: &mut ApiCall,
    node: Out<NodeId>,
    graph: GraphId,
    dependencies: Dependencies,
    build: impl FnOnce(&mut ApiCall, Place) -> Result<Content>,
) -> Result {
    node.require()?;
    call.graphs.check_dependencies(graph, dependencies.nodes())?;
    let content = build(call, (graph, dependencies.nodes()))?;
    node.set(call.graphs.add_node(graph, dependencies, content)?)
}

fn kernel(call: &mut ApiCall, parameters: In<cudaKernelNodeParams>) -> Result<Content> {
    Ok(Operation::Kernel(launch::prepare_described(call, parameters.get()?)?).into())
}

pub fn copying(copy: Copy) -> Content {
    Operation::Copy(copy.into()).into()
}

fn memcpy(call: &mut ApiCall, parameters: In<cudaMemcpy3DParms>) -> Result<Content> {
    transfer::described(call, parameters.get()?).map(copying)
}

fn linear(
    call: &mut ApiCall,
    to: Address,
    from: Address,
    length: u64,
    direction: u32,
) -> Result<Content> {
    transfer::linear(call, to, from, length, direction).map(copying)
}

fn to_symbol(
    call: &mut ApiCall,
    symbol: Address,
    from: Address,
    length: u64,
    offset: u64,
    direction: u32,
) -> Result<Content> {
    transfer::to_symbol(call, symbol, from, length, offset, direction).map(copying)
}

fn from_symbol(
    call: &mut ApiCall,
    to: Address,
    symbol: Address,
    length: u64,
    offset: u64,
    direction: u32,
) -> Result<Content> {
    transfer::from_symbol(call, to, symbol, length, offset, direction).map(copying)
}

fn memset(call: &mut ApiCall, parameters: In<cudaMemsetParams>) -> Result<Content> {
    Ok(Operation::Fill(transfer::described_fill(call, parameters.get()?)?).into())
}

fn host(_: &mut ApiCall, parameters: In<cudaHostNodeParams>) -> Result<Content> {
    let parameters = parameters.get()?;
    Ok(Operation::Host(Callback::new(parameters.r#fn, parameters.userData)?).into())
}

fn record_event(call: &mut ApiCall, event: EventId) -> Result<Content> {
    call.event_kind(event).map(|_| Operation::RecordEvent(event).into())
}

fn wait_event(call: &mut ApiCall, event: EventId) -> Result<Content> {
    call.event_kind(event).map(|_| Operation::WaitEvent(event).into())
}

fn child(call: &mut ApiCall, graph: GraphId) -> Result<Content> {
    call.graphs.child_like(graph)
}

fn owned_child(call: &mut ApiCall, parameters: cudaChildGraphNodeParams) -> Result<Content> {
    match parameters.ownership {
        cudaGraphChildGraphOwnershipClone => child(call, GraphId(parameters.graph)),
        cudaGraphChildGraphOwnershipMove => call.graphs.child_from(GraphId(parameters.graph)),
        _ => Err(Error::InvalidValue),
    }
}

fn empty(_: &mut ApiCall) -> Result<Content> {
    Ok(Operation::Empty.into())
}

fn allocation(
    call: &mut ApiCall,
    (graph, dependencies): Place,
    parameters: Out<cudaMemAllocNodeParams>,
) -> Result<Content> {
    let given = parameters.get()?;
    pool::check_allocation_node(given)?;
    let lease = call.lease_for_graph(given.bytesize, graph, dependencies)?;
    parameters.set(cudaMemAllocNodeParams { dptr: lease.address(), ..given })?;
    Ok(Operation::Allocate(lease, given.bytesize).into())
}

fn free(call: &mut ApiCall, address: Address) -> Result<Content> {
    call.prepare_free(address).map(Content::from)
}

/// The array of bodies that it points the program to belongs to the node.
fn conditional(
    call: &mut ApiCall,
    (graph, _): Place,
    parameters: Out<cudaConditionalNodeParams>,
) -> Result<Content> {
    let given = parameters.get()?;
    let choice = match given.r#type {
        cudaGraphCondTypeIf => Choice::If,
        cudaGraphCondTypeWhile => Choice::While,
        cudaGraphCondTypeSwitch => Choice::Switch,
        _ => return Err(Error::InvalidValue),
    };
    let content = call.graphs.conditional(graph, given.handle, choice, given.size)?;
    if let Content::Conditional { bodies, .. } = &content {
        parameters
            .set(cudaConditionalNodeParams { phGraph_out: bodies.as_ptr() as Address, ..given })?;
    }
    Ok(content)
}

/// `cudaGraphNodeParams` holds the parameters of any type of node, in a union.
pub fn any(
    call: &mut ApiCall,
    place: Place,
    parameters: Out<cudaGraphNodeParams>,
) -> Result<Content> {
    const UNION: usize = offset_of!(cudaGraphNodeParams, reserved1);
    const COPY: usize = UNION + offset_of!(cudaMemcpyNodeParams, copyParams);
    let given = parameters.get()?;
    ensure(given.reserved0 == [0; 3] && given.reserved2 == 0)?;
    // SAFETY: each arm reads the member that the type names.
    unsafe {
        match given.r#type {
            cudaGraphNodeTypeKernel => kernel(call, parameters.part(UNION).into()),
            cudaGraphNodeTypeMemcpy => memcpy(call, parameters.part(COPY).into()),
            cudaGraphNodeTypeMemset => memset(call, parameters.part(UNION).into()),
            cudaGraphNodeTypeHost => host(call, parameters.part(UNION).into()),
            cudaGraphNodeTypeGraph => owned_child(call, parameters.part(UNION).get()?),
            cudaGraphNodeTypeEmpty => empty(call),
            cudaGraphNodeTypeWaitEvent => wait_event(call, parameters.part(UNION).get()?),
            cudaGraphNodeTypeEventRecord => record_event(call, parameters.part(UNION).get()?),
            cudaGraphNodeTypeMemAlloc => allocation(call, place, parameters.part(UNION)),
            cudaGraphNodeTypeMemFree => free(call, parameters.part(UNION).get()?),
            cudaGraphNodeTypeConditional => conditional(call, place, parameters.part(UNION)),
            cudaGraphNodeTypeExtSemaphoreSignal | cudaGraphNodeTypeExtSemaphoreWait => {
                Err(Error::Lacks("a semaphore graph node"))
            }
            _ => Err(Error::InvalidValue),
        }
    }
}

/// A graph's memory and its conditions are fixed once its nodes are made.
pub fn replacement(call: &mut ApiCall, parameters: Out<cudaGraphNodeParams>) -> Result<Content> {
    ensure(!matches!(
        parameters.get()?.r#type,
        cudaGraphNodeTypeMemAlloc | cudaGraphNodeTypeMemFree | cudaGraphNodeTypeConditional
    ))?;
    any(call, Place::default(), parameters)
}

fn launch_in(call: &mut ApiCall, node: NodeId) -> Result<(&mut KernelLaunch, &mut Vec<Address>)> {
    match call.graphs.operation(node)? {
        (Operation::Kernel(launch), scratch) => Ok((launch, scratch)),
        (Operation::Routine(_), _) => Err(Error::InvalidDeviceFunction),
        _ => Err(Error::InvalidValue),
    }
}

/// The arguments that this points to belong to the node. They come back in the form that they had.
pub fn get_kernel(
    call: &mut ApiCall,
    node: NodeId,
    parameters: Out<cudaKernelNodeParams>,
) -> Result {
    let (launch, words) = launch_in(call, node)?;
    let (grid, block, shared) = launch.configuration();
    let mut described = cudaKernelNodeParams {
        func: registry().stub(launch.function)?,
        gridDim: grid.into(),
        blockDim: block.into(),
        sharedMemBytes: shared,
        ..Default::default()
    };
    words.clear();
    if let Some(buffer) = launch.packed_arguments() {
        let (address, size) = (buffer.as_mut_ptr() as Address, buffer.len() as u64);
        words.extend([
            CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT,
            address,
            CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT,
            0,
            CU_LAUNCH_PARAM_END_AS_INT,
            size,
        ]);
        words[3] = &raw const words[5] as Address;
        // SAFETY: only the program uses it, and the API lets it until the node changes.
        described.extra = unsafe { In::new(words.as_ptr()) };
    } else {
        launch.each_argument(|_, bytes| {
            words.push(bytes.as_mut_ptr() as Address);
            Ok(())
        })?;
        // SAFETY: likewise.
        described.kernelParams = unsafe { In::new(words.as_ptr().cast()) };
    }
    parameters.set(described)
}

pub fn get_kernel_attribute(
    call: &mut ApiCall,
    node: NodeId,
    id: u32,
    value: Out<cudaLaunchAttributeValue>,
) -> Result {
    value.set(attribute::get(launch_in(call, node)?.0, id)?)
}

pub fn set_kernel_attribute(
    call: &mut ApiCall,
    node: NodeId,
    id: u32,
    value: In<cudaLaunchAttributeValue>,
) -> Result {
    let multiprocessors = call.multiprocessors();
    attribute::set(launch_in(call, node)?.0, multiprocessors, id, value.get()?)
}

pub fn copy_kernel_attributes(call: &mut ApiCall, to: NodeId, from: NodeId) -> Result {
    let from = Operation::Kernel(launch_in(call, from)?.0.clone());
    launch_in(call, to)?;
    call.graphs.operation(to).map(|(to, _)| to.keep_attributes_of(&from))
}

/// Defines the calls that read back a node of one type.
macro_rules! getters {
    ($($name:ident: $pattern:pat => $type:ty = $value:expr;)*) => {$(
        pub fn $name(call: &mut ApiCall, node: NodeId, result: Out<$type>) -> Result {
            let $pattern = &call.graphs.node(node)?.content else {
                return Err(Error::InvalidValue);
            };
            result.set($value)
        }
    )*};
}

getters! {
    get_memcpy: Content::Operation(Operation::Copy(copy))
        => cudaMemcpy3DParms = transfer::describe(copy);
    get_memset: Content::Operation(Operation::Fill(fill))
        => cudaMemsetParams = transfer::describe_fill(fill);
    get_host: Content::Operation(Operation::Host(function))
        => cudaHostNodeParams = describe_host(&**function)?;
    get_record_event: Content::Operation(Operation::RecordEvent(event)) => EventId = *event;
    get_wait_event: Content::Operation(Operation::WaitEvent(event)) => EventId = *event;
    get_allocation: Content::Operation(Operation::Allocate(lease, size))
        => cudaMemAllocNodeParams = pool::describe(cleave_vm::memory::Allocation { size: *size, ..lease.allocation() });
    get_free: Content::Operation(Operation::Free(address)) => Address = *address;
    get_child: Content::Child(child) => GraphId = *child;
}

fn describe_host(function: &dyn HostFunction) -> Result<cudaHostNodeParams> {
    let Callback { function, data } =
        (function as &dyn Any).downcast_ref().ok_or(Error::InvalidValue)?;
    Ok(cudaHostNodeParams { r#fn: Some(*function), userData: *data })
}
