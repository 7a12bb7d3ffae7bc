//! Device management. There is one device, number 0.

use std::ffi::{CStr, c_char};
use std::mem;

use crate::abi::*;
use crate::cpu::context::State;
use crate::cpu::{Context, LAST_ERROR, ensure, require};

/// Lower is more urgent.
pub const PRIORITIES: std::ops::RangeInclusive<i32> = -5..=0;
const MAX_STACK_SIZE: u64 = 512 << 10;
const PCI_BUS_ID: &CStr = c"0000:00:00.0";

/// Only the stack size changes how kernels run; the rest is kept to be read back.
pub struct Settings {
    pub stack_size: u32,
    printf_buffer_size: u64,
    pending_launches: u64,
    fetch_granularity: u64,
    flags: u32,
    cache_preference: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            stack_size: 1024,
            printf_buffer_size: 1 << 20,
            pending_launches: 2048,
            fetch_granularity: 64,
            flags: 0,
            cache_preference: 0,
        }
    }
}

pub fn check(device: i32) -> Result {
    require(device == 0, Error::InvalidDevice)
}

fn describe(context: &Context) -> cudaDeviceProp {
    cudaDeviceProp::new(context.runtime.device.capabilities() as u32, context.memory().capacity())
}

pub fn count(_: &mut Context, count: Out<i32>) -> Result {
    count.set(1)
}

pub fn get(_: &mut Context, device: Out<i32>) -> Result {
    device.set(0)
}

pub fn set(_: &mut Context, device: i32) -> Result {
    check(device)
}

pub fn choose(_: &mut Context, device: Out<i32>, wanted: Address) -> Result {
    ensure(wanted != 0)?;
    device.set(0)
}

pub fn set_valid(_: &mut Context, devices: In<i32>, count: i32) -> Result {
    let count =
        usize::try_from(count).ok().filter(|&count| count <= 1).ok_or(Error::InvalidValue)?;
    devices.slice(count)?.iter().copied().try_for_each(check)
}

pub fn init(context: &mut Context, device: i32, device_flags: u32, flags: u32) -> Result {
    check(device)?;
    ensure(flags <= cudaInitDeviceFlagsAreValid)?;
    if flags == cudaInitDeviceFlagsAreValid { set_flags(context, device_flags) } else { Ok(()) }
}

pub fn properties(context: &mut Context, properties: Out<cudaDeviceProp>, device: i32) -> Result {
    check(device)?;
    properties.set(describe(context))
}

pub fn attribute(context: &mut Context, value: Out<u32>, attribute: u32, device: i32) -> Result {
    check(device)?;
    value.set(describe(context).attribute(attribute).ok_or(Error::InvalidValue)?)
}

pub fn set_flags(context: &mut Context, flags: u32) -> Result {
    ensure(flags & !cudaDeviceMask == 0 && (flags & cudaDeviceScheduleMask).count_ones() <= 1)?;
    context.settings.flags = flags;
    Ok(())
}

pub fn get_flags(context: &mut Context, flags: Out<u32>) -> Result {
    flags.set(context.settings.flags | cudaDeviceMapHost)
}

pub fn synchronize(context: &mut Context) -> Result {
    context.forbid_captures(|_| true)?;
    context.synchronize()
}

pub fn reset(context: &mut Context) -> Result {
    // A fault is what a reset is for, and not a reason to fail.
    let _ = context.synchronize();
    let (runtime, memory) = (context.runtime, context.memory());
    context.views.keys().for_each(|&view| runtime.services.textures.remove(view));
    let mut modules = mem::take(&mut context.modules);
    **context = State::default();
    modules.unload_all();
    memory.checker().inspect(|checker| checker.report_leaks());
    for allocation in memory.allocations() {
        memory.free(allocation.address, &[allocation.kind]);
    }
    memory.set_heap_limit(None);
    runtime.clear_fault();
    LAST_ERROR.set(Status::SUCCESS);
    context.modules = modules;
    context.modules.binaries.values_mut().try_for_each(|binary| binary.load_managed(memory))
}

pub fn set_limit(context: &mut Context, limit: u32, value: u64) -> Result {
    match limit {
        cudaLimitStackSize => {
            ensure(value <= MAX_STACK_SIZE)?;
            context.settings.stack_size = value.next_multiple_of(16) as u32;
        }
        cudaLimitMallocHeapSize => {
            require(value <= context.memory().capacity(), Error::MemoryAllocation)?;
            context.memory().set_heap_limit(Some(value));
        }
        cudaLimitPrintfFifoSize => context.settings.printf_buffer_size = value,
        cudaLimitDevRuntimePendingLaunchCount => context.settings.pending_launches = value,
        cudaLimitMaxL2FetchGranularity => {
            ensure(value <= 128)?;
            context.settings.fetch_granularity = value;
        }
        cudaLimitPersistingL2CacheSize => ensure(value <= LIMITS.persistingL2CacheMaxSize.into())?,
        _ => return Err(Error::UnsupportedLimit),
    }
    Ok(())
}

pub fn get_limit(context: &mut Context, value: Out<u64>, limit: u32) -> Result {
    value.set(match limit {
        cudaLimitStackSize => context.settings.stack_size.into(),
        cudaLimitMallocHeapSize => context.memory().heap_limit(),
        cudaLimitPrintfFifoSize => context.settings.printf_buffer_size,
        cudaLimitDevRuntimePendingLaunchCount => context.settings.pending_launches,
        cudaLimitMaxL2FetchGranularity => context.settings.fetch_granularity,
        cudaLimitPersistingL2CacheSize => LIMITS.persistingL2CacheMaxSize.into(),
        _ => return Err(Error::UnsupportedLimit),
    })
}

pub fn set_cache_preference(context: &mut Context, preference: u32) -> Result {
    ensure(preference <= cudaFuncCachePreferEqual)?;
    context.settings.cache_preference = preference;
    Ok(())
}

pub fn get_cache_preference(context: &mut Context, preference: Out<u32>) -> Result {
    preference.set(context.settings.cache_preference)
}

/// The size of a bank has been fixed since compute capability 5.0.
pub fn set_bank_size(_: &mut Context, size: u32) -> Result {
    ensure(size <= cudaSharedMemBankSizeEightByte)
}

pub fn get_bank_size(_: &mut Context, size: Out<u32>) -> Result {
    size.set(cudaSharedMemBankSizeFourByte)
}

pub fn priority_range(_: &mut Context, least: Out<i32>, greatest: Out<i32>) -> Result {
    least.set_optional(*PRIORITIES.end());
    greatest.set_optional(*PRIORITIES.start());
    Ok(())
}

pub fn pci_bus_id(_: &mut Context, text: Out<u8>, length: i32, device: i32) -> Result {
    check(device)?;
    ensure(length > 0)?;
    text.set_all(PCI_BUS_ID.to_bytes().iter().copied().take(length as usize - 1).chain([0]))
}

pub fn by_pci_bus_id(_: &mut Context, device: Out<i32>, id: In<c_char>) -> Result {
    require(id.string()? == PCI_BUS_ID, Error::InvalidDevice)?;
    device.set(0)
}

/// A device is not its own peer.
pub fn can_access_peer(_: &mut Context, can: Out<i32>, device: i32, peer: i32) -> Result {
    check(device).and(check(peer))?;
    can.set(0)
}

pub fn no_peer(_: &mut Context) -> Result {
    Err(Error::InvalidDevice)
}

/// Serves the calls that only speak to a profiler or to the L2 cache.
pub fn nothing_to_do(_: &mut Context) -> Result {
    Ok(())
}
