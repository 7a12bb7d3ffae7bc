//! The attributes of a launch, and of a kernel node.

use cleave_core::KernelLaunch;

use crate::abi::*;

/// These allow a GPU an optimisation, and never require it.
const HINTS: [u32; 7] = [
    cudaLaunchAttributeAccessPolicyWindow,
    cudaLaunchAttributeClusterSchedulingPolicyPreference,
    cudaLaunchAttributeMemSyncDomainMap,
    cudaLaunchAttributeMemSyncDomain,
    cudaLaunchAttributePreferredClusterDimension,
    cudaLaunchAttributePreferredSharedMemoryCarveout,
    cudaLaunchAttributeNvlinkUtilCentricScheduling,
];

pub fn set(
    launch: &mut KernelLaunch,
    multiprocessors: u32,
    id: u32,
    value: cudaLaunchAttributeValue,
) -> Result {
    match id {
        cudaLaunchAttributeCooperative => {
            launch.set_cooperative(value.integer() != 0, multiprocessors)?
        }
        cudaLaunchAttributePriority => launch.priority = Some(value.integer()),
        cudaLaunchAttributeClusterDimension => launch.set_cluster(value.triple())?,
        cudaLaunchAttributeDeviceUpdatableKernelNode => {
            require(value.integer() == 0, Error::Lacks("updating a graph node from device code"))?
        }
        _ => _ = launch.hints.insert(hint(id)?, value.0),
    }
    Ok(())
}

pub fn get(launch: &KernelLaunch, id: u32) -> Result<cudaLaunchAttributeValue> {
    let mut value = cudaLaunchAttributeValue::default();
    match id {
        cudaLaunchAttributeCooperative => value = i32::from(launch.is_cooperative()).into(),
        cudaLaunchAttributePriority => value = launch.priority.unwrap_or(0).into(),
        cudaLaunchAttributeClusterDimension => {
            value.0[..3].copy_from_slice(&launch.cluster().unwrap_or_default())
        }
        cudaLaunchAttributeDeviceUpdatableKernelNode => {}
        _ => value.0 = launch.hints.get(&hint(id)?).copied().unwrap_or_default(),
    }
    Ok(value)
}

fn hint(id: u32) -> Result<u32> {
    ensure(HINTS.contains(&id)).map(|()| id)
}
