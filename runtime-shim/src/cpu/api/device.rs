//! Device management. There is one device, number 0.

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;

use cleave_core::limits::PRIORITIES;

use crate::abi::*;
use crate::cpu::books::books;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts;

const PCI_BUS_ID: &CStr = c"0000:00:00.0";

/// The limits that change nothing here: each with its default, and the most that it may be.
const IDLE_LIMITS: [(u32, u64, u64); 3] = [
    (cudaLimitPrintfFifoSize, 1 << 20, u64::MAX),
    (cudaLimitMaxL2FetchGranularity, 64, 128),
    (cudaLimitPersistingL2CacheSize, 0, 0),
];

pub fn check(device: i32) -> Result {
    require(device == 0, Error::InvalidDevice)
}

pub fn describe(call: &ApiCall) -> cudaDeviceProp {
    cudaDeviceProp::new(call.multiprocessors(), call.memory().capacity())
}

pub fn count(_: &mut ApiCall, count: Out<i32>) -> Result {
    count.set(1)
}

pub fn get(_: &mut ApiCall, device: Out<i32>) -> Result {
    device.set(0)
}

pub fn set(_: &mut ApiCall, device: i32) -> Result {
    check(device)?;
    contexts::CURRENT.set(contexts::PRIMARY);
    contexts::enter_runtime();
    Ok(())
}

pub fn choose(_: &mut ApiCall, device: Out<i32>, wanted: Address) -> Result {
    ensure(wanted != 0)?;
    device.set(0)
}

pub fn set_valid(_: &mut ApiCall, devices: In<i32>, count: i32) -> Result {
    let count =
        usize::try_from(count).ok().filter(|&count| count <= 1).ok_or(Error::InvalidValue)?;
    // SAFETY: `count` is its length.
    unsafe { devices.slice(count) }?.iter().copied().try_for_each(check)
}

pub fn init(call: &mut ApiCall, device: i32, device_flags: u32, flags: u32) -> Result {
    check(device)?;
    ensure(flags <= cudaInitDeviceFlagsAreValid)?;
    if flags == cudaInitDeviceFlagsAreValid {
        set_flags(call, device_flags)?;
    }
    contexts::RUNTIME_HOLDS_PRIMARY.store(true, Relaxed);
    Ok(())
}

pub fn init_with_flags(call: &mut ApiCall, flags: u32) -> Result {
    init(call, 0, flags, cudaInitDeviceFlagsAreValid)
}

pub fn properties(call: &mut ApiCall, properties: Out<cudaDeviceProp>, device: i32) -> Result {
    check(device)?;
    properties.set(describe(call))
}

pub fn attribute(call: &mut ApiCall, value: Out<u32>, attribute: u32, device: i32) -> Result {
    check(device)?;
    value.set(describe(call).attribute(attribute).ok_or(Error::InvalidValue)?)
}

pub fn set_flags(call: &mut ApiCall, flags: u32) -> Result {
    ensure(flags & !cudaDeviceMask == 0 && (flags & cudaDeviceScheduleMask).count_ones() <= 1)?;
    books().device_flags = flags;
    obey_flags(call, flags);
    Ok(())
}

/// Contexts share their streams' order, so once one asks for waits, all have them.
pub fn obey_flags(call: &mut ApiCall, flags: u32) {
    call.waits_for_transfers |= flags & cudaDeviceSyncMemops != 0;
}

pub fn get_flags(_: &mut ApiCall, flags: Out<u32>) -> Result {
    let own = contexts::contexts().created.get(&contexts::CURRENT.get()).copied();
    flags.set(own.unwrap_or_else(|| books().device_flags | cudaDeviceMapHost))
}

pub fn synchronize(call: &mut ApiCall) -> Result {
    call.synchronize()
}

fn idle_limit(limit: u32) -> Result<(u32, u64, u64)> {
    IDLE_LIMITS.into_iter().find(|(known, ..)| *known == limit).ok_or(Error::UnsupportedLimit)
}

pub fn set_limit(call: &mut ApiCall, limit: u32, value: u64) -> Result {
    match limit {
        cudaLimitStackSize => call.set_stack_size(value),
        cudaLimitMallocHeapSize => call.set_heap_limit(value),
        cudaLimitDevRuntimePendingLaunchCount => {
            call.families.most_pending = value;
            Ok(())
        }
        _ => {
            let (.., most) = idle_limit(limit)?;
            ensure(limit != cudaLimitPrintfFifoSize || !call.is_print_buffer_fixed)?;
            // The cache that is set aside is a hint, which is clamped.
            ensure(value <= most || limit == cudaLimitPersistingL2CacheSize)?;
            books().limits.insert(limit, value.min(most));
            Ok(())
        }
    }
}

pub fn get_limit(call: &mut ApiCall, value: Out<u64>, limit: u32) -> Result {
    value.set(match limit {
        cudaLimitStackSize => call.stack_size().into(),
        cudaLimitMallocHeapSize => call.memory().heap_limit(),
        cudaLimitDevRuntimePendingLaunchCount => call.families.most_pending,
        _ => {
            let (_, default, _) = idle_limit(limit)?;
            books().limits.get(&limit).copied().unwrap_or(default)
        }
    })
}

pub fn set_cache_preference(_: &mut ApiCall, preference: u32) -> Result {
    ensure(preference <= cudaFuncCachePreferEqual)?;
    books().cache_preference = preference;
    Ok(())
}

pub fn get_cache_preference(_: &mut ApiCall, preference: Out<u32>) -> Result {
    preference.set(books().cache_preference)
}

/// The size of a bank has been fixed since compute capability 5.0.
pub fn set_bank_size(_: &mut ApiCall, size: u32) -> Result {
    ensure(size <= cudaSharedMemBankSizeEightByte)
}

pub fn get_bank_size(_: &mut ApiCall, size: Out<u32>) -> Result {
    size.set(cudaSharedMemBankSizeFourByte)
}

pub fn priority_range(_: &mut ApiCall, least: Out<i32>, greatest: Out<i32>) -> Result {
    least.set_optional(*PRIORITIES.end());
    greatest.set_optional(*PRIORITIES.start());
    Ok(())
}

pub fn pci_bus_id(_: &mut ApiCall, text: Out<u8>, length: i32, device: i32) -> Result {
    check(device)?;
    ensure(length > 0)?;
    // SAFETY: it has room for `length` bytes.
    unsafe { text.set_text(PCI_BUS_ID.to_bytes(), length as usize) }
}

/// The id may lack its domain or its function, but not both.
pub fn by_pci_bus_id(_: &mut ApiCall, device: Out<i32>, id: Text) -> Result {
    let id = id.get()?.to_string_lossy();
    let separators = String::from_iter(id.matches([':', '.']));
    let numbers = id.split([':', '.']).map(|digits| u32::from_str_radix(digits, 16).ok());
    let numbers = numbers.collect::<Option<Vec<_>>>().ok_or(Error::InvalidValue)?;
    ensure(["::.", "::", ":."].contains(&separators.as_str()))?;
    require(numbers.iter().all(|&number| number == 0), Error::InvalidDevice)?;
    device.set(0)
}

/// A device is not its own peer.
pub fn can_access_peer(_: &mut ApiCall, can: Out<i32>, device: i32, peer: i32) -> Result {
    check(device).and(check(peer))?;
    can.set(0)
}

pub fn no_peer(_: &mut ApiCall) -> Result {
    Err(Error::InvalidDevice)
}

/// Serves the calls that only speak to a profiler or to the L2 cache.
pub fn nothing_to_do(_: &mut ApiCall) -> Result {
    Ok(())
}
