//! A graph's structure.

use std::ffi::{OsStr, c_char};
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::abi::*;
use crate::cpu::graph::{Content, Graph, Graphs};
use crate::cpu::operation::Operation;
use crate::cpu::{Context, ensure, refuse};

pub fn create(context: &mut Context, graph: Out<Handle>, flags: u32) -> Result {
    ensure(flags == 0)?;
    graph.require()?.set(context.graphs.graphs.add(Graph::default()))
}

pub fn destroy(context: &mut Context, graph: Handle) -> Result {
    context.graphs.destroy(graph)
}

pub fn destroy_node(context: &mut Context, node: Handle) -> Result {
    context.graphs.destroy_node(node)
}

pub fn clone(context: &mut Context, clone: Out<Handle>, original: Handle) -> Result {
    clone.require()?.set(context.graphs.duplicate(original)?)
}

pub fn find_in_clone(
    context: &mut Context,
    node: Out<Handle>,
    original: Handle,
    clone: Handle,
) -> Result {
    let Graphs { graphs, nodes, .. } = &context.graphs;
    let found = graphs
        .find(clone)?
        .nodes
        .iter()
        .find(|node| original != 0 && nodes[node].original == original);
    node.set(*found.ok_or(Error::InvalidValue)?)
}

pub fn node_type(context: &mut Context, node: Handle, node_type: Out<u32>) -> Result {
    node_type.set(context.graphs.nodes.find(node)?.content.node_type())
}

/// The API's way with lists: without an array it gives the count. With one it fills the room that
/// `count` states, with zeros past the end, and leaves in `count` how many there are.
fn list(items: &[Handle], array: Out<Handle>, edges: Out<EdgeData>, count: Out<usize>) -> Result {
    if array.is_null() {
        return count.set(items.len());
    }
    let room = count.get()?;
    array.set_all(items.iter().copied().chain(std::iter::repeat(0)).take(room))?;
    if !edges.is_null() {
        edges.set_all(std::iter::repeat_n(0, room))?;
    }
    count.set(room.min(items.len()))
}

pub fn nodes(
    context: &mut Context,
    graph: Handle,
    nodes: Out<Handle>,
    count: Out<usize>,
) -> Result {
    list(&context.graphs.graphs.find(graph)?.nodes, nodes, Out::NULL, count)
}

pub fn root_nodes(
    context: &mut Context,
    graph: Handle,
    roots: Out<Handle>,
    count: Out<usize>,
) -> Result {
    let Graphs { graphs, nodes, .. } = &context.graphs;
    let found: Vec<_> = graphs
        .find(graph)?
        .nodes
        .iter()
        .copied()
        .filter(|node| nodes[node].dependencies.is_empty())
        .collect();
    list(&found, roots, Out::NULL, count)
}

pub fn edges(
    context: &mut Context,
    graph: Handle,
    from: Out<Handle>,
    to: Out<Handle>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    ensure(from.is_null() == to.is_null())?;
    let (sources, targets): (Vec<_>, Vec<_>) = context.graphs.edges(graph)?.into_iter().unzip();
    let room = count.get()?;
    list(&sources, from, edges, count)?;
    count.set(room)?;
    list(&targets, to, Out::NULL, count)
}

pub fn dependencies(
    context: &mut Context,
    node: Handle,
    nodes: Out<Handle>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    list(&context.graphs.nodes.find(node)?.dependencies, nodes, edges, count)
}

pub fn dependents(
    context: &mut Context,
    node: Handle,
    nodes: Out<Handle>,
    edges: Out<EdgeData>,
    count: Out<usize>,
) -> Result {
    let all = context.graphs.edges(context.graphs.nodes.find(node)?.graph)?;
    let found: Vec<_> =
        all.into_iter().filter_map(|(from, to)| (from == node).then_some(to)).collect();
    list(&found, nodes, edges, count)
}

pub fn check_edge_data(edges: In<EdgeData>, count: usize) -> Result {
    let is_plain = edges.slice(count).unwrap_or_default().iter().all(|&edge| edge == 0);
    if is_plain { Ok(()) } else { Err(refuse("a programmatic graph edge")) }
}

pub fn add_dependencies(
    context: &mut Context,
    graph: Handle,
    from: In<Handle>,
    to: In<Handle>,
    edges: In<EdgeData>,
    count: usize,
) -> Result {
    change_edges(context, graph, from, to, edges, count, |dependencies, from| {
        ensure(!dependencies.contains(&from)).map(|()| dependencies.push(from))
    })
}

pub fn remove_dependencies(
    context: &mut Context,
    graph: Handle,
    from: In<Handle>,
    to: In<Handle>,
    edges: In<EdgeData>,
    count: usize,
) -> Result {
    ensure(count == 0 || context.graphs.memory_node(graph)?.is_none())?;
    change_edges(context, graph, from, to, edges, count, |dependencies, from| {
        ensure(dependencies.contains(&from)).map(|()| dependencies.retain(|&other| other != from))
    })
}

fn change_edges(
    context: &mut Context,
    graph: Handle,
    from: In<Handle>,
    to: In<Handle>,
    edges: In<EdgeData>,
    count: usize,
    change: fn(&mut Vec<Handle>, Handle) -> Result,
) -> Result {
    check_edge_data(edges, count)?;
    context.graphs.graphs.find(graph)?;
    from.slice(count)?.iter().zip(to.slice(count)?).try_for_each(|(&from, &to)| {
        context.graphs.check_dependencies(graph, &[from, to])?;
        change(&mut context.graphs.nodes.find_mut(to)?.dependencies, from)
    })
}

pub fn print_dot(context: &mut Context, graph: Handle, path: In<c_char>, _flags: u32) -> Result {
    let mut dot = String::from("digraph {\n");
    for node in &context.graphs.graphs.find(graph)?.nodes {
        let label = match &context.graphs.nodes[node].content {
            Content::Operation(Operation::Kernel(launch)) => launch.kernel.name(),
            Content::Operation(Operation::Copy(_)) => "memcpy",
            Content::Operation(Operation::Fill(_)) => "memset",
            Content::Operation(Operation::Host(..)) => "host function",
            Content::Operation(Operation::Empty) => "empty",
            Content::Operation(Operation::RecordEvent(_)) => "record event",
            Content::Operation(Operation::WaitEvent(_)) => "wait for event",
            Content::Operation(Operation::Allocate(_)) => "allocate",
            Content::Operation(Operation::Free(_)) => "free",
            Content::Child(_) => "child graph",
        };
        dot += &format!("    {node} [label={label:?}];\n");
    }
    for (from, to) in context.graphs.edges(graph)? {
        dot += &format!("    {from} -> {to};\n");
    }
    fs::write(OsStr::from_bytes(path.string()?.to_bytes()), dot + "}\n")
        .map_err(|_| Error::OperatingSystem)
}
