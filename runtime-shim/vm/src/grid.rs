//! One launch of a kernel: all that its blocks share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cleave_ptx::ir::{MAX_LOCAL_SIZE, Place, Program, WARP_SIZE};

use crate::Kernel;
use crate::fault::{Fault, FaultKind};
use crate::lanes::{FULL, Mask, SLOT_SIZE, Slot};
use crate::memory::Memory;
use crate::request::Server;
use crate::texture::{Textures, UsedObjects};

/// A GPU hands out shared memory in large pieces, so a small overrun does not fault there either.
const SHARED_GRANULE: u32 = 1024;
/// Frames here hold arguments that a GPU passes in registers, so the stack limit is scaled up.
const STACK_SCALE: u32 = 8;

/// Where device code's text goes.
pub trait Console: Send + Sync {
    /// The output of one `printf`.
    fn print(&self, text: &[u8]);
    /// A failed `assert`'s line, with its newline.
    fn report_assertion(&self, line: &str);
    /// The host has waited for the device, so what was printed is due.
    fn flush(&self) {}
}

/// What the device offers to every kernel.
pub struct DeviceResources {
    pub memory: Arc<Memory>,
    pub textures: Arc<Textures>,
    pub console: Box<dyn Console>,
    pub tally: crate::Tally,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub grid: [u32; 3],
    /// At least 1 and at most 1024 threads in all.
    pub block: [u32; 3],
    /// In blocks. It divides the grid, and has at most 16 in all.
    pub cluster: Option<[u32; 3]>,
    pub dynamic_shared: u32,
    /// `cudaLimitStackSize`.
    pub stack_size: u32,
    pub multiprocessors: u32,
    /// What ptxas gave each thread, if that is known.
    pub registers: Option<u32>,
    /// The scratch memory of a cooperative launch, else 0.
    pub workspace: u64,
    /// Whether a GPU may start it before the kernel that it follows has finished.
    pub is_dependent: bool,
    /// Held until its blocks have finished.
    pub token: Option<Arc<()>>,
    /// Laid out as the kernel's signature says.
    pub parameters: Vec<u8>,
}

pub struct Grid {
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) program: Arc<Program>,
    pub(crate) launch: Launch,
    pub(crate) resources: Arc<DeviceResources>,
    /// For a kernel that calls the device runtime.
    pub server: Option<Box<Server>>,
    /// Differs from every other grid's.
    pub(crate) id: u64,
    /// The parameters, aligned for any access.
    pub(crate) parameters: Vec<Slot>,
    pub(crate) threads: u32,
    cluster_size: usize,
    pub(crate) objects: UsedObjects,
    /// How many bytes a block may address in shared memory.
    pub(crate) shared_limit: u32,
    /// How many bytes a thread may address in local memory.
    pub(crate) local_limit: u32,
}

impl Grid {
    /// Fails if the kernel needs something that is not implemented.
    pub fn new(
        kernel: Arc<Kernel>,
        launch: Launch,
        resources: Arc<DeviceResources>,
    ) -> Result<Self, cleave_ptx::Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let program = kernel.program().map_err(Clone::clone)?.clone();
        let threads = launch.block.into_iter().fold(1, u32::saturating_mul);
        assert!((1..=Mask::BITS * WARP_SIZE as u32).contains(&threads), "the shape was validated");

        let size = launch.parameters.len().max(program.parameter_size as usize);
        let mut parameters = vec![Slot::default(); size.div_ceil(SLOT_SIZE)];
        for (index, &byte) in launch.parameters.iter().enumerate() {
            parameters[index / SLOT_SIZE].0[index % SLOT_SIZE / 4] |=
                u32::from(byte) << (index % 4 * 8);
        }
        let shared_size = program.dynamic_shared_offset + launch.dynamic_shared;
        let growth =
            if program.stack_grows { launch.stack_size.saturating_mul(STACK_SCALE) } else { 0 };
        let local_size = program.local_size.saturating_add(growth).min(MAX_LOCAL_SIZE);
        Ok(Self {
            cluster_size: launch.cluster.iter().flatten().product::<u32>() as usize,
            kernel,
            program,
            launch,
            resources,
            server: None,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            parameters,
            threads,
            objects: UsedObjects::default(),
            shared_limit: shared_size.next_multiple_of(SHARED_GRANULE),
            local_limit: local_size.next_multiple_of(32),
        })
    }

    pub fn kernel(&self) -> &Arc<Kernel> {
        &self.kernel
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn shared_limit(&self) -> u32 {
        self.shared_limit
    }

    pub fn local_limit(&self) -> u32 {
        self.local_limit
    }

    pub fn block_count(&self) -> u64 {
        self.launch.grid.into_iter().map(u64::from).product()
    }

    /// The blocks in a cluster.
    #[inline]
    pub fn cluster_size(&self) -> usize {
        self.cluster_size
    }

    pub fn cluster_count(&self) -> u64 {
        self.block_count() / self.cluster_size as u64
    }

    pub fn block_at(&self, index: u64) -> [u32; 3] {
        block_at(index, self.launch.grid, self.launch.cluster)
    }

    /// `threadIdx` of a lane of one of a block's warps.
    pub fn thread_at(&self, warp: usize, lane: usize) -> [u32; 3] {
        coordinates((warp * WARP_SIZE + lane) as u64, self.launch.block)
    }

    pub(crate) fn fault(
        &self,
        kind: FaultKind,
        block: u64,
        (warp, lane): (usize, usize),
        place: Place,
    ) -> Box<Fault> {
        Box::new(Fault {
            kind,
            kernel: self.kernel.name().into(),
            block: self.block_at(block),
            thread: self.thread_at(warp, lane),
            trace: self.program.trace(place).cloned().collect(),
        })
    }

    pub fn warp_count(&self) -> usize {
        (self.threads as usize).div_ceil(WARP_SIZE)
    }

    /// The lanes of a warp that are threads; only a block's last warp can lack some.
    pub fn lanes_of(&self, warp: usize) -> Mask {
        !FULL.unbounded_shl(self.threads - (warp * WARP_SIZE) as u32)
    }
}

/// `blockIdx` of the block with this index. Blocks are counted cluster by cluster.
#[inline]
pub fn block_at(index: u64, grid: [u32; 3], cluster: Option<[u32; 3]>) -> [u32; 3] {
    let Some(cluster) = cluster else { return coordinates(index, grid) };
    let size = u64::from(cluster.iter().product::<u32>());
    let outer = coordinates(index / size, [0, 1, 2].map(|axis| grid[axis] / cluster[axis]));
    let inner = coordinates(index % size, cluster);
    [0, 1, 2].map(|axis| outer[axis] * cluster[axis] + inner[axis])
}

/// The place of a linear index in a box of this shape.
#[inline]
pub fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    if index < width {
        return [index as u32, 0, 0];
    }
    [index % width, index / width % height, index / width / height].map(|each| each as u32)
}
