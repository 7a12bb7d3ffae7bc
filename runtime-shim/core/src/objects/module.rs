//! Loaded modules, and their kernels with the limits and settings of each.

use std::collections::HashMap;
use std::sync::Arc;

use cleave_base::fatbin::Refusal;
use cleave_base::occupancy;
use cleave_vm::ir::WARP_SIZE;
use cleave_vm::{Kernel, Module, PtxError, Triple};

use super::cluster::ClusterRules;
use crate::error::{Error, Result, ensure};
use crate::id::{KernelId, ModuleId, Table};
use crate::limits;

/// What a kernel is said to have without a cubin. This many never limit occupancy.
const REGISTERS: u32 = limits::REGISTERS_PER_MULTIPROCESSOR / limits::THREADS_PER_MULTIPROCESSOR;
/// Shared memory is handed out in units of this many bytes.
const SHARED_GRANULE: u64 = 128;

#[derive(Default)]
pub struct Modules {
    pub loaded: Table<ModuleId, LoadedModule>,
    pub functions: Table<KernelId, Function>,
}

pub struct LoadedModule {
    pub module: Module,
    /// Those that have been asked for.
    pub kernels: HashMap<String, KernelId>,
    pub registers: HashMap<String, u32>,
}

/// Why a module or a kernel cannot be used, in words for the user.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Image(#[from] Refusal),
    #[error(transparent)]
    Module(#[from] cleave_vm::LoadError),
    #[error(transparent)]
    Kernel(#[from] PtxError),
    #[error("there is no such kernel")]
    NoKernel,
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Image(Refusal::Damaged) => Self::InvalidKernelImage,
            LoadError::Image(_) => Self::NoKernelImageForDevice,
            LoadError::Module(cleave_vm::LoadError::OutOfMemory) => Self::MemoryAllocation,
            LoadError::Module(_) => Self::InvalidPtx,
            LoadError::Kernel(_) => Self::NotSupported,
            LoadError::NoKernel => Self::InvalidDeviceFunction,
        }
    }
}

pub struct Function {
    pub kernel: Arc<Kernel>,
    pub(crate) module: ModuleId,
    pub static_shared: u32,
    pub local_size: u32,
    pub constant_size: u64,
    pub architecture: u32,
    pub clusters: ClusterRules,
    /// A hint, kept to be read back.
    pub cluster_policy: u32,
    /// A bit for each attribute that was set on the function, which outranks a setting for its device.
    pub own_attributes: u32,
    pub(crate) assigned_registers: Option<u32>,
    max_dynamic_shared: u32,
    carveout: Option<u32>,
}

impl Function {
    pub(crate) fn new(
        id: ModuleId,
        LoadedModule { module, registers, .. }: &LoadedModule,
        name: &str,
    ) -> std::result::Result<Self, LoadError> {
        let kernel = module.kernel(name).ok_or(LoadError::NoKernel)?;
        let program = kernel.program().map_err(PtxError::clone)?;
        Ok(Self {
            module: id,
            static_shared: program.shared_size,
            local_size: program.local_size,
            constant_size: module.constant_size(),
            architecture: module.architecture(),
            max_dynamic_shared: (limits::SHARED_PER_BLOCK as u32)
                .saturating_sub(program.shared_size),
            carveout: None,
            cluster_policy: 0,
            own_attributes: 0,
            assigned_registers: registers.get(name).copied(),
            clusters: ClusterRules::new(kernel.signature()),
            kernel,
        })
    }

    pub fn registers(&self) -> u32 {
        let bound = self.kernel.signature().max_registers.unwrap_or(REGISTERS);
        self.assigned_registers.unwrap_or(bound.min(REGISTERS))
    }

    fn bound(&self) -> u32 {
        let signature = self.kernel.signature();
        let required = signature.required_threads.map(|threads| threads.iter().product());
        required.or(signature.max_threads).unwrap_or(u32::MAX).min(limits::THREADS_PER_BLOCK)
    }

    pub fn max_threads(&self) -> u32 {
        self.bound().min(occupancy::warps_with(self.registers()) * WARP_SIZE as u32)
    }

