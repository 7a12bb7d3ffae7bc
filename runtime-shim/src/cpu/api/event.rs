//! Events: order between streams, and timing.

use cleave_core::EventId;

use crate::abi::*;
use crate::cpu::call::ApiCall;

pub fn create(call: &mut ApiCall, event: Out<EventId>) -> Result {
    create_with_flags(call, event, 0)
}

pub fn create_with_flags(call: &mut ApiCall, event: Out<EventId>, flags: u32) -> Result {
    ensure(flags & !(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess) == 0)?;
    let is_timed = flags & cudaEventDisableTiming == 0;
    ensure(flags & cudaEventInterprocess == 0 || !is_timed)?;
    event.require()?.set(call.create_event(is_timed))
}

pub fn destroy(call: &mut ApiCall, event: EventId) -> Result {
    call.destroy_event(event)
}

pub fn record(call: &mut ApiCall, event: EventId, stream: Handle) -> Result {
    record_with_flags(call, event, stream, 0)
}

pub fn record_with_flags(call: &mut ApiCall, event: EventId, stream: Handle, flags: u32) -> Result {
    ensure(flags <= cudaEventRecordExternal)?;
    let stream = call.resolve(stream)?;
    call.record_event(event, stream, flags == cudaEventRecordExternal)
}

pub fn wait(call: &mut ApiCall, stream: Handle, event: EventId, flags: u32) -> Result {
    ensure(flags <= cudaEventWaitExternal)?;
    let stream = call.resolve(stream)?;
    call.wait_for_event(stream, event, flags == cudaEventWaitExternal)
}

pub fn query(call: &mut ApiCall, event: EventId) -> Result {
    call.query_event(event)
}

pub fn synchronize(call: &mut ApiCall, event: EventId) -> Result {
    call.synchronize_event(event)
}

pub fn elapsed_time(
    call: &mut ApiCall,
    milliseconds: Out<f32>,
    start: EventId,
    end: EventId,
) -> Result {
    milliseconds.set(call.seconds_between(start, end)? * 1e3)
}
