//! A kernel's attributes, its occupancy and its launches. A `CUkernel` is its `CUfunction` here.

use cleave_core::KernelLaunch;

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::function::{self, function};
use crate::cpu::api::{device, launch};
use crate::cpu::call::ApiCall;

pub fn attribute(call: &mut ApiCall, value: Out<i32>, attribute: u32, kernel: Address) -> Result {
    let it = function::describe(function(call, kernel)?);
    let in_order: [_; CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE as usize + 1] = [
        it.maxThreadsPerBlock as i32,
        it.sharedSizeBytes as i32,
        it.constSizeBytes as i32,
        it.localSizeBytes as i32,
        it.numRegs as i32,
        it.ptxVersion as i32,
        it.binaryVersion as i32,
        it.cacheModeCA,
        it.maxDynamicSharedSizeBytes as i32,
        it.preferredShmemCarveout,
        it.clusterDimMustBeSet,
        it.requiredClusterWidth as i32,
        it.requiredClusterHeight as i32,
        it.requiredClusterDepth as i32,
        it.nonPortableClusterSizeAllowed,
        it.clusterSchedulingPolicyPreference,
    ];
    let index = attribute - CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    value.set(*in_order.get(index as usize).ok_or(Error::InvalidValue)?)
}

pub fn set_kernel_attribute(
    call: &mut ApiCall,
    attribute: u32,
    value: i32,
    kernel: Address,
    device: i32,
) -> Result {
    function::set_attribute_for_device(call, kernel, attribute, value, device)
}

pub fn load(call: &mut ApiCall, kernel: Address) -> Result {
    function(call, kernel).map(drop)
}

pub fn is_loaded(call: &mut ApiCall, state: Out<u32>, kernel: Address) -> Result {
    load(call, kernel).and_then(|()| state.set(CU_FUNCTION_LOADING_STATE_LOADED))
}

/// The largest of the blocks that put the most threads on a multiprocessor.
pub fn best_block_size(
    call: &mut ApiCall,
    grid: Out<u32>,
    block: Out<u32>,
    kernel: Address,
    shared_for: Option<extern "C" fn(u32) -> u64>,
    shared: u64,
    limit: i32,
) -> Result {
    ensure(limit >= 0)?;
    let warp = device::describe(call).warpSize;
    let (multiprocessors, function) = (call.multiprocessors(), function(call, kernel)?);
    let most = function.max_threads().min(if limit == 0 { u32::MAX } else { limit as u32 });
    let sizes = (1..=most).filter(|&size| size == most || size.is_multiple_of(warp));
    let fit = |size| (size, function.occupancy(size, shared_for.map_or(shared, |ask| ask(size))));
    let best = sizes.map(fit).filter(|&(_, blocks)| blocks > 0).max_by_key(|(size, n)| size * n);
    let (size, blocks) = best.unwrap_or_default();
    grid.set(blocks * multiprocessors).and(block.set(size))
}

pub fn prepare(call: &mut ApiCall, it: CUDA_KERNEL_NODE_PARAMS) -> Result<KernelLaunch> {
    let described = cudaKernelNodeParams {
        func: if it.func == 0 { it.kern } else { it.func },
        gridDim: [it.gridDimX, it.gridDimY, it.gridDimZ].into(),
        blockDim: [it.blockDimX, it.blockDimY, it.blockDimZ].into(),
        sharedMemBytes: it.sharedMemBytes,
        kernelParams: it.kernelParams,
        extra: it.extra,
    };
    launch::prepare_described(call, described)
}

/// Defines a function whose arguments are those of `cuLaunchKernel`.
macro_rules! launcher {
    ($name:ident, $is_cooperative:literal $(, $extra:ident)?) => {
        pub fn $name(
            call: &mut ApiCall, func: Address, gridDimX: u32, gridDimY: u32, gridDimZ: u32,
            blockDimX: u32, blockDimY: u32, blockDimZ: u32, sharedMemBytes: u32, stream: Handle,
            kernelParams: Arguments, $($extra: In<Address>)?
        ) -> Result {
            let described = CUDA_KERNEL_NODE_PARAMS {
                func, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes,
                kernelParams, $($extra,)? ..Default::default()
            };
            let mut launch = prepare(call, described)?;
            launch.set_cooperative($is_cooperative, call.multiprocessors())?;
            launch::enqueue_with(call, stream, launch, &[])
        }
    };
}

launcher!(launch, false, extra);
launcher!(launch_cooperative, true);

pub fn launch_extended(
    call: &mut ApiCall,
    configuration: In<CUlaunchConfig>,
    func: Address,
    kernelParams: Arguments,
    extra: In<Address>,
) -> Result {
    let it = configuration.get()?;
    let described = cudaKernelNodeParams {
        func,
        gridDim: [it.gridDimX, it.gridDimY, it.gridDimZ].into(),
        blockDim: [it.blockDimX, it.blockDimY, it.blockDimZ].into(),
        sharedMemBytes: it.sharedMemBytes,
        kernelParams,
        extra,
    };
    let launch = launch::prepare_described(call, described)?;
    // SAFETY: `numAttrs` is its length.
    launch::enqueue_with(call, it.hStream, launch, unsafe { it.attrs.slice(it.numAttrs as usize) }?)
}
