//! A kernel's attributes and occupancy.

use std::ffi::c_char;

use cleave_core::{Function, limits};

use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::registry::registry;

pub fn function(call: &mut ApiCall, stub: Address) -> Result<&mut Function> {
    let kernel = registry().kernel(call, stub)?;
    call.function(kernel)
}

/// For a C `int` that may not be negative.
fn natural(number: i32) -> Result<u32> {
    number.try_into().or(Err(Error::InvalidValue))
}

pub fn attributes(
    call: &mut ApiCall,
    attributes: Out<cudaFuncAttributes>,
    stub: Address,
) -> Result {
    attributes.set(describe(function(call, stub)?))
}

pub fn describe(function: &Function) -> cudaFuncAttributes {
    let [cluster_width, cluster_height, cluster_depth] = function.clusters.required;
    cudaFuncAttributes {
        sharedSizeBytes: function.static_shared.into(),
        constSizeBytes: function.constant_size,
        localSizeBytes: function.local_size.into(),
        maxThreadsPerBlock: function.max_threads(),
        numRegs: function.registers(),
        ptxVersion: function.architecture,
        binaryVersion: limits::ARCHITECTURE,
        maxDynamicSharedSizeBytes: function.max_dynamic_shared(),
        preferredShmemCarveout: function.carveout().map_or(-1, |percentage| percentage as i32),
        clusterDimMustBeSet: function.clusters.must_be_set.into(),
        nonPortableClusterSizeAllowed: function.clusters.allows_large.into(),
        requiredClusterWidth: cluster_width,
        requiredClusterHeight: cluster_height,
        requiredClusterDepth: cluster_depth,
        clusterSchedulingPolicyPreference: function.cluster_policy as i32,
        ..Default::default()
    }
}

pub fn set_attribute(call: &mut ApiCall, stub: Address, attribute: u32, value: i32) -> Result {
    let function = function(call, stub)?;
    assign(function, attribute, value).map(|()| function.own_attributes |= 1 << attribute)
}

fn assign(function: &mut Function, attribute: u32, value: i32) -> Result {
    match attribute {
        cudaFuncAttributeMaxDynamicSharedMemorySize => {
            function.set_max_dynamic_shared(natural(value)?)
        }
        cudaFuncAttributePreferredSharedMemoryCarveout if value == -1 => {
            function.set_carveout(None)
        }
        cudaFuncAttributePreferredSharedMemoryCarveout => {
            function.set_carveout(Some(natural(value)?))
        }
        cudaFuncAttributeRequiredClusterWidth..=cudaFuncAttributeRequiredClusterDepth => function
            .clusters
            .require((attribute - cudaFuncAttributeRequiredClusterWidth) as usize, natural(value)?),
        cudaFuncAttributeNonPortableClusterSizeAllowed => {
            function.clusters.allows_large = value != 0;
            Ok(())
        }
        cudaFuncAttributeClusterSchedulingPolicyPreference => {
            ensure(natural(value)? <= cudaClusterSchedulingPolicyLoadBalancing)
                .map(|()| function.cluster_policy = value as u32)
        }
        _ => Err(Error::InvalidValue),
    }
}

pub fn set_attribute_for_device(
    call: &mut ApiCall,
    stub: Address,
    attribute: u32,
    value: i32,
    device: i32,
) -> Result {
    super::device::check(device)?;
    match function(call, stub)? {
        function if function.own_attributes.unbounded_shr(attribute) & 1 != 0 => Ok(()),
        function => assign(function, attribute, value),
    }
}

pub fn set_cache_preference(_: &mut ApiCall, stub: Address, preference: u32) -> Result {
    registry().function_name(stub)?;
    ensure(preference <= cudaFuncCachePreferEqual)
}

pub fn set_bank_size(call: &mut ApiCall, stub: Address, size: u32) -> Result {
    registry().function_name(stub)?;
    super::device::set_bank_size(call, size)
}

pub fn name(_: &mut ApiCall, name: Out<*const c_char>, stub: Address) -> Result {
    name.set(registry().function_name(stub)?.as_ptr())
}

pub fn parameter(
    call: &mut ApiCall,
    stub: Address,
    index: usize,
    offset: Out<u64>,
    size: Out<u64>,
) -> Result {
    let parameter = function(call, stub)?
        .kernel
        .signature()
        .parameters
        .get(index)
        .ok_or(Error::InvalidValue)?;
    size.set_optional(parameter.size.into());
    offset.set(parameter.offset.into())
}

/// A kernel's handle is the address of its stub.
pub fn handle(_: &mut ApiCall, handle: Out<Address>, stub: Address) -> Result {
    registry().function_name(stub)?;
    handle.set(stub)
}

pub fn max_active_blocks(
    call: &mut ApiCall,
    blocks: Out<u32>,
    stub: Address,
    threads: i32,
    dynamic_shared: u64,
) -> Result {
    ensure(threads > 0)?;
    blocks.set(function(call, stub)?.occupancy(threads as u32, dynamic_shared))
}

pub fn max_active_blocks_with_flags(
    call: &mut ApiCall,
    blocks: Out<u32>,
    stub: Address,
    threads: i32,
    dynamic_shared: u64,
    flags: u32,
) -> Result {
    ensure(flags <= cudaOccupancyDisableCachingOverride)?;
    max_active_blocks(call, blocks, stub, threads, dynamic_shared)
}

pub fn available_dynamic_shared(
    call: &mut ApiCall,
    size: Out<u64>,
    stub: Address,
    blocks: i32,
    threads: i32,
) -> Result {
    size.set(function(call, stub)?.spare_shared(natural(blocks)?, natural(threads)?)?)
}

/// How many blocks of such a launch fit on the device. The driver's configuration is laid out alike.
fn room_for(call: &mut ApiCall, stub: Address, launch: &cudaLaunchConfig_t) -> Result<u32> {
    let threads = <[u32; 3]>::from(launch.blockDim).into_iter().fold(1, u32::saturating_mul);
    ensure(threads > 0)?;
    let shared = u64::from(launch.dynamicSmemBytes as u32);
    Ok(call.multiprocessors() * function(call, stub)?.occupancy(threads, shared))
}

pub fn max_cluster_size(
    call: &mut ApiCall,
    size: Out<u32>,
    stub: Address,
    launch: In<cudaLaunchConfig_t>,
) -> Result {
    let (room, rules) = (room_for(call, stub, &launch.get()?)?, function(call, stub)?.clusters);
    let required = rules.size([0; 3])?.map(|size| size.iter().product());
    size.set(if room == 0 { 0 } else { required.unwrap_or(rules.most_blocks()) })
}

/// One cluster of any size fits, if one of its blocks does.
pub fn max_active_clusters(
    call: &mut ApiCall,
    count: Out<u32>,
    stub: Address,
    launch: In<cudaLaunchConfig_t>,
) -> Result {
    let launch = launch.get()?;
    // SAFETY: `numAttrs` is its length.
    let attributes = unsafe { launch.attrs.slice(launch.numAttrs as usize) }?;
    let asked = attributes.iter().rfind(|it| it.id == cudaLaunchAttributeClusterDimension);
    let size = function(call, stub)?.clusters.size(asked.map_or([0; 3], |it| it.val.triple()))?;
    let (blocks, room) = (
        size.ok_or(Error::InvalidClusterSize)?.iter().product::<u32>(),
        room_for(call, stub, &launch)?,
    );
    count.set((room / blocks).max(room.min(1)))
}
