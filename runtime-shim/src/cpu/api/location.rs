//! The places that advice and pools name.

use std::path::Path;
use std::ptr;

use cleave_core::Location;

use super::device;
use crate::abi::*;

pub fn named(location: cudaMemLocation) -> Result<Location> {
    match location.r#type {
        cudaMemLocationTypeDevice => device::check(location.id).map(|()| Location::Device),
        cudaMemLocationTypeHost => Ok(Location::Host),
        cudaMemLocationTypeHostNuma => {
            // A kernel without NUMA lists no nodes.
            let listed = format!("/sys/devices/system/node/node{}", location.id);
            ensure(location.id == 0 || Path::new(&listed).exists())?;
            Ok(Location::Node(location.id as u32))
        }
        _ => Err(Error::InvalidValue),
    }
}

/// The same, or the node that the calling thread runs on.
pub fn named_or_current(location: cudaMemLocation) -> Result<Location> {
    if location.r#type != cudaMemLocationTypeHostNumaCurrent {
        return named(location);
    }
    let (mut node, unwanted) = (0u32, ptr::null_mut::<u32>());
    // SAFETY: it writes the one number.
    unsafe { libc::syscall(libc::SYS_getcpu, unwanted, &raw mut node, unwanted) };
    Ok(Location::Node(node))
}

pub fn describe(location: Option<Location>) -> cudaMemLocation {
    let (r#type, id) = match location {
        Some(Location::Device) => (cudaMemLocationTypeDevice, 0),
        Some(Location::Host) => (cudaMemLocationTypeHost, cudaCpuDeviceId),
        Some(Location::Node(node)) => (cudaMemLocationTypeHostNuma, node as i32),
        None => (cudaMemLocationTypeInvalid, cudaInvalidDeviceId),
    };
    cudaMemLocation { r#type, id }
}

/// The number by which older calls know it.
pub fn ordinal(location: Option<Location>) -> i32 {
    if let Some(Location::Node(_)) = location { cudaCpuDeviceId } else { describe(location).id }
}