    /// The error and the reason, if a launch is beyond the device's or the kernel's limits.
    pub(crate) fn objection(
        &self,
        grid: [u32; 3],
        block: [u32; 3],
        shared: u64,
    ) -> Option<(Error, String)> {
        let is_outside = |size: [u32; 3], limit: [u32; 3]| {
            size.iter().zip(limit).any(|(size, limit)| !(1..=limit).contains(size))
        };
        let (threads, most_shared) =
            (block.into_iter().fold(1, u32::saturating_mul), self.max_dynamic_shared);
        let required = self.kernel.signature().required_threads.unwrap_or(block);
        Some(if is_outside(grid, limits::GRID) {
            (
                Error::InvalidConfiguration,
                format!(
                    "the grid is {}, and must be from (1,1,1) to {}",
                    Triple(grid),
                    Triple(limits::GRID)
                ),
            )
        } else if threads > limits::THREADS_PER_BLOCK {
            (
                Error::InvalidConfiguration,
                format!(
                    "the block has {threads} threads, and may have {}",
                    limits::THREADS_PER_BLOCK
                ),
            )
        } else if is_outside(block, limits::BLOCK) {
            (
                Error::InvalidConfiguration,
                format!(
                    "the block is {}, and must be from (1,1,1) to {}",
                    Triple(block),
                    Triple(limits::BLOCK)
                ),
            )
        } else if required != block {
            (Error::InvalidValue, format!("the kernel requires a block of {}", Triple(required)))
        } else if threads > self.bound() {
            (
                Error::InvalidValue,
                format!(
                    "the block has {threads} threads, and __launch_bounds__ allows {}",
                    self.bound()
                ),
            )
        } else if threads > self.max_threads() {
            let (registers, most) = (self.registers(), self.max_threads());
            (
                Error::LaunchOutOfResources,
                format!(
                    "with {registers} registers each, a block may have {most} threads, not {threads}; launch fewer, or give the kernel __launch_bounds__({threads})"
                ),
            )
        } else if shared > most_shared.into() || self.occupancy(threads, shared) == 0 {
            (
                Error::InvalidValue,
                format!(
                    "the launch asks for {shared} bytes of dynamic shared memory, and the kernel may have {most_shared}; cudaFuncAttributeMaxDynamicSharedMemorySize raises that"
                ),
            )
        } else {
            return None;
        })
    }

    pub fn max_dynamic_shared(&self) -> u32 {
        self.max_dynamic_shared
    }

    pub fn set_max_dynamic_shared(&mut self, size: u32) -> Result {
        ensure(u64::from(size) + u64::from(self.static_shared) <= limits::SHARED_PER_BLOCK_OPT_IN)?;
        self.max_dynamic_shared = size;
        Ok(())
    }

    /// The percentage of the cache that it would like as shared memory.
    pub fn carveout(&self) -> Option<u32> {
        self.carveout
    }

    pub fn set_carveout(&mut self, percentage: Option<u32>) -> Result {
        ensure(percentage.is_none_or(|percentage| percentage <= 100))?;
        self.carveout = percentage;
        Ok(())
    }

    /// How many blocks fit on a multiprocessor.
    pub fn occupancy(&self, threads: u32, dynamic_shared: u64) -> u32 {
        if !(1..=self.max_threads()).contains(&threads)
            || dynamic_shared > self.max_dynamic_shared.into()
        {
            return 0;
        }
        let shared = self.static_shared + dynamic_shared as u32;
        occupancy::of(limits::ARCHITECTURE, threads, self.registers(), shared)
            .map_or(0, |it| it.blocks)
    }

    /// The most dynamic shared memory with which that many blocks still fit on a multiprocessor.
    pub fn spare_shared(&self, blocks: u32, threads: u32) -> Result<u64> {
        ensure((1..=self.occupancy(threads, 0)).contains(&blocks))?;
        let share =
            limits::SHARED_PER_MULTIPROCESSOR / u64::from(blocks) / SHARED_GRANULE * SHARED_GRANULE;
        let spare = share - limits::SHARED_RESERVED_PER_BLOCK - u64::from(self.static_shared);
        Ok(spare.min(self.max_dynamic_shared.into()))
    }
}
