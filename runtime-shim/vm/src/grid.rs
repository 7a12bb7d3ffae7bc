//! One launch of a kernel: all that its blocks share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cleave_ptx::ir::{Program, WARP_SIZE};

use crate::Kernel;
use crate::lanes::{FULL, Mask, SLOT_SIZE, Slot};
use crate::memory::Memory;
use crate::observe::GridObserver;
use crate::texture::Textures;
use crate::versions::{Jit, Specialisation};

/// A GPU hands out shared memory in large pieces, so a small overrun does not fault there either.
const SHARED_GRANULE: u32 = 1024;
/// Frames here hold arguments that a GPU passes in registers, so the stack limit is scaled up.
const STACK_SCALE: u32 = 8;
/// A GPU's limit on a thread's local memory.
pub(crate) const MAX_STACK: u32 = 512 << 10;

/// Where device code's text goes.
pub trait Console: Send + Sync {
    /// The output of one `printf`.
    fn print(&self, text: &[u8]);
    /// A failed `assert`'s line, with its newline.
    fn report_assertion(&self, line: &str);
}

/// What the device offers to every kernel.
pub struct Services {
    pub memory: Arc<Memory>,
    pub textures: Arc<Textures>,
    pub console: Box<dyn Console>,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub grid: [u32; 3],
    /// At least 1 and at most 1024 threads in all.
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    /// `cudaLimitStackSize`.
    pub stack_size: u32,
    pub multiprocessors: u32,
    /// The scratch memory of a cooperative launch, else 0.
    pub workspace: u64,
    /// Laid out as the kernel's signature says.
    pub parameters: Vec<u8>,
}

pub struct Grid {
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) program: Arc<Program>,
    pub(crate) launch: Launch,
    pub(crate) services: Arc<Services>,
    pub(crate) observer: Option<Arc<dyn GridObserver>>,
    /// Chooses the order of blocks and warps, if given.
    pub(crate) seed: Option<u64>,
    pub(crate) specialisation: Option<Arc<Specialisation>>,
    /// Differs from every other grid's.
    pub(crate) id: u64,
    /// The parameters, aligned for any access.
    pub(crate) parameters: Vec<Slot>,
    pub(crate) threads: u32,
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
        services: Arc<Services>,
    ) -> Result<Self, cleave_ptx::Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let program = kernel.program().map_err(Clone::clone)?.clone();
        let threads = launch.block.into_iter().fold(1, u32::saturating_mul);
        assert!((1..=Mask::BITS * WARP_SIZE as u32).contains(&threads), "the shape was validated");

        let mut parameters = vec![Slot::default(); launch.parameters.len().div_ceil(SLOT_SIZE)];
        for (index, &byte) in launch.parameters.iter().enumerate() {
            parameters[index / SLOT_SIZE].0[index % SLOT_SIZE / 4] |=
                u32::from(byte) << (index % 4 * 8);
        }
        let shared_size = program.dynamic_shared_offset + launch.dynamic_shared;
        let growth =
            if program.stack_grows { launch.stack_size.saturating_mul(STACK_SCALE) } else { 0 };
        let local_size = program.local_size.saturating_add(growth).min(MAX_STACK);
        Ok(Self {
            kernel,
            program,
            launch,
            services,
            observer: None,
            seed: None,
            specialisation: None,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            parameters,
            threads,
            shared_limit: shared_size.next_multiple_of(SHARED_GRANULE),
            local_limit: local_size.next_multiple_of(32),
        })
    }

    /// Has every block of the grid report to `observer`. Such a grid is always interpreted.
    pub fn observe(&mut self, observer: Arc<dyn GridObserver>) {
        (self.observer, self.specialisation) = (Some(observer), None);
    }

    /// Has `seed` choose the order of blocks and warps. Such a grid is always interpreted.
    pub(crate) fn shuffle(&mut self, seed: u64) {
        (self.seed, self.specialisation) = (Some(seed), None);
    }

    /// Lets `jit` compile the kernel, unless the grid is observed or shuffled.
    pub fn compile_with(&mut self, jit: &Arc<Jit>) {
        if self.observer.is_none() && self.seed.is_none() {
            self.specialisation =
                Some(self.kernel.specialisation(jit, &self.program, self.launch.block));
        }
    }

    pub fn kernel(&self) -> &Arc<Kernel> {
        &self.kernel
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn block_count(&self) -> u64 {
        self.launch.grid.into_iter().map(u64::from).product()
    }

    /// `blockIdx` of the block with this linear index.
    pub fn block_at(&self, index: u64) -> [u32; 3] {
        coordinates(index, self.launch.grid)
    }

    /// `threadIdx` of a lane of one of a block's warps.
    pub fn thread_at(&self, warp: usize, lane: usize) -> [u32; 3] {
        coordinates((warp * WARP_SIZE + lane) as u64, self.launch.block)
    }

    pub fn warp_count(&self) -> usize {
        (self.threads as usize).div_ceil(WARP_SIZE)
    }

    /// The lanes of a warp that are threads; only a block's last warp can lack some.
    pub fn lanes_of(&self, warp: usize) -> Mask {
        !FULL.unbounded_shl(self.threads - (warp * WARP_SIZE) as u32)
    }
}

#[inline]
pub(crate) fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    if index < width {
        return [index as u32, 0, 0];
    }
    [index % width, index / width % height, index / width / height].map(|each| each as u32)
}
