//! Events: order between streams, and timing.

use std::sync::Arc;

use cleave_vm::memory::{SharedHandle, Signal};
use cleave_vm::schedule::Task;

use crate::error::{Error, Result, require};
use crate::id::{EventId, StreamId};
use crate::objects::event::{Event, EventKind, Record};
use crate::objects::operation::Operation;
use crate::runtime::Call;

impl Call<'_> {
    pub fn create_event(&mut self, kind: EventKind) -> EventId {
        self.events.add(Event { kind, record: Record::Never, signal: None })
    }

    /// Lets other processes record the event and wait for it.
    pub fn export_event(&mut self, event: EventId) -> Result<SharedHandle> {
        let (device, event) = (&self.runtime.device, self.events.find_mut(event)?);
        require(event.kind == EventKind::Shareable, Error::InvalidResourceHandle)?;
        if event.signal.is_none() {
            event.signal = Some(Arc::new(Signal::new().or(Err(Error::MapBufferObjectFailed))?));
            if let Record::Task(earlier) = event.record.clone() {
                event.record_after(&[earlier], 0, device);
            }
        }
        event.signal.as_ref().and_then(|it| it.handle().ok()).ok_or(Error::MapBufferObjectFailed)
    }

    pub fn import_event(&mut self, handle: SharedHandle) -> Result<EventId> {
        require(handle.process != std::process::id(), Error::DeviceUninitialized)?;
        let signal = Some(Arc::new(Signal::open(handle).or(Err(Error::InvalidResourceHandle))?));
        Ok(self.events.add(Event { kind: EventKind::Shareable, record: Record::Never, signal }))
    }

    pub fn destroy_event(&mut self, event: EventId) -> Result {
        self.events.take(event).map(drop)
    }

    pub fn event_kind(&self, event: EventId) -> Result<EventKind> {
        Ok(self.events.find(event)?.kind)
    }

    /// In a capture, only an external record becomes a node. Another marks a place in the graph.
    pub fn record_event(&mut self, event: EventId, stream: StreamId, is_external: bool) -> Result {
        self.event_kind(event)?;
        require(!is_external || self.is_capturing(stream)?, Error::IllegalState)?;
        if !is_external && self.is_capturing(stream)? {
            self.events.find_mut(event)?.record = Record::Captured(self.position(stream)?.clone());
            return Ok(());
        }
        self.enqueue(stream, Operation::RecordEvent(event))
    }

    /// Waiting for a captured event draws the stream into the capture.
    pub fn wait_for_event(
        &mut self,
        stream: StreamId,
        event: EventId,
        is_external: bool,
    ) -> Result {
        let record = self.events.find(event)?.record.clone();
        let capture = self.stream(stream)?.capture.as_ref().map(|position| position.capture);
        require(!is_external || capture.is_some(), Error::IllegalState)?;
        match (record, capture) {
            (_, Some(_)) if is_external => self.enqueue(stream, Operation::WaitEvent(event)),
            (Record::Never, Some(_)) => Ok(()),
            (Record::Never | Record::Task(_), None) => {
                self.enqueue(stream, Operation::WaitEvent(event))
            }
            (Record::Task(_), Some(capture)) => {
                self.invalidate(capture, Error::StreamCaptureIsolation)
            }
            (Record::Captured(recorded), _) if !self.captures.contains_key(&recorded.capture) => {
                Err(Error::InvalidValue)
            }
            (Record::Captured(recorded), None) if stream == StreamId::LEGACY => {
                self.invalidate(recorded.capture, Error::StreamCaptureImplicit)
            }
            (Record::Captured(recorded), None) => {
                self.streams.table.find_mut(stream)?.capture = Some(recorded);
                Ok(())
            }
            (Record::Captured(recorded), Some(capture)) if recorded.capture == capture => {
                self.position(stream)?.dependencies.include(&recorded.dependencies);
                Ok(())
            }
            (Record::Captured(_), Some(capture)) => {
                self.invalidate(capture, Error::StreamCaptureMerge)
            }
        }
    }

    /// The task that the event last recorded, if any.
    fn recorded(&mut self, event: EventId) -> Result<Option<Task>> {
        match self.events.find(event)?.record.clone() {
            Record::Captured(position) => self.invalidate(position.capture, Error::CapturedEvent),
            _ => Ok(self.events[&event].latest(&self.runtime.device)),
        }
    }

    /// Fails with [`Error::NotReady`] in place of waiting.
    pub fn query_event(&mut self, event: EventId) -> Result {
        let signal = self.events.find(event)?.signal.as_ref();
        if let Some(signal) = signal.cloned() {
            // The record that has told other processes is about to finish here too.
            require(signal.pending().is_none(), Error::NotReady)?;
            return self.synchronize_event(event);
        }
        let is_finished = self.recorded(event)?.iter().all(Task::is_finished);
        self.forbid_during_capture()?;
        require(is_finished, Error::NotReady)?;
        self.synchronize_event(event)
    }

    pub fn synchronize_event(&mut self, event: EventId) -> Result {
        let task = self.recorded(event)?;
        self.forbid_during_capture()?;
        self.synchronize_with(task.as_slice())
    }

    /// Negative if `end` came first.
    pub fn seconds_between(&mut self, start: EventId, end: EventId) -> Result<f32> {
        let mut timed = |event| {
            require(
                self.events.find(event)?.kind == EventKind::Timed,
                Error::InvalidResourceHandle,
            )?;
            self.recorded(event)?.ok_or(Error::InvalidResourceHandle)
        };
        let (start, end) = (timed(start)?, timed(end)?);
        let (start, end) = start.timestamp().zip(end.timestamp()).ok_or(Error::NotReady)?;
        // One of the two is zero.
        Ok((end - start).as_secs_f32() - (start - end).as_secs_f32())
    }
}
