//! Adding graph nodes of each type, and reading and changing what they do.

use super::copy::{self, from_symbol, linear, to_symbol};
use super::graph::check_edge_data;
use super::{executable, pool};
use crate::abi::*;
use crate::cpu::graph::Content;
use crate::cpu::operation::{KernelLaunch, Operation};
use crate::cpu::{Context, ensure, refuse};

/// For a function that builds a node's content, defines the calls that add such a node, change it
/// in its graph, and change it in an executable graph.
macro_rules! node_types {
    ($(
        $build:ident($($argument:ident: $type:ty),*)
            => $add:ident, $set:ident, $set_executable:ident;
    )*) => {$(
        pub fn $add(
            context: &mut Context, node: Out<Handle>, graph: Handle, dependencies: In<Handle>,
            count: usize, $($argument: $type),*
        ) -> Result {
            let build = |context: &mut Context| $build(context, $($argument),*).map(Content::from);
            add(context, node, graph, dependencies, count, build)
        }

        pub fn $set(context: &mut Context, node: Handle, $($argument: $type),*) -> Result {
            let content = $build(context, $($argument),*)?.into();
            set(context, node, content)
        }

        pub fn $set_executable(
            context: &mut Context, executable: Handle, node: Handle, $($argument: $type),*
        ) -> Result {
            let content = $build(context, $($argument),*)?.into();
            executable::set_step(context, executable, node, content)
        }
    )*};
}

node_types! {
    kernel(parameters: In<cudaKernelNodeParams>) => add_kernel, set_kernel, set_executable_kernel;
    memcpy(parameters: In<cudaMemcpy3DParms>) => add_memcpy, set_memcpy, set_executable_memcpy;
    linear(to: Address, from: Address, length: u64, direction: u32)
        => add_memcpy_1d, set_memcpy_1d, set_executable_memcpy_1d;
    to_symbol(symbol: Address, from: Address, length: u64, offset: u64, direction: u32)
        => add_to_symbol, set_to_symbol, set_executable_to_symbol;
    from_symbol(to: Address, symbol: Address, length: u64, offset: u64, direction: u32)
        => add_from_symbol, set_from_symbol, set_executable_from_symbol;
    memset(parameters: In<cudaMemsetParams>) => add_memset, set_memset, set_executable_memset;
    host(parameters: In<cudaHostNodeParams>) => add_host, set_host, set_executable_host;
    record_event(event: Handle) => add_record_event, set_record_event, set_executable_record_event;
    wait_event(event: Handle) => add_wait_event, set_wait_event, set_executable_wait_event;
}

fn add(
    context: &mut Context,
    node: Out<Handle>,
    graph: Handle,
    dependencies: In<Handle>,
    count: usize,
    build: impl FnOnce(&mut Context) -> Result<Content>,
) -> Result {
    let (node, dependencies) = (node.require()?, dependencies.slice(count)?);
    context.graphs.check_dependencies(graph, dependencies)?;
    let content = build(context)?;
    node.set(context.graphs.add_node(graph, dependencies, content)?)
}

fn set(context: &mut Context, node: Handle, mut content: Content) -> Result {
    let outcome = context.graphs.nodes.find_mut(node).and_then(|node| {
        ensure(node.content.node_type() == content.node_type())?;
        if let (Content::Operation(new), Content::Operation(old)) = (&mut content, &node.content) {
            new.keep_attributes_of(old);
        }
        std::mem::swap(&mut node.content, &mut content);
        Ok(())
    });
    context.graphs.discard(content);
    outcome
}

fn kernel(context: &mut Context, parameters: In<cudaKernelNodeParams>) -> Result<Content> {
    let cudaKernelNodeParams { func, gridDim, blockDim, sharedMemBytes, kernelParams, extra } =
        parameters.get()?;
    if extra.optional().is_some() {
        return Err(refuse("passing a kernel node's arguments through `extra`"));
    }
    let launch =
        KernelLaunch::new(context, func, gridDim, blockDim, sharedMemBytes.into(), kernelParams)?;
    Ok(Operation::Kernel(launch).into())
}

fn memcpy(context: &mut Context, parameters: In<cudaMemcpy3DParms>) -> Result<Content> {
    copy::described(context, parameters.get()?).map(Content::from)
}

fn memset(context: &mut Context, parameters: In<cudaMemsetParams>) -> Result<Content> {
    Ok(Operation::Fill(copy::described_fill(context, parameters.get()?)?).into())
}

