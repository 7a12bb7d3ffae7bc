//! User objects: a program's resources, kept alive by the graphs that use them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::abi::*;
use crate::cpu::handles::new_handle;
use crate::cpu::{Context, call_program, ensure};

pub struct Destructor(cudaHostFn_t, Address);

impl Drop for Destructor {
    fn drop(&mut self) {
        call_program(|| self.0(self.1));
    }
}

/// How many references one owner has to each object.
pub type References = BTreeMap<Handle, (Arc<Destructor>, u64)>;

fn check_count(count: u32) -> Result<u64> {
    ensure((1..=i32::MAX as u32).contains(&count)).map(|()| count.into())
}

fn find(context: &Context, object: Handle) -> Result<Arc<Destructor>> {
    let in_graphs = context.graphs.graphs.values().map(|graph| &graph.user_objects);
    let mut owners = [&context.graphs.user_objects].into_iter().chain(in_graphs);
    owners
        .find_map(|references| Some(references.get(&object)?.0.clone()))
        .ok_or(Error::InvalidValue)
}

fn gain(references: &mut References, object: Handle, destructor: Arc<Destructor>, count: u64) {
    references.entry(object).or_insert((destructor, 0)).1 += count;
}

fn lose(references: &mut References, object: Handle, count: u64) -> Result {
    let (_, held) = references.get_mut(&object).ok_or(Error::InvalidValue)?;
    *held = held.checked_sub(count).ok_or(Error::InvalidValue)?;
    if *held == 0 {
        references.remove(&object);
    }
    Ok(())
}

pub fn create(
    context: &mut Context,
    object: Out<Handle>,
    data: Address,
    destroy: Option<cudaHostFn_t>,
    count: u32,
    flags: u32,
) -> Result {
    ensure(flags == cudaUserObjectNoDestructorSync)?;
    let (destroy, count, handle) =
        (destroy.ok_or(Error::InvalidValue)?, check_count(count)?, new_handle());
    object.set(handle)?;
    gain(&mut context.graphs.user_objects, handle, Arc::new(Destructor(destroy, data)), count);
    Ok(())
}

pub fn retain(context: &mut Context, object: Handle, count: u32) -> Result {
    let destructor = find(context, object)?;
    gain(&mut context.graphs.user_objects, object, destructor, check_count(count)?);
    Ok(())
}

pub fn release(context: &mut Context, object: Handle, count: u32) -> Result {
    lose(&mut context.graphs.user_objects, object, check_count(count)?)
}

pub fn retain_in_graph(
    context: &mut Context,
    graph: Handle,
    object: Handle,
    count: u32,
    flags: u32,
) -> Result {
    ensure(flags <= cudaGraphUserObjectMove)?;
    let (destructor, count) = (find(context, object)?, check_count(count)?);
    context.graphs.graphs.find(graph)?;
    if flags == cudaGraphUserObjectMove {
        lose(&mut context.graphs.user_objects, object, count)?;
    }
    gain(&mut context.graphs.graphs.find_mut(graph)?.user_objects, object, destructor, count);
    Ok(())
}

pub fn release_from_graph(
    context: &mut Context,
    graph: Handle,
    object: Handle,
    count: u32,
) -> Result {
    lose(&mut context.graphs.graphs.find_mut(graph)?.user_objects, object, check_count(count)?)
}
