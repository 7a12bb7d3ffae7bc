//! Beginning, ending and inspecting a stream capture.

use cleave_core::{CaptureId, CaptureMode, CaptureStatus, GraphId, NodeId};

use super::edge;
use crate::abi::*;
use crate::cpu::call::ApiCall;

const MODES: [(u32, CaptureMode); 3] = [
    (cudaStreamCaptureModeGlobal, CaptureMode::Global),
    (cudaStreamCaptureModeThreadLocal, CaptureMode::ThreadLocal),
    (cudaStreamCaptureModeRelaxed, CaptureMode::Relaxed),
];

fn mode_of(wanted: u32) -> Result<CaptureMode> {
    MODES
        .iter()
        .find_map(|&(number, mode)| (number == wanted).then_some(mode))
        .ok_or(Error::InvalidValue)
}

pub fn begin(call: &mut ApiCall, stream: Handle, mode: u32) -> Result {
    let stream = call.resolve(stream)?;
    call.begin_capture(stream, None, mode_of(mode)?)
}

pub fn begin_to_graph(
    call: &mut ApiCall,
    stream: Handle,
    graph: GraphId,
    dependencies: In<NodeId>,
    edges: In<EdgeData>,
    count: usize,
    mode: u32,
) -> Result {
    // SAFETY: `count` is the length of both.
    let dependencies = unsafe { edge::dependencies(dependencies, edges, count) }?;
    let stream = call.resolve(stream)?;
    call.begin_capture(stream, Some((graph, dependencies)), mode_of(mode)?)
}

pub fn end(call: &mut ApiCall, stream: Handle, graph: Out<GraphId>) -> Result {
    graph.set_optional(GraphId(0));
    let stream = call.resolve(stream)?;
    call.end_capture(stream).map(|captured| graph.set_optional(captured))
}

pub fn is_capturing(call: &mut ApiCall, stream: Handle, status: Out<u32>) -> Result {
    info(call, stream, status, Out::NULL, Out::NULL, Out::NULL, Out::NULL, Out::NULL)
}

pub fn info(
    call: &mut ApiCall,
    stream: Handle,
    status: Out<u32>,
    id: Out<CaptureId>,
    graph: Out<GraphId>,
    dependencies: Out<*const NodeId>,
    edges: Out<*const EdgeData>,
    count: Out<usize>,
) -> Result {
    ensure(edges.is_null() || !dependencies.is_null())?;
    let stream = call.resolve(stream)?;
    status.set(match call.capture_status(stream)? {
        CaptureStatus::None => cudaStreamCaptureStatusNone,
        CaptureStatus::Invalidated => cudaStreamCaptureStatusInvalidated,
        CaptureStatus::Active => {
            let (position, capture) = call.capture_of(stream)?;
            id.set_optional(position.capture);
            graph.set_optional(capture.graph);
            let after = &position.dependencies;
            dependencies.set_optional(after.nodes().as_ptr());
            count.set_optional(after.nodes().len());
            capture.scratch = after.iter().map(|(_, it)| edge::describe(it)).collect();
            let is_whole =
                !edges.is_null() || capture.scratch.iter().all(|&it| it == ORDINARY_EDGE);
            require(is_whole || dependencies.is_null(), Error::LossyQuery)?;
            edges.set_optional(capture.scratch.as_ptr());
            cudaStreamCaptureStatusActive
        }
    })
}

pub fn update_dependencies(
    call: &mut ApiCall,
    stream: Handle,
    dependencies: In<NodeId>,
    edges: In<EdgeData>,
    count: usize,
    flags: u32,
) -> Result {
    ensure(flags <= cudaStreamSetCaptureDependencies)?;
    // SAFETY: `count` is the length of both.
    let dependencies = unsafe { edge::dependencies(dependencies, edges, count) }?;
    let stream = call.resolve(stream)?;
    call.update_capture(stream, dependencies, flags == cudaStreamSetCaptureDependencies)
}

pub fn exchange_mode(_: &mut ApiCall, mode: Out<u32>) -> Result {
    let old = mode_of(mode.get()?)?.exchange();
    MODES.iter().filter(|(_, known)| *known == old).try_for_each(|&(number, _)| mode.set(number))
}
