//! Kernel launches.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use cleave_core::{EventId, KernelLaunch, Operation};

use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::last_error::record;
use crate::cpu::registry::registry;

/// What stands between the chevrons.
type Configuration = (dim3, dim3, u64, Handle);

thread_local! {
    /// A stack, since a launch's arguments may launch. It has no destructor, so that the program's
    /// static destructors can still launch, and it holds no memory while it is empty.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Configuration>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub extern "C" fn push_configuration(
    grid: dim3,
    block: dim3,
    shared: u64,
    stream: Handle,
) -> Status {
    CONFIGURATIONS.with(|stack| stack.borrow_mut().push((grid, block, shared, stream)));
    Status::SUCCESS
}

pub extern "C" fn pop_configuration(
    grid: Out<dim3>,
    block: Out<dim3>,
    shared: Out<u64>,
    stream: Out<Handle>,
) -> Status {
    let top = CONFIGURATIONS.with(|stack| {
        let mut stack = stack.borrow_mut();
        let top = stack.pop();
        stack.shrink_to_fit();
        top
    });
    record(top.ok_or(Error::MissingConfiguration).and_then(|top| {
        grid.set(top.0).and(block.set(top.1)).and(shared.set(top.2)).and(stream.set(top.3))
    }))
}

pub fn kernel(
    call: &mut ApiCall,
    stub: Address,
    grid: dim3,
    block: dim3,
    arguments: Arguments,
    shared: u64,
    stream: Handle,
) -> Result {
    let launch = prepare(call, stub, grid, block, shared, arguments)?;
    enqueue(call, stream, launch)
}

pub fn cooperative(
    call: &mut ApiCall,
    stub: Address,
    grid: dim3,
    block: dim3,
    arguments: Arguments,
    shared: u64,
    stream: Handle,
) -> Result {
    let mut launch = prepare(call, stub, grid, block, shared, arguments)?;
    launch.set_cooperative(true, call.multiprocessors())?;
    enqueue(call, stream, launch)
}

pub fn extended(
    call: &mut ApiCall,
    configuration: In<cudaLaunchConfig_t>,
    stub: Address,
    arguments: Arguments,
) -> Result {
    let cudaLaunchConfig_t { gridDim, blockDim, dynamicSmemBytes, stream, attrs, numAttrs } =
        configuration.get()?;
    let mut launch = prepare(call, stub, gridDim, blockDim, dynamicSmemBytes, arguments)?;
    let mut events = Vec::new();
    // SAFETY: `numAttrs` is its length.
    for attribute in unsafe { attrs.slice(numAttrs as usize) }? {
        match attribute.id {
            // These may fire as late as the kernel's end.
            cudaLaunchAttributeProgrammaticEvent | cudaLaunchAttributeLaunchCompletionEvent => {
                events.push(EventId(attribute.val.handle()))
            }
            id => set_attribute(&mut launch, call.multiprocessors(), id, attribute.val)?,
        }
    }
    enqueue(call, stream, launch)?;
    events.into_iter().try_for_each(|event| super::event::record(call, event, stream))
}

fn enqueue(call: &mut ApiCall, stream: Handle, launch: KernelLaunch) -> Result {
    let stream = call.resolve(stream)?;
    call.enqueue(stream, Operation::Kernel(launch))
}

/// Checks a launch, and copies the arguments that the program gave for that kernel.
pub(super) fn prepare(
    call: &mut ApiCall,
    stub: Address,
    grid: dim3,
    block: dim3,
    shared: u64,
    arguments: Arguments,
) -> Result<KernelLaunch> {
    let kernel = registry().kernel(call, stub)?;
    let mut launch = call.prepare_launch(kernel, grid.into(), block.into(), shared)?;
    launch.each_argument(|index, bytes| {
        // SAFETY: there is a pointer for each parameter, to a value of that parameter's size.
        bytes.copy_from_slice(unsafe { arguments.slice(index + 1)?[index].slice(bytes.len()) }?);
        Ok(())
    })?;
    Ok(launch)
}

pub(super) fn set_attribute(
    launch: &mut KernelLaunch,
    multiprocessors: u32,
    id: u32,
    value: cudaLaunchAttributeValue,
) -> Result {
    match id {
        cudaLaunchAttributeCooperative => {
            launch.set_cooperative(value.integer() != 0, multiprocessors)?
        }
        cudaLaunchAttributePriority => launch.set_priority(value.integer()),
        cudaLaunchAttributeClusterDimension => {
            launch.set_cluster([value.0[0], value.0[1], value.0[2]])?
        }
        cudaLaunchAttributeDeviceUpdatableKernelNode if value.integer() != 0 => {
            return Err(Error::Lacks("updating a graph node from device code"));
        }
        // The others allow a GPU an optimisation, and never require it.
        _ => {}
    }
    Ok(())
}

pub(super) fn attribute(launch: &KernelLaunch, id: u32) -> cudaLaunchAttributeValue {
    match id {
        cudaLaunchAttributeCooperative => i32::from(launch.is_cooperative()).into(),
        cudaLaunchAttributePriority => launch.priority().unwrap_or(0).into(),
        _ => cudaLaunchAttributeValue::default(),
    }
}
