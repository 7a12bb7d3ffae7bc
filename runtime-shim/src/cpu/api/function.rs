//! A kernel's attributes and occupancy.

use std::ffi::c_char;

use crate::abi::*;
use crate::cpu::module::LoadedFunction;
use crate::cpu::{Context, ensure};

/// The CPU device has no register file to run out of. This many never limit occupancy.
const REGISTERS: u32 = LIMITS.regsPerMultiprocessor / LIMITS.maxThreadsPerMultiProcessor;
/// Shared memory is handed out in units of this many bytes.
const SHARED_GRANULE: u64 = 128;

impl Context {
    pub fn function(&mut self, stub: Address) -> Result<&mut LoadedFunction> {
        let memory = self.memory();
        self.modules.function(stub, memory)
    }
}

impl LoadedFunction {
    pub fn max_threads(&self) -> u32 {
        let signature = self.kernel.signature();
        let required = signature.required_threads.map(|threads| threads.iter().product());
        required.or(signature.max_threads).unwrap_or(u32::MAX).min(LIMITS.maxThreadsPerBlock)
    }

    /// How many blocks fit on a multiprocessor of compute capability 9.0.
    pub fn occupancy(&self, threads: u32, dynamic_shared: u64) -> u32 {
        if threads > self.max_threads() || dynamic_shared > self.max_dynamic_shared.into() {
            return 0;
        }
        let shared =
            u64::from(self.static_shared) + dynamic_shared + LIMITS.reservedSharedMemPerBlock;
        let by_shared = LIMITS.sharedMemPerMultiprocessor / shared.next_multiple_of(SHARED_GRANULE);
        let by_threads =
            LIMITS.maxThreadsPerMultiProcessor / threads.next_multiple_of(LIMITS.warpSize);
        by_threads.min(by_shared as u32).min(LIMITS.maxBlocksPerMultiProcessor)
    }
}

pub fn attributes(
    context: &mut Context,
    attributes: Out<cudaFuncAttributes>,
    stub: Address,
) -> Result {
    let function = context.function(stub)?;
    let signature = function.kernel.signature();
    let [cluster_width, cluster_height, cluster_depth] = signature.cluster.unwrap_or_default();
    attributes.set(cudaFuncAttributes {
        sharedSizeBytes: function.static_shared.into(),
        constSizeBytes: function.constant_size,
        localSizeBytes: function.local_size.into(),
        maxThreadsPerBlock: function.max_threads(),
        numRegs: signature.max_registers.unwrap_or(REGISTERS).min(REGISTERS),
        ptxVersion: function.architecture,
        binaryVersion: 10 * LIMITS.major + LIMITS.minor,
        maxDynamicSharedSizeBytes: function.max_dynamic_shared,
        preferredShmemCarveout: function.carveout,
        requiredClusterWidth: cluster_width,
        requiredClusterHeight: cluster_height,
        requiredClusterDepth: cluster_depth,
        ..Default::default()
    })
}

pub fn set_attribute(context: &mut Context, stub: Address, attribute: u32, value: i32) -> Result {
    let function = context.function(stub)?;
    match attribute {
        cudaFuncAttributeMaxDynamicSharedMemorySize => {
            ensure(
                value >= 0
                    && value as u64 + u64::from(function.static_shared)
                        <= LIMITS.sharedMemPerBlockOptin,
            )?;
            function.max_dynamic_shared = value as u32;
        }
        cudaFuncAttributePreferredSharedMemoryCarveout => {
            ensure((-1..=100).contains(&value))?;
            function.carveout = value;
        }
        // These only matter to a launch in clusters, which is refused.
        cudaFuncAttributeNonPortableClusterSizeAllowed
        | cudaFuncAttributeClusterSchedulingPolicyPreference => {}
        _ => return Err(Error::InvalidValue),
    }
    Ok(())
}

pub fn set_attribute_for_device(
    context: &mut Context,
    stub: Address,
    attribute: u32,
    value: i32,
    device: i32,
) -> Result {
    super::device::check(device)?;
    set_attribute(context, stub, attribute, value)
}

pub fn set_cache_preference(context: &mut Context, stub: Address, preference: u32) -> Result {
    context.modules.function_name(stub)?;
    ensure(preference <= cudaFuncCachePreferEqual)
}

pub fn set_bank_size(context: &mut Context, stub: Address, size: u32) -> Result {
    context.modules.function_name(stub)?;
    super::device::set_bank_size(context, size)
}

pub fn name(context: &mut Context, name: Out<*const c_char>, stub: Address) -> Result {
    name.set(context.modules.function_name(stub)?.as_ptr())
}

pub fn parameter(
    context: &mut Context,
    stub: Address,
    index: usize,
    offset: Out<u64>,
    size: Out<u64>,
) -> Result {
    let parameter = context
        .function(stub)?
        .kernel
        .signature()
        .parameters
        .get(index)
        .ok_or(Error::InvalidValue)?;
    size.set_optional(parameter.size.into());
    offset.set(parameter.offset.into())
}

/// A kernel's handle is the address of its stub.
pub fn handle(context: &mut Context, handle: Out<Address>, stub: Address) -> Result {
    context.modules.function_name(stub)?;
    handle.set(stub)
}

pub fn max_active_blocks(
    context: &mut Context,
    blocks: Out<u32>,
    stub: Address,
    threads: i32,
    dynamic_shared: u64,
) -> Result {
    ensure(threads > 0)?;
    blocks.set(context.function(stub)?.occupancy(threads as u32, dynamic_shared))
}

pub fn max_active_blocks_with_flags(
    context: &mut Context,
    blocks: Out<u32>,
    stub: Address,
    threads: i32,
    dynamic_shared: u64,
    flags: u32,
) -> Result {
    ensure(flags <= cudaOccupancyDisableCachingOverride)?;
    max_active_blocks(context, blocks, stub, threads, dynamic_shared)
}

pub fn available_dynamic_shared(
    context: &mut Context,
    size: Out<u64>,
    stub: Address,
    blocks: i32,
    threads: i32,
) -> Result {
    let function = context.function(stub)?;
    ensure(blocks > 0 && threads > 0 && function.occupancy(threads as u32, 0) >= blocks as u32)?;
    let share = LIMITS.sharedMemPerMultiprocessor / blocks as u64 / SHARED_GRANULE * SHARED_GRANULE;
    let spare = share - LIMITS.reservedSharedMemPerBlock - u64::from(function.static_shared);
    size.set(spare.min(function.max_dynamic_shared.into()))
}
