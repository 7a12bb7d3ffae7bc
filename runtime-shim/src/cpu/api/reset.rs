//! Destroying a context, and with it what it owns.

use std::sync::atomic::Ordering::Relaxed;

use super::{array, event, library, memory};
use crate::abi::*;
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, PRIMARY, RUNTIME_HOLDS_PRIMARY, contexts};
use crate::cpu::last_error::LAST_ERROR;
use crate::cpu::registry::registry;

pub fn device(call: &mut ApiCall) -> Result {
    RUNTIME_HOLDS_PRIMARY.store(false, Relaxed);
    LAST_ERROR.set(Status::SUCCESS);
    context(call, PRIMARY)
}

/// With the last context the device starts over, and forgets a fault.
pub fn context(call: &mut ApiCall, context: Handle) -> Result {
    let mut all = contexts();
    all.created.remove(&context);
    let is_last = all.created.is_empty() && (context == PRIMARY || !all.is_active(PRIMARY));
    let owned = all.owners.iter().filter(|&(_, &owner)| is_last || owner == context);
    let owned = Vec::from_iter(owned.map(|(&object, _)| object));
    owned.iter().for_each(|object| _ = all.owners.remove(object));
    drop(all);

    for object in owned {
        // A fault makes these fail, and is no reason to keep the context.
        let _ = match object {
            Object::Module(module) => library::unload(call, module),
            _ if is_last => Ok(()),
            Object::Memory(address) => memory::free(call, address),
            Object::Pinned(address) => memory::free_host(call, address),
            Object::Array(id) => array::free(call, id),
            Object::Stream(id) => call.close_stream(id),
            Object::Event(id) => event::destroy(call, id),
        };
    }
    if is_last {
        call.reset();
        *books() = Default::default();
        registry().start_over(call)?;
    }
    Ok(())
}
