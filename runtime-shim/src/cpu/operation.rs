//! What a stream or a graph node can do, checked and ready to submit any number of times.

use std::sync::Arc;

use cleave_vm::memory::Kind;
use cleave_vm::schedule::{Task, Work};
use cleave_vm::{Grid, Kernel, Launch};

use super::call_program;
use super::context::Context;
use super::runtime::Runtime;
use super::stream::Record;
use super::transfer::{Copy, Fill, Region};
use crate::abi::*;

#[derive(Clone)]
pub enum Operation {
    Kernel(KernelLaunch),
    Copy(Copy),
    Fill(Fill),
    Host(cudaHostFn_t, Address),
    Empty,
    RecordEvent(Handle),
    WaitEvent(Handle),
    /// Hands a graph's own memory to the program.
    Allocate(Arc<Lease>),
    Free(Address),
}

#[derive(Clone)]
pub struct KernelLaunch {
    pub stub: Address,
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub parameters: Vec<u8>,
    /// Blocks that fit on one multiprocessor.
    pub occupancy: u32,
    pub cooperative: bool,
    /// Overrides the stream's.
    pub priority: Option<i32>,
}

/// Memory that is freed with its last holder. An allocation node's address is fixed when the node
/// is made, so its memory lasts until neither a graph nor the program holds it.
pub struct Lease {
    pub runtime: &'static Runtime,
    pub address: Address,
    pub size: u64,
}

impl Lease {
    pub fn describe(&self) -> cudaMemAllocNodeParams {
        let location = cudaMemLocation { r#type: cudaMemLocationTypeDevice, id: 0 };
        let pool = cudaMemPoolProps {
            allocType: cudaMemAllocationTypePinned,
            location,
            ..Default::default()
        };
        cudaMemAllocNodeParams {
            poolProps: pool,
            bytesize: self.size,
            dptr: self.address,
            ..Default::default()
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.runtime.services.memory.free(self.address, &[Kind::Pooled]);
    }
}

impl Operation {
    /// A kernel node's attributes are set apart from its parameters, and outlast a change of those.
    pub fn keep_attributes_of(&mut self, old: &Self) {
        if let (Self::Kernel(new), Self::Kernel(old)) = (self, old) {
            (new.cooperative, new.priority) = (old.cooperative, old.priority);
        }
    }

    pub fn submit(self, context: &mut Context, after: &[Task], priority: i32) -> Result<Task> {
        let runtime = context.runtime;
        let submit = |work, after: &[Task], priority| runtime.device.submit(work, after, priority);
        let check = match &self {
            Self::Copy(copy) => context.check_after(after, || copy.transfer()),
            Self::Fill(fill) => context.check_after(after, || fill.transfer()),
            _ => None,
        };
        let after = check.as_ref().map_or(after, std::slice::from_ref);
        let work = match self {
            Self::Kernel(launch) => return launch.submit(context, after, priority),
            Self::Copy(copy) => unless_faulted(move || copy.run()),
            Self::Fill(fill) => unless_faulted(move || fill.run()),
            Self::Host(function, data) => Work::HostCall(Box::new(move |fault| {
                runtime.output.flush();
                if fault.is_none() {
                    call_program(|| function(data));
                }
            })),
            Self::Empty => Work::Join,
            Self::RecordEvent(event) => {
                let event = context.events.find_mut(event)?;
                let task = submit(Work::Timestamp, after, priority);
                event.record = Record::Task(task.clone());
                return Ok(task);
            }
            Self::WaitEvent(event) => {
                let mut after = after.to_vec();
                if let Record::Task(recorded) = &context.events.find(event)?.record {
                    after.push(recorded.clone());
                }
                return Ok(submit(Work::Join, &after, priority));
            }
            Self::Allocate(lease) => {
                context.graphs.lend(lease);
                Work::Join
            }
            Self::Free(address) => {
                let lease = context.graphs.lent.remove(&address);
                Work::Call(Box::new(|_| drop(lease)))
            }
        };
        Ok(submit(work, after, priority))
    }
}

pub fn unless_faulted(work: impl FnOnce() + Send + 'static) -> Work {
    Work::Call(Box::new(|fault| {
        if fault.is_none() {
            work();
        }
    }))
}

impl KernelLaunch {
    fn submit(self, context: &Context, after: &[Task], priority: i32) -> Result<Task> {
        let (device, priority) = (&context.runtime.device, self.priority.unwrap_or(priority));
        let workspace = self.cooperative.then(|| workspace(context)).transpose()?;
        let launch = Launch {
            grid: self.grid,
            block: self.block,
            dynamic_shared: self.dynamic_shared,
            stack_size: context.settings.stack_size,
            multiprocessors: device.capabilities() as u32,
            workspace: workspace.as_ref().map_or(0, |lease| lease.address),
            parameters: self.parameters,
        };
        let mut grid =
            Grid::new(self.kernel, launch, context.runtime.services.clone()).map_err(|error| {
                crate::say(error);
                Error::NotSupported
            })?;
        context.runtime.jit.iter().for_each(|jit| grid.compile_with(jit));
        let kernel =
            device.submit(Work::Kernel { grid, occupancy: self.occupancy }, after, priority);
        Ok(match workspace {
            Some(lease) => {
                device.submit(Work::Call(Box::new(|_| drop(lease))), &[kernel], priority)
            }
            None => kernel,
        })
    }
}

/// The zeroed memory in which cooperative groups keep a grid's barrier.
fn workspace(context: &Context) -> Result<Lease> {
    const SIZE: u64 = 256;
    let (memory, extent) = (context.memory(), [SIZE, 1, 1]);
    let address = memory.allocate(SIZE, Kind::Pooled).ok_or(Error::MemoryAllocation)?;
    memory.checker().inspect(|checker| checker.mark_written(address));
    Fill::new(memory, Region::dense(address, extent), extent, 0, 1)?.run();
    Ok(Lease { runtime: context.runtime, address, size: SIZE })
}
