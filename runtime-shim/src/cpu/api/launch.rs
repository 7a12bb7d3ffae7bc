//! Kernel launches.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use cleave_core::{EventId, EventKind, KernelLaunch, Operation};

use super::{attribute, nested};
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
    let launch = prepare(call, stub, gridDim, blockDim, dynamicSmemBytes, arguments)?;
    // SAFETY: `numAttrs` is its length.
    enqueue_with(call, stream, launch, unsafe { attrs.slice(numAttrs as usize) }?)
}

pub fn enqueue_with(
    call: &mut ApiCall,
    stream: Handle,
    mut launch: KernelLaunch,
    attributes: &[cudaLaunchAttribute],
) -> Result {
    let mut events = Vec::new();
    for &cudaLaunchAttribute { id, val } in attributes {
        match id {
            cudaLaunchAttributeIgnore => {}
            cudaLaunchAttributeProgrammaticStreamSerialization => {
                launch.is_dependent = val.integer() != 0
            }
            // These may fire as late as the kernel's end.
            cudaLaunchAttributeProgrammaticEvent | cudaLaunchAttributeLaunchCompletionEvent => {
                let event = EventId(val.handle());
                ensure(call.event_kind(event)? == EventKind::Untimed)?;
                events.push(event)
            }
            _ => attribute::set(&mut launch, call.multiprocessors(), id, val)?,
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
fn prepare(
    call: &mut ApiCall,
    stub: Address,
    grid: dim3,
    block: dim3,
    shared: u64,
    arguments: Arguments,
) -> Result<KernelLaunch> {
    let kernel = registry().kernel(call, stub)?;
    let mut launch = nested::prepare_launch(call, kernel, grid.into(), block.into(), shared)?;
    launch.each_argument(|index, bytes| {
        // SAFETY: there is a pointer for each parameter, to a value of that parameter's size.
        bytes.copy_from_slice(unsafe { arguments.slice(index + 1)?[index].slice(bytes.len()) }?);
        Ok(())
    })?;
    Ok(launch)
}

/// The same where the arguments may come in one buffer instead, which `extra` names.
pub fn prepare_described(
    call: &mut ApiCall,
    described: cudaKernelNodeParams,
) -> Result<KernelLaunch> {
    let cudaKernelNodeParams { func, gridDim, blockDim, sharedMemBytes, kernelParams, extra } =
        described;
    if extra.optional().is_none() {
        return prepare(call, func, gridDim, blockDim, sharedMemBytes.into(), kernelParams);
    }
    ensure(kernelParams.is_null())?;
    let kernel = registry().kernel(call, func)?;
    let mut launch = nested::prepare_launch(
        call,
        kernel,
        gridDim.into(),
        blockDim.into(),
        sharedMemBytes.into(),
    )?;
    // SAFETY: `extra` is pairs of a name and a pointer, and then a name that ends it.
    unsafe {
        let (mut buffer, mut size) = (0, 0);
        for at in (0..).step_by(2) {
            let value = || Ok::<_, Error>(extra.slice(at + 2)?[at + 1]);
            match extra.slice(at + 1)?[at] {
                driver::CU_LAUNCH_PARAM_END_AS_INT => break,
                driver::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT => buffer = value()?,
                driver::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT => {
                    // Programs often give the address of an `int`.
                    size = In::new(value()? as *const u32).get()?;
                }
                _ => return Err(Error::InvalidValue),
            }
        }
        launch.unpack_arguments(In::new(buffer as *const u8).slice(size as usize)?)?;
    }
    Ok(launch)
}
