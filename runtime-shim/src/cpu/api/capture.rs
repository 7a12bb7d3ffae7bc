//! Beginning, ending and inspecting a stream capture.

use super::graph::check_edge_data;
use crate::abi::*;
use crate::cpu::capture::{Capture, Position, THREAD_MODE, this_thread};
use crate::cpu::graph::Graph;
use crate::cpu::{Context, ensure, require};

pub fn begin(context: &mut Context, stream: Handle, mode: u32) -> Result {
    open(context, stream, None, Vec::new(), mode)
}

pub fn begin_to_graph(
    context: &mut Context,
    stream: Handle,
    graph: Handle,
    dependencies: In<Handle>,
    edges: In<EdgeData>,
    count: usize,
    mode: u32,
) -> Result {
    check_edge_data(edges, count)?;
    let dependencies = dependencies.slice(count)?;
    context.graphs.check_dependencies(graph, dependencies)?;
    open(context, stream, Some(graph), dependencies.to_vec(), mode)
}

fn open(
    context: &mut Context,
    stream: Handle,
    graph: Option<Handle>,
    dependencies: Vec<Handle>,
    mode: u32,
) -> Result {
    let origin = context.resolve(stream)?;
    ensure(matches!(
        mode,
        cudaStreamCaptureModeGlobal
            | cudaStreamCaptureModeThreadLocal
            | cudaStreamCaptureModeRelaxed
    ))?;
    require(origin != cudaStreamLegacy, Error::StreamCaptureUnsupported)?;
    require(!context.is_capturing(origin)?, Error::IllegalState)?;
    let owns_graph = graph.is_none();
    let graph = graph.unwrap_or_else(|| context.graphs.graphs.add(Graph::default()));
    let capture = context.captures.add(Capture {
        graph,
        owns_graph,
        origin,
        mode,
        thread: this_thread(),
        invalidated: false,
        plain_edges: Vec::new(),
    });
    context.stream(origin)?.capture = Some(Position { capture, dependencies });
    Ok(())
}

pub fn end(context: &mut Context, stream: Handle, graph: Out<Handle>) -> Result {
    graph.set_optional(0);
    let stream = context.resolve(stream)?;
    let position = context.stream(stream)?.capture.clone().ok_or(Error::IllegalState)?;
    let Capture { origin, mode, thread, invalidated, .. } =
        *context.captures.find(position.capture)?;
    if origin != stream {
        return context.invalidate(position.capture, Error::StreamCaptureUnmatched);
    }
    require(
        mode == cudaStreamCaptureModeRelaxed || thread == this_thread(),
        Error::StreamCaptureWrongThread,
    )?;

    let joined = context.graphs.ancestors(&position.dependencies);
    let positions = context.streams.table.values().filter_map(|stream| stream.capture.as_ref());
    let all_joined = positions
        .filter(|other| other.capture == position.capture)
        .flat_map(|other| &other.dependencies)
        .all(|node| joined.contains(node));
    let outcome = require(!invalidated, Error::StreamCaptureInvalidated)
        .and(require(all_joined, Error::StreamCaptureUnjoined));
    let captured = close(context, position.capture, outcome.is_err())?;
    outcome.map(|()| graph.set_optional(captured))
}

/// Takes every stream out of the capture, and returns its graph.
pub fn close(context: &mut Context, capture: Handle, discard: bool) -> Result<Handle> {
    for stream in context.streams.table.values_mut() {
        stream.capture.take_if(|position| position.capture == capture);
    }
    let Capture { graph, owns_graph, .. } = context.captures.take(capture)?;
    if discard && owns_graph {
        context.graphs.destroy(graph)?;
    }
    Ok(graph)
}

fn status(context: &mut Context, stream: Handle) -> Result<u32> {
    let stream = context.resolve(stream)?;
    require(context.capture_that_blocks(stream).is_none(), Error::StreamCaptureImplicit)?;
    Ok(match &context.streams.table[&stream].capture {
        None => cudaStreamCaptureStatusNone,
        Some(position) if context.captures.find(position.capture)?.invalidated => {
            cudaStreamCaptureStatusInvalidated
        }
        Some(_) => cudaStreamCaptureStatusActive,
    })
}

pub fn is_capturing(context: &mut Context, stream: Handle, result: Out<u32>) -> Result {
    result.set(status(context, stream)?)
}

pub fn info(
    context: &mut Context,
    stream: Handle,
    result: Out<u32>,
    id: Out<u64>,
    graph: Out<Handle>,
    dependencies: Out<*const Handle>,
    edges: Out<*const EdgeData>,
    count: Out<usize>,
) -> Result {
    let status = status(context, stream)?;
    if status == cudaStreamCaptureStatusActive {
        let position = context.position(stream)?;
        let (capture, length) = (position.capture, position.dependencies.len());
        id.set_optional(capture);
        dependencies.set_optional(position.dependencies.as_ptr());
        count.set_optional(length);
        let capture = context.captures.find_mut(capture)?;
        capture.plain_edges.resize(length, 0);
        edges.set_optional(capture.plain_edges.as_ptr());
        graph.set_optional(capture.graph);
    }
    result.set(status)
}

pub fn update_dependencies(
    context: &mut Context,
    stream: Handle,
    dependencies: In<Handle>,
    edges: In<EdgeData>,
    count: usize,
    flags: u32,
) -> Result {
    ensure(flags <= cudaStreamSetCaptureDependencies)?;
    check_edge_data(edges, count)?;
    let (dependencies, capture) = (dependencies.slice(count)?, context.position(stream)?.capture);
    context.graphs.check_dependencies(context.captures.find(capture)?.graph, dependencies)?;
    let position = context.position(stream)?;
    if flags == cudaStreamSetCaptureDependencies {
        // The program may have passed the very array that `info` gave it.
        position.dependencies = dependencies.to_vec();
    } else {
        position.depend_on(&Vec::from(dependencies));
    }
    Ok(())
}

pub fn exchange_mode(_: &mut Context, mode: Out<u32>) -> Result {
    let wanted = mode.get()?;
    ensure(wanted <= cudaStreamCaptureModeRelaxed)?;
    mode.set(THREAD_MODE.replace(wanted))
}
