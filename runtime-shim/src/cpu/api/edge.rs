//! The edges that a program describes.

use std::iter;

use cleave_core::{Dependencies, Edge, GraphId, NodeId};

use crate::abi::*;
use crate::cpu::call::ApiCall;

pub fn describe(edge: Edge) -> EdgeData {
    let (port, kind) = match edge {
        Edge::Finished => (0, 0),
        Edge::Begun => (cudaGraphKernelNodePortLaunchCompletion, 0),
        Edge::BegunAndAwaited => {
            (cudaGraphKernelNodePortLaunchCompletion, cudaGraphDependencyTypeProgrammatic)
        }
        Edge::Triggered => {
            (cudaGraphKernelNodePortProgrammatic, cudaGraphDependencyTypeProgrammatic)
        }
    };
    [port, 0, kind, 0, 0, 0, 0, 0]
}

fn described(data: EdgeData) -> Result<Edge> {
    let all = [Edge::Finished, Edge::Begun, Edge::BegunAndAwaited, Edge::Triggered];
    all.into_iter().find(|&edge| describe(edge) == data).ok_or(Error::InvalidValue)
}

/// Null stands for ordinary edges.
///
/// # Safety
/// `count` must be its length.
unsafe fn kinds(data: In<EdgeData>, count: usize) -> Result<Vec<Edge>> {
    // SAFETY: the caller's promise.
    let data = unsafe { data.slice(count) }.unwrap_or_default();
    let data = data.iter().copied().chain(iter::repeat(ORDINARY_EDGE));
    data.take(count).map(described).collect()
}

/// They are distinct nodes of the graph, which bounds a wild count.
///
/// # Safety
/// `count` must be the array's length.
pub unsafe fn ordinary(
    call: &ApiCall,
    graph: GraphId,
    from: In<NodeId>,
    count: usize,
) -> Result<Dependencies> {
    ensure(count <= call.graphs.nodes(graph)?.len())?;
    // SAFETY: the caller's promise.
    unsafe { from.slice(count) }.map(Dependencies::from)
}

/// They are copied, since the array may be the very one that `cudaStreamGetCaptureInfo` gave.
///
/// # Safety
/// `count` must be the length of both arrays.
pub unsafe fn dependencies(
    from: In<NodeId>,
    data: In<EdgeData>,
    count: usize,
) -> Result<Dependencies> {
    // SAFETY: the caller's promise.
    Ok(unsafe { iter::zip(from.slice(count)?.iter().copied(), kinds(data, count)?) }.collect())
}

/// # Safety
/// `count` must be the length of all three arrays.
pub unsafe fn between(
    from: In<NodeId>,
    to: In<NodeId>,
    data: In<EdgeData>,
    count: usize,
) -> Result<Vec<(NodeId, NodeId, Edge)>> {
    // SAFETY: the caller's promise.
    let (from, to, kinds) = unsafe { (from.slice(count)?, to.slice(count)?, kinds(data, count)?) };
    Ok(Vec::from_iter((0..count).map(|at| (from[at], to[at], kinds[at]))))
}
