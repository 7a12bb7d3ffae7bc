//! Turns operations into the device's tasks.

use std::slice;

use cleave_vm::memory::{ALIGNMENT, Kind, Lease, Memory};
use cleave_vm::schedule::{Task, Work};
use cleave_vm::{Grid, Launch};

use crate::error::{Error, Result};
use crate::objects::operation::{KernelLaunch, Operation};
use crate::objects::routine;
use crate::objects::stream::clamp_priority;
use crate::runtime::Call;

/// The bytes in which cooperative groups keep a grid's barrier.
const WORKSPACE_SIZE: u64 = 256;

impl Call<'_> {
    pub(crate) fn submit(
        &mut self,
        operation: Operation,
        after: &[Task],
        priority: i32,
    ) -> Result<Task> {
        let device = &self.runtime.device;
        let announced = match &operation {
            Operation::Copy(copy) => device.announce(after, || copy.transfer()),
            Operation::Fill(fill) => device.announce(after, || fill.transfer()),
            _ => None,
        };
        let after = announced.as_ref().map_or(after, slice::from_ref);
        let work = match operation {
            Operation::Kernel(launch) => return self.submit_kernel(launch, after, priority),
            Operation::Routine(routine) => {
                let (name, memory) = (routine.name().clone(), self.memory().clone());
                let make = |observer| routine::for_scheduler(routine, memory, observer);
                return Ok(device.call(&name, make, after, priority));
            }
            Operation::Copy(copy) => self.unless_faulted(move |memory| copy.run(memory)),
            Operation::Fill(fill) => self.unless_faulted(move |memory| fill.run(memory)),
            Operation::Host(function) => {
                self.host_call(move |outcome| _ = outcome.map(|()| function.call()))
            }
            Operation::Empty => Work::Join,
            Operation::RecordEvent(event) => {
                return Ok(self.events.find_mut(event)?.record_after(after, priority, device));
            }
            Operation::WaitEvent(event) => {
                let recorded = self.events.find(event)?.latest(device);
                let after = [after, recorded.as_slice()].concat();
                return Ok(device.submit(Work::Join, &after, priority));
            }
            Operation::Allocate(lease, _) => {
                self.graph_memory.lend(lease);
                Work::Join
            }
            Operation::Free(address) => {
                let lease = self.graph_memory.take_back(address);
                Work::Call(Box::new(|_| drop(lease)))
            }
        };
        Ok(device.submit(work, after, priority))
    }

    pub(crate) fn unless_faulted(&self, work: impl FnOnce(&Memory) + Send + 'static) -> Work {
        let memory = self.memory().clone();
        Work::Call(Box::new(move |fault| fault.map_or_else(|| work(&memory), drop)))
    }

    /// The program's own code, which sees what kernels have printed before it.
    pub(crate) fn host_call(&self, function: impl FnOnce(Result) + Send + 'static) -> Work {
        let resources = self.runtime.resources.clone();
        Work::HostCall(Box::new(move |fault| {
            resources.console.flush();
            function(fault.map_or(Ok(()), |fault| Err(fault.into())));
        }))
    }

    fn submit_kernel(
        &mut self,
        kernel: KernelLaunch,
        after: &[Task],
        priority: i32,
    ) -> Result<Task> {
        let (device, priority) =
            (&self.runtime.device, kernel.priority.map_or(priority, clamp_priority));
        let cluster = kernel.check_cluster().map(|()| kernel.cluster())?;
        let workspace = kernel.is_cooperative.then(|| self.workspace()).transpose()?;
        let launch = Launch {
            grid: kernel.grid,
            block: kernel.block,
            cluster,
            dynamic_shared: kernel.dynamic_shared,
            stack_size: self.stack_size(),
            multiprocessors: self.multiprocessors(),
            workspace: workspace.as_ref().map_or(0, Lease::address),
            registers: kernel.registers,
            // Older code has no way to wait, and CUB asks for it all the same.
            is_dependent: kernel.is_dependent && kernel.kernel.image().ptx.architecture >= 90,
            token: kernel.slot,
            parameters: kernel.parameters,
        };
        let grid = Grid::new(kernel.kernel, launch, self.runtime.resources.clone());
        let grid = grid.expect("a kernel is lowered when it is found");
        self.is_print_buffer_fixed |= grid.program().prints;
        self.is_heap_fixed |= grid.program().uses_heap;
        let task = match kernel.serve.filter(|_| grid.program().calls_runtime) {
            Some(serve) => self.launch_parent(
                grid,
                serve,
                (kernel.function, kernel.occupancy),
                after,
                priority,
            ),
            None => device.launch(grid, kernel.occupancy, after, priority),
        };
        Ok(match workspace {
            Some(lease) => device.submit(Work::Call(Box::new(|_| drop(lease))), &[task], priority),
            None => task,
        })
    }

    fn workspace(&self) -> Result<Lease> {
        let lease = self
            .memory()
            .lease(WORKSPACE_SIZE, ALIGNMENT, Kind::Pooled)
            .ok_or(Error::MemoryAllocation)?;
        lease.fill_with_zeros();
        self.runtime.device.tool().inspect(|tool| tool.written_unseen(lease.allocation()));
        Ok(lease)
    }
}
