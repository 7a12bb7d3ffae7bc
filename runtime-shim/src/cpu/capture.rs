//! Stream capture: work goes into a graph instead of running.

use std::cell::Cell;

use super::context::Context;
use super::graph::Content;
use super::handles::Object;
use crate::abi::*;

thread_local! {
    pub static THREAD_MODE: Cell<u32> = const { Cell::new(cudaStreamCaptureModeGlobal) };
}

pub struct Capture {
    pub graph: Handle,
    /// False if the program supplied the graph.
    pub owns_graph: bool,
    pub origin: Handle,
    pub mode: u32,
    pub thread: libc::pthread_t,
    pub invalidated: bool,
    /// The zeros that `cudaStreamGetCaptureInfo` points the program to.
    pub plain_edges: Vec<EdgeData>,
}

impl Object for Capture {
    const INVALID: Error = Error::IllegalState;
}

/// Where a stream or an event stands in a capture.
#[derive(Clone)]
pub struct Position {
    pub capture: Handle,
    /// The nodes that the next one comes after.
    pub dependencies: Vec<Handle>,
}

impl Position {
    pub fn depend_on(&mut self, nodes: &[Handle]) {
        for node in nodes {
            if !self.dependencies.contains(node) {
                self.dependencies.push(*node);
            }
        }
    }
}

pub fn this_thread() -> libc::pthread_t {
    // SAFETY: this call has no preconditions.
    unsafe { libc::pthread_self() }
}

impl Context {
    pub fn is_capturing(&mut self, stream: Handle) -> Result<bool> {
        Ok(!self.captures.is_empty() && self.stream(stream)?.capture.is_some())
    }

    /// The position of a capturing stream, if its capture is still valid.
    pub fn position(&mut self, stream: Handle) -> Result<&mut Position> {
        let capture = self.stream(stream)?.capture.as_ref().ok_or(Error::IllegalState)?.capture;
        if self.captures.find(capture)?.invalidated {
            return Err(Error::StreamCaptureInvalidated);
        }
        self.stream(stream)?.capture.as_mut().ok_or(Error::IllegalState)
    }

    pub fn capture(&mut self, stream: Handle, content: Content) -> Result {
        let Position { capture, dependencies } = self.position(stream)?.clone();
        let graph = self.captures.find(capture)?.graph;
        let node = self.graphs.add_node(graph, &dependencies, content)?;
        self.position(stream)?.dependencies = vec![node];
        Ok(())
    }

    /// Spoils a capture, and fails with `error`.
    pub fn invalidate<T>(&mut self, capture: Handle, error: Error) -> Result<T> {
        if let Some(capture) = self.captures.get_mut(&capture) {
            capture.invalidated = true;
        }
        Err(error)
    }

    /// Resolves a stream for something that cannot be captured.
    pub fn uncaptured(&mut self, stream: Handle) -> Result<Handle> {
        let stream = self.resolve(stream)?;
        if let Some(Position { capture, .. }) = self.streams.table[&stream].capture {
            return self.invalidate(capture, Error::StreamCaptureUnsupported);
        }
        match self.capture_that_blocks(stream) {
            Some(capture) => self.invalidate(capture, Error::StreamCaptureImplicit),
            None => Ok(stream),
        }
    }

    /// The legacy stream would have to wait for any blocking stream that is capturing.
    pub fn capture_that_blocks(&self, stream: Handle) -> Option<Handle> {
        if stream != cudaStreamLegacy || self.captures.is_empty() {
            return None;
        }
        let mut blocking = self.streams.table.values().filter(|stream| stream.is_blocking());
        blocking.find_map(|stream| Some(stream.capture.as_ref()?.capture))
    }

    /// For calls such as `cudaMalloc`, whose effect a graph would not replay. The capture modes
    /// say whose captures forbid them.
    pub fn forbid_during_capture(&mut self) -> Result {
        let thread_mode = THREAD_MODE.get();
        self.forbid_captures(|capture| match (thread_mode, capture.mode) {
            (cudaStreamCaptureModeRelaxed, _) | (_, cudaStreamCaptureModeRelaxed) => false,
            (cudaStreamCaptureModeGlobal, cudaStreamCaptureModeGlobal) => true,
            _ => capture.thread == this_thread(),
        })
    }

    pub fn forbid_captures(&mut self, conflicts: impl Fn(&Capture) -> bool) -> Result {
        let mut result = Ok(());
        for capture in self.captures.values_mut().filter(|capture| conflicts(capture)) {
            capture.invalidated = true;
            result = Err(Error::StreamCaptureUnsupported);
        }
        result
    }
}
