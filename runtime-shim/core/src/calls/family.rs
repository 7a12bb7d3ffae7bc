//! What kernels launch. A child starts at once, and its parent's task ends with the last of them.

use std::sync::Arc;

use cleave_vm::Grid;
use cleave_vm::memory::{ALIGNMENT, Kind, Lease};
use cleave_vm::schedule::Task;

use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::id::{FamilyId, Id, KernelId};
use crate::objects::family::{Family, NestedStream};
use crate::objects::operation::{KernelLaunch, Operation, Serve};
use crate::runtime::Call;

/// The most bytes of parameters in a launch from a kernel.
const LARGEST_BUFFER: u64 = 4096;

impl Call<'_> {
    /// Launches a grid that calls the device runtime.
    pub(crate) fn launch_parent(
        &mut self,
        mut grid: Grid,
        serve: Serve,
        (kernel, occupancy): (KernelId, u32),
        after: &[Task],
        priority: i32,
    ) -> Task {
        let (id, device) = (FamilyId::fresh(), &self.runtime.device);
        grid.server = Some(Box::new(move |request| serve(id, request)));
        let blocks = [device.launch(grid, occupancy, after, priority)];
        let (entry, gate) = device.scope(&blocks);
        self.families.table.insert(id, Family::new(kernel, priority, entry));
        let end = gate.clone();
        self.call_after(&blocks, priority, move |call| {
            let Family { entry, mut children, tail, .. } =
                call.families.table.take(id).expect("a reset waits for it");
            children.push(entry);
            for operation in tail {
                // It was checked when it was queued.
                children =
                    call.submit(operation, &children, priority).map_or(children, |task| vec![task]);
            }
            call.runtime.device.open_after(&gate, &children);
        });
        end
    }

    /// The kernel that the family's code knows by this pointer.
    pub fn nested_kernel(&mut self, family: FamilyId, pointer: u64) -> Result<KernelId> {
        let parent = self.modules.functions.find(self.families.table.find(family)?.kernel)?;
        let (module, name) = (
            parent.module,
            parent.kernel.sibling(pointer).ok_or(Error::InvalidDeviceFunction)?.to_owned(),
        );
        Ok(self.find_kernel(module, &name)?)
    }

    fn scratch(&self, size: u64, kind: Kind) -> Result<Lease> {
        self.memory().lease(size.max(1), ALIGNMENT, kind).ok_or(Error::MemoryAllocation)
    }

    /// Room for the arguments of a launch. Without a size, that is known already.
    pub fn parameter_buffer(
        &mut self,
        family: FamilyId,
        size: u64,
        launch: Option<KernelLaunch>,
    ) -> Result<Address> {
        let size = launch.as_ref().map_or(size, |launch| launch.parameters.len() as u64);
        ensure(size <= LARGEST_BUFFER)?;
        let lease = self.scratch(size, Kind::Pooled)?;
        let address = lease.address();
        self.families.find(family)?.buffers.insert(address, (lease, launch));
        Ok(address)
    }

    /// `launch` is for a buffer that was asked for without one.
    pub fn launch_nested(
        &mut self,
        family: FamilyId,
        buffer: Address,
        launch: Option<KernelLaunch>,
        stream: NestedStream,
    ) -> Result {
        let (lease, known) = self.families.find(family)?.buffers.remove(&buffer).unzip();
        let mut launch = launch.or(known.flatten()).ok_or(Error::InvalidValue)?;
        let bytes =
            lease.and_then(|lease| self.memory().load(buffer, lease.allocation().size as usize));
        launch.unpack_arguments(&bytes.unwrap_or_default())?;
        launch.check_cluster()?;
        let slots = &self.families.slots;
        require(
            Arc::strong_count(slots) as u64 <= self.families.most_pending,
            Error::LaunchPendingCountExceeded,
        )?;
        launch.slot = Some(slots.clone());
        self.enqueue_nested(family, stream, Operation::Kernel(launch))
    }

    pub fn enqueue_nested(
        &mut self,
        id: FamilyId,
        stream: NestedStream,
        operation: Operation,
    ) -> Result {
        let family = self.families.find(id)?;
        let (mut after, priority) = (vec![family.entry.clone()], family.priority);
        match stream {
            NestedStream::Tail => {
                family.tail.push(operation);
                return Ok(());
            }
            NestedStream::FireAndForget => {}
            _ => after.extend_from_slice(family.stream(stream)?),
        }
        let task = self.submit(operation, &after, priority)?;
        let family = self.families.find(id)?;
        family.stream(stream).into_iter().for_each(|tasks| *tasks = vec![task.clone()]);
        family.children.push(task);
        Ok(())
    }

    /// A copy of a text in device memory, which lasts until a reset.
    pub fn text_on_device(&mut self, text: &'static [u8]) -> Result<Address> {
        if !self.families.texts.contains_key(text) {
            let lease = self.scratch(text.len() as u64, Kind::Variable)?;
            self.memory().store(lease.address(), text);
            self.families.texts.insert(text, lease);
        }
        Ok(self.families.texts[text].address())
    }
}
