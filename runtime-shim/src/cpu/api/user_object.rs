//! User objects: a program's resources, kept alive by the graphs that use them.

use cleave_core::{GraphId, UserObjectId};

use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::callback::Callback;

fn check_count(count: u32) -> Result<u64> {
    ensure((1..=i32::MAX as u32).contains(&count)).map(|()| count.into())
}

pub fn create(
    call: &mut ApiCall,
    object: Out<UserObjectId>,
    data: Address,
    destroy: Option<cudaHostFn_t>,
    count: u32,
    flags: u32,
) -> Result {
    ensure(flags == cudaUserObjectNoDestructorSync)?;
    object
        .require()?
        .set(call.create_user_object(Callback::new(destroy, data)?, check_count(count)?))
}

pub fn retain(call: &mut ApiCall, object: UserObjectId, count: u32) -> Result {
    call.retain(None, object, check_count(count)?, false)
}

pub fn release(call: &mut ApiCall, object: UserObjectId, count: u32) -> Result {
    call.release(None, object, check_count(count)?)
}

pub fn retain_in_graph(
    call: &mut ApiCall,
    graph: GraphId,
    object: UserObjectId,
    count: u32,
    flags: u32,
) -> Result {
    ensure(flags <= cudaGraphUserObjectMove)?;
    call.retain(Some(graph), object, check_count(count)?, flags == cudaGraphUserObjectMove)
}

pub fn release_from_graph(
    call: &mut ApiCall,
    graph: GraphId,
    object: UserObjectId,
    count: u32,
) -> Result {
    call.release(Some(graph), object, check_count(count)?)
}
