//! The names of NVIDIA's device runtime, which launches from kernels are compiled to.

/// Stands for `cuda` in the name of each of its functions.
pub const PREFIX: &str = "__cudaCDP2";

/// The runtime's functions that device code may call, without that word, and without the `_ptsz` that
/// some also have.
#[rustfmt::skip]
pub const FUNCTIONS: [&str; 33] = [
    "DeviceGetAttribute", "DeviceGetCacheConfig", "DeviceGetLimit", "DeviceGetSharedMemConfig",
    "EventCreateWithFlags", "EventDestroy", "EventRecord", "EventRecordWithFlags", "Free",
    "FuncGetAttributes", "GetDevice", "GetDeviceCount", "GetErrorName", "GetErrorString",
    "GetLastError", "GetParameterBuffer", "GetParameterBufferV2", "LaunchDevice", "LaunchDeviceV2",
    "Malloc", "Memcpy2DAsync", "Memcpy3DAsync", "MemcpyAsync", "Memset2DAsync", "Memset3DAsync",
    "MemsetAsync", "OccupancyMaxActiveBlocksPerMultiprocessor",
    "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", "PeekAtLastError", "RuntimeGetVersion",
    "StreamCreateWithFlags", "StreamDestroy", "StreamWaitEvent",
];
