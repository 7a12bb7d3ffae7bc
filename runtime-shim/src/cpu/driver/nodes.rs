//! The graph nodes that the driver describes in its own way: kernels and copies.

use std::mem::offset_of;

use cleave_core::{Content, ExecutableId, GraphId, NodeId, Operation};

use super::{copies, functions};
use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::node::{self, add, copying, node_types};
use crate::cpu::api::{edge, graph};
use crate::cpu::call::ApiCall;

node_types! {
    kernel(parameters: In<CUDA_KERNEL_NODE_PARAMS>)
        => add_kernel, set set_kernel, replace set_executable_kernel;
    memcpy(parameters: In<CUDA_MEMCPY3D>)
        => add_memcpy, set set_memcpy, replace set_executable_memcpy;
}
node_types!(@set set_any replacement(parameters: Out<cudaGraphNodeParams>));
node_types!(@replace set_executable_any replacement(parameters: Out<cudaGraphNodeParams>));

fn kernel(call: &mut ApiCall, parameters: In<CUDA_KERNEL_NODE_PARAMS>) -> Result<Content> {
    Ok(Operation::Kernel(functions::prepare(call, parameters.get()?)?).into())
}

fn memcpy(call: &mut ApiCall, parameters: In<CUDA_MEMCPY3D>) -> Result<Content> {
    copies::described(call, parameters.get()?).map(copying)
}

fn any(
    call: &mut ApiCall,
    parameters: Out<cudaGraphNodeParams>,
    other: impl FnOnce(&mut ApiCall, Out<cudaGraphNodeParams>) -> Result<Content>,
) -> Result<Content> {
    const UNION: usize = offset_of!(cudaGraphNodeParams, reserved1);
    const COPY: usize = UNION + offset_of!(CUDA_MEMCPY_NODE_PARAMS, copyParams);
    // SAFETY: each arm reads the member that the type names.
    unsafe {
        match parameters.get()?.r#type {
            cudaGraphNodeTypeKernel => kernel(call, parameters.part(UNION).into()),
            cudaGraphNodeTypeMemcpy => memcpy(call, parameters.part(COPY).into()),
            _ => other(call, parameters),
        }
    }
}

fn replacement(call: &mut ApiCall, parameters: Out<cudaGraphNodeParams>) -> Result<Content> {
    any(call, parameters, node::replacement)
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
    add(call, node, graph, edges, |call, place| {
        any(call, parameters, |call, it| node::any(call, place, it))
    })
}

pub fn create_condition(
    call: &mut ApiCall,
    handle: Out<Handle>,
    graph: GraphId,
    _context: Handle,
    default: u32,
    flags: u32,
) -> Result {
    graph::create_condition(call, handle, graph, default, flags)
}

pub fn get_kernel(
    call: &mut ApiCall,
    node: NodeId,
    result: Out<CUDA_KERNEL_NODE_PARAMS>,
) -> Result {
    // SAFETY: it starts with the runtime's struct.
    node::get_kernel(call, node, unsafe { result.part(0) })?;
    result.set(CUDA_KERNEL_NODE_PARAMS { kern: 0, ctx: 0, ..result.get()? })
}

pub fn get_memcpy(call: &mut ApiCall, node: NodeId, result: Out<CUDA_MEMCPY3D>) -> Result {
    match &call.graphs.node(node)?.content {
        Content::Operation(Operation::Copy(copy)) => result.set(copies::describe(call, copy)),
        _ => Err(Error::InvalidValue),
    }
}
