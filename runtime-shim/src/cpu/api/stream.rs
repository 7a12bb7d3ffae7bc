//! Stream management and callbacks.

use cleave_vm::schedule::{Task, Work};

use super::device::PRIORITIES;
use crate::abi::*;
use crate::cpu::operation::Operation;
use crate::cpu::runtime::error_for;
use crate::cpu::stream::Stream;
use crate::cpu::{Context, call_program, ensure, require};

pub fn clamp_priority(priority: i32) -> i32 {
    priority.clamp(*PRIORITIES.start(), *PRIORITIES.end())
}

pub fn create(context: &mut Context, stream: Out<Handle>) -> Result {
    create_with_priority(context, stream, 0, 0)
}

pub fn create_with_flags(context: &mut Context, stream: Out<Handle>, flags: u32) -> Result {
    create_with_priority(context, stream, flags, 0)
}

pub fn create_with_priority(
    context: &mut Context,
    stream: Out<Handle>,
    flags: u32,
    priority: i32,
) -> Result {
    ensure(flags <= cudaStreamNonBlocking)?;
    stream.require()?.set(context.streams.table.add(Stream::new(flags, clamp_priority(priority))))
}

pub fn destroy(context: &mut Context, stream: Handle) -> Result {
    require(stream != cudaStreamLegacy, Error::InvalidResourceHandle)?;
    let began_here = context.captures.iter().find(|(_, capture)| capture.origin == stream);
    if let Some((&capture, _)) = began_here {
        let _ = super::capture::close(context, capture, true);
    }
    let device = &context.runtime.device;
    context.streams.destroy(stream, device)
}

pub fn synchronize(context: &mut Context, stream: Handle) -> Result {
    let stream = context.uncaptured(stream)?;
    let outstanding = context.streams.outstanding(stream);
    context.wait(&outstanding)
}

pub fn query(context: &mut Context, stream: Handle) -> Result {
    let stream = context.uncaptured(stream)?;
    let outstanding = context.streams.outstanding(stream);
    require(outstanding.iter().all(Task::is_finished), Error::NotReady)?;
    context.wait(&outstanding)
}

pub fn flags(context: &mut Context, stream: Handle, flags: Out<u32>) -> Result {
    flags.set(context.stream(stream)?.flags)
}

pub fn priority(context: &mut Context, stream: Handle, priority: Out<i32>) -> Result {
    priority.set(context.stream(stream)?.priority)
}

pub fn id(context: &mut Context, stream: Handle, id: Out<u64>) -> Result {
    id.set(context.resolve(stream)?)
}

pub fn device(context: &mut Context, stream: Handle, device: Out<i32>) -> Result {
    context.resolve(stream)?;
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
    context: &mut Context,
    stream: Handle,
    id: u32,
    value: Out<cudaLaunchAttributeValue>,
) -> Result {
    let stream = context.stream(stream)?;
    value.set(match id {
        cudaLaunchAttributePriority => stream.priority.into(),
        _ if HINTS.contains(&id) => stream.attributes.get(&id).copied().unwrap_or_default(),
        _ => return Err(Error::InvalidValue),
    })
}

pub fn set_attribute(
    context: &mut Context,
    stream: Handle,
    id: u32,
    value: In<cudaLaunchAttributeValue>,
) -> Result {
    let (stream, value) = (context.stream(stream)?, value.get()?);
    match id {
        cudaLaunchAttributePriority => stream.priority = clamp_priority(value.integer()),
        _ if HINTS.contains(&id) => drop(stream.attributes.insert(id, value)),
        _ => return Err(Error::InvalidValue),
    }
    Ok(())
}

pub fn copy_attributes(context: &mut Context, to: Handle, from: Handle) -> Result {
    let from = context.stream(from)?;
    let copied = (from.priority, from.attributes.clone());
    let to = context.stream(to)?;
    (to.priority, to.attributes) = copied;
    Ok(())
}

pub fn launch_host_function(
    context: &mut Context,
    stream: Handle,
    function: Option<cudaHostFn_t>,
    data: Address,
) -> Result {
    context.enqueue(stream, Operation::Host(function.ok_or(Error::InvalidValue)?, data))
}

/// Unlike a host function, a callback also runs after a fault, and is told of it.
pub fn add_callback(
    context: &mut Context,
    stream: Handle,
    callback: Option<cudaStreamCallback_t>,
    data: Address,
    flags: u32,
) -> Result {
    let callback = callback.filter(|_| flags == 0).ok_or(Error::InvalidValue)?;
    let output = &context.runtime.output;
    let work = Work::HostCall(Box::new(move |fault| {
        output.flush();
        call_program(|| {
            callback(stream, fault.map_or(Status::SUCCESS, |fault| error_for(fault).into()), data)
        });
    }));
    context.enqueue_work(stream, work).map(drop)
}
