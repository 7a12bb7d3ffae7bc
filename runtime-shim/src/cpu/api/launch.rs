//! Kernel launches.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use cleave_vm::device::Device;

use super::stream::clamp_priority;
use crate::abi::*;
use crate::cpu::operation::{KernelLaunch, Operation};
use crate::cpu::{Context, ensure, record, refuse, require};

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
    context: &mut Context,
    stub: Address,
    grid: dim3,
    block: dim3,
    arguments: Arguments,
    shared: u64,
    stream: Handle,
) -> Result {
    let launch = KernelLaunch::new(context, stub, grid, block, shared, arguments)?;
    context.enqueue(stream, Operation::Kernel(launch))
}

pub fn cooperative(
    context: &mut Context,
    stub: Address,
    grid: dim3,
    block: dim3,
    arguments: Arguments,
    shared: u64,
    stream: Handle,
) -> Result {
    let mut launch = KernelLaunch::new(context, stub, grid, block, shared, arguments)?;
    launch.set_attribute(&context.runtime.device, cudaLaunchAttributeCooperative, 1.into())?;
    context.enqueue(stream, Operation::Kernel(launch))
}

pub fn extended(
    context: &mut Context,
    configuration: In<cudaLaunchConfig_t>,
    stub: Address,
    arguments: Arguments,
) -> Result {
    let cudaLaunchConfig_t { gridDim, blockDim, dynamicSmemBytes, stream, attrs, numAttrs } =
        configuration.get()?;
    let mut launch =
        KernelLaunch::new(context, stub, gridDim, blockDim, dynamicSmemBytes, arguments)?;
    let mut events = Vec::new();
    for attribute in attrs.slice(numAttrs as usize)? {
        match attribute.id {
            // These may fire as late as the kernel's end.
            cudaLaunchAttributeProgrammaticEvent | cudaLaunchAttributeLaunchCompletionEvent => {
                events.push(attribute.val.handle())
            }
            id => launch.set_attribute(&context.runtime.device, id, attribute.val)?,
        }
    }
    context.enqueue(stream, Operation::Kernel(launch))?;
    events.into_iter().try_for_each(|event| super::event::record(context, event, stream))
}

impl KernelLaunch {
    /// Checks a launch against the device's and the kernel's limits, and copies its arguments.
    pub fn new(
        context: &mut Context,
        stub: Address,
        grid: dim3,
        block: dim3,
        shared: u64,
        arguments: Arguments,
    ) -> Result<Self> {
        let (grid, block) = (grid.into(), block.into());
        let within = |size: [u32; 3], limit: [u32; 3]| {
            size.iter().zip(limit).all(|(size, limit)| (1..=limit).contains(size))
        };
        let function = context.function(stub)?;
        require(
            within(grid, LIMITS.maxGridSize) && within(block, LIMITS.maxThreadsDim),
            Error::InvalidConfiguration,
        )?;
        let threads = block.iter().product();
        require(threads <= LIMITS.maxThreadsPerBlock, Error::InvalidConfiguration)?;

        let signature = function.kernel.signature();
        let occupancy = function.occupancy(threads, shared);
        ensure(
            occupancy > 0 && signature.required_threads.is_none_or(|required| required == block),
        )?;
        refuse_clusters(signature.cluster.unwrap_or_default())?;

        let mut parameters = vec![0; signature.parameter_size as usize];
        for (parameter, argument) in
            signature.parameters.iter().zip(arguments.slice(signature.parameters.len())?)
        {
            let bytes = argument.slice(parameter.size as usize)?;
            parameters[parameter.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(Self {
            stub,
            kernel: function.kernel.clone(),
            grid,
            block,
            dynamic_shared: shared as u32,
            parameters,
            occupancy,
            cooperative: false,
            priority: None,
        })
    }

    pub fn set_attribute(
        &mut self,
        device: &Device,
        id: u32,
        value: cudaLaunchAttributeValue,
    ) -> Result {
        match id {
            cudaLaunchAttributeCooperative => {
                let blocks: u64 = self.grid.map(u64::from).iter().product();
                let room = u64::from(self.occupancy) * device.capabilities() as u64;
                require(value.integer() == 0 || blocks <= room, Error::CooperativeLaunchTooLarge)?;
                self.cooperative = value.integer() != 0;
            }
            cudaLaunchAttributePriority => self.priority = Some(clamp_priority(value.integer())),
            cudaLaunchAttributeClusterDimension => {
                refuse_clusters([value.0[0], value.0[1], value.0[2]])?
            }
            cudaLaunchAttributeDeviceUpdatableKernelNode if value.integer() != 0 => {
                return Err(refuse("updating a graph node from device code"));
            }
            // The others allow a GPU an optimisation, and never require it.
            _ => {}
        }
        Ok(())
    }

    pub fn attribute(&self, id: u32) -> cudaLaunchAttributeValue {
        match id {
            cudaLaunchAttributeCooperative => i32::from(self.cooperative).into(),
            cudaLaunchAttributePriority => self.priority.unwrap_or(0).into(),
            _ => cudaLaunchAttributeValue::default(),
        }
    }
}

fn refuse_clusters(size: [u32; 3]) -> Result {
    if size.iter().any(|&blocks| blocks > 1) {
        Err(refuse("a launch in thread block clusters"))
    } else {
        Ok(())
    }
}
