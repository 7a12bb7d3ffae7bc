//! Stream management and callbacks.

use cleave_core::{Operation, StreamId};

use crate::abi::*;
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;
use crate::cpu::callback::{Callback, call_program};
use crate::cpu::contexts::{Object, adopt};

pub fn create(call: &mut ApiCall, stream: Out<StreamId>) -> Result {
    create_with_priority(call, stream, 0, 0)
}

pub fn create_with_flags(call: &mut ApiCall, stream: Out<StreamId>, flags: u32) -> Result {
    create_with_priority(call, stream, flags, 0)
}

pub fn create_with_priority(
    call: &mut ApiCall,
    stream: Out<StreamId>,
    flags: u32,
    priority: i32,
) -> Result {
    ensure(flags <= cudaStreamNonBlocking)?;
    stream.require()?;
    let made = call.create_stream(flags != cudaStreamNonBlocking, priority);
    adopt(Object::Stream(made));
    stream.set(made)
}

pub fn destroy(call: &mut ApiCall, stream: StreamId) -> Result {
    call.close_stream(stream)
}

pub fn synchronize(call: &mut ApiCall, stream: Handle) -> Result {
    let stream = call.resolve(stream)?;
    call.synchronize_stream(stream)
}

pub fn query(call: &mut ApiCall, stream: Handle) -> Result {
    let stream = call.resolve(stream)?;
    call.query_stream(stream)
}

pub fn flags(call: &mut ApiCall, stream: Handle, flags: Out<u32>) -> Result {
    let stream = call.resolve(stream)?;
    flags.set(if call.stream(stream)?.is_blocking() { 0 } else { cudaStreamNonBlocking })
}

pub fn priority(call: &mut ApiCall, stream: Handle, priority: Out<i32>) -> Result {
    let stream = call.resolve(stream)?;
    priority.set(call.stream(stream)?.priority())
}

pub fn id(call: &mut ApiCall, stream: Handle, id: Out<StreamId>) -> Result {
    id.set(call.resolve(stream)?)
}

pub fn device(call: &mut ApiCall, stream: Handle, device: Out<i32>) -> Result {
    call.resolve(stream)?;
    device.set(0)
}

/// The attributes that a stream has besides its priority: hints to a GPU, kept to be read back.
const HINTS: [u32; 5] = [
    cudaLaunchAttributeAccessPolicyWindow,
    cudaLaunchAttributeSynchronizationPolicy,
    cudaLaunchAttributeMemSyncDomainMap,
    cudaLaunchAttributeMemSyncDomain,
    cudaLaunchAttributeNvlinkUtilCentricScheduling,
];

pub fn get_attribute(
    call: &mut ApiCall,
    stream: Handle,
    id: u32,
    value: Out<cudaLaunchAttributeValue>,
) -> Result {
    let stream = call.resolve(stream)?;
    if id == cudaLaunchAttributePriority {
        return value.set(call.stream(stream)?.priority().into());
    }
    ensure(HINTS.contains(&id))?;
    value.set(
        books()
            .stream_hints
            .get(&stream)
            .and_then(|hints| hints.get(&id).copied())
            .unwrap_or_default(),
    )
}

pub fn set_attribute(
    call: &mut ApiCall,
    stream: Handle,
    id: u32,
    value: In<cudaLaunchAttributeValue>,
) -> Result {
    let (stream, value) = (call.resolve(stream)?, value.get()?);
    if id == cudaLaunchAttributePriority {
        return call.set_stream_priority(stream, value.integer());
    }
    ensure(HINTS.contains(&id))?;
    books().stream_hints.entry(stream).or_default().insert(id, value);
    Ok(())
}

pub fn copy_attributes(call: &mut ApiCall, to: Handle, from: Handle) -> Result {
    let (to, from) = (call.resolve(to)?, call.resolve(from)?);
    let hints = books().stream_hints.get(&from).cloned().unwrap_or_default();
    books().stream_hints.insert(to, hints);
    let priority = call.stream(from)?.priority();
    call.set_stream_priority(to, priority)
}

pub fn launch_host_function(
    call: &mut ApiCall,
    stream: Handle,
    function: Option<cudaHostFn_t>,
    data: Address,
) -> Result {
    let (callback, stream) = (Callback::new(function, data)?, call.resolve(stream)?);
    call.enqueue(stream, Operation::Host(callback))
}

pub fn add_callback(
    call: &mut ApiCall,
    stream: Handle,
    callback: Option<cudaStreamCallback_t>,
    data: Address,
    flags: u32,
) -> Result {
    let callback = callback.filter(|_| flags == 0).ok_or(Error::InvalidValue)?;
    let resolved = call.resolve(stream)?;
    call.enqueue_callback(resolved, move |outcome| {
        call_program(|| callback(stream, outcome.into(), data))
    })
}