fn host(_: &mut Context, parameters: In<cudaHostNodeParams>) -> Result<Content> {
    let parameters = parameters.get()?;
    Ok(Operation::Host(parameters.r#fn.ok_or(Error::InvalidValue)?, parameters.userData).into())
}

fn record_event(context: &mut Context, event: Handle) -> Result<Content> {
    context.events.find(event).map(|_| Operation::RecordEvent(event).into())
}

fn wait_event(context: &mut Context, event: Handle) -> Result<Content> {
    context.events.find(event).map(|_| Operation::WaitEvent(event).into())
}

fn child(context: &mut Context, graph: Handle) -> Result<Content> {
    context.graphs.duplicate(graph).map(Content::Child)
}

fn allocation(context: &mut Context, parameters: Out<cudaMemAllocNodeParams>) -> Result<Content> {
    let given = parameters.get()?;
    pool::check_properties(given.poolProps)?;
    let lease = pool::lease(context, given.bytesize)?;
    parameters.set(cudaMemAllocNodeParams { dptr: lease.address, ..given })?;
    Ok(Operation::Allocate(lease).into())
}

/// `cudaGraphNodeParams` holds the parameters of any type of node, in a union.
fn any(context: &mut Context, parameters: Out<cudaGraphNodeParams>) -> Result<Content> {
    let node_type = parameters.get()?.r#type;
    let union = parameters.field::<Handle>(std::mem::offset_of!(cudaGraphNodeParams, reserved1));
    match node_type {
        cudaGraphNodeTypeKernel => kernel(context, union.cast().into()),
        cudaGraphNodeTypeMemcpy => memcpy(
            context,
            union.field(std::mem::offset_of!(cudaMemcpyNodeParams, copyParams)).into(),
        ),
        cudaGraphNodeTypeMemset => memset(context, union.cast().into()),
        cudaGraphNodeTypeHost => host(context, union.cast().into()),
        cudaGraphNodeTypeGraph => child(context, union.get()?),
        cudaGraphNodeTypeEmpty => Ok(Operation::Empty.into()),
        cudaGraphNodeTypeWaitEvent => wait_event(context, union.get()?),
        cudaGraphNodeTypeEventRecord => record_event(context, union.get()?),
        cudaGraphNodeTypeMemAlloc => allocation(context, union.cast()),
        cudaGraphNodeTypeMemFree => pool::free_operation(context, union.get()?).map(Content::from),
        _ => Err(refuse("a conditional or semaphore graph node")),
    }
}

pub fn add_any(
    context: &mut Context,
    node: Out<Handle>,
    graph: Handle,
    dependencies: In<Handle>,
    edges: In<EdgeData>,
    count: usize,
    parameters: Out<cudaGraphNodeParams>,
) -> Result {
    check_edge_data(edges, count)?;
    add(context, node, graph, dependencies, count, |context| any(context, parameters))
}

/// A graph's memory is fixed once its nodes are made.
fn replacement(context: &mut Context, parameters: Out<cudaGraphNodeParams>) -> Result<Content> {
    ensure(!matches!(
        parameters.get()?.r#type,
        cudaGraphNodeTypeMemAlloc | cudaGraphNodeTypeMemFree
    ))?;
    any(context, parameters)
}

pub fn set_any(
    context: &mut Context,
    node: Handle,
    parameters: Out<cudaGraphNodeParams>,
) -> Result {
    let content = replacement(context, parameters)?;
    set(context, node, content)
}

pub fn set_executable_any(
    context: &mut Context,
    executable: Handle,
    node: Handle,
    parameters: Out<cudaGraphNodeParams>,
) -> Result {
    let content = replacement(context, parameters)?;
    executable::set_step(context, executable, node, content)
}

pub fn add_empty(
    context: &mut Context,
    node: Out<Handle>,
    graph: Handle,
    dependencies: In<Handle>,
    count: usize,
) -> Result {
    add(context, node, graph, dependencies, count, |_| Ok(Operation::Empty.into()))
}

pub fn add_child(
    context: &mut Context,
    node: Out<Handle>,
    graph: Handle,
    dependencies: In<Handle>,
    count: usize,
    original: Handle,
) -> Result {
    add(context, node, graph, dependencies, count, |context| child(context, original))
}

pub fn set_executable_child(
    context: &mut Context,
    executable: Handle,
    node: Handle,
    original: Handle,
) -> Result {
    let content = child(context, original)?;
    executable::set_step(context, executable, node, content)
}

pub fn add_allocation(
    context: &mut Context,
    node: Out<Handle>,
    graph: Handle,
    dependencies: In<Handle>,
    count: usize,
    parameters: Out<cudaMemAllocNodeParams>,
) -> Result {
    add(context, node, graph, dependencies, count, |context| allocation(context, parameters))
}

pub fn add_free(
    context: &mut Context,
    node: Out<Handle>,
    graph: Handle,
    dependencies: In<Handle>,
    count: usize,
    address: Address,
) -> Result {
    add(context, node, graph, dependencies, count, |context| {
        pool::free_operation(context, address).map(Content::from)
    })
}

fn operation(context: &mut Context, node: Handle) -> Result<&mut Operation> {
    match &mut context.graphs.nodes.find_mut(node)?.content {
        Content::Operation(operation) => Ok(operation),
        Content::Child(_) => Err(Error::InvalidValue),
    }
}

fn launch(context: &mut Context, node: Handle) -> Result<&mut KernelLaunch> {
    let Operation::Kernel(launch) = operation(context, node)? else {
        return Err(Error::InvalidValue);
    };
    Ok(launch)
}

/// The arguments that this points to belong to the node.
pub fn get_kernel(
    context: &mut Context,
    node: Handle,
    parameters: Out<cudaKernelNodeParams>,
) -> Result {
    let launch = launch(context, node)?;
    let base = launch.parameters.as_ptr() as Address;
    let addresses: Vec<_> = launch
        .kernel
        .signature()
        .parameters
        .iter()
        .map(|parameter| base + u64::from(parameter.offset))
        .collect();
    let described = cudaKernelNodeParams {
        func: launch.stub,
        gridDim: launch.grid.into(),
        blockDim: launch.block.into(),
        sharedMemBytes: launch.dynamic_shared,
        ..Default::default()
    };
    let kept = &mut context.graphs.nodes.find_mut(node)?.argument_addresses;
    kept.clone_from(&addresses);
    parameters.set(described)?;
    parameters.field(std::mem::offset_of!(cudaKernelNodeParams, kernelParams)).set(kept.as_ptr())
}

pub fn get_kernel_attribute(
    context: &mut Context,
    node: Handle,
    id: u32,
    value: Out<cudaLaunchAttributeValue>,
) -> Result {
    value.set(launch(context, node)?.attribute(id))
}

pub fn set_kernel_attribute(
    context: &mut Context,
    node: Handle,
    id: u32,
    value: In<cudaLaunchAttributeValue>,
) -> Result {
    let device = &context.runtime.device;
    launch(context, node)?.set_attribute(device, id, value.get()?)
}

pub fn copy_kernel_attributes(context: &mut Context, to: Handle, from: Handle) -> Result {
    let from = Operation::Kernel(launch(context, from)?.clone());
    launch(context, to)?;
    operation(context, to).map(|to| to.keep_attributes_of(&from))
}

/// Defines the calls that read back a node of one type.
macro_rules! getters {
    ($($name:ident: $pattern:pat => $type:ty = $value:expr;)*) => {$(
        pub fn $name(context: &mut Context, node: Handle, result: Out<$type>) -> Result {
            let $pattern = &context.graphs.nodes.find(node)?.content else {
                return Err(Error::InvalidValue);
            };
            result.set($value)
        }
    )*};
}

getters! {
    get_memcpy: Content::Operation(Operation::Copy(copy)) => cudaMemcpy3DParms = copy.describe();
    get_memset: Content::Operation(Operation::Fill(fill)) => cudaMemsetParams = fill.describe();
    get_host: Content::Operation(Operation::Host(function, data))
        => cudaHostNodeParams = cudaHostNodeParams { r#fn: Some(*function), userData: *data };
    get_record_event: Content::Operation(Operation::RecordEvent(event)) => Handle = *event;
    get_wait_event: Content::Operation(Operation::WaitEvent(event)) => Handle = *event;
    get_allocation: Content::Operation(Operation::Allocate(lease))
        => cudaMemAllocNodeParams = lease.describe();
    get_free: Content::Operation(Operation::Free(address)) => Address = *address;
    get_child: Content::Child(child) => Handle = *child;
}
