//! Adding work to streams, and waiting for it.

use std::slice;

use cleave_vm::schedule::{Task, Work};

use crate::error::{Error, Result, require};
use crate::id::StreamId;
use crate::objects::operation::Operation;
use crate::objects::stream::Stream;
use crate::runtime::Call;

impl Call<'_> {
    pub fn create_stream(&mut self, is_blocking: bool, priority: i32) -> StreamId {
        self.streams.table.add(Stream::new(is_blocking, priority))
    }

    /// Does not wait. A capture that began in the stream is dropped.
    pub fn destroy_stream(&mut self, stream: StreamId) -> Result {
        require(stream != StreamId::LEGACY, Error::InvalidResourceHandle)?;
        if let Some((&capture, _)) =
            self.captures.iter().find(|(_, capture)| capture.origin == stream)
        {
            let _ = self.close_capture(capture, true);
        }
        let device = &self.runtime.device;
        self.streams.destroy(stream, device)
    }

    pub fn stream(&self, stream: StreamId) -> Result<&Stream> {
        self.streams.table.find(stream)
    }

    pub fn set_stream_priority(&mut self, stream: StreamId, priority: i32) -> Result {
        self.streams.table.find_mut(stream).map(|stream| stream.set_priority(priority))
    }

    pub fn synchronize_stream(&mut self, stream: StreamId) -> Result {
        self.forbid_capturing(stream)?;
        let outstanding = self.streams.outstanding(stream);
        self.synchronize_with(&outstanding)
    }

    /// Fails with [`Error::NotReady`] in place of waiting.
    pub fn query_stream(&mut self, stream: StreamId) -> Result {
        self.forbid_capturing(stream)?;
        require(self.streams.outstanding(stream).iter().all(Task::is_finished), Error::NotReady)?;
        self.synchronize_stream(stream)
    }

    /// Adds an operation to a stream, or to the graph that the stream is being captured into.
    pub fn enqueue(&mut self, stream: StreamId, operation: Operation) -> Result {
        if self.is_capturing(stream)? {
            return self.capture(stream, operation);
        }
        self.append(stream, |call, after, priority| call.submit(operation, after, priority))
            .map(drop)
    }

    /// Unlike a host function, a callback also runs after a fault, and is told of it.
    pub fn enqueue_callback(
        &mut self,
        stream: StreamId,
        callback: impl FnOnce(Result) + Send + 'static,
    ) -> Result {
        self.enqueue_work(stream, self.host_call(callback)).map(drop)
    }

    /// Adds work that a graph cannot hold to a stream.
    pub(crate) fn enqueue_work(&mut self, stream: StreamId, work: Work) -> Result<Task> {
        self.append(stream, |call, after, priority| {
            Ok(call.runtime.device.submit(work, after, priority))
        })
    }

    /// Makes the task that `submit` returns the stream's last. It is given its predecessors and
    /// its priority.
    pub(crate) fn append(
        &mut self,
        stream: StreamId,
        submit: impl FnOnce(&mut Self, &[Task], i32) -> Result<Task>,
    ) -> Result<Task> {
        if let Some(overdue) = self.streams.table.find_mut(stream)?.overdue() {
            self.wait(slice::from_ref(&overdue))?;
        }
        self.forbid_capturing(stream)?;
        let number = (stream != StreamId::LEGACY).then_some(stream.0);
        self.runtime.device.tool().inspect(|tool| tool.choose_stream(number));
        let after = self.streams.predecessors(stream);
        let task = submit(self, &after, self.stream(stream)?.priority())?;
        self.streams.push(stream, &task)?;
        Ok(task)
    }

    /// Does `work` on the calling thread, in its turn in the stream.
    pub(crate) fn run_in_place(&mut self, stream: StreamId, work: impl FnOnce()) -> Result {
        let device = &self.runtime.device;
        let mut earlier = Vec::new();
        let gate = self.append(stream, |_, after, _| {
            earlier = after.to_vec();
            Ok(device.gate(after))
        })?;
        self.unlocked(|| {
            earlier.iter().for_each(Task::wait);
            device.reveal(&earlier);
            if device.fault().is_none() {
                work();
            }
            device.open(&gate);
        });
        Ok(())
    }

    /// Does `clean_up` after all the work that is in flight now, without waiting for that.
    pub(crate) fn when_idle(&mut self, clean_up: impl FnOnce() + Send + 'static) {
        let tails = self.streams.all_tails();
        if tails.iter().all(|tail| self.runtime.device.is_over(tail)) {
            return clean_up();
        }
        let task = self.runtime.device.submit(Work::Call(Box::new(|_| clean_up())), &tails, 0);
        self.streams.add_last(task);
    }

    /// Never under a tool, which must not take a shortcut for a wait that the program made.
    pub(crate) fn is_idle(&self, stream: StreamId) -> bool {
        self.runtime.device.tool().is_none()
            && self.streams.predecessors(stream).iter().all(Task::is_finished)
    }
}
