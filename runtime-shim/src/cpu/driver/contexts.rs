//! Making contexts, and each thread's stack of them.

use cleave_core::StreamId;

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::{device, reset};
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{self, CURRENT, Object, PRIMARY, contexts};

/// What `cuCtxGetApiVersion` has said since the API's sizes grew to 64 bits.
const API_VERSION: u32 = 3020;

fn check(context: Handle) -> Result<Handle> {
    require(contexts().is_active(context), Error::DeviceUninitialized).map(|()| context)
}

fn given_or_current(context: Handle) -> Result<Handle> {
    if context == 0 { contexts::current() } else { check(context) }
}

fn check_flags(flags: u32) -> Result {
    ensure(flags & !CU_CTX_FLAGS_MASK == 0 && (flags & CU_CTX_SCHED_MASK).count_ones() <= 1)
}

pub fn retain_primary(_: &mut ApiCall, context: Out<Handle>, device: i32) -> Result {
    device::check(device)?;
    context.set(PRIMARY).map(|()| contexts().primary_references += 1)
}

pub fn release_primary(call: &mut ApiCall, device: i32) -> Result {
    device::check(device)?;
    let mut all = contexts();
    all.primary_references =
        all.primary_references.checked_sub(1).ok_or(Error::DeviceUninitialized)?;
    let is_held = all.is_active(PRIMARY);
    drop(all);
    if is_held { Ok(()) } else { reset::context(call, PRIMARY) }
}

pub fn reset_primary(call: &mut ApiCall, device: i32) -> Result {
    device::check(device).and_then(|()| reset::context(call, PRIMARY))
}

pub fn set_primary_flags(call: &mut ApiCall, device: i32, flags: u32) -> Result {
    device::check(device).and_then(|()| device::set_flags(call, flags))
}

pub fn primary_state(_: &mut ApiCall, device: i32, flags: Out<u32>, is_active: Out<i32>) -> Result {
    device::check(device)?;
    flags.set(books().device_flags).and(is_active.set(contexts().is_active(PRIMARY).into()))
}

pub fn create(call: &mut ApiCall, context: Out<Handle>, flags: u32, device: i32) -> Result {
    device::check(device).and(check_flags(flags)).and(context.require())?;
    device::obey_flags(call, flags);
    let mut all = contexts();
    let made = all.last + 0x10;
    all.last = made;
    all.created.insert(made, flags);
    contexts::push(made);
    context.set(made)
}

pub fn create_with_affinity(
    call: &mut ApiCall,
    context: Out<Handle>,
    _: Address,
    count: i32,
    flags: u32,
    device: i32,
) -> Result {
    require(count == 0, Error::Lacks("a context on some of the multiprocessors"))?;
    create(call, context, flags, device)
}

pub fn create_described(
    call: &mut ApiCall,
    context: Out<Handle>,
    parameters: In<CUctxCreateParams>,
    flags: u32,
    device: i32,
) -> Result {
    let given = parameters.optional().unwrap_or_default();
    require(given.cigParams == 0, Error::Lacks("a context that is shared with graphics"))?;
    create_with_affinity(call, context, 0, given.numExecAffinityParams, flags, device)
}

pub fn destroy(call: &mut ApiCall, context: Handle) -> Result {
    ensure(context != 0)?;
    require(check(context)? != PRIMARY, Error::DeviceUninitialized)?;
    if CURRENT.get() == context {
        contexts::pop();
    }
    reset::context(call, context)
}

pub fn push(_: &mut ApiCall, context: Handle) -> Result {
    ensure(context != 0).and(check(context)).map(contexts::push)
}

pub fn pop(_: &mut ApiCall, context: Out<Handle>) -> Result {
    require(CURRENT.get() != 0, Error::DeviceUninitialized)?;
    context.set_optional(contexts::pop());
    Ok(())
}

pub fn set_current(_: &mut ApiCall, context: Handle) -> Result {
    match context {
        0 => _ = contexts::pop(),
        PRIMARY => CURRENT.set(PRIMARY),
        _ => CURRENT.set(check(context)?),
    }
    Ok(())
}

pub fn get_current(_: &mut ApiCall, context: Out<Handle>) -> Result {
    context.set(CURRENT.get())
}

pub fn get_device(_: &mut ApiCall, device: Out<i32>, context: Handle) -> Result {
    given_or_current(context).and_then(|_| device.set(0))
}

pub fn synchronize(call: &mut ApiCall, context: Handle) -> Result {
    given_or_current(context).and_then(|_| call.synchronize())
}

pub fn id(_: &mut ApiCall, context: Handle, id: Out<u64>) -> Result {
    id.set(given_or_current(context)? / PRIMARY)
}

pub fn api_version(_: &mut ApiCall, context: Handle, version: Out<u32>) -> Result {
    given_or_current(context).and_then(|_| version.set(API_VERSION))
}

pub fn set_flags(call: &mut ApiCall, flags: u32) -> Result {
    check_flags(flags)?;
    device::obey_flags(call, flags);
    let changed = contexts().created.get_mut(&CURRENT.get()).map(|own| *own = flags);
    changed.map_or_else(|| device::set_flags(call, flags), Ok)
}

pub fn of_stream(call: &mut ApiCall, stream: Handle, context: Out<Handle>) -> Result {
    call.resolve(stream)?;
    context.set(match stream {
        ..=cudaStreamPerThread => CURRENT.get(),
        _ => contexts().owner(Object::Stream(StreamId(stream))),
    })
}

pub fn of_stream_or_green(
    call: &mut ApiCall,
    stream: Handle,
    context: Out<Handle>,
    green: Out<Handle>,
) -> Result {
    of_stream(call, stream, context).map(|()| green.set_optional(0))
}
