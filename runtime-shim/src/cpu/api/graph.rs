//! A graph's structure.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::{fs, iter};

use cleave_core::{GraphId, NodeId, NodeKind};

use super::edge;
use crate::abi::*;
use crate::cpu::call::ApiCall;

pub fn create(call: &mut ApiCall, graph: Out<GraphId>, flags: u32) -> Result {
    ensure(flags == 0)?;
    graph.require()?.set(call.graphs.create())
}

pub fn create_condition(
    call: &mut ApiCall,
    handle: Out<Handle>,
    graph: GraphId,
    default: u32,
    flags: u32,
) -> Result {
    ensure(flags <= cudaGraphCondAssignDefault)?;
    handle.require()?.set(call.create_condition(graph, (flags != 0).then_some(default))?)
}

pub fn destroy(call: &mut ApiCall, graph: GraphId) -> Result {
    call.destroy_graph(graph)
}

pub fn destroy_node(call: &mut ApiCall, node: NodeId) -> Result {
    call.destroy_node(node)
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
        NodeKind::Conditional => cudaGraphNodeTypeConditional,
    })
}

/// The API's way with lists: without an array it gives the count. With one it fills the room that
/// `count` states, with zeros past the end, and leaves in `count` how many there are.
///
/// # Safety
/// The arrays must have that room.
unsafe fn list<T: Copy + Default>(
    items: impl ExactSizeIterator<Item = T>,
    array: Out<T>,
    count: Out<usize>,
) -> Result {
    let length = items.len();
    if array.is_null() {
        return count.set(length);
    }
    let room = count.get()?;
    // SAFETY: the caller's promise.
    unsafe { array.set_all(items.chain(iter::repeat(T::default())).take(room)) }?;
    count.set(room.min(length))
}

/// Lists edges, in whichever of the arrays the call has: of their starts, their ends and their data.
///
/// # Safety
/// As for [`list`].
unsafe fn list_edges(
    call: &ApiCall,
    edges: &[(NodeId, NodeId)],
    [starts, ends]: [Out<NodeId>; 2],
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    if starts.is_null() && ends.is_null() {
        return ensure(data.is_null()).and_then(|()| count.set(edges.len()));
    }
    let data_of = |&(from, to): &(NodeId, NodeId)| {
        call.graphs.node(to).map_or(ORDINARY_EDGE, |to| edge::describe(to.dependencies.edge(from)))
    };
    require(
        !data.is_null() || edges.iter().all(|edge| data_of(edge) == ORDINARY_EDGE),
        Error::LossyQuery,
    )?;
    let room = count.get()?;
    // SAFETY: the caller's promise.
    unsafe {
        list(edges.iter().map(|edge| edge.0), starts, count).and(count.set(room))?;
        list(edges.iter().map(|edge| edge.1), ends, count).and(count.set(room))?;
        list(edges.iter().map(data_of), data, count)?;
    }
    count.set(room.min(edges.len()))
}

pub fn nodes(call: &mut ApiCall, graph: GraphId, nodes: Out<NodeId>, count: Out<usize>) -> Result {
    // SAFETY: `count` states the room.
    unsafe { list(call.graphs.nodes(graph)?.iter().copied(), nodes, count) }
}

pub fn root_nodes(
    call: &mut ApiCall,
    graph: GraphId,
    roots: Out<NodeId>,
    count: Out<usize>,
) -> Result {
    // SAFETY: `count` states the room.
    unsafe { list(call.graphs.roots(graph)?.into_iter(), roots, count) }
}

pub fn edges(
    call: &mut ApiCall,
    graph: GraphId,
    from: Out<NodeId>,
    to: Out<NodeId>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    ensure(from.is_null() == to.is_null())?;
    // SAFETY: `count` states the room in all three.
    unsafe { list_edges(call, &call.graphs.edges(graph)?, [from, to], data, count) }
}

pub fn dependencies(
    call: &mut ApiCall,
    node: NodeId,
    nodes: Out<NodeId>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    let edges =
        Vec::from_iter(call.graphs.node(node)?.dependencies.iter().map(|(from, _)| (from, node)));
    // SAFETY: `count` states the room in both.
    unsafe { list_edges(call, &edges, [nodes, Out::NULL], data, count) }
}

pub fn dependents(
    call: &mut ApiCall,
    node: NodeId,
    nodes: Out<NodeId>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    let edges = Vec::from_iter(call.graphs.node(node)?.dependents.iter().map(|&to| (node, to)));
    // SAFETY: `count` states the room in both.
    unsafe { list_edges(call, &edges, [Out::NULL, nodes], data, count) }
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
    call.graphs.add_edges(graph, &unsafe { edge::between(from, to, edges, count) }?)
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
    call.graphs.remove_edges(graph, &unsafe { edge::between(from, to, edges, count) }?)
}

pub fn print_dot(call: &mut ApiCall, graph: GraphId, path: Text, _flags: u32) -> Result {
    let dot = call.graphs.to_dot(graph)?;
    fs::write(OsStr::from_bytes(path.get()?.to_bytes()), dot).or(Err(Error::OperatingSystem))
}
