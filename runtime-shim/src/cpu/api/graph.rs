//! A graph's structure.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::{fs, iter};

use cleave_core::{GraphId, NodeId, NodeKind};

use crate::abi::*;
use crate::cpu::call::ApiCall;

pub fn create(call: &mut ApiCall, graph: Out<GraphId>, flags: u32) -> Result {
    ensure(flags == 0)?;
    graph.require()?.set(call.graphs.create())
}

pub fn destroy(call: &mut ApiCall, graph: GraphId) -> Result {
    call.graphs.destroy(graph)
}

pub fn destroy_node(call: &mut ApiCall, node: NodeId) -> Result {
    call.graphs.destroy_node(node)
}

pub fn clone(call: &mut ApiCall, clone: Out<GraphId>, original: GraphId) -> Result {
    clone.require()?.set(call.graphs.duplicate(original)?)
}

pub fn find_in_clone(
    call: &mut ApiCall,
    node: Out<NodeId>,
    original: NodeId,
    clone: GraphId,
) -> Result {
    node.set(call.graphs.find_in_clone(original, clone)?)
}

pub fn node_type(call: &mut ApiCall, node: NodeId, node_type: Out<u32>) -> Result {
    node_type.set(match call.graphs.node(node)?.content.kind() {
        NodeKind::Kernel => cudaGraphNodeTypeKernel,
        NodeKind::Copy => cudaGraphNodeTypeMemcpy,
        NodeKind::Fill => cudaGraphNodeTypeMemset,
        NodeKind::Host => cudaGraphNodeTypeHost,
        NodeKind::Empty => cudaGraphNodeTypeEmpty,
        NodeKind::RecordEvent => cudaGraphNodeTypeEventRecord,
        NodeKind::WaitEvent => cudaGraphNodeTypeWaitEvent,
        NodeKind::Allocate => cudaGraphNodeTypeMemAlloc,
        NodeKind::Free => cudaGraphNodeTypeMemFree,
        NodeKind::Child => cudaGraphNodeTypeGraph,
    })
}

/// The API's way with lists: without an array it gives the count. With one it fills the room that
/// `count` states, with zeros past the end, and leaves in `count` how many there are.
///
/// # Safety
/// The arrays must have that room.
unsafe fn list(
    items: &[NodeId],
    array: Out<NodeId>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    if array.is_null() {
        return count.set(items.len());
    }
    let room = count.get()?;
    // SAFETY: the caller's promise.
    unsafe {
        array.set_all(items.iter().copied().chain(iter::repeat(NodeId(0))).take(room))?;
        edges.set_all(iter::repeat_n(0, if edges.is_null() { 0 } else { room }))?;
    }
    count.set(room.min(items.len()))
}

pub fn nodes(call: &mut ApiCall, graph: GraphId, nodes: Out<NodeId>, count: Out<usize>) -> Result {
    // SAFETY: `count` states the room.
    unsafe { list(call.graphs.nodes(graph)?, nodes, Out::NULL, count) }
}

pub fn root_nodes(
    call: &mut ApiCall,
    graph: GraphId,
    roots: Out<NodeId>,
    count: Out<usize>,
) -> Result {
    // SAFETY: `count` states the room.
    unsafe { list(&call.graphs.roots(graph)?, roots, Out::NULL, count) }
}

pub fn edges(
    call: &mut ApiCall,
    graph: GraphId,
    from: Out<NodeId>,
    to: Out<NodeId>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    ensure(from.is_null() == to.is_null())?;
    let (sources, targets): (Vec<_>, Vec<_>) = call.graphs.edges(graph)?.into_iter().unzip();
    let room = count.get()?;
    // SAFETY: `count` states the room in all three.
    unsafe {
        list(&sources, from, edges, count)?;
        count.set(room)?;
        list(&targets, to, Out::NULL, count)
    }
}

pub fn dependencies(
    call: &mut ApiCall,
    node: NodeId,
    nodes: Out<NodeId>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    // SAFETY: `count` states the room in both.
    unsafe { list(&call.graphs.node(node)?.dependencies, nodes, edges, count) }
}

pub fn dependents(
    call: &mut ApiCall,
    node: NodeId,
    nodes: Out<NodeId>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    // SAFETY: `count` states the room in both.
    unsafe { list(&call.graphs.dependents(node)?, nodes, edges, count) }
}

/// The nodes, if all the edges are ordinary. They are copied, since the array may be the very one
/// that `cudaStreamGetCaptureInfo` gave the program.
///
/// # Safety
/// `count` must be the length of both arrays.
pub unsafe fn plain_dependencies(
    nodes: In<NodeId>,
    edges: In<EdgeData>,
    count: usize,
) -> Result<Vec<NodeId>> {
    // SAFETY: the caller's promise.
    let (nodes, edges) = unsafe { (nodes.slice(count), edges.slice(count).unwrap_or_default()) };
    require(edges.iter().all(|&edge| edge == 0), Error::Lacks("a programmatic graph edge"))?;
    nodes.map(Vec::from)
}

pub fn add_dependencies(
    call: &mut ApiCall,
    graph: GraphId,
    from: In<NodeId>,
    to: In<NodeId>,
    edges: In<EdgeData>,
    count: usize,
) -> Result {
    // SAFETY: `count` is the length of all three.
    let (from, to) = unsafe { (plain_dependencies(from, edges, count)?, to.slice(count)?) };
    call.graphs.nodes(graph)?;
    iter::zip(from, to).try_for_each(|(from, &to)| call.graphs.add_edge(graph, from, to))
}

pub fn remove_dependencies(
    call: &mut ApiCall,
    graph: GraphId,
    from: In<NodeId>,
    to: In<NodeId>,
    edges: In<EdgeData>,
    count: usize,
) -> Result {
    // SAFETY: `count` is the length of all three.
    let (from, to) = unsafe { (plain_dependencies(from, edges, count)?, to.slice(count)?) };
    call.graphs.remove_edges(graph, &Vec::from_iter(iter::zip(from, to.iter().copied())))
}

pub fn print_dot(call: &mut ApiCall, graph: GraphId, path: Text, _flags: u32) -> Result {
    let dot = call.graphs.to_dot(graph)?;
    fs::write(OsStr::from_bytes(path.get()?.to_bytes()), dot).or(Err(Error::OperatingSystem))
}
