//! What a stream or a graph node can do, checked and ready to submit any number of times.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use cleave_vm::Kernel;
use cleave_vm::memory::Lease;

use super::cluster::ClusterRules;
use super::module::Function;
use super::routine::Routine;
use super::transfer::{Copy, Fill};
use crate::Address;
use crate::error::{Error, Result, require};
use crate::id::FamilyId;
use crate::id::{EventId, KernelId};
use cleave_vm::FaultKind;
use cleave_vm::request::Request;

#[derive(Clone)]
pub enum Operation {
    Kernel(KernelLaunch),
    /// To a program that looks at the graph, it is a kernel that it does not know.
    Routine(Arc<dyn Routine>),
    Copy(Box<Copy>),
    Fill(Fill),
    Host(Arc<dyn HostFunction>),
    Empty,
    RecordEvent(EventId),
    WaitEvent(EventId),
    /// Hands a graph's own memory to the program. Its address is fixed when the node is made, so the
    /// memory lasts until neither a graph nor the program holds it.
    /// With the size that was asked for.
    Allocate(Arc<Lease>, u64),
    Free(Address),
}

/// Code of the program's own. It may block, and must not call the runtime.
pub trait HostFunction: Any + Send + Sync {
    fn call(&self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Kernel,
    Copy,
    Fill,
    Host,
    Empty,
    RecordEvent,
    WaitEvent,
    Allocate,
    Free,
    Child,
    Conditional,
}

impl Operation {
    pub fn kind(&self) -> NodeKind {
        match self {
            Self::Kernel(_) | Self::Routine(_) => NodeKind::Kernel,
            Self::Copy(_) => NodeKind::Copy,
            Self::Fill(_) => NodeKind::Fill,
            Self::Host(_) => NodeKind::Host,
            Self::Empty => NodeKind::Empty,
            Self::RecordEvent(_) => NodeKind::RecordEvent,
            Self::WaitEvent(_) => NodeKind::WaitEvent,
            Self::Allocate(..) => NodeKind::Allocate,
            Self::Free(_) => NodeKind::Free,
        }
    }

    /// A kernel node's attributes are set apart from its parameters, and outlast a change of those.
    pub fn keep_attributes_of(&mut self, old: &Self) {
        if let (Self::Kernel(new), Self::Kernel(old)) = (self, old) {
            (new.is_cooperative, new.priority) = (old.is_cooperative, old.priority);
            (new.is_dependent, new.hints) = (old.is_dependent, old.hints.clone());
            new.cluster = new.cluster.or(old.cluster);
        }
    }
}

/// Answers a kernel's call of the device runtime, on the thread that runs the kernel.
pub type Serve = fn(FamilyId, Request) -> std::result::Result<u64, FaultKind>;

#[derive(Clone)]
pub struct KernelLaunch {
    pub function: KernelId,
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    cluster: Option<[u32; 3]>,
    cluster_rules: ClusterRules,
    pub(crate) dynamic_shared: u32,
    pub(crate) parameters: Vec<u8>,
    /// Blocks that fit on one multiprocessor.
    pub(crate) occupancy: u32,
    pub(crate) registers: Option<u32>,
    pub(crate) is_cooperative: bool,
    /// Overrides the stream's. It is as the program gave it, and may be out of range.
    pub priority: Option<i32>,
    /// The attributes that change nothing here, kept for an API to read back.
    pub hints: BTreeMap<u32, [u32; 16]>,
    /// Whether the arguments came in one buffer.
    is_packed: bool,
    /// Whether a GPU may start it before the kernel that it follows has finished.
    pub is_dependent: bool,
    /// Without one, a call of the device runtime faults.
    pub serve: Option<Serve>,
    /// Counts a launch from a kernel as pending.
    pub(crate) slot: Option<Arc<()>>,
}

impl KernelLaunch {
    /// The function has no objection to it. Its arguments start as zeros.
    pub(crate) fn new(
        id: KernelId,
        function: &Function,
        grid: [u32; 3],
        block: [u32; 3],
        shared: u64,
    ) -> Result<Self> {
        let (signature, occupancy) =
            (function.kernel.signature(), function.occupancy(block.iter().product(), shared));
        let mut launch = Self {
            function: id,
            kernel: function.kernel.clone(),
            grid,
            block,
            cluster: None,
            cluster_rules: function.clusters,
            dynamic_shared: shared as u32,
            parameters: vec![0; signature.parameter_size as usize],
            occupancy,
            registers: function.assigned_registers,
            is_cooperative: false,
            priority: None,
            hints: BTreeMap::new(),
            is_packed: false,
            is_dependent: false,
            serve: None,
            slot: None,
        };
        launch.set_cluster([0; 3]).map(|()| launch)
    }

    /// The grid, the block, and the bytes of dynamic shared memory.
    pub fn configuration(&self) -> ([u32; 3], [u32; 3], u32) {
        (self.grid, self.block, self.dynamic_shared)
    }

    /// Calls `visit` with the index and the bytes of each argument.
    pub fn each_argument(&mut self, mut visit: impl FnMut(usize, &mut [u8]) -> Result) -> Result {
        self.kernel.signature().parameters.iter().enumerate().try_for_each(|(index, parameter)| {
            visit(
                index,
                &mut self.parameters[parameter.offset as usize..][..parameter.size as usize],
            )
        })
    }

    /// Takes all the arguments from one buffer, which has them where the kernel does.
    pub fn unpack_arguments(&mut self, buffer: &[u8]) -> Result {
        let last = self.kernel.signature().parameters.last();
        let end = last.map_or(0, |last| (last.offset + last.size) as usize);
        self.parameters[..end].copy_from_slice(buffer.get(..end).ok_or(Error::InvalidValue)?);
        self.is_packed = true;
        Ok(())
    }

    /// The arguments, if they came in one buffer.
    pub fn packed_arguments(&mut self) -> Option<&mut [u8]> {
        self.is_packed.then_some(&mut self.parameters)
    }

    pub(crate) fn calls_runtime(&self) -> bool {
        self.kernel.program().is_ok_and(|program| program.calls_runtime)
    }

    pub fn is_cooperative(&self) -> bool {
        self.is_cooperative
    }

    pub fn set_cooperative(&mut self, is_cooperative: bool, multiprocessors: u32) -> Result {
        let blocks: u64 = self.grid.map(u64::from).iter().product();
        let room = u64::from(self.occupancy) * u64::from(multiprocessors);
        require(!is_cooperative || blocks <= room, Error::CooperativeLaunchTooLarge)?;
        require(!is_cooperative || !self.calls_runtime(), Error::NotSupported)?;
        self.is_cooperative = is_cooperative;
        Ok(())
    }

    pub fn cluster(&self) -> Option<[u32; 3]> {
        self.cluster
    }

    pub fn set_cluster(&mut self, asked: [u32; 3]) -> Result {
        let size = self.cluster_rules.size(asked)?;
        require(self.divides_into(size), Error::InvalidClusterSize).map(|()| self.cluster = size)
    }

    fn divides_into(&self, cluster: Option<[u32; 3]>) -> bool {
        cluster.is_none_or(|size| (0..3).all(|axis| self.grid[axis].is_multiple_of(size[axis])))
    }

    /// A node's parameters and its attributes are set one at a time, and must agree in the end.
    pub(crate) fn check_cluster(&self) -> Result {
        let size = self.cluster_rules.size(self.cluster.unwrap_or_default())?;
        require(
            self.divides_into(size) && (size.is_some() || !self.cluster_rules.must_be_set),
            Error::InvalidClusterSize,
        )
    }
}
