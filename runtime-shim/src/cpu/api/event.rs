//! Events: order between streams, and timing.

use cleave_core::{EventId, EventKind};
use cleave_vm::memory::SharedHandle;

use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, adopt, disown};

pub fn create(call: &mut ApiCall, event: Out<EventId>) -> Result {
    create_with_flags(call, event, 0)
}

pub fn create_with_flags(call: &mut ApiCall, event: Out<EventId>, flags: u32) -> Result {
    ensure(flags & !(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess) == 0)?;
    let kind = match flags & !cudaEventBlockingSync {
        0 => EventKind::Timed,
        cudaEventDisableTiming => EventKind::Untimed,
        cudaEventInterprocess => return Err(Error::InvalidValue),
        _ => EventKind::Shareable,
    };
    event.require()?.set(adopted(call.create_event(kind)))
}

fn adopted(event: EventId) -> EventId {
    adopt(Object::Event(event));
    event
}

pub fn destroy(call: &mut ApiCall, event: EventId) -> Result {
    disown(Object::Event(event));
    call.destroy_event(event)
}

pub fn share(call: &mut ApiCall, handle: Out<cudaIpcEventHandle_t>, event: EventId) -> Result {
    handle.require()?.set(cudaIpcEventHandle_t { reserved: call.export_event(event)?.to_bytes() })
}

pub fn open_shared(
    call: &mut ApiCall,
    event: Out<EventId>,
    handle: cudaIpcEventHandle_t,
) -> Result {
    event.require()?.set(adopted(call.import_event(SharedHandle::from_bytes(handle.reserved))?))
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
