//! Stream capture: work goes into a graph instead of running.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::edge::Dependencies;
use crate::id::{CaptureId, GraphId, NodeId, StreamId};

/// Whose calls a capture forbids, among those whose effect a graph would not replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    Global,
    ThreadLocal,
    Relaxed,
}

thread_local! {
    static THREAD_MODE: Cell<CaptureMode> = const { Cell::new(CaptureMode::Global) };
}

impl CaptureMode {
    /// Sets the calling thread's mode, and returns the one that it had.
    pub fn exchange(self) -> Self {
        THREAD_MODE.replace(self)
    }
}

/// Unlike `thread::current`, this still works while the process exits.
fn this_thread() -> usize {
    THREAD_MODE.with(|mode| mode.as_ptr() as usize)
}

pub struct Capture {
    pub graph: GraphId,
    /// Room for what an API points the program to.
    pub scratch: Vec<[u8; 8]>,
    /// False if the program supplied the graph.
    pub(crate) owns_graph: bool,
    pub(crate) origin: StreamId,
    pub(crate) is_invalidated: bool,
    /// The nodes that no later one has been captured after. They must lead to the origin in the end.
    pub(crate) loose_ends: BTreeSet<NodeId>,
    mode: CaptureMode,
    thread: usize,
}

impl Capture {
    pub(crate) fn new(
        graph: GraphId,
        owns_graph: bool,
        origin: StreamId,
        mode: CaptureMode,
    ) -> Self {
        Self {
            graph,
            scratch: Vec::new(),
            owns_graph,
            origin,
            is_invalidated: false,
            loose_ends: BTreeSet::new(),
            mode,
            thread: this_thread(),
        }
    }

    pub(crate) fn may_end_here(&self) -> bool {
        self.mode == CaptureMode::Relaxed || self.thread == this_thread()
    }

    pub(crate) fn binds_this_thread(&self) -> bool {
        match (THREAD_MODE.get(), self.mode) {
            (CaptureMode::Relaxed, _) | (_, CaptureMode::Relaxed) => false,
            (CaptureMode::Global, CaptureMode::Global) => true,
            _ => self.thread == this_thread(),
        }
    }
}

/// Where a stream or an event stands in a capture.
#[derive(Clone)]
pub struct Position {
    pub capture: CaptureId,
    /// The nodes that the next one comes after.
    pub dependencies: Dependencies,
}
