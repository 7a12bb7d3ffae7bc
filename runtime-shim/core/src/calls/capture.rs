//! Beginning and ending captures, and the calls that they forbid.

use crate::error::{Error, Result, ensure, require};
use crate::id::{CaptureId, GraphId, NodeId, StreamId};
use crate::objects::capture::{Capture, CaptureMode, Position};
use crate::objects::edge::{Dependencies, Edge};
use crate::objects::operation::{NodeKind, Operation};
use crate::runtime::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureStatus {
    None,
    Active,
    Invalidated,
}

impl Call<'_> {
    /// Captures into a new graph, or into the given one after the given nodes.
    pub fn begin_capture(
        &mut self,
        origin: StreamId,
        into: Option<(GraphId, Dependencies)>,
        mode: CaptureMode,
    ) -> Result {
        if let Some((graph, after)) = &into {
            self.graphs.check_dependencies(*graph, after.nodes())?;
        }
        require(origin != StreamId::LEGACY, Error::StreamCaptureUnsupported)?;
        require(!self.is_capturing(origin)?, Error::IllegalState)?;
        let owns_graph = into.is_none();
        let (graph, dependencies) =
            into.unwrap_or_else(|| (self.graphs.create(), Dependencies::default()));
        let capture = self.captures.add(Capture::new(graph, owns_graph, origin, mode));
        self.streams.table.find_mut(origin)?.capture = Some(Position { capture, dependencies });
        Ok(())
    }

    pub fn end_capture(&mut self, stream: StreamId) -> Result<GraphId> {
        let position = self.stream(stream)?.capture.clone().ok_or(Error::IllegalState)?;
        let capture = self.captures.find(position.capture)?;
        if capture.origin != stream {
            return self.invalidate(position.capture, Error::StreamCaptureUnmatched);
        }
        require(capture.may_end_here(), Error::StreamCaptureWrongThread)?;

        let all_joined =
            capture.loose_ends.is_subset(&self.graphs.ancestors(position.dependencies.nodes()));
        let outcome = require(!capture.is_invalidated, Error::StreamCaptureInvalidated)
            .and(require(all_joined, Error::StreamCaptureUnjoined));
        let graph = self.close_capture(position.capture, outcome.is_err())?;
        outcome.map(|()| graph)
    }

    /// Takes every stream out of the capture, and returns its graph.
    pub(crate) fn close_capture(&mut self, capture: CaptureId, discard: bool) -> Result<GraphId> {
        for stream in self.streams.table.values_mut() {
            stream.capture.take_if(|position| position.capture == capture);
        }
        let Capture { graph, owns_graph, .. } = self.captures.take(capture)?;
        if discard && owns_graph {
            self.graphs.destroy(graph)?;
        }
        Ok(graph)
    }

    pub fn capture_status(&self, stream: StreamId) -> Result<CaptureStatus> {
        require(self.capture_that_blocks(stream).is_none(), Error::StreamCaptureImplicit)?;
        Ok(match &self.stream(stream)?.capture {
            None => CaptureStatus::None,
            Some(position) if self.captures.find(position.capture)?.is_invalidated => {
                CaptureStatus::Invalidated
            }
            Some(_) => CaptureStatus::Active,
        })
    }

    /// Where a capturing stream stands, and in which capture.
    pub fn capture_of(&mut self, stream: StreamId) -> Result<(&Position, &mut Capture)> {
        let (capture, state) = (self.position(stream)?.capture, &mut **self);
        let position =
            state.streams.table.find(stream)?.capture.as_ref().ok_or(Error::IllegalState)?;
        Ok((position, state.captures.find_mut(capture)?))
    }

    /// Makes the stream's next node come after these too, or only after these.
    pub fn update_capture(
        &mut self,
        stream: StreamId,
        after: Dependencies,
        replaces: bool,
    ) -> Result {
        let graph = self.capture_of(stream)?.1.graph;
        self.graphs.check_dependencies(graph, after.nodes())?;
        self.move_position(stream, after, replaces)
    }

    fn move_position(&mut self, stream: StreamId, after: Dependencies, replaces: bool) -> Result {
        let (position, capture) = self.capture_of(stream)?;
        if replaces {
            position
                .dependencies
                .nodes()
                .iter()
                .for_each(|node| _ = capture.loose_ends.remove(node));
        }
        capture.loose_ends.extend(after.nodes());
        match self.position(stream)? {
            position if replaces => position.dependencies = after,
            position => position.dependencies.include(&after),
        }
        Ok(())
    }

    /// A graph that a node owns goes with that node.
    pub fn destroy_graph(&mut self, graph: GraphId) -> Result {
        self.forbid_shrinking(graph)?;
        ensure(!self.graphs.is_owned(graph)?)?;
        self.graphs.destroy(graph)
    }

    pub fn destroy_node(&mut self, node: NodeId) -> Result {
        self.forbid_shrinking(self.graphs.node(node)?.graph)?;
        self.graphs.destroy_node(node)
    }

    fn forbid_shrinking(&self, graph: GraphId) -> Result {
        require(self.captures.values().all(|capture| capture.graph != graph), Error::IllegalState)
    }

    pub(crate) fn is_capturing(&self, stream: StreamId) -> Result<bool> {
        Ok(self.stream(stream)?.capture.is_some())
    }

    /// The position of a capturing stream, if its capture is still valid.
    pub(crate) fn position(&mut self, stream: StreamId) -> Result<&mut Position> {
        let state = &mut **self;
        let position =
            state.streams.table.find_mut(stream)?.capture.as_mut().ok_or(Error::IllegalState)?;
        require(
            !state.captures.find(position.capture)?.is_invalidated,
            Error::StreamCaptureInvalidated,
        )?;
        Ok(position)
    }

    pub(crate) fn capture(&mut self, stream: StreamId, mut operation: Operation) -> Result {
        let Position { capture, mut dependencies } = self.position(stream)?.clone();
        if let Operation::Kernel(launch) = &mut operation {
            launch.priority.get_or_insert(self.stream(stream)?.priority());
            let early = |from| {
                launch.is_dependent
                    && self.graphs.node(from).is_ok_and(|it| it.content.kind() == NodeKind::Kernel)
            };
            let weaken = |(from, edge)| {
                (from, if edge == Edge::Finished && early(from) { Edge::Triggered } else { edge })
            };
            dependencies = dependencies.iter().map(weaken).collect();
        }
        let graph = self.captures.find(capture)?.graph;
        let node = self.graphs.add_node(graph, dependencies, operation.into())?;
        self.move_position(stream, [node].as_slice().into(), true)
    }

    /// Spoils a capture, and fails with `error`.
    pub(crate) fn invalidate<T>(&mut self, capture: CaptureId, error: Error) -> Result<T> {
        if let Some(capture) = self.captures.get_mut(&capture) {
            capture.is_invalidated = true;
        }
        Err(error)
    }

    /// For something in a stream that cannot be captured.
    pub fn forbid_capturing(&mut self, stream: StreamId) -> Result {
        if let Some(Position { capture, .. }) = self.stream(stream)?.capture {
            return self.invalidate(capture, Error::StreamCaptureUnsupported);
        }
        match self.capture_that_blocks(stream) {
            Some(capture) => self.invalidate(capture, Error::StreamCaptureImplicit),
            None => Ok(()),
        }
    }

    /// The legacy stream would have to wait for any blocking stream that is capturing.
    fn capture_that_blocks(&self, stream: StreamId) -> Option<CaptureId> {
        if stream != StreamId::LEGACY || self.captures.is_empty() {
            return None;
        }
        let mut blocking = self.streams.table.values().filter(|stream| stream.is_blocking());
        blocking.find_map(|stream| Some(stream.capture.as_ref()?.capture))
    }

    /// For calls such as an allocation, whose effect a graph would not replay.
    pub(crate) fn forbid_during_capture(&mut self) -> Result {
        self.forbid_captures(Capture::binds_this_thread)
    }

    pub(crate) fn forbid_captures(&mut self, conflicts: impl Fn(&Capture) -> bool) -> Result {
        let mut result = Ok(());
        for capture in self.captures.values_mut().filter(|capture| conflicts(capture)) {
            capture.is_invalidated = true;
            result = Err(Error::StreamCaptureUnsupported);
        }
        result
    }
}
