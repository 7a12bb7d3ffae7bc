//! Events: order between streams, and timing.

use cleave_vm::schedule::Task;

use crate::abi::*;
use crate::cpu::operation::Operation;
use crate::cpu::stream::{Event, Record};
use crate::cpu::{Context, ensure, require};

pub fn create(context: &mut Context, event: Out<Handle>) -> Result {
    create_with_flags(context, event, 0)
}

pub fn create_with_flags(context: &mut Context, event: Out<Handle>, flags: u32) -> Result {
    ensure(flags & !(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess) == 0)?;
    ensure(flags & cudaEventInterprocess == 0 || flags & cudaEventDisableTiming != 0)?;
    event.require()?.set(context.events.add(Event { flags, record: Record::Never }))
}

pub fn destroy(context: &mut Context, event: Handle) -> Result {
    context.events.take(event).map(drop)
}

pub fn record(context: &mut Context, event: Handle, stream: Handle) -> Result {
    record_with_flags(context, event, stream, 0)
}

pub fn record_with_flags(
    context: &mut Context,
    event: Handle,
    stream: Handle,
    flags: u32,
) -> Result {
    ensure(flags <= cudaEventRecordExternal)?;
    context.events.find(event)?;
    if flags == 0 && context.is_capturing(stream)? {
        context.events.find_mut(event)?.record =
            Record::Captured(context.position(stream)?.clone());
        return Ok(());
    }
    context.enqueue(stream, Operation::RecordEvent(event))
}

/// Waiting for a captured event draws the stream into the capture.
pub fn wait(context: &mut Context, stream: Handle, event: Handle, flags: u32) -> Result {
    ensure(flags <= cudaEventWaitExternal)?;
    let record = context.events.find(event)?.record.clone();
    let stream = context.resolve(stream)?;
    let capture = context.stream(stream)?.capture.as_ref().map(|position| position.capture);
    match (record, capture) {
        (_, Some(_)) if flags == cudaEventWaitExternal => {
            context.enqueue(stream, Operation::WaitEvent(event))
        }
        (Record::Never, _) => Ok(()),
        (Record::Task(_), None) => context.enqueue(stream, Operation::WaitEvent(event)),
        (Record::Task(_), Some(capture)) => {
            context.invalidate(capture, Error::StreamCaptureIsolation)
        }
        (Record::Captured(recorded), _) if !context.captures.contains_key(&recorded.capture) => {
            Err(Error::InvalidValue)
        }
        (Record::Captured(recorded), None) if stream == cudaStreamLegacy => {
            context.invalidate(recorded.capture, Error::StreamCaptureImplicit)
        }
        (Record::Captured(recorded), None) => {
            context.stream(stream)?.capture = Some(recorded);
            Ok(())
        }
        (Record::Captured(recorded), Some(capture)) if recorded.capture == capture => {
            context.position(stream)?.depend_on(&recorded.dependencies);
            Ok(())
        }
        (Record::Captured(_), Some(capture)) => {
            context.invalidate(capture, Error::StreamCaptureMerge)
        }
    }
}

/// The task that the event last recorded, if any.
fn recorded(context: &mut Context, event: Handle) -> Result<Option<Task>> {
    match context.events.find(event)?.record.clone() {
        Record::Never => Ok(None),
        Record::Task(task) => Ok(Some(task)),
        Record::Captured(position) => context.invalidate(position.capture, Error::CapturedEvent),
    }
}

pub fn query(context: &mut Context, event: Handle) -> Result {
    let task = recorded(context, event)?;
    require(task.iter().all(Task::is_finished), Error::NotReady)?;
    context.wait(task.as_slice())
}

pub fn synchronize(context: &mut Context, event: Handle) -> Result {
    let task = recorded(context, event)?;
    context.wait(task.as_slice())
}

pub fn elapsed_time(
    context: &mut Context,
    milliseconds: Out<f32>,
    start: Handle,
    end: Handle,
) -> Result {
    let mut timed = |event| {
        require(
            context.events.find(event)?.flags & cudaEventDisableTiming == 0,
            Error::InvalidResourceHandle,
        )?;
        recorded(context, event)?.ok_or(Error::InvalidResourceHandle)
    };
    let (start, end) = (timed(start)?, timed(end)?);
    let (start, end) = start.timestamp().zip(end.timestamp()).ok_or(Error::NotReady)?;
    // One of the two is zero.
    milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
}
