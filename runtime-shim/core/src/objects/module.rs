//! Loaded modules, and their kernels with the limits and settings of each.

use std::collections::HashMap;
use std::sync::Arc;

use cleave_base::fatbin::Refusal;
use cleave_vm::ir::WARP_SIZE;
use cleave_vm::{Kernel, Module, PtxError};

use super::cluster::ClusterRules;
use crate::error::{Error, Result, ensure};
use crate::id::{KernelId, ModuleId, Table};
use crate::limits;

/// The CPU device has no register file to run out of. This many never limit occupancy.
const REGISTERS: u32 = limits::REGISTERS_PER_MULTIPROCESSOR / limits::THREADS_PER_MULTIPROCESSOR;
/// Shared memory is handed out in units of this many bytes.
const SHARED_GRANULE: u64 = 128;

#[derive(Default)]
pub struct Modules {
    /// Each with those of its kernels that have been asked for, by name.
    pub loaded: Table<ModuleId, (Module, HashMap<String, KernelId>)>,
    pub functions: Table<KernelId, Function>,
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
    max_dynamic_shared: u32,
    carveout: Option<u32>,
}

impl Function {
    pub(crate) fn new(
        id: ModuleId,
        module: &Module,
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
            clusters: ClusterRules::new(kernel.signature()),
            kernel,
        })
    }

    pub fn registers(&self) -> u32 {
        self.kernel.signature().max_registers.unwrap_or(REGISTERS).min(REGISTERS)
    }

    pub fn max_threads(&self) -> u32 {
        let signature = self.kernel.signature();
        let required = signature.required_threads.map(|threads| threads.iter().product());
        required.or(signature.max_threads).unwrap_or(u32::MAX).min(limits::THREADS_PER_BLOCK)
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
        let shared =
            u64::from(self.static_shared) + dynamic_shared + limits::SHARED_RESERVED_PER_BLOCK;
        let by_shared = limits::SHARED_PER_MULTIPROCESSOR / shared.next_multiple_of(SHARED_GRANULE);
        let by_threads =
            limits::THREADS_PER_MULTIPROCESSOR / threads.next_multiple_of(WARP_SIZE as u32);
        by_threads.min(by_shared as u32).min(limits::BLOCKS_PER_MULTIPROCESSOR)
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
